"""Multi-fidelity Monte Carlo: many cheap runs, corrected by a few costly ones at the same points.

For any function g of the costly output y, and any guess h of it from the cheap output c,

    E g(y) ≈ mean over N cheap runs of h(c)  +  mean over n pairs of [g(y) - h(c)]

has no bias, however wrong the cheap model is. The guess takes y to be normal about a straight line
in c. Each scramble uses the line fitted to the others, so fitting adds no bias either.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from tissuecast.analysis.columns import Array, Rows, Selection
from tissuecast.analysis.outcomes import Outcomes, Parts
from tissuecast.analysis.scrambles import SCRAMBLES, scramble_means

_BISECTIONS = 24


@dataclass(frozen=True, eq=False)
class Guess:
    """The costly outputs that the cheap ones suggest, and the scatter of the true ones about them.

    Attributes:
        line, scatter: Of shape (cheap run, column).
        paired: The rows that also have a costly run.
    """

    line: Array
    scatter: Array
    paired: Rows

    @staticmethod
    def fit(cheap: Array, costly: Array, paired: Rows) -> "Guess":
        line, scatter = np.empty_like(cheap), np.empty_like(cheap)
        # A failed cheap run suggests nothing. Any rule for it keeps the estimate unbiased.
        cheap = np.where(np.isnan(cheap), np.nanmean(cheap, axis=0), cheap)
        for scramble in range(SCRAMBLES):
            others, own = paired % SCRAMBLES != scramble, slice(scramble, None, SCRAMBLES)
            c, y = cheap[paired[others]], costly[others]
            rise = slope(c, y)
            line[own] = y.mean(axis=0) + rise * (cheap[own] - c.mean(axis=0))
            scatter[own] = (y - rise * c).std(axis=0, ddof=2)
        return Guess(line, scatter, paired)


def slope(cheap: Array, costly: Array) -> Array:
    """Of each costly column against its cheap one: ρ σ(costly) / σ(cheap)."""
    c, y = cheap - cheap.mean(axis=0), costly - costly.mean(axis=0)
    spread = np.square(c).sum(axis=0)
    varies = np.ptp(cheap, axis=0) > 1e-12 * abs(cheap).max(axis=0)
    return np.divide((c * y).sum(axis=0), spread, out=np.zeros_like(spread), where=varies)


@dataclass(frozen=True, eq=False, repr=False)
class CorrectedOutcomes(Outcomes):
    """Outcomes of the costly model. `inputs`, `draws` and `density` hold its own runs alone."""

    _guess: Guess = field(kw_only=True)

    def _mean(self) -> Parts:
        mean, error = self._corrected(self._guess.line, self._sample.outputs)
        return mean, error, 0 * error

    def _sd(self) -> Parts:
        variance, error = self._variance
        sd = np.sqrt(variance)
        return sd, error / np.maximum(2 * sd, np.sqrt(error) + np.finfo(float).tiny), 0 * sd

    def _sources(self) -> Array:
        own = np.minimum(self._sample.variance[1], self._variance[0])
        return np.stack([self._variance[0] - own, own, np.zeros_like(own)])

    @cached_property
    def _variance(self) -> tuple[Array, Array]:
        mean, _, _ = self._mean()
        guessed, seen = (self._guess.line - mean) ** 2, (self._sample.outputs - mean) ** 2
        variance, error = self._corrected(guessed, seen)
        return variance.clip(min=0), error

    def _chance(self, selection: Selection, above: float, below: float) -> Parts:
        scatter, y = selection(self._guess.scatter), selection(self._sample.outputs)
        chance, error = self._share(*self._event(selection, above, below), scatter, y)
        return chance, error, 0 * error

    def _event(
        self, selection: Selection, above: float, below: float
    ) -> tuple[Array, NDArray[np.bool_]]:
        """Its guessed chance at each cheap run, and whether it came about in each costly one."""
        line, scatter = selection(self._guess.line), selection(self._guess.scatter)
        y = selection(self._sample.outputs)
        guessed = _below(below, line, scatter) - _below(above, line, scatter)
        return guessed, (y > above) & (y < below)

    def _each_mean(self) -> Array:
        return self._each(self._guess.line, self._sample.outputs)

    def _each_chance(self, selection: Selection, above: float, below: float) -> Array:
        return self._each(*self._event(selection, above, below))

    def _each(self, guessed: Array, seen: Array | NDArray[np.bool_]) -> Array:
        misses = scramble_means(seen - guessed[self._guess.paired], self._sample.scramble)
        return scramble_means(guessed, np.arange(len(guessed)) % SCRAMBLES) + misses

    def _ends(self, shares: Sequence[float]) -> Array:
        return np.stack([self._inverse(share) for share in shares])

    def _quantile(self, q: float) -> Parts:
        # Woodruff's method: the error of the share below the quantile, carried back to its value.
        value, y, scatter = self._inverse(q), self._sample.outputs, self._guess.scatter
        _, error = self._share(_below(value, self._guess.line, scatter), y < value, scatter, y)
        up, down = self._inverse(q + 2 * error) - value, value - self._inverse(q - 2 * error)
        return value, np.maximum(up, down) / 2, 0 * value

    def _inverse(self, share: float | Array) -> Array:
        line, scatter, y = self._guess.line, self._guess.scatter, self._sample.outputs
        low = np.minimum((line - 3 * scatter).min(axis=0), y.min(axis=0))
        high = np.maximum((line + 3 * scatter).max(axis=0), y.max(axis=0))
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            guessed = _below(middle, line, scatter)
            misses = (y < middle) - guessed[self._guess.paired]
            short = guessed.mean(axis=0) + misses.mean(axis=0) < share
            low, high = np.where(short, middle, low), np.where(short, high, middle)
        return (low + high) / 2

    def _share(
        self, guessed: Array, seen: NDArray[np.bool_], scatter: Array, y: Array
    ) -> tuple[Array, Array]:
        """`_corrected` for an event, which few pairs or none may have come near."""
        share, error = self._corrected(guessed, seen.astype(float))
        expected = np.sqrt((guessed * (1 - guessed)).mean(axis=0) / len(y))
        unexplained = scatter.mean(axis=0) / np.maximum(y.std(axis=0), np.finfo(float).tiny)
        unseen = 2 * np.maximum(unexplained.clip(max=1) / len(y), 1 / len(guessed))
        return share, np.hypot(np.maximum(error, expected), unseen)

    def _corrected(self, guessed: Array, seen: Array) -> tuple[Array, Array]:
        """The estimate above and its error, from h at every cheap run and g at every pair."""
        misses = seen - guessed[self._guess.paired]
        pair = np.full(len(guessed), -1)
        pair[self._guess.paired] = np.arange(len(seen))

        def estimate(rows: Rows) -> Array:
            pairs = pair[rows]
            return guessed[rows].mean(axis=0) + misses[pairs[pairs >= 0]].mean(axis=0)

        return self._resampled(estimate, np.arange(len(guessed)) % SCRAMBLES)


def _below(threshold: float | Array, line: Array, scatter: Array) -> Array:
    with np.errstate(over="ignore"):
        return ndtr((threshold - line) / np.maximum(scatter, np.finfo(float).tiny))
