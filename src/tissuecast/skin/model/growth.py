"""The growth law, and the march through a protocol that both skin models share."""

import bisect
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Protocol as Interface

import numpy as np
from numba import njit

from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.model.tissue import Skin

_SLOWEST_MODE = 0.3
"""Roughly the rate, over k, at which stretch redistributes during a hold. It grades the steps."""

_PARTS = 4
"""The law is integrated in this many parts per time step; each costs far less than a solve."""


class Mechanics(Interface):
    """Skin over an expander, at rest to begin with."""

    @property
    def points(self) -> int:
        """How many material points carry growth."""

    def balance(self, volume_ml: float, growth: np.ndarray) -> np.ndarray:
        """Move to equilibrium, and return the total area stretch θ at each point."""


@njit(cache=True)
def grow(
    growth: np.ndarray,
    start: np.ndarray,
    end: np.ndarray,
    scaled_times: np.ndarray,
    critical: float,
) -> np.ndarray:
    """Integrate dθg/dt = k·max(θ/θg − θcrit, 0) at each point.

    θ goes from `start` to `end` by equal amounts between the `scaled_times`, which are k·t.
    θg relaxes towards θ/θcrit at the rate k·θcrit/θg. Each part solves that exactly at the rate
    of its midpoint, so it is of second order, stable for any step, and never overshoots.
    """
    parts = len(scaled_times) - 1
    grown = growth.copy()
    for point in range(len(growth)):
        value = growth[point]
        rise = (end[point] - start[point]) / (critical * parts)
        for part in range(parts):
            lag = start[point] / critical + part * rise - value
            span = critical * (scaled_times[part + 1] - scaled_times[part])
            if max(lag, lag + rise) <= 0 or span <= 0:
                continue
            drift = rise
            if lag < 0:  # Growth starts within this part.
                span *= 1 + lag / rise
                drift, lag = lag + rise, 0.0
            decay = span / (value + max(lag + drift / 2, 0) * span / (2 * value + span))
            share = -math.expm1(-decay)
            value += max(lag * share + drift * (1 - share / decay), 0)
        grown[point] = value
    return grown


def march(
    mechanics: Mechanics,
    protocol: Protocol,
    tissue: Skin,
    steps_per_week: int,
    watch: Callable[[np.ndarray, np.ndarray], None] = lambda stretch, growth: None,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield θ and θg at each point just after each visit's fill, with `mechanics` in that state.

    A step predicts growth from extrapolated stretch, solves for equilibrium once, and corrects
    the growth with the stretch found. The number of steps depends on the protocol alone, so
    results vary smoothly with the tissue.

    `watch` is shown θ and θg at every moment: at rest, after each fill and after each step.
    """
    growth = np.ones(mechanics.points)
    critical = float(tissue.critical_stretch)
    watch(growth, growth)
    for visit, volume in enumerate(protocol.volumes_ml):
        stretch = mechanics.balance(volume, growth)
        watch(stretch, growth)
        yield stretch, growth
        if visit + 1 == len(protocol.days):
            return
        days = protocol.days[visit + 1] - protocol.days[visit]
        steps = _steps(days, steps_per_week)
        times = _graded(24 * days * tissue.growth_rate_per_hour, steps * _PARTS)
        change = np.zeros_like(stretch)
        for step in range(steps):
            window = times[step * _PARTS : (step + 1) * _PARTS + 1]
            predicted = grow(growth, stretch, stretch + change, window, critical)
            after = mechanics.balance(volume, predicted)
            growth = grow(growth, stretch, after, window, critical)
            stretch, change = after, after - stretch
            watch(stretch, growth)


def moment(
    protocol: Protocol, rate_per_hour: float, steps_per_week: int, day: float, before_fill: bool
) -> float:
    """Where a day falls among the moments of `march`, counted from 0.

    Between two of them the state changes in proportion, as the steps are graded to make it so.
    """
    visit = bisect.bisect_right(protocol.days, day) - 1
    holds = np.diff(protocol.days)
    filled = 1 + visit + step_count(protocol.days[: visit + 1], steps_per_week)
    if day == protocol.days[visit]:
        return filled - before_fill
    decay = 24 * _SLOWEST_MODE * max(rate_per_hour, 1e-12)
    relaxed = math.expm1(-decay * (day - protocol.days[visit])) / math.expm1(-decay * holds[visit])
    return filled + relaxed * _steps(holds[visit], steps_per_week)


def step_count(days: Sequence[float], steps_per_week: int) -> int:
    """The time steps between visits on these days."""
    return sum(_steps(hold, steps_per_week) for hold in np.diff(days))


def _steps(days: float, steps_per_week: int) -> int:
    return math.ceil(steps_per_week * min(math.sqrt(days / 7), 2))


def _graded(end: float, parts: int) -> np.ndarray:
    """Scaled times from 0 to `end`, between which the slowest mode relaxes by equal amounts."""
    relaxed = -math.expm1(-_SLOWEST_MODE * end) * np.arange(parts) / parts
    return np.append(-np.log1p(-relaxed) / _SLOWEST_MODE, end)
