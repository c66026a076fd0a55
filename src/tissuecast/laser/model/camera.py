"""How a thermal camera's pixels follow the surface."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from tissuecast.laser.model.exposure import Array


def lag_weights(elapsed_s: float, step_s: float, lag_s: float) -> tuple[float, float, float]:
    """A reading `elapsed_s` into a step, as weights on the reading at the step's start and on the
    surface at its start and end. It solves lag · dr/dt = surface − r for a steady change."""
    lag_s = max(lag_s, 1e-12)
    caught_up = -math.expm1(-elapsed_s / lag_s)
    late = (elapsed_s - lag_s * caught_up) / step_s
    return 1 - caught_up, caught_up - late, late


def readings(
    surfaces: Iterable[Array], steps: Array, times: Array, lag_s: float
) -> Iterator[tuple[int, Array]]:
    """The number of each of `times` after `steps[0]`, and what a camera with a lag reads then.

    `surfaces` gives the rise at each of `steps` but the first, at which it is zero.
    """
    bounds = times.searchsorted(steps, side="right").tolist()
    edges, known = steps.tolist(), np.empty(0)
    for i, surface in enumerate(surfaces):
        if not i:
            known = np.zeros((3, surface.size))
        known[2] = surface.ravel()
        step_s = edges[i + 1] - edges[i]
        for frame in range(bounds[i], bounds[i + 1]):
            weights = lag_weights(times[frame] - edges[i], step_s, lag_s)
            yield frame, np.dot(weights, known).reshape(surface.shape)
        known[0] = np.dot(lag_weights(step_s, step_s, lag_s), known)
        known[1] = known[2]
