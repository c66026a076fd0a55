"""The times at which the heat equation is stepped."""

import numpy as np
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError
from tissuecast.laser.model.exposure import TIME_S, Array


def checked_times(times: ArrayLike) -> Array:
    """Times that a user asks for, as a rising array of seconds."""
    try:
        checked = np.array(times, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        checked = np.empty(0)
    if checked.ndim != 1 or not len(checked) or not (np.diff(checked) > 0).all():
        raise InputError("times must be one or more numbers of seconds, each after the last.")
    for time in checked[[0, -1]]:
        TIME_S.require("A time", time)
    return checked
