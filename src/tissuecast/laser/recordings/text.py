"""One frame as text or a workbook: rows of temperatures, perhaps under lines of settings.

This is a matrix and no table: it has no named columns, and a recording has millions of cells. So
NumPy reads the rows, and only what it refuses is read cell by cell, as a table's cells are.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tissuecast.core import cells
from tissuecast.core.errors import InputError
from tissuecast.core.files import read_text
from tissuecast.core.grids import MOST_TEXT_MB, read_grids
from tissuecast.core.workbooks import WORKBOOKS
from tissuecast.laser.recordings.clips import MOST_PIXELS, NO_VALUE, Clip, NotThermal, require_size
from tissuecast.laser.recordings.settings import Settings

MOST_LINES = 20_000
_MOST_OTHER_LINES = 500
_MOST_LABELS = 8
_SAMPLE_CHARACTERS = 400
_SAMPLE_CELLS = 13
_CELL = re.compile(r"[<>~*]?\s*(.*?)\s*(?:°\s?C?|C)?")
# A spreadsheet's "#DIV/0!" or "#N/A" opens a row of pixels, and not a comment.
_COMMENT = re.compile(r"\s*#(?![A-Z/0]+[!?]|N/A)")
_PLACES = re.compile(r"\W*(x|y|row)\b[^,;\t]*\W+(y|x|col(umn)?)\b", re.IGNORECASE)
_TIMES = re.compile(r"\W*time[^,;\t=:]*([,;\t]\W*[^\W\d][^,;\t]*){2}", re.IGNORECASE)
_FIELD = re.compile(r',("[^"]*"|[^,]*)')
_QUOTED_COMMA = re.compile(r'"([^",]*\d),(\d[^",]*)"')


class _Layout(NamedTuple):
    """A file's lines of settings, and its rows of numbers, which start at line `first`."""

    header: Sequence[str]
    rows: Sequence[str]
    first: int
    separator: str | None


def open_text(
    path: Path, shapes: dict[tuple[int, int], tuple[int, int]], settings: Settings
) -> Clip:
    """Read a frame's settings and size.

    `shapes` remembers the frame that each count of rows and cells gave, so that a folder of like
    files is not converted twice.
    """
    layout = _layout(path)
    width = len(layout.rows[0].split(layout.separator, MOST_PIXELS))
    counted = (sum(map(bool, layout.rows)), width)
    require_size(path, 1, counted)
    if counted not in shapes:
        shapes[counted] = _frame(path, layout).shape
    unit, stamps = settings.read(path, [line[:_SAMPLE_CHARACTERS] for line in layout.header])
    return Clip(path, 1, shapes[counted], partial(_read, path, shapes[counted]), unit, stamps)


def _read(path: Path, shape: tuple[int, int], _: NDArray[np.intp]) -> NDArray[np.float32]:
    frame = _frame(path, _layout(path))
    if frame.shape != shape:
        raise InputError(
            f"{path}: the frame is {frame.shape[1]}x{frame.shape[0]} pixels, but the others are "
            f"{shape[1]}x{shape[0]}. Export it again as they were."
        )
    return frame[None]


def _layout(path: Path) -> _Layout:
    if path.suffix.lower() in WORKBOOKS:
        sheets = sorted((grid.rows for grid in read_grids(path)), key=len, reverse=True) or [[]]
        if sheets[1:] and len(sheets[1]) == len(sheets[0]) > 1:
            raise _several_frames(path)
        lines = ["\t".join(map(str, row.cells)) for row in sheets[0][: MOST_LINES + 1]]
    else:
        lines = read_text(path, MOST_TEXT_MB).split("\n", MOST_LINES)
    if len(lines) > MOST_LINES:
        raise InputError(
            f"{path}: there are over {MOST_LINES:,} lines, the limit for a frame. "
            "Export a file for each frame into a folder, and read the folder."
        )
    lines = [line if line.strip(' \t;,|"') else "" for line in lines]
    ending = range(len(lines))[::-1][:_MOST_OTHER_LINES]
    last = next((at for at in ending if _numbers_in(lines[at], _separator(lines[at]))), 0)
    # The last row may be cut short.
    closing = lines[max(last - 2, 0) : last + 1]
    typical = max(closing, key=lambda line: _numbers_in(line, _separator(line)), default="")
    separator = _separator(typical)
    if (count := _numbers_in(typical, separator)) < 2 or not last:
        raise NotThermal(
            f"{path}: no frame was found; expected rows of temperatures, one number a pixel."
        )
    # A setting such as "Size,640,480" has numbers too, but fewer than a row of pixels.
    first = 0
    while (
        first < min(last, _MOST_OTHER_LINES) and 2 * _numbers_in(lines[first], separator) <= count
    ):
        first += 1
    names = lines[first - 1][:80] if first else ""
    if _TIMES.match(names) or (count < 5 and _PLACES.match(names)):
        raise NotThermal(
            f"{path}: this is a list of pixels or of times; expected a frame, with a line for each "
            "of its rows."
        )
    return _Layout(lines[:first], lines[first : last + 1], first + 1, separator)


def _separator(line: str) -> str | None:
    """What parts the cells of a row; None for spaces."""
    mark = next((mark for mark in "\t;|" if mark in line.strip()), None)
    return mark or ("," if "," in line and not re.search(r'[\d"] +[-\d"]', line) else None)


def _numbers_in(line: str, separator: str | None) -> int:
    """How many numbers open a line; none if it is a comment, or mostly words."""
    if _COMMENT.match(line):
        return 0
    rest = line.lstrip(separator)  # A masked corner may open the row with many empty cells.
    row = _plain(rest[:_SAMPLE_CHARACTERS], separator).split(separator)[:_SAMPLE_CELLS]
    while row and not row[-1].strip():
        row.pop()
    values = [_value(cell) for cell in row]  # An empty cell among numbers is a missing pixel.
    filled = [value is not None for cell, value in zip(row, values, strict=True) if cell.strip()]
    count = len(values) - values.count(None) + (len(line) - len(rest) if separator else 0)
    return min(count, _SAMPLE_CELLS) if 2 * sum(filled) > len(filled) else 0


