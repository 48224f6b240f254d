"""A manifest's launches and workspaces, worked out for one case."""

from collections.abc import Collection, Iterator, Sequence

from perfsuite.catalog.expressions import Expression, check_names
from perfsuite.catalog.location import Location
from perfsuite.catalog.schema import FLOAT_ARGUMENTS, ArgumentSpec, KernelManifest
from perfsuite.catalog.scope import Scope
from perfsuite.model.case import Argument, Dimensions, Launch, Scalar, Workspace
from perfsuite.model.dtypes import DTYPES
from perfsuite.ops.operation import Signature

_LARGEST_EXTENT = 2**31 - 1
_LARGEST_F32 = 3.4028234e38


def expressions(manifest: KernelManifest) -> Iterator[tuple[str, Expression]]:
    """Each with its key. An argument that is a bare name may be a tensor, and is left out."""
    yield from (("requires", each) for each in manifest.requires)
    yield from ((f"derived.{name}", each) for name, each in manifest.derived.items())
    yield "intermediate_roundings", manifest.intermediate_roundings
    for name, workspace in manifest.workspaces.items():
        yield f"workspaces.{name}.elements", workspace.elements
    for index, launch in enumerate(manifest.launch):
        key = f"launch[{index}]"
        for extent in ("grid", "block", "cluster"):
            yield from ((f"{key}.{extent}", each) for each in getattr(launch, extent))
        yield f"{key}.dynamic_lds_bytes", launch.dynamic_lds_bytes
        yield f"{key}.when", launch.when
        for argument in launch.args:
            content = argument[1] if isinstance(argument, tuple) else argument
            if isinstance(content, str) and not _is_name(argument):
                yield f"{key}.args", content


def check_spelling(
    location: Location,
    manifest: KernelManifest,
    names: Collection[str],
    signature: Signature | None,
) -> None:
    """Finds a misspelt name even if no case gets as far as using it."""
    for key, expression in expressions(manifest):
        with location.blaming(key):
            check_names(expression, names)
    if signature is None:  # the user's operation names its tensors only when it runs
        return
    overridden = [name for changes in manifest.overrides.values() for name in changes.workspaces]
    known = [*names, *signature.arguments, *manifest.workspaces, *overridden]
    for index, launch in enumerate(manifest.launch):
        for argument in filter(_is_name, launch.args):
            with location.blaming(f"launch[{index}].args"):
                check_names(str(argument), known)


class LaunchResolver:
    def __init__(self, location: Location, manifest: KernelManifest, scope: Scope) -> None:
        self._location = location
        self._manifest = manifest
        self._scope = scope

    def launches(self) -> tuple[Launch, ...]:
        launches = []
        for index, section in enumerate(self._manifest.launch):
            key = f"launch[{index}]"
            if not self._scope.value(f"{key}.when", section.when):
                continue
            launch = Launch(
                entry=section.entry,
                grid=self._extent(f"{key}.grid", section.grid),
                block=self._extent(f"{key}.block", section.block),
                cluster=self._extent(f"{key}.cluster", section.cluster),
                arguments=tuple(self._argument(f"{key}.args", each) for each in section.args),
                dynamic_lds_bytes=self._within(
                    f"{key}.dynamic_lds_bytes", section.dynamic_lds_bytes, 0, _LARGEST_EXTENT
                ),
            )
            if any(g % c for g, c in zip(launch.grid, launch.cluster, strict=True)):
                raise self._location.error(
                    f"{key}.grid", f"{launch.grid} is no multiple of the cluster {launch.cluster}"
                )
            launches.append(launch)
        if not launches:
            raise self._location.error(
                "launch", "`when` leaves no launch. Use `requires` for that."
            )
        return tuple(launches)

    def workspaces(self) -> tuple[Workspace, ...]:
        return tuple(
            Workspace(
                name,
                section.dtype,
                self._within(f"workspaces.{name}.elements", section.elements, 0, 2**48),
                section.zeroed,
            )
            for name, section in sorted(self._manifest.workspaces.items())
        )

    def _extent(self, key: str, sizes: Sequence[Expression]) -> Dimensions:
        x, y, z = [*(self._within(key, size, 1, _LARGEST_EXTENT) for size in sizes), 1, 1][:3]
        return x, y, z

    def _argument(self, key: str, spec: ArgumentSpec) -> Argument:
        if _is_name(spec) and spec not in self._scope.names:
            return str(spec)
        dtype, content = spec if isinstance(spec, tuple) else ("i32", spec)
        if isinstance(content, float):
            if dtype == "f32" and _LARGEST_F32 < abs(content) < float("inf"):
                raise self._location.error(
                    key, f"{content} does not fit in f32. Use {{ f64 = ... }}."
                )
            return Scalar(dtype, content)
        value = self._scope.value(key, content)
        if dtype in FLOAT_ARGUMENTS:
            return Scalar(dtype, float(value))
        span = 1 << 8 * DTYPES[dtype].size_bytes
        lowest = 0 if dtype.startswith("u") else -span // 2
        if not lowest <= value < lowest + span:
            raise self._location.error(
                key, f"{content!r} is {value}, which does not fit in {dtype}. Use {{ i64 = ... }}."
            )
        return Scalar(dtype, value)

    def _within(self, key: str, expression: Expression, lowest: int, highest: int) -> int:
        value = self._scope.value(key, expression)
        if not lowest <= value <= highest:
            raise self._location.error(
                key,
                f"{expression!r} is {value}, outside {lowest} to {highest}. "
                "Correct it, or rule the shape out with `requires`.",
            )
        return value


def _is_name(argument: ArgumentSpec) -> bool:
    return isinstance(argument, str) and argument.isidentifier()
