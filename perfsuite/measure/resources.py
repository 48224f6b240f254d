"""The static figures of a case, from those of the kernels that it launches."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import fields, replace

from perfsuite.model.build import Binary
from perfsuite.model.case import KernelPlan, Launch
from perfsuite.model.record import Resources

# A figure that is not named here is the largest among the launches.
_COMBINED_BY: Mapping[str, Callable[[Iterable[int]], int]] = {
    "spills": sum,
    "calls": sum,
    "matrix_instructions": sum,
    "code_bytes": sum,
    "occupancy": min,
}


def case_resources(plan: KernelPlan, binary: Binary) -> Resources:
    each = {launch.entry: _launch_resources(launch, binary) for launch in plan.launches}.values()
    combined = {}
    for field in fields(Resources):
        figures = [figure for one in each if (figure := getattr(one, field.name)) is not None]
        combined[field.name] = _COMBINED_BY.get(field.name, max)(figures) if figures else None
    return Resources(**combined)


def _launch_resources(launch: Launch, binary: Binary) -> Resources:
    static = binary.entries[launch.entry].resources
    if static.lds_bytes is None:
        return static
    return replace(static, lds_bytes=static.lds_bytes + launch.dynamic_lds_bytes)
