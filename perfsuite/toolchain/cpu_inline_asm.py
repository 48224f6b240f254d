"""Turns the AMD inline assembly in an emulated kernel into calls of `emulated/control.h`."""

import re
from enum import IntEnum

from perfsuite.toolchain.compiler import CompileError
from perfsuite.toolchain.cpu_sites import SITE

STATEMENT = re.compile(r"^\s*#APP\n(.*?)^\s*#NO_APP\n", re.MULTILINE | re.DOTALL)
COMMENT = re.compile(r"/\*.*?\*/|(?:;|//)[^\n]*", re.DOTALL)
NUMBER = r"-?(?:0x[0-9a-f]+|0|[1-9]\d*)"


class Control(IntEnum):
    """`Control` of control.h."""

    SYNC_LANES = 0
    WAIT_PACKED = 1
    WAIT_VECTOR_MEMORY = 2
    WAIT_TENSOR = 3
    WAIT_ASYNC = 4
    BARRIER = 5
    BARRIER_SIGNAL = 6
    BARRIER_WAIT = 7
    SLEEP = 8


# A group, if there is one, is the operand.
INSTRUCTIONS = {
    rf"s_waitcnt ({NUMBER})": Control.WAIT_PACKED,
    rf"s_waitcnt .*\bvmcnt ?\( ?({NUMBER}) ?\).*": Control.WAIT_VECTOR_MEMORY,
    r"s_waitcnt(?:[ &,]+(?:lgkm|exp)cnt ?\([^)]*\))+": Control.SYNC_LANES,
    rf"s_wait_tensorcnt ({NUMBER})": Control.WAIT_TENSOR,
    rf"s_wait_asynccnt ({NUMBER})": Control.WAIT_ASYNC,
    r"s_wait_(?:ds|load|store|km|x|loadcnt_ds|storecnt_ds)cnt .*": Control.SYNC_LANES,
    r"(?:s_waitcnt_vscnt|s_nop|s_setprio) .*": Control.SYNC_LANES,
    r"s_barrier": Control.BARRIER,
    r"s_barrier_signal (-[13])": Control.BARRIER_SIGNAL,
    r"s_barrier_wait (-[13])": Control.BARRIER_WAIT,
    r"s_sleep .*": Control.SLEEP,
}

# The compiler expects every register to survive, and the 128 bytes below the stack pointer too.
CALL = f"""\
\tleaq -128(%rsp), %rsp
\tpushq ${{operand}}
\tpushq ${{control}}
\tpushq ${SITE}
\tcallq perfsuite_control_from_assembly
\tleaq 152(%rsp), %rsp
"""


def translate_inline_asm(assembly: str) -> str:
    return STATEMENT.sub(_translate_statement, assembly)


def _translate_statement(statement: re.Match[str]) -> str:
    if "perfsuite_" in statement[1]:  # our own, and for x86
        return statement[0]
    # x86 writes a constant operand with a $.
    lines = COMMENT.sub("", statement[1]).replace("$", "").lower().splitlines()
    return "".join(_translate(" ".join(line.split())) for line in lines if line.strip())


def _translate(instruction: str) -> str:
    for pattern, control in INSTRUCTIONS.items():
        if match := re.fullmatch(pattern, instruction):
            return CALL.format(
                control=int(control), operand=int(match[1], 0) if match.groups() else 0
            )
    raise CompileError(f"error: `{instruction.split()[0]}` in inline assembly is not emulated")
