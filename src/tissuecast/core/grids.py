"""From a file to rows of cells, and where among those rows the table stands."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, zip_longest
from typing import NamedTuple

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tissuecast.core.cells import Cell, clean, is_value
from tissuecast.core.errors import InputError
from tissuecast.core.files import File, read_bytes, read_text

MOST_TEXT_MB = 64
MOST_WORKBOOK_MB = 16
MOST_UNPACKED_MB = 256
MOST_CELLS = 4_000_000
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")

_COSTLY_CELLS = range(30_000_000, 100_000_001)
"""For a sheet of this extent calamine takes gigabytes, and aborts if it cannot. It refuses more."""
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"')
_SAMPLE = 60
"""The rows that are looked at to find the separator and the header."""
_SAMPLE_WIDTH = 2000
"""Of each such row. Together they stay under the longest cell that the csv module allows."""
_UNIT = re.compile(
    r"[(\[].*[)\]]|[-%]?|°?[CFK]|cc|days?|weeks?|hours?|hr|min|deg|rad|[dh]|[ymd/.-]{8,10}"
    r"|[nµμumckMG]?(m|l|L|g|s|N|Pa|W|J)\^?[23²³]?|\w+/\w+|(?i:[mk]?w|watts?|sec|px|hz)"
)
_SUMMARY = re.compile(r"(grand )?(totals?|sum|mean|average):?", re.IGNORECASE)


class Row(NamedTuple):
    number: int
    cells: Sequence[Cell]


class Grid(NamedTuple):
    """The rows of one text file or sheet that are not blank. A sheet has no separator."""

    source: str
    separator: str | None
    rows: list[Row]


def read_grids(path: File) -> list[Grid]:
    """One grid for a text file, or one for each visible sheet of a workbook."""
    if path.suffix.lower() in WORKBOOKS:
        return _sheets(path)
    text = read_text(path, MOST_TEXT_MB)
    lines = filter(str.strip, io.StringIO(text[: 10**7], newline=None))
    sample = "\n".join(line[:_SAMPLE_WIDTH].rstrip("\n") for line in islice(lines, _SAMPLE))
    try:
        separator = max("\t;|, ", key=lambda mark: _merit(sample, mark))
        gaps = text.count(separator) if separator != " " else len(text.split(None, MOST_CELLS))
        require_cells(str(path), gaps + max(text.count("\n"), text.count("\r")))
        return [_grid(str(path), separator, _split(text, separator))]
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Save it again as CSV or .xlsx.") from None


def _merit(text: str, separator: str) -> float:
    """The right separator sets the most numbers free. On a tie the likelier one comes first.

    Spaces free a few from any file, out of its notes and bad cells, so they must win clearly.
    """
    return _values(_split(text, separator)) * (0.8 if separator == " " else 1)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text, newline=None)
    if separator == " ":
        return (re.split(r"(?<!^#)\s+", line.strip()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _values(rows: Iterable[list[str]]) -> int:
    """The digits in cells that hold a value. Cutting "1 Mar 2027" into pieces gains none."""
    cells = (cell.strip() for row in rows if len(row) > 1 for cell in row[:_SAMPLE])
    return sum(sum(map(str.isdigit, cell)) for cell in cells if is_value(cell))


def _sheets(path: File) -> list[Grid]:
    grids, count = [], 0
    with _unpacking(path):
        data = read_bytes(path, MOST_WORKBOOK_MB)
        _require_unpacked_size(path, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for each in book.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible and each.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=False)
                last_row, last_column = sheet.end or (0, 0)
                require_cells(str(path), count := count + (last_row + 1) * (last_column + 1))
                # By default a formula that failed would pass for an empty cell.
                rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
                grids.append(_grid(f'{path}, sheet "{each.name}"', None, rows))
    return grids


@contextmanager
def _unpacking(path: File) -> Iterator[None]:
    try:
        yield
    except (InputError, KeyboardInterrupt):
        raise
    except BaseException as error:  # A panic in calamine's Rust is no Exception.
        raise InputError(
            f"{path}: not a workbook that can be opened ({error}). "
            "Save it again as .xlsx, without a password, or as CSV."
        ) from None


def _require_unpacked_size(path: File, data: bytes) -> None:
    """calamine reads a whole sheet before it tells its size. Only .xls is not zipped."""
    if not data.startswith(b"PK"):
        return
    book = zipfile.ZipFile(io.BytesIO(data))
    if sum(part.file_size for part in book.infolist()) > MOST_UNPACKED_MB * 10**6:
        raise InputError(
            f"{path}: the workbook unpacks to over {MOST_UNPACKED_MB} MB, the limit. "
            "Save the sheet to use as a file of its own."
        )
    for name in (name for name in book.namelist() if name.startswith("xl/worksheets/sheet")):
        with book.open(name) as sheet:
            extent = _EXTENT.search(sheet.read(4096))
        if extent:
            columns = sum((letter - 64) * 26**i for i, letter in enumerate(extent[1][::-1]))
            if (cells := columns * int(extent[2])) in _COSTLY_CELLS:
                require_cells(str(path), cells)


def require_cells(source: str, cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"{source}: there are over {MOST_CELLS:,} cells, the limit, counting empty ones. "
            "Remove the rows and columns that are not needed."
        )


def _grid(source: str, separator: str | None, rows: Iterable[Sequence[object]]) -> Grid:
    kept = []
    for number, row in enumerate(rows, start=1):
        cells = [clean(cell) for cell in row]
        if separator and any(_swallows_rows(str(cell), separator) for cell in row):
            raise InputError(f"{source}, row {number}: a quotation mark is not closed. Remove it.")
        if any(cell != "" for cell in cells):
            kept.append(Row(number, cells))
    return Grid(source, separator, kept)


def _swallows_rows(cell: str, separator: str) -> bool:
    """Whether a quoted cell runs on over lines that look like data, and not like a long note."""
    return "\n" in cell and _values(line.split(separator) for line in cell.split("\n")[1:]) > 0


def find_table(grid: Grid) -> tuple[list[str], list[Row]] | None:
    """The names in the header, "" where a column has none, and the rows of data under it.

    Titles, comments, rules, a repeated header, and closing totals and notes are left out.
    """
    rows = [row for row in grid.rows if not _is_rule(row)]
    at = _header(rows[:_SAMPLE])
    if at is None:
        return None
    if at and _gives_units(rows[at], rows[at - 1]):
        at -= 1
    header, *below = rows[at:]
    names = _names(header)
    if below and _gives_units(below[0], header):
        units = (unit.strip("()[]-") for unit in _names(below.pop(0)))
        pairs = zip_longest(names, units, fillvalue="")
        names = [f"{name} ({unit})" if unit else name for name, unit in pairs]
    body = [row for row in below if row.cells != header.cells and not _is_comment(row)]
    while len(body) > 1 and _is_footer(body[-1], body[-2]):
        body.pop()
    return (names, body) if body else None


def _header(rows: list[Row]) -> int | None:
    """The last row of names above the first row of numbers."""
    values = [{i for i, cell in enumerate(row.cells) if is_value(cell)} for row in rows]
    counts = Counter(i for columns in values for i in columns)
    numeric = {i for i, count in counts.items() if 2 * count > max(counts.values())}
    if not numeric:
        return None
    first = next(
        (at for at, columns in enumerate(values) if 2 * len(columns & numeric) > len(numeric)),
        len(rows),
    )
    # pandas leaves its first column, the index, without a name.
    needed = numeric - {0} or numeric
    named = [
        at
        for at, row in enumerate(rows[:first])
        if not values[at] and 2 * len(needed & _filled(row).keys()) > len(needed)
    ]
    named = [at for at in named if not _is_comment(rows[at])] or named
    if named:
        return named[-1]
    # Some names may be numbers, such as the days of a curve.
    return 0 if numeric & _filled(rows[0]).keys() - values[0] else None


def _filled(row: Row) -> dict[int, Cell]:
    return {i: cell for i, cell in enumerate(row.cells) if cell != ""}


def _names(row: Row) -> list[str]:
    names = [f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row.cells]
    return [" ".join(name.removeprefix("# ").split()) for name in names]


def _gives_units(row: Row, above: Row) -> bool:
    return (
        row.number == above.number + 1
        and _filled(row).keys() <= _filled(above).keys()
        and all(map(_UNIT.fullmatch, _names(row)))
    )


def _is_rule(row: Row) -> bool:
    return all(re.fullmatch(r"([-=_:+ ]{3,})?", str(cell)) for cell in row.cells)


def _is_comment(row: Row) -> bool:
    first = str(row.cells[0])
    return first.startswith("# ") or (first.startswith("#") and len(_filled(row)) == 1)


def _is_footer(row: Row, before: Row) -> bool:
    first, *others = _filled(row).values()
    if _SUMMARY.fullmatch(str(first)):
        return True
    return not others and not is_value(first) and row.number > before.number + 1
