"""Correlation between points: a smooth term, and a second one that may be rougher.

    k(x, x') = exp(-(r² + s²) / 2) + w second(c r²)

r is the distance between the inputs, each in its own length scale. s is the distance between the
cheaper level's values, and is zero unless the kernel is nonlinear. The first term alone is Eq 13
of the tissue-expansion paper. With s, and a squared-exponential second term, the sum is Eq 22.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Profile = Literal["squared_exponential", "matern"]

# The parameters are a log inverse length for each input, a warp for each input, and the
# logarithms of these four: c, w, the cheaper level's inverse length, and the noise variance.
SECOND_SCALE, SECOND_WEIGHT, CHEAP_SCALE, NUGGET = -4, -3, -2, -1


@dataclass(frozen=True, eq=False)
class Kernel:
    """A correlation function over the box from -1/2 to 1/2.

    Its methods take distances as `exponent`, the matrix of -r²/2.

    Attributes:
        second: The profile of the second term, if there is one. Matérn's is of order 5/2.
        nonlinear: Whether the cheaper level's value is one more input of the first term.
        warped: Whether each input passes through (exp(a x) - 1) / a, which lets the function
            change faster at one end of its range.
        theta: The parameters.
    """

    second: Profile | None
    nonlinear: bool
    warped: bool
    theta: Array

    def at(self, theta: Array) -> "Kernel":
        return Kernel(self.second, self.nonlinear, self.warped, theta)

    @cached_property
    def values(self) -> Array:
        """The parameters that `theta` holds as logarithms."""
        return np.exp(self.theta)

    @property
    def variance(self) -> float:
        return 1 + (self.values[SECOND_WEIGHT] if self.second else 0)

    def place(self, x: Array) -> Array:
        """Points (n, inputs) in the coordinates where distance is r."""
        scales = self.values[: x.shape[1]]
        if not self.warped:
            return x * scales
        inside = np.minimum(np.maximum(x, -0.5), 0.5)
        bent = np.expm1(self._warps * inside)
        # Beyond the runs the warp goes on as a straight line.
        return (bent / self._warps + (x - inside) * (1 + bent)) * scales

    def warp_slopes(self, x: Array) -> Array:
        """The derivative of `place` by each input's warp, for points inside the box."""
        turn = self._warps * x
        bent = np.expm1(turn)
        return (turn + turn * bent - bent) * (self.values[: x.shape[1]] / self._warps**2)

    @cached_property
    def _warps(self) -> Array:
        # No warp at all is the limit 0 / 0, which a tiny one stands in for.
        warps = self.theta[(len(self.theta) + SECOND_SCALE) // 2 : SECOND_SCALE]
        return warps + np.copysign(1e-6, warps)

    def cheap_exponent(self, a: Array | None, b: Array | None) -> Array | None:
        """-s²/2 between two columns of the cheaper level's values, if the kernel uses them."""
        if not self.nonlinear or a is None or b is None:
            return None
        gap = a - b.T
        gap *= gap
        gap *= -0.5 * self.values[CHEAP_SCALE] ** 2
        return gap

    def second_term(self, exponent: Array) -> tuple[Array, Array]:
        """The second term, and its derivative by the exponent."""
        scale, log_weight = self.values[SECOND_SCALE], self.theta[SECOND_WEIGHT]
        if self.second == "squared_exponential":
            term = np.exp(scale * exponent + log_weight)
            return term, scale * term
        # With u = sqrt(5 c) r it is (1 + u + u²/3) exp(-u). Rounding can leave r² below zero.
        term = np.abs(exponent)
        term *= 10 * scale / 3
        slope = np.sqrt(term)
        slope *= np.sqrt(3)
        decay = np.subtract(log_weight, slope)
        np.exp(decay, out=decay)
        slope += 1
        term += slope
        term *= decay
        slope *= decay
        slope *= 5 * scale / 3
        return term, slope

    def terms(self, exponent: Array, cheap_exponent: Array | None) -> tuple[Array, Array]:
        """The correlation, and its first term alone. It overwrites `exponent`."""
        second = self.second_term(exponent)[0] if self.second else None
        if cheap_exponent is not None:
            exponent += cheap_exponent
        first = np.exp(exponent, out=exponent)
        return (first if second is None else np.add(first, second, out=second)), first


def exponents(a: Array, b: Array) -> tuple[Array, Array]:
    """Two factors whose product is -r²/2 between the placed points `a` and `b`."""
    left = np.vstack([a.T, -0.5 * np.square(a).sum(axis=1), np.ones(len(a))])
    return left.T, np.vstack([b.T, np.ones(len(b)), -0.5 * np.square(b).sum(axis=1)])
