"""The one reader of users' tables: CSV, TSV, plain text and workbooks."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from tissuecast.core import cells
from tissuecast.core.cells import Cell
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload, as_file
from tissuecast.core.grids import Grid, find_table, read_grids, require_cells
from tissuecast.core.limits import LARGEST


@dataclass(frozen=True)
class Table:
    """Named columns of cells. Nothing is converted until a column is asked for.

    Attributes:
        source: The file, and the sheet of a workbook.
        columns: The cells under each name in the header, as it is written.
        rows: The number of each row in the file, as a spreadsheet shows it.
        separator: Of a text file.
    """

    source: str
    columns: dict[str, Sequence[Cell]]
    rows: Sequence[int]
    separator: str | None

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, index: int) -> str:
        """The file and row of entry `index`, from 0, to open a message with."""
        return f"{self.source}, row {self.rows[index]}"

    def column(self, name: str) -> str:
        """The header that is `name`, or differs only in case, spacing, or a unit that one lacks."""
        if name in self.columns:
            return name
        full, bare = words(name), _unitless(name)
        for form, wanted in ((words, full), (_unitless, full), (words, bare)):
            if len(found := [header for header in self.columns if form(header) == wanted]) == 1:
                return found[0]
        raise InputError(
            f'{self.source}: no one column is named "{name}"; the header has {self.listing}. '
            "Rename the column in the file, or ask for one of those."
        )

    @property
    def listing(self) -> str:
        """The names in the header, for a message."""
        names = [_quoted(name) for name in self.columns]
        return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers rather than labels. One bad cell does not change that."""
        column = self.columns[self.column(name)]
        return any(_number(cell, ".") is not None for cell in column)

    def numbers(
        self, name: str, *, units: Sequence[str] = (), meaning: str = "", missing: bool = False
    ) -> NDArray[np.float64]:
        """A column as finite numbers.

        Args:
            units: Spellings of the column's unit, which may follow a number in its cell.
            meaning: What the number is, to end the message about a bad cell.
            missing: Whether an empty cell, or one such as "NA", gives NaN instead of an error.
        """
        name = self.column(name)
        unit = re.compile(rf"(?<=\d) ?({'|'.join(map(re.escape, units))})$", re.IGNORECASE)
        values = np.empty(len(self))
        for index, cell in enumerate(self.columns[name]):
            decimal = "."
            if isinstance(cell, str):
                cell = unit.sub("", cells.fold(cell)) if units else cells.fold(cell)
                if missing and cell.lower() in cells.MISSING:
                    values[index] = np.nan
                    continue
                if mark := cells.doubtful_mark(cell):
                    decimal = self._decimal_mark(mark) or self._refuse_doubt(name, index, cell)
            value = _number(cell, decimal)
            if value is None:
                raise self._bad(name, index, f"expected a number{meaning and ', '}{meaning}.")
            if not abs(value) <= LARGEST:
                raise self._bad(name, index, f"expected a number within ±{LARGEST:g}.")
            values[index] = value
        return values

    def dates(self, name: str) -> list[date]:
        """A column as dates. It must itself show whether days or months come first."""
        name = self.column(name)
        remedy = "Write dates with the year first, as in 2027-04-03."
        orders, readings = {"day", "month"}, []
        for index, cell in enumerate(self.columns[name]):
            readings.append(cells.dates(cells.fold(str(cell).removesuffix(".0"))))
            if not readings[-1]:
                raise self._bad(name, index, f"expected a date. {remedy}")
            if not orders & readings[-1].keys():
                problem = f"the rows above put the {orders.pop()} first. {remedy}"
                raise self._bad(name, index, problem)
            orders &= readings[-1].keys()
        for index, reading in enumerate(readings):
            if len(options := {reading[order] for order in orders}) > 1:
                either = " or ".join(f"{day.day} {day:%B}" for day in sorted(options))
                problem = f"that is ambiguous: {either}, and no other row settles it. {remedy}"
                raise self._bad(name, index, problem)
        return [reading[min(orders)] for reading in readings]

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return cells.decimal_marks(cell for column in self.columns.values() for cell in column)

    def _decimal_mark(self, doubtful: str) -> str | None:
        """The table's decimal mark, where its other numbers or its separator settle that."""
        if len(self._decimal_marks) == 1:
            return min(self._decimal_marks)
        # Semicolons and workbooks come from places where a point may part thousands.
        points_are_decimal = self.separator not in (";", None) and not self._decimal_marks
        return "." if doubtful == "." and points_are_decimal else None

    def _refuse_doubt(self, name: str, index: int, text: str) -> str:
        whole, small = re.sub("[.,]", "", text), text.replace(",", ".")
        raise self._bad(
            name,
            index,
            f"that is ambiguous: the mark may part thousands or decimals. Write {whole} or "
            f"{small}0, with no mark between thousands.",
        )

    def _bad(self, name: str, index: int, problem: str) -> InputError:
        cell = self.columns[name][index]
        found = "empty" if cell == "" else _quoted(str(cell))
        return InputError(f"{self.place(index)}: {name} is {found}; {problem}")


def words(name: str) -> tuple[str, ...]:
    """The words of a header, each once: "Volume (mL)" and "volume_ml" give the same."""
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", cells.fold(name))
    return tuple(dict.fromkeys(re.findall(r"[^\W_]+", spaced.casefold())))


def _unitless(name: str) -> tuple[str, ...]:
    return words(re.sub(r"[(\[].*", "", name))


def read_table(
    path: str | PathLike[str] | Upload, *, prefer: Callable[[Table], bool] = lambda table: True
) -> Table:
    """Read the table in a file. `prefer` picks among a workbook's sheets, and must leave one."""
    tables = [table for grid in read_grids(as_file(path)) if (table := _table(grid))]
    if not tables:
        raise InputError(
            f"{path}: no table was found; expected a row that names the columns, "
            "with rows of numbers under it."
        )
    preferred = [table for table in tables if prefer(table)] or tables[:1]
    if len(preferred) > 1:
        raise InputError(
            f"{preferred[0].source} and {preferred[1].source} both hold a table. "
            "Save the one to use as a file of its own."
        )
    return preferred[0]


def _table(grid: Grid) -> Table | None:
    if not (found := find_table(grid)):
        return None
    names, body = found
    width = max(i for i, name in enumerate(names) if name) + 1
    require_cells(grid.source, width * len(body))
    for number, row in body:
        # Either would put a number under the wrong name, or drop part of it.
        spilt = grid.separator == "," and any(map(cells.is_value, row[width:]))
        if spilt or (grid.separator == " " and len(row) != width):
            raise InputError(
                f"{grid.source}, row {number}: there are {len(row)} cells under {width} names. "
                "Name every column, part the cells with commas, and write decimals with a point."
            )
    columns: dict[str, Sequence[Cell]] = {}
    for i, name in enumerate(names):
        if name in columns:
            raise InputError(
                f"{grid.source}: two columns are named {_quoted(name)}. Rename or remove one."
            )
        if name:
            columns[name] = [row[i] if i < len(row) else "" for _, row in body]
    return Table(grid.source, columns, [number for number, _ in body], grid.separator)


def _number(cell: Cell, decimal: str) -> float | None:
    if isinstance(cell, str):
        return cells.number(cell, decimal)
    return cell if isinstance(cell, float) else None


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 40 else f'"{text[:40]}…"'
