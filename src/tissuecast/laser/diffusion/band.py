"""The error that a fitted heat equation still makes, and how it is spread over a frame."""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.laser.model.exposure import Array

_ITERATIONS = 40
_MOST_STRETCH = 10.0


class Errors(NamedTuple):
    """Over pixels: `Misfit.terms`, the variance from the noise and the fit, the squared error."""

    terms: Array
    known: Array
    squares: Array


class Misfit(NamedTuple):
    """For a rise u, a variance of floor_k² + (share² u max u + wander² |∇u|²) stretch².

    The terms are an uneven background, a spot of the wrong height or shape, and one in the wrong
    place. The last two are biases, not noise, so they grow in proportion beyond what was seen.

    Attributes:
        span_s: The longest time from a laser's start to a frame that was learned from.
        lowest_w, highest_w: The powers that it holds for: any, unless boiling hid their effect.
        wander: In the recording's unit of length.
    """

    span_s: float
    lowest_w: float = 0.0
    highest_w: float = math.inf
    floor_k: float = 0.0
    share: float = 0.0
    wander: float = 0.0

    def stretch(self, ages_s: Array, power_w: float) -> Array:
        """How many times an exposure is beyond those that were seen, at each age; from 1 to 10."""
        unlike = max(self.lowest_w / power_w, power_w / self.highest_w)
        return np.maximum(ages_s / self.span_s, unlike).clip(1, _MOST_STRETCH)

    @staticmethod
    def terms(rise: Array, pixel: float, stretch: float) -> Array:
        """What the squares of the three sizes multiply, over (term, y, x)."""
        slopes = sum(np.gradient(rise, pixel, axis=a) ** 2 for a in (0, 1) if rise.shape[a] > 1)
        height = np.abs(rise) * max(rise.max(), 0)
        return np.stack(np.broadcast_arrays(1.0, stretch**2 * height, stretch**2 * slopes))

    def variance(self, rise: Array, pixel: float, stretch: float) -> Array:
        sizes = np.square([self.floor_k, self.share, self.wander])
        return np.tensordot(sizes, self.terms(rise, pixel, stretch), 1)

    def fitted(self, learned: Errors, held_out: Errors) -> "Misfit":
        """The likeliest sizes for all errors, widened if need be to hold 95% of those held out.

        The held-out frames alone would not do, since they may all be cool.
        """
        terms, known, squares = map(np.hstack, zip(learned, held_out, strict=True))
        sizes = squares.mean() / (3 * terms.mean(axis=1) + 1e-30)
        for _ in range(_ITERATIONS):
            # Each factor is 1 where the normal likelihood is level, and keeps its size positive.
            precision = 1 / (known + sizes @ terms)
            sizes *= (terms @ (squares * precision**2)) / (terms @ precision + 1e-30)
        own = sizes @ held_out.terms
        # Where noise is most of the band, chance alone would decide the factor.
        if (counted := own > held_out.known / 2).any():
            needed = (held_out.squares / 1.96**2 - held_out.known)[counted] / own[counted]
            sizes *= max(np.quantile(needed, 0.95), 1)
        floor_k, share, wander = np.sqrt(sizes).tolist()
        return self._replace(floor_k=floor_k, share=share, wander=wander)
