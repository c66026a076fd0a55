"""The restricted likelihood of a kernel, with its gradient.

The model of each column is y = mu + rho * cheap + a Gaussian process of variance sigma². Those
three numbers have closed forms, which leaves (Eq 14 of Lee et al., up to a constant)

    -2 log L = freedom * log(y' P y) + log|K| + log|H' K⁻¹ H|,

where H = [1, cheap] and P is K⁻¹ with H projected out.
"""

import math

import numpy as np
from scipy.linalg import lapack
from scipy.spatial.distance import cdist

from tissuecast.surrogates.kernel import (
    CHEAP_SCALE,
    NUGGET,
    SECOND_SCALE,
    SECOND_WEIGHT,
    Array,
    Kernel,
    profile_with_slope,
)
from tissuecast.surrogates.runs import Runs

# For each run. Any more shows as error on smooth data.
JITTER = 1e-15
# Keeps an exact fit finite: the square of the rounding error of a standardised output.
_ROUNDING = 1e-28


class Solution:
    """Generalised least squares of the runs under one kernel matrix, which it overwrites.

    `whiten` is the inverse Cholesky factor. `unit`, `trend` and `residual` are the constant, the
    cheaper level and the output, whitened and each made orthogonal to those before it.
    """

    def __init__(self, matrix: Array, kernel: Kernel, runs: Runs) -> None:
        self.nugget = kernel.values[NUGGET]
        self.jitter = JITTER * len(runs) * kernel.variance
        self.whiten = self._inverse_factor(matrix, self.nugget * runs.pattern)
        unit = self.whiten.sum(axis=1)
        self.unit_norm = math.sqrt(unit @ unit)
        self.unit = unit / self.unit_norm
        self.offset, self.residual = self._centre(runs.y)
        self.trend: Array | None = None
        self.log_volume = math.log(self.unit_norm) - np.log(self.whiten.diagonal()).sum()
        if runs.cheap is not None:
            self.cheap_offset, trend = self._centre(runs.cheap)
            squares = np.vecdot(trend, trend, axis=0)
            # A cheaper level that is constant at the runs explains nothing, and gets rho = 0.
            varies = squares > 1e-20 * (self.cheap_offset * self.unit_norm) ** 2
            norm = np.sqrt(np.where(varies, squares, 1))
            self.trend_scale = varies / norm
            self.trend = trend * self.trend_scale
            self.share = np.vecdot(self.trend, self.residual, axis=0)
            self.residual -= self.trend * self.share
            self.log_volume += np.log(norm).sum() / len(norm)
        self.freedom = runs.freedom + runs.repeats
        self.scatter = runs.scatter / self.nugget
        self.squares = np.vecdot(self.residual, self.residual, axis=0) + self.scatter + _ROUNDING
        self.cost = self.log_volume + 0.5 * (
            self.freedom * np.log(self.squares).sum() / len(self.squares)
            + runs.repeats * kernel.theta[NUGGET]
        )

    def _centre(self, values: Array) -> tuple[Array, Array]:
        white = self.whiten @ values
        along = self.unit @ white
        return along / self.unit_norm, white - self.unit[:, None] * along

    def _inverse_factor(self, matrix: Array, noise: Array) -> Array:
        diagonal = matrix.diagonal() + noise
        while True:
            matrix.flat[:: len(matrix) + 1] = diagonal + self.jitter
            factor, failed = lapack.dpotrf(matrix.T, lower=True)
            if not failed:
                return lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
            if not self.jitter < 1:
                raise np.linalg.LinAlgError("The kernel matrix is not positive definite.")
            self.jitter *= 10


def solve(kernel: Kernel, runs: Runs) -> Solution:
    z = kernel.place(runs.x)
    matrix = cdist(z, z, "sqeuclidean")
    # In blocks, so that the temporaries of a large matrix stay small.
    for start in range(0, len(z), 256):
        rows = slice(start, start + 256)
        cheap = None if runs.cheap is None else runs.cheap[rows]
        matrix[rows] = kernel.correlation(matrix[rows], kernel.cheap_distances(cheap, runs.cheap))
    return Solution(matrix, kernel, runs)


class Likelihood:
    """-log L of a kernel, averaged over the columns of runs that share its matrix."""

    def __init__(self, kernel: Kernel, runs: Runs) -> None:
        self.kernel, self.runs = kernel, runs
        self._z = kernel.place(runs.x)
        r2 = cdist(self._z, self._z, "sqeuclidean")
        s2 = kernel.cheap_distances(runs.cheap, runs.cheap)
        matrix, self._slope = profile_with_slope(kernel.first, r2 if s2 is None else r2 + s2)
        # The derivative of the matrix by each parameter that belongs to no one input.
        self._changes = {} if s2 is None else {CHEAP_SCALE: 2 * s2 * self._slope}
        if kernel.second:
            scale, weight = kernel.values[SECOND_SCALE], kernel.values[SECOND_WEIGHT]
            second, slope = profile_with_slope(kernel.second, scale * r2)
            second *= weight
            slope *= scale * weight
            matrix += second
            self._slope += slope
            self._changes |= {SECOND_SCALE: slope * r2, SECOND_WEIGHT: second}
        self.solution = Solution(matrix, kernel, runs)

    def gradient(self) -> Array:
        """By `theta`: with a = P y, the sum of (P - freedom * a a' / y'Py) * dK / 2."""
        fit, runs, kernel = self.solution, self.runs, self.kernel
        m = len(fit.squares)
        removed = [fit.unit[:, None], fit.residual * np.sqrt(fit.freedom / m / fit.squares)]
        if fit.trend is not None:
            removed.append(fit.trend / math.sqrt(m))
        back = fit.whiten.T @ np.concatenate(removed, axis=1)
        weights = fit.whiten.T @ fit.whiten
        weights -= np.dot(back, back.T)

        gradient = np.zeros(len(kernel.theta))
        for index, change in self._changes.items():
            gradient[index] = 0.5 * np.vdot(weights, change)
        gradient[NUGGET] = 0.5 * fit.nugget * (weights.diagonal() @ runs.pattern)
        if runs.repeats:
            gradient[NUGGET] += 0.5 * (runs.repeats - fit.freedom * np.mean(fit.scatter / fit.squares))
        # A parameter that moves one coordinate z by g has dK = 2 slope (z - z')(g - g').
        # Multiplied out, all of them together need one matrix product.
        weights *= self._slope
        z = self._z
        pull = 2 * (weights.sum(axis=1)[:, None] * z - weights @ z)
        d = z.shape[1]
        gradient[:d] = np.vecdot(pull, z, axis=0)
        if kernel.warped:
            gradient[d : 2 * d] = np.vecdot(pull, kernel.warp_slopes(runs.x), axis=0)
        return gradient
