"""A Gaussian process conditioned on runs: Eq 17 and 18 of Lee et al., with a fitted mean."""

import numpy as np
from scipy.linalg import blas

from tissuecast.surrogates.kernel import Array, Kernel
from tissuecast.surrogates.likelihood import Solution, solve
from tissuecast.surrogates.runs import Runs

# Points are predicted in blocks whose kernel matrix has about this many entries, to stay in cache.
_BLOCK_ENTRIES = 2**15
_FEWEST_BLOCK_POINTS = 256


class Process:
    """The posterior of output columns that share one kernel matrix.

    Points `x` have shape (n, inputs). `cheap`, the cheaper level's values there, has shape
    (n, columns), and is None where the process does not use it.
    """

    def __init__(self, kernel: Kernel, runs: Runs) -> None:
        self.kernel, self.runs = kernel, runs
        self.solution = fit = solve(kernel, runs)
        self.variance = fit.squares / fit.freedom
        self.noise_variance = self.variance * fit.nugget
        self.rho = np.zeros_like(self.variance)
        self._offset = fit.offset
        self._floor = fit.jitter / len(runs) + (0 if runs.noisy else fit.nugget)
        self._alpha = fit.whiten.T @ fit.residual
        self._by_unit = fit.whiten.T @ fit.unit
        if fit.trend is not None:
            self._by_trend = fit.whiten.T @ fit.trend
            self.rho = fit.share * fit.trend_scale
            self._offset = fit.offset - self.rho * fit.cheap_offset
        self._anchors = _right(kernel.place(runs.x))

    def predict(self, x: Array, cheap: Array | None) -> tuple[Array, Array]:
        """The mean and variance at `x`."""
        mean, variance = np.empty((2, len(x), len(self.variance)))
        left = _left(self.kernel.place(x))
        size = max(_BLOCK_ENTRIES // len(self.runs), _FEWEST_BLOCK_POINTS)
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            here = None if cheap is None else cheap[rows]
            k = self._correlation(left[rows] @ self._anchors, here, self.runs.cheap)
            mean[rows] = k @ self._alpha
            explained, of_mean, of_rho = self._features(k, here)
            left_over = self.kernel.variance - np.vecdot(explained, explained) + of_mean**2
            variance[rows] = (np.maximum(left_over, 0) + self._floor)[:, None]
            if of_rho is not None:
                variance[rows] += of_rho**2
        mean += self._offset
        if cheap is not None:
            mean += self.rho * cheap
        variance *= self.variance
        return mean, variance

    def covariance(self, a: Array, cheap_a: Array | None, b: Array, cheap_b: Array | None) -> Array:
        """The middle column's posterior covariance between `a` and `b`, over its variance."""
        sides = []
        for x, cheap in ((a, cheap_a), (b, cheap_b)):
            left = _left(self.kernel.place(x))
            k = self._correlation(left @ self._anchors, cheap, self.runs.cheap)
            explained, of_mean, of_rho = self._features(k, cheap)
            fitted = [of_mean] if of_rho is None else [of_mean, of_rho[:, of_rho.shape[1] // 2]]
            sides.append((left, explained, np.column_stack(fitted)))
        (left, explained_a, fitted_a), (_, explained_b, fitted_b) = sides
        prior = self._correlation(left @ _right(self.kernel.place(b)), cheap_a, cheap_b)
        return prior - explained_a @ explained_b.T + fitted_a @ fitted_b.T

    def _correlation(self, r2: Array, cheap_a: Array | None, cheap_b: Array | None) -> Array:
        return self.kernel.correlation(r2, self.kernel.cheap_distances(cheap_a, cheap_b))

    def _features(self, k: Array, cheap: Array | None) -> tuple[Array, Array, Array | None]:
        """What the runs explain, and what the errors of mu and rho add. It overwrites `k`."""
        fit = self.solution
        of_mean = 1 / fit.unit_norm - k @ self._by_unit
        of_rho = None
        if cheap is not None:
            of_rho = (cheap - fit.cheap_offset) * fit.trend_scale - k @ self._by_trend
        explained = blas.dtrmm(1.0, fit.whiten, k.T, lower=True, overwrite_b=True).T
        return explained, of_mean, of_rho


def leave_one_out(fit: Solution) -> tuple[Array, Array]:
    """Each run's error when the others predict it, and the variance that they expect of it."""
    inverse = np.vecdot(fit.whiten, fit.whiten, axis=0)[:, None]
    precision = inverse - (fit.whiten.T @ fit.unit)[:, None] ** 2
    if fit.trend is not None:
        precision = precision - (fit.whiten.T @ fit.trend) ** 2
    # Zero, but for rounding, where one run alone fixes rho.
    precision = np.maximum(precision, 1e-12 * inverse)
    alpha = fit.whiten.T @ fit.residual
    error = alpha / precision
    if fit.freedom < 3:
        return error, fit.squares / fit.freedom / precision
    others = np.maximum(fit.squares - alpha * error, 1e-3 * fit.squares)
    return error, others / (fit.freedom - 1) / precision


def _left(z: Array) -> Array:
    """With `_right`, the factors whose product is the matrix of squared distances."""
    return np.vstack([z.T, np.square(z).sum(axis=1), np.ones(len(z))]).T


def _right(z: Array) -> Array:
    return np.vstack([-2 * z.T, np.ones(len(z)), np.vecdot(z, z)])
