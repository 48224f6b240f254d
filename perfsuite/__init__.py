"""Regression-tracking CI and a performance dashboard for HIP GPU kernels.

Only the names in `__all__` are public. Every module below this one may change.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
