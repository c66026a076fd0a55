"""What was typed in the page, read field by field, with each problem tied to its field."""

import base64
import datetime
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from itertools import accumulate
from typing import Any, NamedTuple

from tissuecast.core import cells
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.core.tables import Table

NEEDED = "Needed."
MOST_ROWS = 500

_KEY = re.compile(r"(?<![\w\"])[a-z]+(?:_[a-z0-9]+)+(?![\w\"])")
_BETWEEN_ENDS = re.compile(r"\s*to\s*|(?<=[\d.,\s])-\s*")
_OTHER_SPELLINGS = {"ml": ("cc",), "cm²": ("cm2",)}


class Field(NamedTuple):
    """What the page calls a field, which is named as in the files and in Python."""

    label: str
    unit: str = ""

    @property
    def spellings(self) -> tuple[str, ...]:
        """Of the unit, which may be typed after a number."""
        return (self.unit, *_OTHER_SPELLINGS.get(self.unit, ())) if self.unit else ()


class Problems(Exception):
    """What is wrong with each field, by its path, such as "expanders.0.fills.3.day"."""

    def __init__(self, by_field: dict[str, str]) -> None:
        self.by_field = by_field


class Form:
    """One group of fields. It notes problems and reads on, so that all are shown at once.

    A field that is empty, or has a problem, reads as None.
    """

    def __init__(
        self,
        values: object,
        fields: Mapping[str, Field],
        path: str = "",
        within: "Form | None" = None,
    ):
        self._values: dict[str, Any] = _require(values, dict)
        self._fields, self._path = fields, path
        self._problems: dict[str, str] = within._problems if within else {}
        self._unsound: set[str] = within._unsound if within else set()

    def part(self, name: str) -> "Form":
        return self._inner(name, self._values.get(name, {}))

    def rows(self, name: str, most: int = MOST_ROWS) -> list["Form"]:
        """Too many are refused at once, before any is read."""
        rows = _require(self._values.get(name, []), list)
        if len(rows) > most:
            problem = f"There are {len(rows):,} {name}; expected at most {most:,}."
            raise Problems({self._path + name: problem})
        return [self._inner(f"{name}.{index}", row) for index, row in enumerate(rows)]

    def text(self, name: str) -> str:
        return _require(self._values.get(name, ""), str)

    def ticked(self, name: str) -> bool:
        return _require(self._values.get(name, False), bool)

    def choice(self, name: str, options: Collection[str]) -> str:
        if self.text(name) not in options:
            raise Problems({self._path + name: "Choose one."})
        return self.text(name)

    def filled(self, *names: str) -> bool:
        """Whether anything is typed in any of these fields."""
        return any(self.text(name).strip() for name in names)

    def number(self, name: str, *, needed: bool = False) -> float | None:
        if not self.filled(name):
            return self.blame(name, NEEDED) if needed else None
        return self._number(name, self.text(name))

    def whole(self, name: str) -> int | None:
        """A whole number, which is needed."""
        if (number := self.number(name, needed=True)) is None:
            return None
        return int(number) if number.is_integer() else self.blame(name, "Give a whole number.")

    def known(self, name: str, *, needed: bool = False) -> float | tuple[float, float] | None:
        """A number, or a range such as "1.5 to 2.5"."""
        ends = _BETWEEN_ENDS.split(cells.fold(self.text(name)).strip().lower()[:200])
        if len(ends) != 2 or not all(ends):
            return self.number(name, needed=needed)
        low, high = (self._number(name, end) for end in ends)
        if low is None or high is None:
            return None
        return (low, high) if low <= high else self.blame(name, "Put the lower end first.")

    def numbers(self, name: str) -> list[float]:
        """Numbers parted by commas or spaces."""
        pieces = re.findall(r"[^\s,;]+", self.text(name))
        if len(pieces) > MOST_ROWS:
            self.blame(name, f"There are {len(pieces):,} numbers; expected at most {MOST_ROWS:,}.")
            return []
        return [each for piece in pieces if (each := self._number(name, piece)) is not None]

    def date(self, name: str) -> datetime.date | None:
        if not self.filled(name):
            return None
        return self._cell(name, self.text(name), lambda cell: cell.dates("this")[0])

    def uploads(self, name: str) -> list[Upload]:
        try:
            return [
                Upload(each.text("name"), base64.b64decode(each.text("base64"), validate=True))
                for each in self.rows(name)
            ]
        except Problems:
            raise InputError(f"Choose at most {MOST_ROWS} files at a time.") from None
        except ValueError:
            raise InputError("A file did not arrive whole. Choose it again.") from None

    def blame(self, name: str, problem: str) -> Any:
        """Note a field's first problem, or with no `name` the whole group's. Returns None."""
        path = (self._path + name).rstrip(".")
        self._problems.setdefault(path, self.reworded(problem))
        self._unsound.update(accumulate((f"{step}." for step in path.split(".")), initial=""))

    def reworded(self, problem: str) -> str:
        """A message with the fields' labels in place of their names in files."""

        def label(key: re.Match[str]) -> str:
            return self._fields[key[0]].label.lower() if key[0] in self._fields else key[0]

        problem = _KEY.sub(label, problem)
        return problem[:1].upper() + problem[1:]

    @contextmanager
    def checking(self, otherwise: str = "") -> Iterator[None]:
        """Note an `InputError` against the first field that it names, or against `otherwise`."""
        try:
            yield
        except InputError as error:
            words = [str(error).partition(" ")[0], *_KEY.findall(str(error))]
            self.blame(next((w for w in words if w in self._values), otherwise), str(error))

    @property
    def sound(self) -> bool:
        """Whether no problem has been noted within this group."""
        return self._path not in self._unsound

    def finish(self) -> None:
        """Raise `Problems` if any were noted, anywhere in the form."""
        if self._problems:
            raise Problems(self._problems)

    def _inner(self, step: str, values: object) -> "Form":
        return Form(values, self._fields, f"{self._path}{step}.", self)

    def _number(self, name: str, text: str) -> float | None:
        units = {each.casefold(): 1 for each in self._fields[name].spellings}
        return self._cell(name, text, lambda cell: float(cell.numbers("this", units=units)[0]))

    def _cell(self, name: str, text: str, read: Callable[[Table], Any]) -> Any:
        """A field is read as a table's cell, so that it behaves as in files."""
        cell = Table("", {"this": [cells.clean(text)]}, [1], ",")
        try:
            return read(cell)
        except InputError as error:
            return self.blame(name, str(error).removeprefix(f"{cell.place(0)}: "))


def typed(value: object) -> str | bool:
    """A value as it stands in a field. `Form` reads it back unchanged."""
    if value is None or isinstance(value, str | bool):
        return "" if value is None else value
    if isinstance(value, tuple):
        return " to ".join(str(typed(end)) for end in value)
    return str(value).removesuffix(".0")


def _require(value: object, kind: type) -> Any:
    if not isinstance(value, kind):
        raise InputError("The request is not one that this page makes. Reload the page.")
    return value
