"""Fills files: a table with a row for each visit."""

from datetime import date
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from tissuecast.core import cells
from tissuecast.core.documents import located
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.core.tables import Table, read_table, words
from tissuecast.core.units import DAYS, ML
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.protocol import MOST_VISITS, Protocol, VisitError

_DAY = {word for word, size in DAYS.items() if size == 1}
_ABOUT_TIME = {"time", "t", "in", "visit", "fill", "number", "no", "post", "op", "elapsed"}
_TOTAL = {"total", "cumulative"}
_ADDED = {"added", "injected", "increment"}
_VOLUME = {"volume", "volumes", "vol"}
_ABOUT_FLUID = {*ML, *_VOLUME, "in", "expander", "saline", "fill", "amount"}

# A header names a column if it has a word of the first set and all its others are in the second.
# So one in a unit that is not known, such as "time (months)", is never taken for it.
_HEADERS = {
    "day": (_DAY, _ABOUT_TIME),
    "date": ({"date", "dates"}, {"visit", "fill", "of", "time", "yyyy", "yy", "mm", "dd"}),
    "week": (DAYS.keys() - _DAY, _ABOUT_TIME | _DAY),
    "volume_ml": (_VOLUME | _TOTAL, _ABOUT_FLUID - {"fill"}),
    "added_ml": (_ADDED, _ABOUT_FLUID),
}
_WITHDRAWN = {"removed", "withdrawn", "withdrawal", "aspirated"}


def read_protocol(path: str | PathLike[str] | Upload, expander: Expander | None = None) -> Protocol:
    """Read a fills file, with the columns `day` or `date`, and `volume_ml` or `added_ml`.

    Dates count from the first row. Amounts added start from an empty expander, and a negative one
    is a withdrawal. If `expander` is given, a volume that it cannot hold is refused by its row.
    """
    table = read_table(
        path, prefer=lambda sheet: len(fills_columns(sheet)) > 1, most_rows=MOST_VISITS
    )
    columns = fills_columns(table)
    for either in (("day", "date"), ("volume_ml", "added_ml")):
        if not columns.keys() & either:
            raise InputError(
                f'{table.source}: no column is named "{either[0]}" or "{either[1]}"; the header '
                f'has {table.listing}. Give each visit a row, with its "day" or "date", and with '
                'the total in the expander as "volume_ml" or the amount added as "added_ml".'
            )
    (days, start), volumes = _days(table, columns), _volumes(table, columns)
    try:
        protocol = Protocol(days, volumes.tolist(), start)
        if expander:
            expander.check(protocol)
    except VisitError as error:
        raise InputError(f"{table.place(error.index)}: {error.problem}") from None
    except InputError:
        with located(table.source):
            raise
    return protocol


def fills_columns(table: Table) -> dict[str, str]:
    """The header of each of a fills file's columns that the table has."""
    columns: dict[str, str] = {}
    for name, (telling, allowed) in _HEADERS.items():
        found = [
            header
            for header in table.columns
            if telling & set(words(header)) and set(words(header)) <= telling | allowed
        ]
        if name == "week":  # Or hours. Beside days or dates, they may count something else.
            name, found = "day", [] if columns else found
        if name == "day" and len(found) == 1 and cells.dates(str(table.columns[found[0]][0])):
            name = "date"
        if len(found) > 1:
            raise InputError(
                f'{table.source}: both "{found[0]}" and "{found[1]}" could be the column '
                f'"{name}". Remove one, or name it for what it holds, such as "added_ml".'
            )
        if found:
            columns[name] = found[0]
    if {"day", "date"} <= columns.keys() and not table.is_numeric(columns["day"]):
        del columns["day"]  # Of the week.
    return columns


def _days(table: Table, columns: dict[str, str]) -> tuple[list[float], date | None]:
    if "day" in columns:
        return table.numbers(columns["day"], units=DAYS, meaning="the visit's day").tolist(), None
    dates = table.dates(columns["date"])
    for index in range(1, len(dates)):
        if dates[index] <= dates[index - 1]:
            raise InputError(
                f"{table.place(index)}: {dates[index]} follows {dates[index - 1]}; expected each "
                "date to be later than the one before. List the visits in order, each date once."
            )
    return [(each - dates[0]).days for each in dates], dates[0]


def _volumes(table: Table, columns: dict[str, str]) -> NDArray[np.float64]:
    if "volume_ml" not in columns:
        return _running_totals(table, columns["added_ml"])
    totals = table.numbers(
        columns["volume_ml"],
        units=ML,
        meaning="the total in the expander after this visit. If this column holds the amount "
        'added at each visit, name it "added_ml"',
    )
    header, change = columns["volume_ml"], np.diff(totals)
    vague = header != "volume_ml" and not _TOTAL & set(words(header)) and "added_ml" not in columns
    if vague and len(totals) > 3 and (change < 0).sum() >= max((change > 0).sum(), 1):
        raise InputError(
            f'{table.source}: "{header}" is ambiguous: it falls as often as it rises, so it may '
            'hold amounts added. If so name it "added_ml", and if it holds totals "volume_ml".'
        )
    if "added_ml" in columns and not _withdrawals(table):
        added = table.numbers(columns["added_ml"], units=ML, missing=True)
        for index in np.flatnonzero(np.abs(added[1:] - change) > 0.11).tolist():
            raise InputError(
                f"{table.place(index + 1)}: {added[index + 1]:g} ml were added, but the total "
                f"changes by {change[index]:g} ml. Correct one, or remove one of the two columns."
            )
    return totals


def _running_totals(table: Table, header: str) -> NDArray[np.float64]:
    for withdrawals in _withdrawals(table):
        raise InputError(
            f'{table.source}: the column "{withdrawals}" would not be counted. Write a withdrawal '
            f'as a negative amount under "{header}", and remove that column.'
        )
    meaning = "the amount added at this visit: 0 for none, or negative for a withdrawal"
    # Rounding keeps 0.1 + 0.2 - 0.3 from being a negative volume.
    totals = table.numbers(header, units=ML, meaning=meaning).cumsum().round(9) + 0.0
    for index in np.flatnonzero(totals < 0).tolist():
        raise InputError(
            f"{table.place(index)}: {header} takes the total to {totals[index]:g} ml; expected 0 "
            "or more. The first row must hold all that was in the expander after that visit."
        )
    return totals


def _withdrawals(table: Table) -> list[str]:
    return [header for header in table.columns if _WITHDRAWN & set(words(header))]
