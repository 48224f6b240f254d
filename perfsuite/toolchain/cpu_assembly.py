"""Completes a CPU kernel's assembly with three things that C++ cannot express.

- Every `extern __shared__` array becomes another name for the dynamic LDS.
- Each entry gets the size of the static LDS that it can reach.
- Loops are listed, so that the runtime can tell which lanes of a diverged wave are behind.
"""

import re
from collections import defaultdict

DYNAMIC_LDS = "perfsuite_dynamic_lds"
RUNTIME_THREAD_LOCAL = "perfsuite_position"

NAME = r"[A-Za-z_.$][\w.$]*"
LABEL = re.compile(rf"({NAME}):")
JUMP = re.compile(r"\s+j\w+\s+(\.LBB\w+)")
THREAD_LOCAL = re.compile(rf"({NAME})@(?:TLSGD|TLSLD|DTPOFF)", re.IGNORECASE)
SIZE = re.compile(rf"^\s+\.size\s+({NAME}), (\d+)$", re.MULTILINE)


def complete_assembly(assembly: str, entry_count: int) -> tuple[str, list[int]]:
    """Gives the new text, and each entry's static LDS in bytes."""
    sizes = {name: int(size) for name, size in SIZE.findall(assembly)}
    shared = set(THREAD_LOCAL.findall(assembly)) - {DYNAMIC_LDS, RUNTIME_THREAD_LOCAL}
    lines, loops = _mark_loops(assembly.splitlines())
    mentions = _mentions(lines)
    static_lds_bytes = [
        sum(sizes.get(name, 0) for name in _reachable(f"perfsuite_entry_{i}", mentions) & shared)
        for i in range(entry_count)
    ]

    lines += [f".set {name}, {DYNAMIC_LDS}" for name in sorted(shared - sizes.keys())]
    lines += [".section .rodata", ".p2align 2"]
    for index, size_bytes in enumerate(static_lds_bytes):
        lines.append(f"perfsuite_static_lds_{index}: .long {size_bytes}")
    lines += [".globl perfsuite_loops, perfsuite_loops_end", "perfsuite_loops:"]
    lines += [f"1: .long {start} - 1b, {end} - 1b" for start, end in loops.items()]
    lines.append("perfsuite_loops_end: .long 0\n")
    return "\n".join(lines), static_lds_bytes


def _mark_loops(lines: list[str]) -> tuple[list[str], dict[str, str]]:
    """Labels each backward jump. A loop runs from a label to the last jump back to it."""
    marked: list[str] = []
    seen: set[str] = set()
    loops: dict[str, str] = {}
    for line in lines:
        marked.append(line)
        if label := LABEL.match(line):
            seen.add(label[1])
        elif (jump := JUMP.match(line)) and jump[1] in seen:
            loops[jump[1]] = f".Lloop_end{len(marked)}"
            marked.append(f"{loops[jump[1]]}:")
    return marked, loops


def _mentions(lines: list[str]) -> dict[str, set[str]]:
    """The names that appear in each function or variable, from its label to its size."""
    mentions: dict[str, set[str]] = defaultdict(set)
    owner = None
    for line in lines:
        if (label := LABEL.match(line)) and not label[1].startswith(".L"):
            owner = label[1]
        elif line.lstrip().startswith(".size"):
            owner = None
        elif owner:
            mentions[owner].update(re.findall(NAME, line.partition("#")[0]))
    return mentions


def _reachable(start: str, mentions: dict[str, set[str]]) -> set[str]:
    reached, frontier = {start}, [start]
    while frontier:
        new = mentions.get(frontier.pop(), set()) - reached
        reached |= new
        frontier += new
    return reached
