"""The schedule of fills."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from itertools import islice

from tissuecast.core.errors import InputError, require_type

MOST_VISITS = 400
LAST_DAY = 1000


class VisitError(InputError):
    """A fault in one visit. A file's reader turns `index`, from 0, into a row of its file."""

    def __init__(self, index: int, problem: str) -> None:
        super().__init__(index, problem)
        self.index, self.problem = index, problem

    def __str__(self) -> str:
        return f"visit {self.index + 1}: {self.problem}"


@dataclass(frozen=True)
class Protocol:
    """A step to each listed volume on its day, then a hold. It ends on the last listed day.

    Attributes:
        days: Of the visits, rising.
        volumes_ml: The total in the expander after each visit.
        start: The date of day 0, if it is known. No result depends on it.
    """

    days: Sequence[float]
    volumes_ml: Sequence[float]
    start: date | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        require_type("start", self.start, date | None, "a date")
        for name in ("days", "volumes_ml"):
            try:
                values = tuple(
                    float(value) for value in islice(getattr(self, name), MOST_VISITS + 1)
                )
            except (TypeError, ValueError) as error:
                raise InputError(f"{name} must be a list of numbers: {error}.") from None
            if not 1 <= len(values) <= MOST_VISITS:
                raise InputError(
                    f"The number of visits is {'too large' if values else 0}; expected 1 to "
                    f"{MOST_VISITS}. List the days on which the volume changes, and the day of "
                    "removal."
                )
            object.__setattr__(self, name, values)
        if len(self.days) != len(self.volumes_ml):
            raise InputError(
                f"There are {len(self.days)} days and {len(self.volumes_ml)} volumes; "
                "give one volume for each day."
            )
        for index in range(len(self.days)):
            self._check_visit(index)

    def day_of(self, when: date) -> int:
        """The day on which a date falls."""
        if self.start is None:
            raise InputError(
                f"{when} is a date, but the fills are by day. Give the fills by date too, or the "
                'date of day 0 as the expander\'s start_date, or give each visit its "day".'
            )
        return (when - self.start).days

    def _check_visit(self, index: int) -> None:
        day, volume = self.days[index], self.volumes_ml[index]
        if not 0 <= day <= LAST_DAY:
            raise VisitError(
                index,
                f"the day is {day:g}; expected 0 to {LAST_DAY}. Count days from the first fill.",
            )
        if index and day <= self.days[index - 1]:
            raise VisitError(
                index,
                f"day {day:g} follows day {self.days[index - 1]:g}; expected each day to be later "
                "than the one before. List the visits in order, each day once.",
            )
        if not (math.isfinite(volume) and volume >= 0):
            raise VisitError(
                index,
                f"the volume is {volume:g} ml; expected 0 or more. Give the total in the expander "
                "after this visit; a withdrawal is a smaller total.",
            )
