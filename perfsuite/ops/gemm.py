"""c[M,N] = a[M,K] . b[N,K] transposed, all row-major, accumulated in f32 or better."""

import math
from typing import ClassVar

import numpy as np

from perfsuite.model.dtypes import DTYPES
from perfsuite.ops.operation import TRUNCATION, Array, Signature, Task, Tensors, smallest_subnormal

# A partial sum of a normal dot product exceeds this many deviations about once in 10^9.
_PARTIAL_SUM_DEVIATIONS = 6


class Gemm:
    signature: ClassVar = Signature(("M", "N", "K"), typed_tensors=("a", "b", "c"))

    def inputs(self, task: Task) -> Tensors:
        m, n, k = (task.shape[name] for name in "MNK")
        return {"a": task.sample("a", m, k), "b": task.sample("b", n, k)}

    def reference(self, task: Task, inputs: Tensors) -> Tensors:
        return {"c": task.matmul(inputs["a"], inputs["b"])}

    def tolerance(self, task: Task, inputs: Tensors, reference: Tensors) -> Tensors:
        """Three roundings: of the running sum, of any intermediates, and of the output.

        K additions err by about sqrt(K) roundoffs of sum |a||b| (Higham and Mary, 2019), which the
        product of the two rows' norms bounds. That product over sqrt(K) is the size of a typical
        partial sum, which is what an intermediate type rounds.
        """
        if np.issubdtype(task.dtypes["c"], np.integer):
            return {"c": np.zeros(())}
        root_k = math.sqrt(task.shape["K"])
        of_sum = min(task.roundoff("a"), DTYPES["f32"].unit_roundoff) or DTYPES["f32"].unit_roundoff
        of_norms = (
            TRUNCATION * of_sum * root_k
            + task.intermediate_roundoff * _PARTIAL_SUM_DEVIATIONS / root_k
        )
        of_result = TRUNCATION * task.roundoff("c") + task.intermediate_roundoff
        allowed = np.abs(reference["c"]) * of_result
        allowed += np.outer(_row_norms(inputs["a"]) * of_norms, _row_norms(inputs["b"]))
        allowed += smallest_subnormal(task.dtypes["c"])
        return {"c": allowed}

    def flops(self, task: Task) -> float:
        return 2.0 * math.prod(task.shape[name] for name in "MNK")

    def read_bytes(self, task: Task) -> float:
        m, n, k = (task.shape[name] for name in "MNK")
        return k * (m * task.dtypes["a"].itemsize + n * task.dtypes["b"].itemsize)


def _row_norms(matrix: Array) -> Array:
    values = matrix.astype(np.float32, copy=False)
    norms: Array = np.sqrt(np.einsum("ij,ij->i", values, values))
    return norms
