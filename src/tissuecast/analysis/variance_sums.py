"""The sums behind Sobol indices, gathered block by block so that memory stays small.

With f(A), f(B) and f(ABᵢ) about their mean, and V the variance of all of them:

    first  V Sᵢ = mean f(B) (f(ABᵢ) - f(A))            Saltelli et al. 2010
    total  V Tᵢ = mean (f(ABᵢ) - f(A))² / 2 - N        Jansen 1999
    noise     N = mean (f(A) - f'(A))² / 2             f' has other random numbers
"""

from collections.abc import Iterable

import numpy as np

from tissuecast.analysis.columns import Array
from tissuecast.analysis.scrambles import SCRAMBLES

# An output whose SD is below this share of its size varies by rounding alone.
_ROUNDING = 1e-12


class VarianceSums:
    """Takes values of shape (row, point, column), whose points are A, B and then each ABᵢ.

    Shares come as rows: each group's first index, each group's total index, the noise.
    """

    def __init__(self, typical: Array, unseen_noise: Array | float = 0.0) -> None:
        """`unseen_noise` is a variance that the values leave out, as a surrogate's mean does."""
        self._unseen_noise = unseen_noise
        # Sums about a typical value lose no digits to a large mean.
        self._origin = typical[:, :2].mean(axis=(0, 1))
        self._groups = typical.shape[1] - 2
        self._sums = np.zeros((SCRAMBLES, 3 * self._groups + 4, typical.shape[2]))

    def add(self, scramble: int, values: Array, again: Array | None = None) -> None:
        """`again` is f'(A), for a simulator that may be random."""
        self._sums[scramble] += self._block(values, again)

    def shares(self) -> tuple[Array, Array]:
        """The shares, and their standard errors by the jackknife over scrambles."""
        pooled = self._sums.sum(axis=0)
        left_out = np.stack([self._shares(pooled - own) for own in self._sums])
        return self._shares(pooled), np.sqrt((SCRAMBLES - 1) * left_out.var(axis=0))

    def shifts(self, usual: Array, others: Iterable[Array]) -> list[Array]:
        """How far the shares would move if the function that gave `usual` gave each of `others`."""
        pooled = self._sums.sum(axis=0)
        shares, own = self._shares(pooled), self._block(usual)
        scale = pooled[0] / len(usual)
        return [self._shares(pooled + scale * (self._block(f) - own)) - shares for f in others]

    def shift_with_noise(self, factor: float) -> Array:
        """How far the shares would move if the unseen noise were `factor` times as large."""
        pooled = self._sums.sum(axis=0)
        return self._shares(pooled, factor) - self._shares(pooled)

    def _block(self, values: Array, again: Array | None = None) -> Array:
        ends = values[:, :2] - self._origin
        steps = values[:, 2:] - values[:, :1]
        gaps = values[:, 0] - (values[:, 0] if again is None else again)
        return np.vstack(
            [
                np.full_like(self._origin, len(values)),
                ends.sum(axis=(0, 1)) / 2,
                np.einsum("rpc,rpc->c", ends, ends) / 2,
                np.square(gaps).sum(axis=0) / 2,
                steps.sum(axis=0),
                np.einsum("rc,rgc->gc", ends[:, 1], steps),
                np.einsum("rgc,rgc->gc", steps, steps) / 2,
            ]
        )

    def _shares(self, sums: Array, noise_factor: float = 1.0) -> Array:
        means, unseen = sums[1:] / sums[0], noise_factor * self._unseen_noise
        mean, square, noise = means[:3]
        step, product, squared_step = np.split(means[3:], 3)
        variance = square - mean**2 + unseen
        parts = [product - mean * step, squared_step - noise, noise + unseen]
        varies = variance > (_ROUNDING * (self._origin + mean)) ** 2
        return np.vstack(parts) / np.where(varies, variance, np.nan)
