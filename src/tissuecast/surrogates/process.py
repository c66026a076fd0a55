"""A Gaussian process conditioned on runs: the tissue-expansion paper's Eq 17-18, with a mean."""

import numpy as np
from scipy.linalg import blas

from tissuecast.surrogates.kernel import CHEAP_SCALE, Array, Kernel, exponents
from tissuecast.surrogates.likelihood import solve
from tissuecast.surrogates.runs import Runs

# Points are predicted in blocks whose kernel matrix has about this many entries, to stay in cache.
_BLOCK_ENTRIES = 2**14 - 64
_FEWEST_BLOCK_POINTS = 192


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
        self._rho, self._offset = np.zeros_like(self.variance), fit.offset
        if fit.trend is not None:
            self._rho = fit.share * fit.trend_scale
            self._offset = fit.offset - self._rho * fit.cheap_offset
        self._floor = fit.jitter / len(runs) + (0 if runs.noisy else fit.nugget * runs.pattern[0])
        self._weights = fit.weights()
        self._placed = kernel.place(runs.x)

    def predict(self, x: Array, cheap: Array | None) -> tuple[Array, Array, Array]:
        """The mean, the variance, and the derivative of the mean by `cheap`."""
        kernel, m = self.kernel, len(self.variance)
        sums, explained = np.empty((len(x), self._weights.shape[1])), np.empty(len(x))
        slope = np.broadcast_to(self._rho, (len(x), m))
        if kernel.nonlinear and self.runs.cheap is not None:
            moments = np.empty((len(x), 2))
            by_cheap = self._weights[:, :1] * self.runs.cheap ** np.arange(2)
        left, right = exponents(kernel.place(x), self._placed)
        size = max(_BLOCK_ENTRIES // len(self.runs), _FEWEST_BLOCK_POINTS)
        for start in range(0, len(x), size):
            rows = slice(start, start + size)
            gap = kernel.cheap_exponent(None if cheap is None else cheap[rows], self.runs.cheap)
            k, first = kernel.terms(left[rows] @ right, gap)
            np.matmul(k, self._weights, out=sums[rows])
            if kernel.nonlinear:
                np.matmul(first, by_cheap, out=moments[rows])
            white = self._whitened(k)
            np.einsum("ij,ij->i", white, white, out=explained[rows])
        mean = sums[:, :m] + self._offset
        of_mean, of_rho = self._fitted_errors(sums, cheap)
        shared = np.maximum(kernel.variance - explained + of_mean**2, 0) + self._floor
        if cheap is not None:
            mean += self._rho * cheap
            if kernel.nonlinear:
                pull = moments[:, 1:] - cheap * moments[:, :1]
                slope = slope + kernel.values[CHEAP_SCALE] ** 2 * pull
        return mean, (shared[:, None] + of_rho**2) * self.variance, slope

    def features(self, x: Array, cheap: Array | None) -> tuple[Array, Array]:
        """What the runs explain at `x`, and what the errors of mu and rho add.

        The posterior covariance of the middle column, over its variance, is `prior` less the
        inner product of the first, plus that of the second.
        """
        k = self.prior(x, cheap, self.runs.x, self.runs.cheap)
        of_mean, of_rho = self._fitted_errors(k @ self._weights, cheap)
        return self._whitened(k), np.column_stack([of_mean, of_rho[:, of_rho.shape[1] // 2]])

    def prior(self, a: Array, cheap_a: Array | None, b: Array, cheap_b: Array | None) -> Array:
        left, right = exponents(self.kernel.place(a), self.kernel.place(b))
        return self.kernel.terms(left @ right, self.kernel.cheap_exponent(cheap_a, cheap_b))[0]

    def _whitened(self, k: Array) -> Array:
        return blas.dtrmm(1.0, self.solution.whiten, k.T, lower=True, overwrite_b=True).T

    def _fitted_errors(self, sums: Array, cheap: Array | None) -> tuple[Array, Array]:
        fit, m = self.solution, len(self.variance)
        of_mean = 1 / fit.unit_norm - sums[:, m]
        if cheap is None:
            return of_mean, np.zeros((len(sums), 1))
        return of_mean, (cheap - fit.cheap_offset) * fit.trend_scale - sums[:, m + 1 :]
