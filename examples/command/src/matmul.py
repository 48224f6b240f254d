"""The code under test. It stands in for a Triton kernel, or a program for an NPU."""

from operator import mul

Matrix = list[list[int]]


def matmul(a: Matrix, b: Matrix) -> Matrix:
    """a[M,K] times b[N,K] transposed."""
    return [[sum(map(mul, row, column)) for column in b] for row in a]
