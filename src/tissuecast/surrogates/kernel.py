"""Correlation between points: a smooth term, and a second one that may be rougher.

    k(x, x') = first(r² + s²) + w second(c r²)

r is the distance between the inputs, each in its own length scale. s is the distance between the
cheaper level's values, and is zero unless the kernel is nonlinear. With squared-exponential
profiles, `first` alone is Eq 13 of Lee et al. (2020) and the nonlinear sum is their Eq 22.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

# The parameters are a log inverse length for each input, a warp for each input, and these four.
SECOND_SCALE, SECOND_WEIGHT, CHEAP_SCALE, NUGGET = -4, -3, -2, -1


def profile(name: str, r2: Array) -> Array:
    """The correlation at squared distances `r2`, which it overwrites."""
    if name == "squared_exponential":
        r2 *= -0.5
        return np.exp(r2, out=r2)
    # Matérn 5/2. Rounding can leave a squared distance just below zero.
    r = np.sqrt(np.abs(r2, out=r2))
    r *= -np.sqrt(5)
    r2 *= 5 / 3
    r2 -= r
    r2 += 1
    r2 *= np.exp(r, out=r)
    return r2


def profile_with_slope(name: str, r2: Array) -> tuple[Array, Array]:
    """The correlation at squared distances `r2`, and its derivative with respect to them."""
    value = profile(name, r2.copy())
    if name == "squared_exponential":
        return value, -0.5 * value
    linear = 1 + np.sqrt(5 * r2)
    return value, value * linear / (-1.2 * linear - 2 * r2)


@dataclass(frozen=True, eq=False)
class Kernel:
    """A correlation function over the box from -1/2 to 1/2.

    Attributes:
        first, second: The profiles of the two terms. There may be no second.
        nonlinear: Whether the cheaper level's value is one more input of the first term.
        warped: Whether each input passes through (exp(a x) - 1) / a, which lets the function
            change faster at one end of its range.
        theta: The parameters.
    """

    first: str
    second: str | None
    nonlinear: bool
    warped: bool
    theta: Array

    def at(self, theta: Array) -> "Kernel":
        return Kernel(self.first, self.second, self.nonlinear, self.warped, theta)

    @cached_property
    def values(self) -> Array:
        """The parameters that `theta` holds as logarithms."""
        return np.exp(self.theta)

    @property
    def variance(self) -> float:
        return 1 + (self.values[SECOND_WEIGHT] if self.second else 0)

    def place(self, x: Array) -> Array:
        """Points (n, inputs) in the coordinates where distance is r."""
        d = x.shape[1]
        if not self.warped:
            return x * self.values[:d]
        inside = x.clip(-0.5, 0.5)
        bent = np.expm1(self._warps * inside)
        # Beyond the runs the warp goes on as a straight line.
        return (bent / self._warps + (x - inside) * (1 + bent)) * self.values[:d]

    def warp_slopes(self, x: Array) -> Array:
        """The derivative of `place` by each input's warp, for points inside the box."""
        turn = self._warps * x
        slopes = (turn * np.exp(turn) - np.expm1(turn)) / self._warps**2
        return slopes * self.values[: x.shape[1]]

    @cached_property
    def _warps(self) -> Array:
        warps = self.theta[(len(self.theta) + SECOND_SCALE) // 2 : SECOND_SCALE]
        return np.where(np.abs(warps) < 1e-6, 1e-6, warps)

    def correlation(self, r2: Array, s2: Array | None = None) -> Array:
        """The kernel at squared distances. It overwrites `r2`."""
        second = self.second and profile(self.second, r2 * self.values[SECOND_SCALE])
        if s2 is not None:
            r2 += s2
        result = profile(self.first, r2)
        if isinstance(second, np.ndarray):
            second *= self.values[SECOND_WEIGHT]
            result += second
        return result

    def cheap_distances(self, a: Array | None, b: Array | None) -> Array | None:
        """s² between two columns of the cheaper level's values."""
        if not self.nonlinear or a is None or b is None:
            return None
        s = a * self.values[CHEAP_SCALE] - b.T * self.values[CHEAP_SCALE]
        return np.square(s, out=s)
