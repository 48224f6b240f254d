"""Reads a module built for the CPU runtime."""

import ctypes
import struct
from collections.abc import Sequence

from perfsuite.model.build import Entry, Parameter
from perfsuite.model.record import Resources
from perfsuite.toolchain.compiler import Compiled, CompileError
from perfsuite.toolchain.elf import Elf

PARAMETER = struct.Struct("<III")  # `Parameter` of cpu_abi.h


def read_cpu_object(
    image: bytes, names: Sequence[str], static_lds_bytes: Sequence[int]
) -> Compiled:
    elf = Elf(image)
    symbols = {symbol.name: symbol for symbol in elf.symbols(".dynsym")}
    _refuse_undefined([name for name, symbol in symbols.items() if symbol.is_undefined])
    entries = {}
    for index, name in enumerate(names):
        symbol = f"perfsuite_entry_{index}"
        entries[name] = Entry(
            symbol,
            _parameters(elf.content_of(symbols[symbol])),
            Resources(lds_bytes=static_lds_bytes[index]),
        )
    return Compiled(image, elf.hash_of(lambda section: section.is_loaded), entries)


def starts_copies(image: bytes) -> bool:
    """Whether the module has asynchronous copies, so that their timing can matter."""
    return any(symbol.name == "perfsuite_start_copy" for symbol in Elf(image).symbols(".dynsym"))


def _parameters(kernel: bytes) -> tuple[Parameter, ...]:
    (count,) = struct.unpack_from("<I", kernel)
    table = kernel[4 : 4 + count * PARAMETER.size]
    return tuple(
        Parameter(offset, size, bool(is_pointer))
        for offset, size, is_pointer in PARAMETER.iter_unpack(table)
    )


def _refuse_undefined(names: Sequence[str]) -> None:
    """The linker must let these through, since the runtime and the C library come only later."""
    c_library = ctypes.CDLL("libm.so.6")
    missing = [n for n in names if not n.startswith("perfsuite_") and not hasattr(c_library, n)]
    if missing:
        raise CompileError(f"error: undefined symbol: {', '.join(missing)}")
