"""The one reader of users' tables: CSV, TSV, plain text and workbooks."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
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
from tissuecast.core.grids import MOST_ROWS, Grid, read_grids, require_rows
from tissuecast.core.layouts import find_table
from tissuecast.core.limits import LARGEST
from tissuecast.core.units import Units, is_unit


@dataclass(frozen=True)
class Table:
    """Named columns of cells. Nothing is converted until a column is asked for.

    Attributes:
        source: The file, and the sheet of a workbook.
        columns: The cells under each name in the header, as it is written. A name without a unit
            takes the one that its cells share.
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

    def find(self, name: str) -> str | None:
        """The header that is `name`, or differs only in case, spacing, or a unit that one lacks."""
        if name in self.columns:
            return name
        full, bare = words(name), _unitless(name)
        for key in ((words, full), (_unitless, full), (words, bare)):
            if len(found := self._headers.get(key, [])) == 1:
                return found[0]
        return None

    def column(self, name: str) -> str:
        """The header that `find` gives, which must exist."""
        if header := self.find(name):
            return header
        raise InputError(
            f'{self.source}: no one column is named "{name}"; the header has {self.listing}. '
            "Rename the column in the file, converting it if its unit differs, or ask for one "
            "of those."
        )

    @property
    def listing(self) -> str:
        """The names in the header, for a message."""
        names = [_quoted(name) for name in self.columns]
        return ", ".join(names[:12]) + (f" and {len(names) - 12} more" if names[12:] else "")

    def is_numeric(self, name: str) -> bool:
        """Whether a column holds numbers rather than labels. One bad cell does not change that."""
        return any(_quantity(cell) is not None for cell in self.columns[self.column(name)])

    def numbers(
        self, name: str, *, units: Units | None = None, meaning: str = "", missing: bool = False
    ) -> NDArray[np.float64]:
        """A column as finite numbers.

        Args:
            units: Those that the header or a cell may name, which are converted. By default a
                cell may only repeat the header's unit, or be a percentage.
            meaning: What the number is, to end the message about a bad cell.
            missing: Whether an empty cell, or one such as "NA", gives NaN instead of an error.
        """
        name = self.column(name)
        said = words(name)
        stated = next((units[word] for word in said[::-1] if units and word in units), None)
        values = np.empty(len(self))
        marks: dict[str | None, str] = {None: "."}
        typed: dict[int, float] = {}
        for index, cell in enumerate(self.columns[name]):
            value = cell if isinstance(cell, float) else cells.ordinary_number(text := str(cell))
            if value is None:
                if missing and cells.fold(text).lower() in cells.MISSING:
                    values[index] = np.nan
                    continue
                text, unit = cells.amount(text)
                if (doubtful := cells.doubtful_mark(text)) not in marks:
                    mark = self._decimal_mark(name, doubtful or "")
                    marks[doubtful] = mark or self._refuse_doubt(name, index, text)
                value = cells.number(text, marks[doubtful])
                if value is None and units and "s" in units and not unit:
                    value, unit = cells.clock(text), "s"
                if unit:
                    typed[index] = _size(unit, units, said)
                if value is None or typed.get(index) == 0:
                    raise self._bad(name, index, f"expected a number{meaning and ', '}{meaning}.")
            if not abs(value) <= LARGEST:
                raise self._bad(name, index, f"expected a number within ±{LARGEST:g}.")
            values[index] = value
        sizes = np.full(len(self), stated or 1.0)
        sizes[list(typed)] = list(typed.values())
        if stated is None and (sizes != 1).any():
            for index in set(np.flatnonzero(np.abs(values) > 0).tolist()) - typed.keys():
                problem = "that is ambiguous: other cells have a unit. Give this one its own."
                raise self._bad(name, index, problem)
        for index in np.flatnonzero(sizes != 1).tolist():  # 5.8 cm is 58 mm, to the last bit.
            values[index] = float(f"{values[index] * sizes[index]:.15g}")
        return values

    def dates(self, name: str) -> list[date]:
        """A column as dates. It or its header must show whether days or months come first."""
        name = self.column(name)
        remedy = "Write dates with the year first, as in 2027-04-03."
        orders, readings = {"day", "month"}, []
        for index, cell in enumerate(self.columns[name]):
            text = cells.fold(str(cell))
            readings.append(cells.dates(text.removesuffix(".0")) or cells.serial_dates(text))
            if not readings[-1]:
                raise self._bad(name, index, f"expected a date. {remedy}")
            if not orders & readings[-1].keys():
                problem = f"the rows above put the {orders.pop()} first. {remedy}"
                raise self._bad(name, index, problem)
            orders &= readings[-1].keys()
        if stated := re.search(r"(dd\Wmm|mm\Wdd)\Wyy", name.lower()):
            orders = orders & {"day" if stated[1][0] == "d" else "month"} or orders
        for index, reading in enumerate(readings):
            if len(options := {reading[order] for order in orders}) > 1:
                either = " or ".join(f"{day.day} {day:%B}" for day in sorted(options))
                problem = f"that is ambiguous: {either}, and no other row settles it. {remedy}"
                raise self._bad(name, index, problem)
        return [reading[min(orders)] for reading in readings]

    @cached_property
    def _headers(self) -> dict[object, list[str]]:
        headers: dict[object, list[str]] = defaultdict(list)
        for header in self.columns:
            for form in (words, _unitless):
                headers[form, form(header)].append(header)
        return headers

    @cached_property
    def _decimal_marks(self) -> set[str]:
        return cells.decimal_marks(cell for column in self.columns.values() for cell in column)

    def _decimal_mark(self, name: str, doubtful: str) -> str | None:
        """A column's decimal mark, where other numbers or the separator settle that."""
        column = self.columns[name]
        if marks := cells.decimal_marks(column) or self._decimal_marks:
            return min(marks) if len(marks) == 1 else None
        # Semicolons and workbooks come from places where a point may part thousands. So may tabs,
        # which shows in a column such as 800, 950, 1.200.
        if doubtful == "," or self.separator in (";", None):
            return None
        hundreds = (re.fullmatch(r"-?\d{3}", cells.amount(str(cell))[0]) for cell in column)
        return None if self.separator != "," and any(hundreds) else "."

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
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", cells.fold(name)).casefold()
    spaced = re.sub(r'(?<=[(\[ _])(in\.?|")(?=[)\]]|$)', "inch", spaced.replace("^", ""))
    return tuple(dict.fromkeys(re.findall(r"[^\W_]+|%", spaced)))