def _plain(text: str, separator: str | None) -> str:
    """`text` with decimal points, and without quotation marks."""
    if separator != ",":
        text = text.replace(",", ".")
    elif '"' in text:
        text = _QUOTED_COMMA.sub(r"\1.\2", text)
    return text.replace('"', "")


def _value(cell: str) -> float | None:
    """A cell's number, NaN if it is marked as missing, or None. ">160.2" is a clipped pixel."""
    try:
        return float(cell)
    except ValueError:
        text = cells.fold(cell).strip()
    if text.lower() in cells.MISSING:
        return np.nan
    bare = _CELL.fullmatch(text[:80])
    return cells.number(bare[1], ".") if bare else None


def _frame(path: Path, layout: _Layout) -> NDArray[np.float32]:
    runs = [len(list(run)) for filled, run in groupby(layout.rows, bool) if filled]
    if len(runs) > 1 and len(set(runs)) == 1 and runs[0] > 3:
        raise _several_frames(path)
    separator = layout.separator
    rows = {
        number: _plain(row, separator).rstrip(" ")
        for number, row in enumerate(_ungrouped(layout), layout.first)
        if row
    }
    # Some programs close each row with a separator, and FLIR Tools opens it with a label or a gap.
    if separator:
        closing = min(len(row) - len(row.rstrip(separator)) for row in rows.values())
        rows = {number: row[: len(row) - closing] for number, row in rows.items()}
        for _ in range(_MOST_LABELS):
            gap = min(len(row) - len(row.lstrip(separator)) for row in rows.values())
            rows = {number: row[gap:] for number, row in rows.items()}
            if not all(separator in row and _is_label(row, separator) for row in rows.values()):
                break
            if sum(row.lower().startswith("frame") for row in rows.values()) > 1:
                raise _several_frames(path)
            rows = {number: row.partition(separator)[2] for number, row in rows.items()}
    try:
        frame = np.loadtxt(list(rows.values()), delimiter=separator, comments=None, ndmin=2)
    except ValueError:
        frame = _cell_by_cell(path, rows, separator)
    frame[np.abs(frame) >= NO_VALUE] = np.nan
    if separator == "," and not any("." in row for row in rows.values()):
        _refuse_split_decimals(path, frame)
    frame = frame[1:] if _is_axis(frame) else frame
    frame = frame[:, 1:] if _is_axis(frame.T) else frame
    return frame.astype(np.float32)


def _ungrouped(layout: _Layout) -> Sequence[str]:
    """The rows without the mark between thousands, if they have one beside their decimal mark."""
    rows, separator = layout.rows, layout.separator
    if not all(
        any(mark in row for row in rows) for mark in (".", '"' if separator == "," else ",")
    ):
        return rows
    split = [
        row.split(separator) if separator != "," else _FIELD.findall(f",{row}") for row in rows
    ]
    if len(marks := cells.decimal_marks(cell.strip('" ') for row in split for cell in row)) != 1:
        return rows
    other = re.compile(rf"(?<=\d)[{',' if '.' in marks else '.'}](?=\d{{3}}(?!\d))")
    return [(separator or " ").join(other.sub("", cell) for cell in row) for row in split]


def _is_label(row: str, separator: str) -> bool:
    first = row.partition(separator)[0].strip()
    return not first or _value(first) is None


def _cell_by_cell(path: Path, rows: dict[int, str], separator: str | None) -> NDArray[np.float64]:
    frame: list[list[float]] = []
    for number, row in rows.items():
        texts = row.split(separator)
        values = [_value(cell) for cell in texts]
        if not frame and values[0] is None:
            values[0] = np.nan  # The corner between the labels of rows and columns.
        if None in values:
            at = values.index(None)
            raise InputError(
                f'{path}, line {number}, cell {at + 1}: "{texts[at].strip()[:40]}" is not a '
                "temperature; expected one frame of numbers, with NaN where a pixel is missing."
            )
        if frame and len(values) != len(frame[0]):
            raise InputError(
                f"{path}, line {number}: there are {len(values)} pixels, but {len(frame[0])} in "
                "the first row, so the file is truncated or damaged. Export it again."
            )
        frame.append(values)  # type: ignore[arg-type]
    return np.array(frame)


def _is_axis(frame: NDArray[np.float64]) -> bool:
    """Whether the first row numbers the columns: it rises evenly, and the last row does not."""
    if min(frame.shape) < 3:
        return False
    first, last = np.diff(frame[[0, -1], 1:])
    even = first[0] > 0 and np.allclose(first, first[0], rtol=0.01)
    return bool(even and frame[0, 1] <= 2.02 * first[0] and not np.allclose(last, first))


def _refuse_split_decimals(path: Path, frame: NDArray[np.float64]) -> None:
    """Commas that part both cells and decimals make every other column jump."""
    if frame.shape[1] < 6 or frame.shape[1] % 2:
        return
    steps, double_steps = np.diff(frame), np.diff(frame[:, ::2])
    if np.median(np.abs(steps)) > 3 * np.median(np.abs(double_steps)) + 3:
        raise InputError(
            f"{path}: commas seem to part both the pixels and their decimals. "
            "Export it again with semicolons or tabs between pixels."
        )


def _several_frames(path: Path) -> InputError:
    return InputError(
        f"{path}: there are several frames in this file; expected one. "
        "Export a file for each frame into a folder, and read the folder."
    )
