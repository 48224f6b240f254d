"""Holds a manifest's launches against the binary, and packs their arguments as it lays them out."""

import math
import struct
from collections.abc import Collection, Mapping

from perfsuite.model.build import Entry
from perfsuite.model.case import Argument, Launch, Scalar
from perfsuite.model.dtypes import DTYPES

_FORMATS = {"i32": "<i", "u32": "<I", "i64": "<q", "u64": "<Q", "f32": "<f", "f64": "<d"}
_POINTER_BYTES = 8


def mismatch(
    launch: Launch,
    entry: Entry,
    pointers: Collection[str] = (),
    scalars: Mapping[str, bytes] | None = None,
) -> str | None:
    """Why this launch cannot be what the kernel expects. A name in neither table is let pass."""
    given, taken = len(launch.arguments), len(entry.parameters)
    if given != taken:
        return f"{launch.entry} takes {taken} arguments, but the manifest gives {given}"
    if entry.max_threads and math.prod(launch.block) > entry.max_threads:
        return (
            f"{launch.entry} is built for at most {entry.max_threads} threads, "
            f"but the manifest's block has {math.prod(launch.block)}"
        )
    pairs = zip(launch.arguments, entry.parameters, strict=True)
    for position, (argument, parameter) in enumerate(pairs, start=1):
        if isinstance(argument, Scalar):
            size_bytes, is_pointer = DTYPES[argument.dtype].size_bytes, False
        elif argument in pointers:
            size_bytes, is_pointer = _POINTER_BYTES, True
        elif scalars and argument in scalars:
            size_bytes, is_pointer = len(scalars[argument]), False
        else:
            continue
        is_null = isinstance(argument, Scalar) and argument.value == 0
        kind_agrees = parameter.is_pointer in (None, is_pointer) or is_null
        if size_bytes != parameter.size_bytes or not kind_agrees:
            wanted = "a pointer" if parameter.is_pointer else f"{parameter.size_bytes} bytes"
            return (
                f"argument {position} of {launch.entry} is {wanted}, but the manifest gives "
                f"{_describe(argument, is_pointer, size_bytes)}"
            )
    return None


def pack(launch: Launch, entry: Entry, named: Mapping[str, bytes]) -> bytes:
    packed = b""
    for argument, parameter in zip(launch.arguments, entry.parameters, strict=True):
        packed = packed.ljust(parameter.offset_bytes, b"\0")
        if isinstance(argument, Scalar):
            packed += struct.pack(_FORMATS[argument.dtype], argument.value)
        else:
            packed += named[argument]
    return packed


def pointer_bytes(address: int) -> bytes:
    return address.to_bytes(_POINTER_BYTES, "little")


def _describe(argument: Argument, is_pointer: bool, size_bytes: int) -> str:
    if isinstance(argument, Scalar):
        return f'the {argument.dtype} {argument.value}. Type it, as in {{ i64 = "M" }}, or reorder.'
    return f"the tensor {argument}" if is_pointer else f"{argument}, of {size_bytes} bytes"
