"""How many threads the linear algebra gets."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

_FEWEST_THREADED_RUNS = 1500
_controller = cache(ThreadpoolController)


def blas_threads(runs: int) -> AbstractContextManager[Any]:
    """One thread for small matrices, on which NumPy's and SciPy's pools only slow each other."""
    if runs >= _FEWEST_THREADED_RUNS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
