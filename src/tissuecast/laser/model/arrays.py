"""The arrays that a user passes, checked."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError

MOST_PLACES = 5000


def as_numbers(name: str, values: ArrayLike, expected: str = "numbers") -> NDArray[np.float64]:
    """The argument `name` as floats. Text and None are refused, which NumPy would convert."""
    try:
        return np.asarray(values).astype(float, casting="same_kind", copy=False)
    except (TypeError, ValueError):
        raise InputError(f"{name} is {values!r:.60}; expected {expected}.") from None


def checked_axis(name: str, places: ArrayLike) -> NDArray[np.float64]:
    """One place or a list of them, in mm."""
    axis = np.atleast_1d(as_numbers(name, places))
    if axis.ndim > 1 or len(axis) > MOST_PLACES or not np.isfinite(axis).all():
        raise InputError(
            f"{name} is {places!r:.60}; expected a number, or a list of up to {MOST_PLACES:,}."
        )
    return axis
