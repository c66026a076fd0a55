"""How people and spreadsheets spell the numbers and dates in a table's cells."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime

from dateutil import parser
from python_calamine import CellError

Cell = str | float | date
"""Stripped text, or what a workbook has stored as a number or a date. An empty cell is ""."""

MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null", "none"}
"""The ways of leaving a value out, in lower case."""

_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d*))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(r"(\d{4})[-/. ](\d{1,2})[-/. ](\d{1,2})" + _TIME)
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)" + _TIME)
_MONTH = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_LONGEST = 64


def clean(cell: object) -> Cell:
    """A workbook's value or a file's field as a `Cell`."""
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime):
        return cell.date()
    if isinstance(cell, date):
        return cell
    if isinstance(cell, int | float) and not isinstance(cell, bool):
        return float(cell)
    return str(cell).replace("\ufeff", "").replace("\u200b", "").strip()


def inert(text: str) -> str:
    """`text` for a CSV file, with an apostrophe before it if it would be taken for a formula."""
    return f"'{text}" if text.startswith(tuple("=+-@\t\r")) else text


def fold(text: str) -> str:
    """`text` with typographic minus signs, spaces and digits as their plain forms."""
    if text.isascii():
        return text
    # A raised digit is an exponent or a footnote, so it must not become one more digit.
    plain = (c if c in "⁰¹²³⁴⁵⁶⁷⁸⁹" else unicodedata.normalize("NFKC", c) for c in text)
    return "".join(plain).replace("−", "-").replace("–", "-")


def is_value(cell: Cell) -> bool:
    """Whether a cell looks like a number, an amount or a date, rather than a name or a note."""
    if not isinstance(cell, str):
        return True
    text = fold(cell)
    if len(text) > _LONGEST:
        return False
    amount = re.sub(r"(?<=\d) ?[a-zA-Z]{1,4}$", "", text)
    return number(amount, ".") is not None or bool(dates(text))


def doubtful_mark(text: str) -> str | None:
    """The mark in a number such as 1,200, which may part either decimals or thousands."""
    match = _EITHER.fullmatch(text)
    return match[1] if match else None


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that are used beyond doubt among `cells`."""
    marks: set[str] = set()
    for text in (fold(cell) for cell in cells if isinstance(cell, str)):
        for mark in {".", ","} - marks:
            if mark in text and not doubtful_mark(text):
                grouped = _GROUPED.fullmatch(text)
                if grouped[3] == mark if grouped else _PLAIN.fullmatch(text):
                    marks.add(mark)
    return marks


def number(text: str, decimal: str) -> float | None:
    """The number that `text` spells, if any. `decimal` settles a doubtful mark."""
    if len(text) > _LONGEST:
        return None
    if doubtful_mark(text) != decimal and (grouped := _GROUPED.fullmatch(text)):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or ''}")
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", ".").lower().replace("d", "e"))
    return None


def dates(text: str) -> dict[str, date]:
    """The date that `text` spells if its file puts the "day" first, and if the "month".

    An order that gives no date is left out. A time of day is ignored.
    """
    if len(text) > _LONGEST:
        return {}
    if match := _YEAR_LAST.fullmatch(text):
        first, second, year = map(int, match.groups())
        year += 2000 if year < 100 else 0
        readings = {"day": _date(year, second, first), "month": _date(year, first, second)}
    elif match := _YEAR_FIRST.fullmatch(text) or _PACKED.fullmatch(text):
        readings = dict.fromkeys(("day", "month"), _date(*map(int, match.groups())))
    else:
        readings = dict.fromkeys(("day", "month"), _in_words(text) if _MONTH.search(text) else None)
    return {order: reading for order, reading in readings.items() if reading}


def _date(year: int, month: int, day: int) -> date | None:
    try:
        return date(year, month, day)
    except ValueError:
        return None


def _in_words(text: str) -> date | None:
    # dateutil fills in a missing part from its default, so two defaults agree only on a whole date.
    try:
        one, other = (
            parser.parse(text, default=default, dayfirst=True, ignoretz=True).date()
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except (ValueError, OverflowError):
        return None
    return one if one == other else None
