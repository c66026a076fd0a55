"""How people and spreadsheets spell the numbers, dates and times in a table's cells."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta

from dateutil import parser
from python_calamine import CellError

from tissuecast.core.errors import InputError

Cell = str | float | date
"""Stripped text, or what a workbook has stored as a number or a date. An empty cell is ""."""

MOST_CELLS = 4_000_000
MISSING = {"", "-", "—", "na", "n/a", "#n/a", "nan", "null", "none"}
"""The ways of leaving a value out, in lower case."""

_ORDINARY = re.compile(r"-?(?![1-9]\d{0,2}[.,]\d{3}$)\d{1,24}([.,]\d{0,24})?([eE][+-]?\d{1,3})?")
_AMOUNT = re.compile(r"(.*\d\.?) ?((?![eEdD][+-]?\d)[^\W\d_][\w/^]{0,11}|°[CFK]?|%)")
_CLOCK = re.compile(r"(?:(\d{1,2}):)?(\d{1,2}):(\d\d(?:[.,]\d+)?)(?: ?([ap])m)?", re.IGNORECASE)
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([ed][+-]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([ '’.,])\d{3}(?:\2\d{3})*)(?:(?!\2)([.,])(\d*))?")
_EITHER = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_YEAR_FIRST = re.compile(r"(\d{4})[-/. 年] ?(\d{1,2})[-/. 月] ?(\d{1,2})[.日]?" + _TIME)
_PACKED = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d{1,2})[-/.] ?(\d{1,2})[-/.] ?(\d{4}|\d\d)" + _TIME)
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*[.,]* ", re.IGNORECASE)
_MONTH = re.compile(r"(?<![a-z])(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.IGNORECASE)
_LONGEST = 64


def require_cells(source: str, cells: int) -> None:
    if cells > MOST_CELLS:
        raise InputError(
            f"{source}: there are over {MOST_CELLS:,} cells, the limit, counting empty ones. "
            "Remove the rows and columns that are not needed."
        )


def clean(cell: object) -> Cell:
    """A workbook's value as a `Cell`."""
    if isinstance(cell, float):
        return cell
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, datetime):
        return cell.date() if cell.time() == time() else str(cell)
    if isinstance(cell, date):
        return cell
    if isinstance(cell, int) and not isinstance(cell, bool):
        return float(cell)
    return visible(str(cell)).strip()


def visible(text: str) -> str:
    """`text` without the marks of no width that copying leaves."""
    return text.replace("\ufeff", "").replace("\u200b", "")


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
    if _ORDINARY.fullmatch(cell):
        return True
    if not 0 < len(cell) <= _LONGEST:
        return False
    text, unit = amount(cell)
    if len(unit) <= 5 and number(text, ".") is not None:
        return True
    return bool(dates(fold(cell))) or clock(text) is not None


def amount(cell: str) -> tuple[str, str]:
    """A cell's folded text, and apart from it any unit that ends it. "Day 7" is 7 days."""
    text = fold(cell)
    if len(text) > _LONGEST or clock(text) is not None:
        return text, ""
    if counted := re.fullmatch(r"(day|week) ?(\d+)", text, re.IGNORECASE):
        return counted[2], counted[1].lower()
    match = _AMOUNT.fullmatch(text)
    return (match[1], match[2]) if match else (text, "")


def doubtful_mark(text: str) -> str | None:
    """The mark in a number such as 1,200, which may part either decimals or thousands."""
    match = _EITHER.fullmatch(text)
    return match[1] if match else None


def decimal_marks(cells: Iterable[Cell]) -> set[str]:
    """The decimal marks that are used beyond doubt among `cells`."""
    marks: set[str] = set()
    for cell in cells:
        for mark in {".", ","} - marks:
            if (
                isinstance(cell, str)
                and mark in cell
                and not doubtful_mark(text := amount(cell)[0])
            ):
                if grouped := _GROUPED.fullmatch(text):  # In 1.200.000 the other mark is decimal.
                    marks.add(grouped[3] or {".": ",", ",": "."}[mark])
                elif _PLAIN.fullmatch(text):
                    marks.add(mark)
    return marks


def ordinary_number(text: str) -> float | None:
    """A quick way to most numbers: those that are spelt as programs do, with no doubtful mark."""
    return float(text.replace(",", ".")) if _ORDINARY.fullmatch(text) else None


def number(text: str, decimal: str) -> float | None:
    """The number that `text` spells, if any. `decimal` settles a doubtful mark."""
    if len(text) > _LONGEST:
        return None
    if doubtful_mark(text) != decimal and (grouped := _GROUPED.fullmatch(text)):
        return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[4] or ''}")
    if _PLAIN.fullmatch(text):
        return float(text.replace(",", ".").lower().replace("d", "e"))
    return None


def clock(text: str) -> float | None:
    """The seconds in "0:01:30", "1:30.5" or "2:01:30 PM". "1:30" alone may be hours or minutes."""
    match = _CLOCK.fullmatch(text)
    if not match or not (match[1] or (len(match[3]) > 2 and not match[4])):
        return None
    hours = int(match[1] or 0)
    if match[4]:
        hours = hours % 12 + 12 * (match[4].lower() == "p")
    return 3600 * hours + 60 * int(match[2]) + float(match[3].replace(",", "."))


def serial_dates(text: str) -> dict[str, date]:
    """Like `dates`, for a spreadsheet's count of days, as a date shows once it loses its format."""
    if not re.fullmatch(r"[3-6]\d{4}([.,]\d+)?", text):
        return {}
    return dict.fromkeys(("day", "month"), date(1899, 12, 30) + timedelta(int(text[:5])))


def dates(text: str) -> dict[str, date]:
    """The date that `text` spells if its file puts the "day" first, and if the "month".

    An order that gives no date is left out. A time of day is ignored.
    """
    if len(text) > _LONGEST:
        return {}
    text = _WEEKDAY.sub("", text)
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
