"""The restricted likelihood of a kernel, with its gradient and curvature.

The model of each column is y = mu + rho * cheap + a Gaussian process of variance sigma². Those
three numbers have closed forms, which leaves (Eq 14 of Lee et al., up to a constant)

    -2 log L = freedom * log(y' P y) + log|K| + log|H' K⁻¹ H|,

where H = [1, cheap] and P is K⁻¹ with H projected out.
"""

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
        self.unit_norm = np.sqrt(unit @ unit)
        self.unit = unit / self.unit_norm
        self.offset, self.residual = self._centre(runs.y)
        self.trend: Array | None = None
        self.log_volume = np.log(self.unit_norm) - np.log(self.whiten.diagonal()).sum()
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

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient by `theta`, and the average information, which stands in for the Hessian.

        With a = P y and dK the matrix's derivative, the gradient is the sum of
        (P - freedom * a a' / y'Py) * dK / 2. The information needs only the vectors dK a.
        """
        fit, runs = self.solution, self.runs
        n, m = runs.y.shape
        residual = fit.residual / np.sqrt(fit.squares)
        alpha = fit.whiten.T @ residual
        removed = [fit.unit[:, None], residual * np.sqrt(fit.freedom / m)]
        if fit.trend is not None:
            removed.append(fit.trend / np.sqrt(m))
        back = fit.whiten.T @ np.concatenate(removed, axis=1)
        weights = fit.whiten.T @ fit.whiten
        weights -= np.dot(back, back.T)

        size = len(self.kernel.theta)
        gradient, pushes = np.zeros(size), np.zeros((n, size, m))
        by_input, pushed = self._by_input(weights, alpha)
        gradient[: len(by_input)], pushes[:, : len(by_input)] = by_input, pushed
        for index, change in self._changes.items():
            gradient[index], pushes[:, index] = 0.5 * np.vdot(weights, change), change @ alpha
        noise = fit.nugget * runs.pattern
        within = fit.scatter / fit.squares
        share = within.sum()
        gradient[NUGGET] = 0.5 * (
            weights.diagonal() @ noise + runs.repeats - fit.freedom * share / m
        )
        pushes[:, NUGGET] = noise[:, None] * alpha

        # One row for each column, parameter and run.
        white = (fit.whiten @ pushes.reshape(n, -1)).reshape(n, size, m).T
        information = (white @ white.mT).sum(axis=0)
        information[NUGGET, NUGGET] += share
        along = [white @ fit.unit, np.vecdot(white, residual.T[:, None])]
        along[1][:, NUGGET] += within
        if fit.trend is not None:
            along.append(np.vecdot(white, fit.trend.T[:, None]))
        projected = np.concatenate(along)
        return gradient, (information - projected.T @ projected) * (0.5 * fit.freedom / m)

    def _by_input(self, weights: Array, alpha: Array) -> tuple[Array, Array]:
        """The gradient and dK a for the lengths and warps.

        A parameter that moves one coordinate z by g has dK = 2 slope (z - z')(g - g'). Multiplied
        out, each needs only products of the slope matrix with vectors.
        """
        z = g = self._z
        if self.kernel.warped:
            g = np.concatenate([z, self.kernel.warp_slopes(self.runs.x)], axis=1)
            z = np.concatenate([z, z], axis=1)
        both = z * g
        weighted = weights * self._slope
        gradient = 2 * (weighted.sum(axis=0) @ both - np.vecdot(z, weighted @ g, axis=0))
        factors = np.array([np.ones_like(z), -z, -g, both])[..., None]
        spread = factors * alpha[:, None]
        products = (self._slope @ spread.reshape(4, len(z), -1)).reshape(spread.shape)
        return gradient, 2 * (factors[::-1] * products).sum(axis=0)
