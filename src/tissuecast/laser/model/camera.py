"""How a thermal camera's pixels follow the surface."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.core.limits import Limit
from tissuecast.laser.model.exposure import Array

SATURATION_C = Limit(-50, 1e4, "Give the highest temperature that the camera shows")


@kernel
def lag_weights(elapsed_s: float, step_s: float, lag_s: float) -> tuple[float, float, float]:
    """A reading `elapsed_s` into a step, as weights on the reading at the step's start and on the
    surface at its start and end. It solves lag · dr/dt = surface − r for a steady change."""
    lag_s = max(lag_s, 1e-12)
    caught_up = -math.expm1(-elapsed_s / lag_s)
    late = (elapsed_s - lag_s * caught_up) / step_s
    return 1 - caught_up, caught_up - late, late


@kernel
def catch_up(
    reading: Array, before: Array, surface: Array, elapsed_s: float, step_s: float, lag_s: float
) -> None:
    """Move `reading` on by `elapsed_s` of a step from `before` to `surface`, and `before` too."""
    kept, early, late = lag_weights(elapsed_s, step_s, lag_s)
    for j in range(surface.shape[0]):
        for i in range(surface.shape[1]):
            value = kept * reading[j, i] + early * before[j, i] + late * surface[j, i]
            reading[j, i] = value if abs(value) > 1e-25 else 0.0
            before[j, i] = surface[j, i]


def readings(
    surfaces: Iterable[Array], steps: Array, times: Array, lag_s: float
) -> Iterator[tuple[int, Array]]:
    """The number of each of `times` after `steps[0]`, and what a camera with a lag reads then.

    `surfaces` gives the rise at each of `steps` but the first, at which it is zero.
    """
    bounds = times.searchsorted(steps, side="right").tolist()
    edges, moments = steps.tolist(), times.tolist()
    for i, surface in enumerate(surfaces):
        if not i:
            reading, before = np.zeros((2, *surface.shape))
        step_s = edges[i + 1] - edges[i]
        for frame in range(bounds[i], bounds[i + 1]):
            seen = reading.copy()
            catch_up(seen, before.copy(), surface, moments[frame] - edges[i], step_s, lag_s)
            yield frame, seen
        catch_up(reading, before, surface, step_s, step_s, lag_s)
