"""Where the table stands among a grid's rows: under its titles, and above its totals and notes."""

import re
from collections import Counter
from itertools import zip_longest

from tissuecast.core.cells import MISSING, Cell, is_value
from tissuecast.core.errors import InputError
from tissuecast.core.grids import SAMPLE, Grid, Row
from tissuecast.core.units import is_unit

_RULE = re.compile(r"([-=_:+ ]{3,}|```\w*)?")
_SUMMARY = re.compile(
    r"(grand |sub-?)?(totals?|sum)( \D*|:)?"
    r"|(mean|average|avg|median|sd|std|std?\.? ?dev|standard deviation|count|variance|sem"
    r"|summe|gesamt|mittelwert|somme|moyenne|totaal|totale|suma|promedio)\.?:?",
    re.IGNORECASE,
)
_MIDDLE = re.compile(r"mean|average|avg|median", re.IGNORECASE)
_NOTES = re.compile(r"note|comment|remark", re.IGNORECASE)
_EXTREME = re.compile(r"(min|max)(imum)?\.?:?", re.IGNORECASE)


def find_table(grid: Grid) -> tuple[list[str], list[Row]] | None:
    """The names in the header, "" where a column has none, and the rows of data under it.

    Titles, comments, rules, a repeated header, and closing totals and notes are left out.
    """
    rows = [row for row in grid.rows if not _is_rule(row)]
    at = _header(rows[:SAMPLE])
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
    body = _without_summaries(grid, body)
    if body and grid.separator:
        _require_aligned(grid, names, body)
    if grid.separator == ",":
        _require_no_decimals_in_notes(grid, names, body)
    return (names, body) if body else None


def _header(rows: list[Row]) -> int | None:
    """The last row of names above the first row of numbers."""
    values = [_values(row) for row in rows]
    counts = Counter(i for columns in values for i in columns)
    most = max(counts.values(), default=0)
    numeric = {i for i, count in counts.items() if 2 * count > most}
    if not numeric:
        return None
    # A setting such as "Size,30,60" opens with a word where the rows of data have a number.
    settings = {
        at for at, row in enumerate(rows) if 0 in numeric - values[at] and row.cells[0] != ""
    }
    full = (at for at, columns in enumerate(values) if 2 * len(columns & numeric) > len(numeric))
    first = next((at for at in full if at not in settings), len(rows))
    # pandas leaves its first column, the index, without a name.
    needed = numeric - {0} or numeric
    named = [
        at
        for at, row in enumerate(rows[:first])
        if not values[at] and 2 * len(needed & _said(row)) > len(needed)
    ]
    named = [at for at in named if not _is_comment(rows[at])] or named
    if named:
        return named[-1]
    # Some names may be numbers, such as the days of a curve.
    return 0 if numeric & _filled(rows[0]).keys() - values[0] else None


def _without_summaries(grid: Grid, body: list[Row]) -> list[Row]:
    """Without the closing notes and statistics, and any statistics among numbered rows."""
    sample = body[:SAMPLE]
    if numbered := 2 * sum(is_value(_first(row)) for row in sample) >= len(sample):
        body = [row for row in body if not _labelled(row, _SUMMARY, _EXTREME)]
    end = len(body)
    while end > max(1, len(body) - SAMPLE) and (
        _is_note(body[end - 1], body[end - 2]) or _labelled(body[end - 1], _SUMMARY, _EXTREME)
    ):
        end -= 1
    closing = body[end:]
    if summaries := [row for row in closing if _labelled(row, _SUMMARY)]:
        adjoins = closing[0].number == body[end - 1].number + 1
        if adjoins and not numbered and all(_labelled(row, _MIDDLE) for row in summaries):
            raise InputError(
                f'{grid.source}, row {summaries[0].number}: "{_first(summaries[0])}" is ambiguous: '
                "it may name a run, or a statistic of the rows above. Rename the run, or remove "
                "the statistic."
            )
        return body[:end]
    return body[:end] + [row for row in closing if _labelled(row, _EXTREME)]  # These name runs.


