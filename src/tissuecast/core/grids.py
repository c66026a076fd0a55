"""From a file to rows of cells."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from tissuecast.core.cells import MOST_CELLS, Cell, clean, is_value, require_cells, visible
from tissuecast.core.errors import InputError
from tissuecast.core.files import File, read_text
from tissuecast.core.workbooks import WORKBOOKS, read_sheets

MOST_TEXT_MB = 64
MOST_ROWS = 1_048_576
MOST_COLUMNS = 16_384
"""A spreadsheet's own limits."""
SAMPLE = 60
"""The rows that are looked at to find the separator and the header."""
_SAMPLE_WIDTH = 2000
"""Of each such row. Together they stay under the longest cell that the csv module allows."""


class Row(NamedTuple):
    number: int
    cells: Sequence[Cell]


class Grid(NamedTuple):
    """The rows of one text file or sheet that are not blank. A sheet has no separator."""

    source: str
    separator: str | None
    rows: list[Row]


def read_grids(path: File, most_rows: int = MOST_ROWS) -> list[Grid]:
    """One grid for a text file, or one for each visible sheet of a workbook.

    A text is refused as soon as its rows are too many for a table of `most_rows` with its notes.
    """
    if path.suffix.lower() in WORKBOOKS:
        return [
            _grid(f'{path}, sheet "{name}"', None, (list(map(clean, row)) for row in rows))
            for name, rows in read_sheets(path).items()
        ]
    text = visible(read_text(path, MOST_TEXT_MB))
    require_rows(str(path), breaks := text.count("\n"), MOST_ROWS)
    lines = filter(str.strip, io.StringIO(text[: 10**7]))
    sample = "\n".join(line[:_SAMPLE_WIDTH].rstrip("\n") for line in islice(lines, SAMPLE))
    try:
        throughout = any(all(mark in line for line in sample.split("\n")) for mark in ";,")
        separator = max("\t;|," if throughout else "\t;|, ", key=lambda mark: _merit(sample, mark))
        if separator == "," and _is_one_column(sample):
            separator = ";"
        gaps = text.count(separator) if separator != " " else len(text.split(None, MOST_CELLS))
        require_cells(str(path), gaps + breaks)
        rows: Iterable[list[str]] = _split(text, separator)
        if '"' in text:
            rows = _closed(path, rows, separator)
        stripped = (list(map(str.strip, row)) for row in rows)
        return [_grid(str(path), separator, stripped, most_rows)]
    except csv.Error as error:
        raise InputError(f"{path}: not a table ({error}). Save it again as CSV or .xlsx.") from None


def require_rows(source: str, rows: int, most: int) -> None:
    if rows > most:
        raise InputError(
            f"{source}: there are over {most:,} rows, the limit for its kind. "
            "Check that it is the right file, and remove the rows that are not needed."
        )


def _merit(text: str, separator: str) -> float:
    """The right separator sets the most numbers free. On a tie the likelier one comes first.

    Spaces free a few from any file, out of its notes and bad cells, so they must win clearly.
    """
    if separator != " ":
        return _values(_split(text, separator))
    # Spaces also part a date from its time, and a number from its unit.
    lines = (line for line in text.split("\n") if not (":" in line and is_value(line.strip())))
    rows = _split("\n".join(lines), " ")
    return 0.8 * _values(row for row in rows if len(row) > 2 or all(map(is_value, row)))


def _is_one_column(sample: str) -> bool:
    """Whether the only commas are decimal ones, under a name that has none."""
    lines = sample.split("\n")
    return "," not in lines[0] and all(is_value(line.strip()) for line in lines if "," in line)


def _split(text: str, separator: str) -> Iterator[list[str]]:
    lines = io.StringIO(text)
    if separator == " ":
        return (re.split(r"(?<!^#)\s+", line.strip()) for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _values(rows: Iterable[list[str]]) -> int:
    """The digits in cells that hold a value. Cutting "1 Mar 2027" into pieces gains none."""
    cells = (cell.strip() for row in rows if len(row) > 1 for cell in row[:SAMPLE])
    return sum(sum(map(str.isdigit, cell)) for cell in cells if is_value(cell))


def _closed(path: File, rows: Iterable[list[str]], separator: str) -> Iterator[list[str]]:
    """Refuse a quoted cell that runs on over lines which look like data, and not like a note."""
    for number, row in enumerate(rows, start=1):
        runs_on = (line for cell in row if "\n" in cell for line in cell.split("\n")[1:])
        if any(_values([line.split(separator)]) for line in runs_on):
            raise InputError(f"{path}, row {number}: a quotation mark is not closed. Remove it.")
        yield row


def _grid(
    source: str, separator: str | None, rows: Iterable[Sequence[Cell]], most_rows: int = MOST_ROWS
) -> Grid:
    kept = []
    for number, row in enumerate(rows, start=1):
        if len(row) > MOST_COLUMNS:
            raise InputError(
                f"{source}, row {number}: there are over {MOST_COLUMNS:,} columns, the limit. "
                "Remove those that are not needed."
            )
        if row.count("") < len(row):
            kept.append(Row(number, row))
            require_rows(source, len(kept) - 10 * SAMPLE, most_rows)
    return Grid(source, separator, kept)
