"""The range within which a model accepts a quantity."""

from numbers import Real
from typing import NamedTuple

from tissuecast.core.errors import InputError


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
