"""How the inner loops are compiled."""

from numba import njit

kernel = njit(
    cache=True,
    fastmath={"contract", "reassoc", "arcp", "nsz"},
    error_model="numpy",
    forceinline=True,
)
"""Sums may be reordered, so that they vectorise, but infinities and NaNs keep their meaning.

A call that is not inlined can reach either of two copies of a kernel, which round differently,
depending on whether it was just compiled or loaded from the cache. Kernels that call one another
share a file, since the cache does not notice a change in another.
"""
