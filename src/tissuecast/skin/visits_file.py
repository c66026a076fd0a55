"""Visits files: a table with a row for each day's measurements of one expander."""

import difflib
import math
from dataclasses import fields
from os import PathLike
from typing import Any

from tissuecast.core.cells import MISSING
from tissuecast.core.documents import located
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.core.tables import Table, read_table, words
from tissuecast.core.units import CM2, DAYS, MM, MPA
from tissuecast.skin.fills import fills_columns
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.visits import KINDS, Visit

MOST_ROWS = 5000

_KEYS = [each.name for each in fields(Visit) if each.name != "day"]
_UNITS = {"mm": MM, "mpa": MPA, "cm2": CM2}
_SPELLINGS = {"mark": "marks", "sd": "error"}
_SPELLINGS |= {word: own for own, units in _UNITS.items() for word in units}
_WHOSE = {"expander", "patient", "site", "name", "id", "no", "number"}
_IDLE = {"in", "of", "dome", "area", "local", "distance", "ink", "skin"}
_TELLING = {word for key in _KEYS for word in words(key)} - {*_UNITS, "fill"}
_TELLING |= {"stiffness", "after", "timing"}
_CHOICES: dict[str, dict[str, Any]] = {
    "direction": {"": "across", "across": "across", "along": "along"},
    "before_fill": dict.fromkeys(("yes", "y", "true", "1", "before"), True)
    | dict.fromkeys(("no", "n", "false", "0", "after", ""), False),
}


def read_visits(
    path: str | PathLike[str] | Upload, expander: Expander, protocol: Protocol
) -> tuple[Visit, ...]:
    """Read a visits file, with the column `day` or `date` and any of the fields of a `Visit`.

    A row without a measurement is skipped, so one table can hold the fills too. Dates need a
    `protocol` that knows its `start`.
    """
    table = read_table(
        path, prefer=lambda sheet: any(_key(h) in KINDS for h in sheet.columns), most_rows=MOST_ROWS
    )
    _require_one_expander(table)
    columns = {key: _cells(table, key, header) for key, header in _columns(table).items()}
    visits = []
    for index, day in enumerate(_days(table, protocol)):
        given = {key: cells[index] for key, cells in columns.items() if cells[index] is not None}
        if given.keys() & KINDS.keys():
            with located(table.place(index)):
                visits.append(Visit(day, **given))
                visits[-1].check(expander, protocol)
    return tuple(visits)


def _require_one_expander(table: Table) -> None:
    for header, column in table.columns.items():
        said, names = set(words(header)), {str(cell).casefold() for cell in column} - {""}
        if said <= _WHOSE and said & {"expander", "patient", "site"} and len(names) > 1:
            raise InputError(
                f'{table.source}: the column "{header}" names {len(names)} different ones; '
                "expected the visits of one expander. Give each a table of its own."
            )


def _key(header: str) -> str | None:
    """The field that a header names: by all its words, with or without a unit."""
    found = {_SPELLINGS.get(word, word) for word in words(header)} - _IDLE
    if found - {*_UNITS} in ({"tape", "error"}, {"when"}):
        found = {"before", "fill"} if "when" in found else found - {"tape"}
    return next((key for key in _KEYS if found in ({*words(key)}, {*words(key)} - {*_UNITS})), None)


def _columns(table: Table) -> dict[str, str]:
    columns: dict[str, str] = {}
    of_fills = fills_columns(table).values()
    for header in table.columns:
        if (key := _key(header)) in columns:
            raise InputError(
                f'{table.source}: both "{columns[key]}" and "{header}" could be the column '
                f'"{key}". Remove one.'
            )
        if key:
            columns[key] = header
        elif header not in of_fills and _seems_measured(table, header):
            raise InputError(
                f'{table.source}: the column "{header}" would not be used. Name it, in that '
                f"unit, as one of {', '.join(_KEYS)}; or remove it."
            )
    if not columns.keys() & KINDS.keys():
        raise InputError(
            f"{table.source}: no column holds a measurement; the header has {table.listing}. "
            f"Name one as {', '.join(KINDS)}."
        )
    return columns


def _seems_measured(table: Table, header: str) -> bool:
    said = set(words(header)) - {"weight"}
    misspelt = any(difflib.get_close_matches(word, _TELLING, cutoff=0.8) for word in said)
    return bool(said & _TELLING) or (misspelt and table.is_numeric(header))


def _cells(table: Table, key: str, header: str) -> list[Any]:
    """A column's values, with None for each empty cell."""
    if key not in _CHOICES:
        units = _UNITS.get(words(key)[-1], {})
        values = table.numbers(header, units=units, missing=True).tolist()
        return [None if math.isnan(value) else value for value in values]
    texts = [str(cell).casefold().removesuffix(".0") for cell in table.columns[header]]
    texts = ["" if text in MISSING else text for text in texts]
    for index, text in enumerate(texts):
        if text not in _CHOICES[key]:
            expected = "across or along" if key == "direction" else "yes or no"
            raise InputError(
                f'{table.place(index)}: {header} is "{text:.40}"; expected {expected}.'
            )
    return [_CHOICES[key][text] for text in texts]


def _days(table: Table, protocol: Protocol) -> list[float]:
    columns = fills_columns(table)
    if "day" in columns:
        meaning = "the day, counted as the fills do"
        return table.numbers(columns["day"], units=DAYS, meaning=meaning).tolist()
    if "date" not in columns:
        raise InputError(
            f'{table.source}: no column is named "day" or "date"; the header has {table.listing}.'
        )
    dates = table.dates(columns["date"])
    with located(table.source):
        return [protocol.day_of(date) for date in dates]
