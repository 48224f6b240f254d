"""Builds kernels for one arch: in parallel, out of process, and once for any given content."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from perfsuite.errors import InputError, NoAnswerError
from perfsuite.model.build import Binary, BuildFailure, BuildSpec
from perfsuite.paths import cache_dir
from perfsuite.toolchain import cache, host
from perfsuite.toolchain.cache import cached_binary
from perfsuite.toolchain.choice import choose_compiler
from perfsuite.toolchain.compiler import (
    ASSEMBLY_FILE,
    ENTRY_FILE,
    MAIN_SOURCE,
    CompileError,
    stop_tools,
)

__all__ = ["Builder", "cached_binary"]

_UNKNOWN_ARCH = re.compile(
    r"error: (unsupported HIP gpu architecture|invalid value for --gpu-architecture)"
)


class Builder:
    """`emulated` builds an AMD arch's source for the CPU runtime.

    `compiler` is `rocm`, `hiprtc`, `zig`, `nvrtc`, or the path of a clang or a ROCm installation.
    """

    def __init__(self, arch: str, *, emulated: bool = False, compiler: str | None = None) -> None:
        self.arch = arch
        self.emulated = emulated
        self._compiler = choose_compiler(arch, emulated=emulated, wanted=compiler)
        self._identity = self._compiler.identity

    @cached_property
    def compiler_version(self) -> str:
        path = cache_dir() / "compilers" / cache.key_of(self._identity)
        if known := cache.read(path):
            return known.decode()
        try:
            version = self._compiler.version()
        except CompileError as error:
            raise NoAnswerError(
                f"The compiler for {self.arch} does not work: {str(error).strip()}\n"
                "Repair it, or choose another with PERFSUITE_COMPILER."
            ) from error
        cache.write(path, version.encode())
        return version

    def build(self, spec: BuildSpec) -> Binary | BuildFailure:
        key = cache.key_of(self.arch, self._identity, spec)
        if binary := cached_binary(key):
            return binary
        version = self.compiler_version
        with TemporaryDirectory(prefix="perfsuite-build-") as scratch:
            folder = Path(scratch).resolve()
            try:
                _write_files(spec, folder)
                compiled = self._compiler.compile(spec, folder)
            except CompileError as error:
                if _UNKNOWN_ARCH.search(str(error)):
                    raise InputError(
                        f"{version} does not know the architecture {self.arch}. "
                        "Check its spelling, or use a later compiler."
                    ) from None
                return BuildFailure(version, _readable(str(error), spec, folder))
            assembly = None if self.emulated else _read_assembly(folder)
        binary = Binary(
            key, self.arch, version, compiled.image, compiled.code_hash, compiled.entries, assembly
        )
        cache.save_binary(binary)
        return binary

    def build_all(
        self, specs: Iterable[BuildSpec]
    ) -> Iterator[tuple[BuildSpec, Binary | BuildFailure]]:
        """Each distinct spec once, in the order given."""
        distinct = list(dict.fromkeys(specs))
        pool = ThreadPoolExecutor(host.usable_cores())
        try:
            yield from zip(distinct, pool.map(self.build, distinct), strict=True)
        except (KeyboardInterrupt, SystemExit):
            pool.shutdown(wait=False, cancel_futures=True)
            stop_tools()
            raise
        finally:
            pool.shutdown(cancel_futures=True)


def _write_files(spec: BuildSpec, folder: Path) -> None:
    for name, content in spec.files:
        if PurePosixPath(name).is_absolute():
            continue
        path = folder / name
        if not path.resolve().is_relative_to(folder):
            raise CompileError(f"error: {name} lies outside the repository")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _read_assembly(folder: Path) -> str | None:
    path = folder / ASSEMBLY_FILE
    return path.read_text("utf-8", errors="replace") if path.exists() else None


def _readable(log: str, spec: BuildSpec, folder: Path) -> str:
    """The log in terms of the user's files and entries, with nothing of the scratch folder."""
    log = log.replace(f"{folder}/", "")
    log = re.sub(rf"^In file included from \S*{MAIN_SOURCE}:.*\n", "", log, flags=re.MULTILINE)
    log = re.sub(r"(^|from )(\./)+", r"\1", log, flags=re.MULTILINE)
    first_error = next((line for line in log.splitlines() if "error" in line), "")
    if entry := re.match(rf"(?:{ENTRY_FILE}|__nv_name_map.*perfsuite_entry_)(\d+)", first_error):
        name = spec.entries[int(entry[1])]
        log = f"error: the entry {name!r} does not name a kernel of {spec.source}\n{log}"
    return re.sub(rf"{ENTRY_FILE}\d+", "<entry>", log).strip()
