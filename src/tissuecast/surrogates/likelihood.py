"""The restricted likelihood of a kernel, with its gradient.

The model of each column is y = mu + rho * cheap + a Gaussian process of variance sigma². Those
three numbers have closed forms, which leaves (compare the tissue-expansion paper's Eq 14)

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
)
from tissuecast.surrogates.runs import Runs

# For each run. Any more shows as error on smooth data.
JITTER = 1e-15
# Keeps an exact fit finite: the square of the rounding error of a standardised output.
_ROUNDING = 1e-28


class Solution:
    """Generalised least squares of the runs under one kernel matrix, whose diagonal it overwrites.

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
            squares = np.vecdot(trend.T, trend.T)
            # A cheaper level that is constant at the runs explains nothing, and gets rho = 0.
            varies = squares > 1e-20 * (self.cheap_offset * self.unit_norm) ** 2
            norm = np.sqrt(np.where(varies, squares, 1))
            self.trend_scale = varies / norm
            self.trend = trend * self.trend_scale
            self.share = np.vecdot(self.trend.T, self.residual.T)
            self.residual -= self.trend * self.share
            self.log_volume += np.log(norm).sum() / len(norm)
        self.freedom = runs.freedom + runs.repeats
        self.scatter = runs.scatter / self.nugget
        self.squares = np.vecdot(self.residual.T, self.residual.T) + self.scatter + _ROUNDING
        self.cost = self.log_volume + 0.5 * (
            self.freedom * np.log(self.squares).sum() / len(self.squares)
            + runs.repeats * kernel.theta[NUGGET]
        )

    def weights(self) -> Array:
        """`residual`, `unit` and `trend` side by side, as weights on the runs' correlations."""
        columns = [self.residual, self.unit[:, None]] + ([] if self.trend is None else [self.trend])
        return self.whiten.T @ np.concatenate(columns, axis=1)

    def leave_one_out(self) -> tuple[Array, Array]:
        """Each run's error when the others predict it, and the variance that they expect of it."""
        weights, m = self.weights(), len(self.squares)
        inverse = np.vecdot(self.whiten.T, self.whiten.T)[:, None]
        precision = inverse - weights[:, [m]] ** 2
        if self.trend is not None:
            precision = precision - weights[:, m + 1 :] ** 2
        # Zero, but for rounding, where one run alone fixes rho.
        precision = np.maximum(precision, 1e-12 * inverse)
        error = weights[:, :m] / precision
        if self.freedom < 3:
            return error, self.squares / self.freedom / precision
        others = np.maximum(self.squares - weights[:, :m] * error, 1e-3 * self.squares)
        return error, others / (self.freedom - 1) / precision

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
    matrix = _exponent(z)
    # In blocks, so that the temporaries of a large matrix stay small.
    for start in range(0, len(z), 256):
        rows = slice(start, start + 256)
        cheap = None if runs.cheap is None else runs.cheap[rows]
        matrix[rows] = kernel.terms(matrix[rows], kernel.cheap_exponent(cheap, runs.cheap))[0]
    return Solution(matrix, kernel, runs)


def _exponent(z: Array) -> Array:
    # From differences, since the rounding of a matrix product would outweigh the jitter.
    matrix = cdist(z, z, "sqeuclidean")
    matrix *= -0.5
    return matrix


class Likelihood:
    """-log L of a kernel, averaged over the columns of runs that share its matrix."""

    def __init__(self, kernel: Kernel, runs: Runs) -> None:
        self.kernel, self.runs = kernel, runs
        self._z = kernel.place(runs.x)
        exponent, gap = _exponent(self._z), kernel.cheap_exponent(runs.cheap, runs.cheap)
        matrix = np.exp(exponent if gap is None else exponent + gap)
        # The derivative of the matrix by each parameter that belongs to no one input.
        self._changes = {} if gap is None else {CHEAP_SCALE: 2 * gap * matrix}
        # And by the exponent. Its diagonal never counts, so it may be the matrix itself.
        self._slope = matrix
        if kernel.second:
            second, slope = kernel.second_term(exponent)
            self._changes |= {SECOND_SCALE: slope * exponent, SECOND_WEIGHT: second}
            self._slope, matrix = matrix + slope, matrix + second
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
            gradient[NUGGET] += 0.5 * (
                runs.repeats - fit.freedom * np.mean(fit.scatter / fit.squares)
            )
        # A parameter that moves one coordinate z by g has dK = -slope (z - z')(g - g').
        # Multiplied out, all of them together need one matrix product.
        weights *= self._slope
        weights.flat[:: len(weights) + 1] = 0
        z = self._z
        pull = weights @ z - weights.sum(axis=1)[:, None] * z
        d = z.shape[1]
        gradient[:d] = np.vecdot(pull.T, z.T)
        if kernel.warped:
            gradient[d : 2 * d] = np.vecdot(pull.T, kernel.warp_slopes(runs.x).T)
        return gradient
