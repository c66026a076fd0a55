"""One level of fidelity, built on the level below it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, solve_triangular

from tissuecast.surrogates.kernel import Array, Kernel
from tissuecast.surrogates.process import Process
from tissuecast.surrogates.runs import Runs

# The outer nodes of three-point Gauss-Hermite quadrature. Each weighs 1/6.
_NODE = np.sqrt(3)
_MOST_PIVOTS = 512
_DRAWN_BLOCK = 1024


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
    def noise_sd(self) -> Array:
        """The noise of one typical run, for each column."""
        variance = np.concatenate([process.noise_variance for process in self.processes])
        return np.sqrt(variance) * (self.runs.noisy and self.runs.pattern.any())

    def slope_at_runs(self) -> Array:
        """The derivative of the mean by the level below, shape (runs, columns)."""
        x, cheap = self.runs.x, self.runs.cheap
        if cheap is None or not self.kernel.nonlinear:
            return np.broadcast_to(self.processes[0].rho, self.runs.y.shape)
        return (self._given(x, cheap + 1e-3)[0] - self._given(x, cheap - 1e-3)[0]) / 2e-3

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
            return Moments(*self._given(x, None))
        below = self.below.predict(x)
        mean, own = self._given(x, below.mean)
        if not self.kernel.nonlinear:
            return Moments(mean, own, self.processes[0].rho * below.sd, below)
        # Eq 21 is not Gaussian where the level below is uncertain, so match its first two moments.
        up, own_up = self._given(x, below.mean + _NODE * below.sd)
        down, own_down = self._given(x, below.mean - _NODE * below.sd)
        bend = (up + down - 2 * mean) / 6
        own = (own_up + own_down + 4 * own) / 6 + 2 * bend**2
        return Moments(mean + bend, own, (up - down) / (2 * _NODE), below)

    def _given(self, x: Array, cheap: Array | None) -> tuple[Array, Array]:
        if cheap is None or len(self.processes) == 1:
            mean, variance = self.processes[0].predict(x, cheap)
        else:
            columns = [p.predict(x, cheap[:, [j]]) for j, p in enumerate(self.processes)]
            mean, variance = (np.hstack(part) for part in zip(*columns, strict=True))
        variance *= self.inflation
        return mean, variance

    def errors(self, x: Array, moments: Moments, n: int, rng: np.random.Generator) -> Array:
        """Joint draws of the error of `moments` at `x`, shape (n, points, columns)."""
        cheap = None if moments.below is None else moments.below.mean
        errors = self._field(x, cheap, n, rng)
        errors *= np.sqrt(moments.own)
        if self.below is not None and moments.below is not None and moments.slope is not None:
            inherited = self.below.errors(x, moments.below, n, rng)
            inherited *= moments.slope / moments.below.sd
            errors += inherited
        return errors

    def _field(self, x: Array, cheap: Array | None, n: int, rng: np.random.Generator) -> Array:
        """Draws of unit variance with the posterior's correlation, in time linear in the points.

        Errors are drawn exactly at up to 512 of the points, and conditioning carries them to the
        rest. Random Fourier features would not do: they miss the high frequencies, which are all
        that is left of the prior once smooth runs are fitted.
        """
        middle = len(self.processes) // 2
        process = self.processes[middle]
        if cheap is not None and self.kernel.nonlinear:
            cheap = cheap[:, [middle]]

        def at(rows: np.ndarray | slice) -> tuple[Array, Array | None]:
            return x[rows], None if cheap is None else cheap[rows]

        pivots = rng.permutation(len(x))[:_MOST_PIVOTS]
        covariance = process.covariance(*at(pivots), *at(pivots))
        tolerance = max(process.solution.jitter, 1e-6 * np.median(covariance.diagonal()))
        factor, order, rank, _ = lapack.dpstrf(covariance, tol=tolerance, lower=True)
        pivots = pivots[order[:rank] - 1]
        mixing = self._mixing
        normals = rng.standard_normal((n, rank + 1, len(mixing))) @ mixing
        normals = normals.transpose(1, 0, 2).reshape(rank + 1, -1)
        field = np.empty((n, len(x), mixing.shape[1]))
        for start in range(0, len(x), _DRAWN_BLOCK):
            rows = slice(start, start + _DRAWN_BLOCK)
            # The last feature is the rounding error, so that no point is left without any.
            features = np.full((len(x[rows]), rank + 1), 1e-3 * np.sqrt(tolerance))
            if rank:
                cross = process.covariance(*at(rows), *at(pivots))
                features[:, :rank] = solve_triangular(factor[:rank, :rank], cross.T, lower=True).T
            features /= np.linalg.norm(features, axis=1, keepdims=True)
            field[:, rows] = (features @ normals).reshape(len(features), n, -1).transpose(1, 0, 2)
        return field

    @cached_property
    def _mixing(self) -> Array:
        """A factor (rank, columns) of the correlation between the columns' errors."""
        residual = np.hstack([process.solution.residual for process in self.processes])
        # A column that is fitted exactly has no residual, and any correlation will do.
        residual = np.vstack([residual, np.full(residual.shape[1], 1e-100)])
        return np.linalg.qr(residual / np.linalg.norm(residual, axis=0), mode="r")
