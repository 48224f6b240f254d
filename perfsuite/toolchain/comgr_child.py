"""The process in which ROCm's code object manager disassembles, since it may crash.

Run as a script: `comgr_child.py LIBRARY ARCH`. It reads the machine code in `CODE`, and writes to
`LISTING` each instruction's offset and text, with the offset that it branches to or null.
"""

import ctypes
import json
import sys
from collections.abc import Iterator
from ctypes import CFUNCTYPE, byref, c_char_p, c_uint64, c_void_p
from pathlib import Path

CODE = "perfsuite-code.bin"
LISTING = "perfsuite-listing.json"
_WORD_BYTES = 4


def disassemble(library: str, arch: str, code: bytes) -> Iterator[tuple[int, str, int | None]]:
    texts: list[bytes] = []
    targets: list[int] = []

    def read(offset: int, destination: int, size_bytes: int, _: object) -> int:
        piece = code[offset : offset + size_bytes]
        ctypes.memmove(destination, piece, len(piece))
        return len(piece)

    callbacks = (
        CFUNCTYPE(c_uint64, c_uint64, c_void_p, c_uint64, c_void_p)(read),
        CFUNCTYPE(None, c_char_p, c_void_p)(lambda text, _: texts.append(text)),
        CFUNCTYPE(None, c_uint64, c_void_p)(lambda target, _: targets.append(target)),
    )
    comgr, handle, size_bytes = ctypes.CDLL(library), c_uint64(), c_uint64()
    isa = f"amdgcn-amd-amdhsa--{arch}".encode()
    if comgr.amd_comgr_create_disassembly_info(isa, *callbacks, byref(handle)):
        sys.exit(f"comgr does not know {arch}")
    offset = 0
    while offset < len(code):
        place = c_uint64(offset)
        if comgr.amd_comgr_disassemble_instruction(handle, place, None, byref(size_bytes)):
            yield offset, f".long 0x{code[offset : offset + _WORD_BYTES][::-1].hex()}", None
            offset += _WORD_BYTES
        else:
            yield offset, texts.pop().decode().strip(), targets.pop() if targets else None
            offset += size_bytes.value


if __name__ == "__main__":
    listing = list(disassemble(sys.argv[1], sys.argv[2], Path(CODE).read_bytes()))
    Path(LISTING).write_text(json.dumps(listing))
