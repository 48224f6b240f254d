"""A hash of all that decides a case's result on our side."""

import ast
import hashlib
import json
from dataclasses import asdict
from functools import cache

from perfsuite.model.build import Binary
from perfsuite.model.case import CommandPlan, KernelPlan
from perfsuite.model.options import COMMAND_METHOD, MeasureOptions

_LENGTH = 24


def kernel_fingerprint(plan: KernelPlan, binary: Binary, options: MeasureOptions) -> str:
    problem = plan.problem
    decisive = {
        "arch": binary.arch,
        "code": binary.code_hash,
        "launches": [
            asdict(launch) | {"entry": binary.entries[launch.entry].symbol}
            for launch in plan.launches
        ],
        "workspaces": [asdict(workspace) for workspace in plan.workspaces],
        "operation": [problem.operation.name, _without_comments(problem.operation.source or "")],
        "shape": problem.shape,
        "dtypes": problem.dtypes,
        "intermediates": [sorted(problem.intermediates), problem.intermediate_roundings],
        "method": options.method,
    }
    if plan.claims:  # or a new claim would pass as unchanged, and never be checked
        decisive["claims"] = plan.claims
    if plan.library:
        decisive["library"] = binary.compiler
    return _hash(decisive)


def command_fingerprint(plan: CommandPlan, arch: str) -> str:
    words = [plan.build, plan.run, plan.latency_pattern, plan.us_per_unit]
    return _hash([arch, *words, plan.inputs_digest, COMMAND_METHOD])


def _hash(decisive: object) -> str:
    return hashlib.sha256(json.dumps(decisive, sort_keys=True).encode()).hexdigest()[:_LENGTH]


@cache
def _without_comments(python_source: str) -> str:
    module = ast.parse(python_source)
    for node in ast.walk(module):
        documented = (ast.Module, ast.ClassDef, ast.FunctionDef)
        if isinstance(node, documented) and ast.get_docstring(node) is not None:
            del node.body[0]
    return ast.unparse(module)
