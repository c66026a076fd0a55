"""First-order dynamics of a spot's five parameters, with the laser on and with it off.

Each follows dv/dt = drive - rate · v. Over equal frames that is v(k+1) = C1 · v(k) + C0, and the
fit is then the regression of v(k+1) on v(k), with C1 kept from 0 to 1 so that it cannot diverge.
The error of a logarithm goes as 1 / amplitude, so each step is weighted to match.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import exprel

from tissuecast.core.errors import InputError
from tissuecast.laser.gaussians.replay import Bursts
from tissuecast.laser.model.exposure import Array

PHASES = ("heating", "cooling")

_PURITY = 0.9
"""The share of the time between two frames that must lie in one phase for them to count for it."""
_LEAST_STEPS = 2
_RATES = np.r_[0, np.geomspace(1e-4, 20, 60)]
"""Per frame."""


class Series(NamedTuple):
    """One recording's five parameters and amplitude at each time, NaN where there is no spot."""

    times: Array
    values: Array
    heights: Array
    bursts: Bursts


@dataclass(frozen=True, eq=False)
class Dynamics:
    """How each parameter relaxes, and where it starts.

    Attributes:
        rate, drive: Per second, over (phase, parameter). NaN for a phase that was not seen.
        first, first_s: The parameters of the first frame with a spot, and how long the laser had
            been on by then.
    """

    rate: Array
    drive: Array
    first: Array
    first_s: float

    @classmethod
    def learn(cls, series: Sequence[Series]) -> "Dynamics":
        rate, drive = np.full((2, 2, 5), np.nan)
        phases = np.concatenate([step_phases(each) for each in series])
        clock, fitted, heights = (np.concatenate([each[i] for each in series]) for i in range(3))
        for phase, name in enumerate(PHASES):
            k = np.flatnonzero(phases == name)
            weights = 1 / (heights[k] ** -2 + heights[k + 1] ** -2)
            for i in range(5 if len(k) >= _LEAST_STEPS else 0):
                step = clock[k + 1] - clock[k], fitted[k, i], fitted[k + 1, i]
                rate[phase, i], drive[phase, i] = _regress(*step, weights)
        if np.isnan(rate[0, 0]):
            raise InputError(
                f"Fewer than {_LEAST_STEPS + 1} frames in a row show a spot while the laser is on, "
                "too few to learn its heating. Check the exposure's times against the video's."
            )
        firsts = []
        for times, values, _, bursts in series:
            lit = np.flatnonzero((bursts.time_off(times) == 0) & np.isfinite(values[:, 0]))
            firsts += [(bursts.time_on(times[k]), values[k]) for k in lit[:1]]
        first_s, first = min(firsts, key=lambda each: each[0])
        return cls(rate, drive, first, float(first_s))

    def constants(self, frame_s: float) -> tuple[Array, Array]:
        """C1 and C0 over (phase, parameter), for frames `frame_s` apart."""
        return _relaxation(self.rate, self.drive, frame_s)

    def roll(self, times: Array, bursts: Bursts) -> Array:
        """The parameters at `times`, from the laser's commands alone.

        They are `first` until the laser has been on for `first_s`, and NaN in a phase not seen.
        """
        edges = np.column_stack([bursts.starts, bursts.ends]).ravel()
        begin = np.interp(self.first_s, bursts.time_on(edges), edges)
        edges = np.maximum(edges[: max(edges.searchsorted(times[-1]), 1)], begin)
        states = np.empty((len(edges), 5))
        states[0] = self.first
        for k, seconds in enumerate(np.diff(edges)):
            states[k + 1] = self._after(states[k], np.array(k % 2), seconds)
        # A time within rounding of a switch belongs to the phase that ends there.
        last = np.maximum(edges.searchsorted(times - 1e-9) - 1, 0)
        return self._after(states[last], last % 2, np.maximum(times - edges[last], 0)[:, None])

    def _after(self, values: Array, phase: np.ndarray, seconds: Array | float) -> Array:
        c1, c0 = _relaxation(self.rate[phase], self.drive[phase], seconds)
        return np.where(seconds > 0, c1 * values + c0, values)


def step_phases(series: Series) -> NDArray[np.str_]:
    """The phase that the step from each frame to the next counts for, or "" for neither."""
    times, values, _, bursts = series
    on = np.diff(bursts.time_on(times)) / np.diff(times)
    usable = np.isfinite(values[1:, 0] + values[:-1, 0]) & (times[:-1] > bursts.starts[0])
    phases = np.select([usable & (on >= _PURITY), usable & (on <= 1 - _PURITY)], PHASES, "")
    return np.append(phases, "")


def _relaxation(rate: Array, drive: Array | float, seconds: Array | float) -> tuple[Array, Array]:
    return np.exp(-rate * seconds), drive * seconds * exprel(-rate * seconds)


def _regress(seconds: Array, before: Array, after: Array, weights: Array) -> tuple[float, float]:
    """The rate and drive that best take `before` to `after`. Given a rate, the drive is linear."""

    def fit(rate: Array) -> tuple[Array, Array]:
        c1, unit = _relaxation(np.asarray(rate)[..., None], 1.0, seconds)
        gap = after - c1 * before
        drive = (gap * unit) @ weights / (unit**2 @ weights)
        return (gap - drive[..., None] * unit) ** 2 @ weights, drive

    rates = _RATES / np.median(seconds)
    best = int(fit(rates)[0].argmin())
    low, high = rates[max(best - 1, 0)], rates[min(best + 1, len(rates) - 1)]
    rate = minimize_scalar(
        lambda rate: fit(rate)[0], bounds=(low, high), options={"xatol": 1e-7 * high}
    ).x
    return float(rate), float(fit(rate)[1])