def _require_aligned(grid: Grid, names: list[str], body: list[Row]) -> None:
    """Refuse a row that would put a number under the wrong name, or drop part of it."""
    width = max(i for i, name in enumerate(names) if name) + 1
    regular = [row for row in body[:SAMPLE] if len(row.cells) <= len(names)]
    numeric = {i for row in regular for i in _values(row)}
    for number, row in body:
        if grid.separator == " ":
            shifted = len(row) != width
        elif grid.separator == ",":
            shifted = len(row) > width and any(map(is_value, row[width:]))
            if regular and len(row) > len(names):  # The decimals may have fallen among the notes.
                shifted |= any(str(row[i]).isdigit() and i not in numeric for i in range(1, width))
        else:  # R leaves out the name of its first column.
            shifted = len(row) > len(names) and any(map(is_value, row[len(names) :]))
        if shifted:
            raise InputError(
                f"{grid.source}, row {number}: there are {len(row)} cells under {width} names. "
                "Name every column, part the cells with commas, and write decimals with a point."
            )


def _require_no_decimals_in_notes(grid: Grid, names: list[str], body: list[Row]) -> None:
    """Refuse `7,20,5` under `day,volume,notes`, unless the volumes show that they take points."""
    for i in range(1, len(names)):
        pairs = [(n, str(row[i - 1]), str(row[i])) for n, row in body[:SAMPLE] if len(row) > i]
        said = [cell for *_, cell in pairs if cell.lower() not in MISSING]
        worded = _NOTES.search(names[i]) or 2 * sum(map(is_value, said)) < len(said)
        if worded and not any("." in before for _, before, _ in pairs):
            for number, before, cell in pairs:
                if before.lstrip("-").isdigit() and cell.isdigit():
                    raise InputError(
                        f"{grid.source}, row {number}: {before},{cell} is ambiguous: it may be "
                        f"one number, or have {cell} under {names[i] or 'no name'}. Write "
                        f"{before}.{cell}, or else {before}.0 before the comma."
                    )


def _filled(row: Row) -> dict[int, Cell]:
    return {i: cell for i, cell in enumerate(row.cells) if cell != ""}


def _values(row: Row) -> set[int]:
    return {i for i, cell in enumerate(row.cells) if is_value(cell)}


def _said(row: Row) -> set[int]:
    return {i for i, cell in enumerate(row.cells) if str(cell).lower() not in MISSING}


def _names(row: Row) -> list[str]:
    names = [f"{cell:g}" if isinstance(cell, float) else str(cell) for cell in row.cells]
    return [" ".join(name.removeprefix("# ").split()) for name in names]


def _gives_units(row: Row, above: Row) -> bool:
    return (
        row.number == above.number + 1
        and _filled(row).keys() <= _filled(above).keys()
        and all(map(is_unit, _names(row)))
    )


def _is_rule(row: Row) -> bool:
    first = row.cells[0]  # Which settles most rows at once.
    return bool(_RULE.fullmatch(str(first))) and all(map(_RULE.fullmatch, map(str, row.cells)))


def _is_comment(row: Row) -> bool:
    first = row.cells[0]
    return (
        isinstance(first, str)
        and first.startswith("#")
        and (first.startswith("# ") or len(_filled(row)) == 1)
    )


def _first(row: Row) -> Cell:
    return row.cells[0] or next(iter(_filled(row).values()))


def _labelled(row: Row, *labels: re.Pattern[str]) -> bool:
    first = str(_first(row))
    return first[0].isalpha() and any(label.fullmatch(first) for label in labels)


def _is_note(row: Row, before: Row) -> bool:
    """Whether a row is words, and not a row of data with a slip in it."""
    first, *others = _filled(row).values()
    if is_value(first) or str(first)[0].isdigit():
        return False
    if str(first).endswith(":") and len(others) < 2:
        return True
    worded = row.number > before.number + 1 or " " in str(first)
    return worded and not any(is_value(cell) or str(cell)[0].isdigit() for cell in others)
