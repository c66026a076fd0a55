"""One level of fidelity, built on the level below it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tissuecast.surrogates.draws import unit_errors
from tissuecast.surrogates.kernel import CHEAP_SCALE, Array, Kernel
from tissuecast.surrogates.process import Process
from tissuecast.surrogates.runs import Runs

# The outer nodes of three-point Gauss-Hermite quadrature. Each weighs 1/6.
_NODE = np.sqrt(3)
# Over this share of its length scale, a nonlinear process is as good as a straight line.
_STRAIGHT = 0.02


@dataclass(frozen=True, eq=False)
class Moments:
    """A prediction as mean + slope * (the level below's standardised error) + an error of its own.

    `own` is the variance of the last. Each has shape (points, columns).
    """

    mean: Array
    own: Array
    slope: Array | None = None
    below: "Moments | None" = None

    @cached_property
    def sd(self) -> Array:
        return np.sqrt(self.own if self.slope is None else self.own + self.slope**2)


@dataclass(frozen=True, eq=False)
class Level:
    """Standardised output columns as a function of the inputs and of the level below, if any.

    Attributes:
        processes: One for all the columns, or one for each if the kernel is nonlinear.
        inflation: (columns,) The factor on the variance that cross-validation called for.
        recalls: Whether it gives each run's own value at that run's inputs, with the detail that
            the processes smooth away.
    """

    kernel: Kernel
    runs: Runs
    below: "Level | None"
    processes: list[Process]
    inflation: Array
    recalls: bool = False

    @staticmethod
    def conditioned(kernel: Kernel, runs: Runs, below: "Level | None") -> "Level":
        processes = [Process(kernel, part) for part in runs.by_matrix(kernel.nonlinear)]
        return Level(kernel, runs, below, processes, np.ones(runs.y.shape[1]))

    @property
    def method(self) -> str:
        if self.below is None:
            return "single"
        return "nargp" if self.kernel.nonlinear else "ar1"

    @property
    def scatter_sd(self) -> Array:
        """For each column, how far one typical run lies from the smooth function."""
        variance = np.concatenate([process.noise_variance for process in self.processes])
        return np.sqrt(variance) * self.runs.pattern.any()

    def slope_at_runs(self) -> Array:
        """The derivative of the mean by the level below, shape (runs, columns)."""
        return self._given(self.runs.x, self.runs.cheap)[2]

    def predict(self, x: Array) -> Moments:
        moments = self._smooth(x)
        if self.recalls:
            here, there = self.runs.find(x)
            moments.mean[here] = self.runs.y[there]
            moments.own[here] *= 1e-12
            if moments.slope is not None:
                moments.slope[here] = 0
        return moments

    def _smooth(self, x: Array) -> Moments:
        if self.below is None:
            return Moments(*self._given(x, None)[:2])
        below = self.below.predict(x)
        mean, own, slope = self._given(x, below.mean)
        slope = slope * below.sd
        if self.kernel.nonlinear:
            # Where the level below is unsure, Eq 21 is not Gaussian: match its first two moments.
            reach = below.sd.max(axis=1) * self.kernel.values[CHEAP_SCALE]
            if len(rows := np.flatnonzero(reach > _STRAIGHT)):
                centre, step = below.mean[rows], _NODE * below.sd[rows]
                up, own_up, _ = self._given(x[rows], centre + step)
                down, own_down, _ = self._given(x[rows], centre - step)
                bend = (up + down - 2 * mean[rows]) / 6
                mean[rows] += bend
                own[rows] = (own_up + own_down + 4 * own[rows]) / 6 + 2 * bend**2
                slope[rows] = (up - down) / (2 * _NODE)
        return Moments(mean, own, slope, below)

    def _given(self, x: Array, cheap: Array | None) -> tuple[Array, Array, Array]:
        if cheap is None or len(self.processes) == 1:
            mean, variance, slope = self.processes[0].predict(x, cheap)
        else:
            columns = [p.predict(x, cheap[:, [j]]) for j, p in enumerate(self.processes)]
            mean, variance, slope = (np.hstack(part) for part in zip(*columns, strict=True))
        variance *= self.inflation
        return mean, variance, slope

    def errors(self, x: Array, moments: Moments, n: int, rng: np.random.Generator) -> Array:
        """Joint draws of the error of `moments` at `x`, shape (n, points, columns)."""
        cheap = None if moments.below is None else moments.below.mean
        errors = unit_errors(self.processes, x, cheap, n, rng)
        errors *= np.sqrt(moments.own)
        if self.below is not None and moments.below is not None and moments.slope is not None:
            inherited = self.below.errors(x, moments.below, n, rng)
            inherited *= moments.slope / moments.below.sd
            errors += inherited
        return errors