def _unitless(name: str) -> tuple[str, ...]:
    return words(re.sub(r"[(\[].*", "", name))


def _size(unit: str, units: Units | None, header: tuple[str, ...]) -> float:
    """What a number is multiplied by if `unit` follows it in its cell; 0 if it may not."""
    if units is not None:
        return units.get(unit.casefold(), 0)
    said = words(unit)
    return 1 if header[len(header) - len(said) :] == said else 0.01 if unit == "%" else 0


def read_table(
    path: str | PathLike[str] | Upload,
    *,
    prefer: Callable[[Table], bool] = lambda table: True,
    most_rows: int = MOST_ROWS,
) -> Table:
    """Read the table in a file. `prefer` picks among a workbook's sheets, and must leave one."""
    tables: list[Table] = []
    faults = []
    for grid in read_grids(as_file(path), most_rows):
        try:
            tables += filter(None, [_table(grid)])
        except InputError as error:  # That of a sheet which may not be wanted.
            faults.append(error)
    preferred = [table for table in tables if prefer(table)]
    if faults and not preferred:
        raise faults[0]
    if not tables:
        raise InputError(
            f"{path}: no table was found; expected a row that names the columns, "
            "with rows of numbers under it."
        )
    if len(preferred) > 1:
        raise InputError(
            f"{preferred[0].source} and {preferred[1].source} both hold a table. "
            "Save the one to use as a file of its own."
        )
    table = (preferred or tables)[0]
    require_rows(table.source, len(table), most_rows)
    return table


def _table(grid: Grid) -> Table | None:
    if not (found := find_table(grid)):
        return None
    names, body = found
    cells.require_cells(grid.source, sum(map(bool, names)) * len(body))
    columns: dict[str, Sequence[Cell]] = {}
    for i, name in ((i, name) for i, name in enumerate(names) if name):
        column = [row[i] if i < len(row) else "" for _, row in body]
        if (name := _with_unit(name, column)) in columns:
            raise InputError(
                f"{grid.source}: two columns are named {_quoted(name)}. Rename or remove one."
            )
        columns[name] = column
    return Table(grid.source, columns, [number for number, _ in body], grid.separator)


def _with_unit(name: str, column: Iterable[Cell]) -> str:
    found = (_quantity(cell) for cell in column if cell != "")
    if (unit := next(found, None)) in (None, "", "%") or any(each != unit for each in found):
        return name
    if cells.dates(f"1 {unit} 2000"):  # "3 May" is no amount.
        return name
    *stem, last = re.split(r"[\s_]", name)
    stated = re.search(r"[(\[%]", name) or (stem and (is_unit(last) or is_unit(last.lower())))
    return name if stated or words(name)[-1:] == words(str(unit)) else f"{name} ({unit})"


def _quantity(cell: Cell) -> str | None:
    """The unit of a cell that holds a number, "" if it has none. "2d" is a label."""
    if not isinstance(cell, str):
        return "" if isinstance(cell, float) else None
    text, unit = cells.amount(cell)
    spaced = cell[: -len(unit)][-1:].isspace()
    plausible = spaced or (is_unit(unit) and not (len(unit) == 1 and unit.isalpha()))
    return unit if plausible and cells.number(text, ".") is not None else None


def _quoted(text: str) -> str:
    return f'"{text}"' if len(text) <= 40 else f'"{text[:40]}…"'
