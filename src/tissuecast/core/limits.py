"""The range within which a model accepts a quantity."""

import math
from numbers import Real
from typing import Any, NamedTuple

from tissuecast.core.errors import InputError

LARGEST = 1e100
"""Of a number in a user's file, so that sums, squares and changes of unit stay finite."""

Known = float | tuple[float, float]
"""A fixed value, or the ends of a range in which every value is equally likely."""


class Limit(NamedTuple):
    low: float
    high: float
    remedy: str

    def require(self, name: str, value: object) -> None:
        """Raise `InputError` unless `value`, the quantity `name`, is a number in this range."""
        expected = f"expected a number from {self.low:g} to {self.high:g}. {self.remedy}."
        if isinstance(value, bool) or not isinstance(value, Real):
            raise InputError(f"{name} is {value!r}; {expected}")
        if not self.low <= float(value) <= self.high:
            raise InputError(f"{name} is {float(value):g}; {expected}")


def as_known(name: str, value: object) -> Known:
    """`value`, the quantity `name`, as one number or as a pair that rises."""
    ends: list[Any] = list(value) if isinstance(value, list | tuple) else [value, value]
    numbers = all(isinstance(end, Real) and not isinstance(end, bool) for end in ends)
    if not (numbers and len(ends) == 2 and -math.inf < ends[0] <= ends[1] < math.inf):
        raise InputError(
            f"{name} is {value!r:.60}; expected a number without quotes or a unit, or a range "
            "with its lower end first, such as [1.5, 2.5]."
        )
    low, high = map(float, ends)
    return low if low == high else (low, high)


def ends_of(known: Known) -> tuple[float, float]:
    """The lowest and the highest value, which are equal if it is fixed."""
    return known if isinstance(known, tuple) else (known, known)


def tails(level: float) -> tuple[float, float]:
    """The quantiles at the ends of a central interval that holds the share `level`."""
    if not (isinstance(level, Real) and 0 < level < 1):
        raise InputError(f"The level is {level!r}; expected a share between 0 and 1, such as 0.95.")
    return (1 - level) / 2, (1 + level) / 2
