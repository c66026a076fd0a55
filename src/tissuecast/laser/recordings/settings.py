"""The unit and the time that lines of settings give above a frame of text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from tissuecast.core import cells
from tissuecast.core.errors import InputError
from tissuecast.core.units import SECONDS
from tissuecast.laser.recordings.clips import NO_VALUE
from tissuecast.laser.recordings.timing import DAY_S, time_of_day
from tissuecast.laser.recordings.units import unit_named

_SETTING = re.compile(r'[#"\s]*([^\W\d][\w ()\[\]°/]*?)"?\s*[=:;,\t][=:;,\s"]*(.*?)[;,\s"]*')
_TIME = re.compile(r"(?:date[ /]?)?time ?(?:stamp)?[ _]?[(\[]?(\w*)[)\]]?|date")
_DAY_AND_CLOCK = re.compile(r"(\d{1,3}):(\d\d):(\d\d):(\d\d(?:\.\d+)?)")
_FAHRENHEIT = re.compile(r"(\d\W{0,2})?(?:°\s?F|deg ?F|Fahrenheit)\b", re.IGNORECASE)


@dataclass
class Settings:
    """Reads those of one recording's files.

    Attributes:
        unit_given: Whether the user has said what the values are.
        first_clock: The first file's time of day. The others lie within 12 hours of it.
    """

    unit_given: bool
    first_clock: float | None = None

    def read(self, path: Path, lines: Sequence[str]) -> tuple[str | None, list[float] | None]:
        unit, stamps = None, None
        for setting in filter(None, map(_SETTING.fullmatch, lines)):
            name, value = setting[1].casefold(), setting[2]
            if re.fullmatch(r"(temp\w* )?units?", name):
                unit = unit_named(path, value)
            elif (stamp := self._stamp(name, value)) is not None and abs(stamp) < NO_VALUE:
                stamps = [stamp]
        return unit or self._unit_in_title(path, "\n".join(lines)), stamps

    def _unit_in_title(self, path: Path, text: str) -> str | None:
        if self.unit_given or not (found := _FAHRENHEIT.findall(text)):
            return None
        if all(found) or re.search(r"°\s?C\b", text):
            raise InputError(
                f"{path}: the unit is ambiguous: a line above the frame is in °F, but none says "
                'that the pixels are. Give unit "F" or "C".'
            )
        return "F"

    def _stamp(self, name: str, value: str) -> float | None:
        """Seconds, from ResearchIR's day:hour:minute:second, a time of day, or "1.5 s"."""
        if not (named := _TIME.fullmatch(name)) or (named[1] or "s") not in SECONDS:
            return None
        if clock := _DAY_AND_CLOCK.fullmatch(value.replace(",", ".")):
            return float(np.dot([DAY_S, 3600, 60, 1], [float(part) for part in clock.groups()]))
        if (seconds := time_of_day(value)) is None:
            text, unit = cells.amount(value)
            size = SECONDS.get(unit.casefold() or named[1] or "")
            number = cells.number(text.replace(",", "."), ".")  # No camera parts thousands.
            return None if size is None or number is None else size * number
        try:
            moment = datetime.fromisoformat(value)
        except ValueError:
            first = self.first_clock = seconds if self.first_clock is None else self.first_clock
            return float(np.unwrap([first, seconds], period=DAY_S)[1])
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
