"""The order of a recording's files, and the time of each frame."""

import re
from collections.abc import Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core import cells
from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.core.tables import Table, read_table, words
from tissuecast.core.units import SECONDS
from tissuecast.laser.recordings.clips import Clip

_NUMBER = re.compile(r"([0-9]+(?:[.,p][0-9]+)?)")
_TIME_WORDS = {"t", "time", "times", "timestamp", "seconds"}
_FILLERS = {"frame", "stamp", "date", "elapsed", "relative", "in"}
DAY_S = 86_400
_RATE_TOLERANCE = 0.05


def numbers_in_name(path: Path) -> list[float]:
    return list(map(_value, _NUMBER.findall(path.stem)))


def _value(number: str) -> float:
    return float(re.sub("[,p]", ".", number))


def time_of_day(text: str) -> float | None:
    """The seconds since midnight in a time such as "10:32:01.5", after any date."""
    found = re.search(r"(?<![\d:])\d\d?:\d\d:\d\d([.,]\d+)?( ?[APap][Mm])?(?![\d:])", text[:80])
    return cells.clock(found[0]) if found else None


def read_times(path: str | PathLike[str] | Upload) -> NDArray[np.float64]:
    """The frames' seconds, from a table. Times of day are counted from the first."""
    table = read_table(path, prefer=lambda sheet: bool(_time_columns(sheet)))
    found = _time_columns(table)
    header = found[0] if len(found) == 1 else table.column("time_s")
    clocks = [time_of_day(str(cell)) for cell in table.columns[header]]
    first = cells.clock(str(table.columns[header][0]))
    if None in clocks or (first is not None and first < 3600):  # The latter is a stopwatch's.
        return table.numbers(header, units=SECONDS, meaning="the frame's time in seconds")
    seconds = np.unwrap(np.array(clocks, float), period=DAY_S)
    return (seconds - seconds[0]).round(6)


def _time_columns(table: Table) -> list[str]:
    return [
        header
        for header in table.columns
        if _TIME_WORDS & (said := set(words(header)))
        and said <= {*_TIME_WORDS, *_FILLERS, *SECONDS}
    ]


def in_order(clips: list[Clip]) -> list[Clip]:
    """By time stamp if all have one. Files of equal stamps, or of none, stay in their order."""
    firsts = [clip.stamps[0] for clip in clips if clip.stamps is not None]
    if len(firsts) < len(clips):
        return clips
    return [clips[at] for at in np.argsort(firsts, kind="stable")]


def frame_times(
    source: str, clips: Sequence[Clip], times: ArrayLike | str | None, frame_rate: float | None
) -> tuple[NDArray[np.float64], list[str]]:
    """Seconds for each frame, and notes for the user."""
    count = sum(clip.count for clip in clips)
    if times is not None:
        named = isinstance(times, str) and times == "names"
        return _checked(source, _from_names(clips) if named else times, count), []
    held = _held(clips)
    if held is not None and (np.diff(held) > 0).all() and np.isfinite(held).all():
        rate = 1 / np.median(np.diff(held)) if frame_rate and count > 1 else None
        if rate and frame_rate and abs(rate / frame_rate - 1) > _RATE_TOLERANCE:
            return held, [
                f"The times in {source} show {rate:.3g} frames a second, not {frame_rate:g}, "
                "and were used. Give times to overrule them."
            ]
        return held, []
    if frame_rate or count == 1:
        places = _places(clips) if count == len(clips) else np.arange(count)
        lost = int(places[-1]) + 1 - count
        note = f"By their numbers, {lost} of the files in {source} are missing. Their time is kept."
        return places / (frame_rate or 1.0), [note] if lost else []
    problem = "the frames have no time stamps" if held is None else "its time stamps do not rise"
    names = ', or times "names" if the number in each file\'s name is its time in seconds'
    raise InputError(
        f"{source}: {problem}. Give frame_rate, in frames a second, or the times of the frames"
        f"{names if count == len(clips) else ''}."
    )


def _places(clips: Sequence[Clip]) -> NDArray[np.float64]:
    """Each file's place in a series that is numbered in ones, even if a few of it are lost."""
    for numbers in zip(*(numbers_in_name(clip.path) for clip in clips), strict=False):
        steps = np.diff(numbers)
        whole = all(map(float.is_integer, numbers)) and (steps > 0).all()
        if whole and numbers[-1] - numbers[0] < 1.25 * len(steps):
            return np.array(numbers) - numbers[0]
    return np.arange(len(clips), dtype=np.float64)


def _held(clips: Sequence[Clip]) -> NDArray[np.float64] | None:
    times = [clip.times for clip in clips if clip.times is not None]
    if len(times) == len(clips):
        return np.concatenate(times)
    stamps = [clip.stamps for clip in clips if clip.stamps is not None]
    if len(stamps) == len(clips):
        # A count of seconds since 1970 is good to a microsecond and no better.
        return (np.concatenate(stamps) - stamps[0][0]).round(6)
    return None


def _from_names(clips: Sequence[Clip]) -> list[float]:
    """The one number that differs from name to name, in seconds or the unit that follows it."""
    parts = [_NUMBER.split(clip.path.stem) for clip in clips]
    places = range(1, min(map(len, parts)), 2)
    varying = [at for at in places if len({each[at] for each in parts}) > 1] or list(places)
    if len(varying) != 1 or any(clip.count > 1 for clip in clips):
        raise InputError(
            f"{clips[0].path}: the name does not give a time; expected a file for each frame, "
            "and one number that differs between their names. Give frame_rate or the times."
        )
    (at,) = varying
    units = ((*words(each[at + 1]), "s")[0] for each in parts)
    return [
        _value(each[at]) * SECONDS.get(unit, 1) for each, unit in zip(parts, units, strict=True)
    ]


def _checked(source: str, times: ArrayLike, count: int) -> NDArray[np.float64]:
    try:
        seconds = np.array(times, dtype=float).ravel()
    except (TypeError, ValueError):
        raise InputError(
            f'times is {times!r:.60}; expected numbers of seconds, or "names".'
        ) from None
    if len(seconds) != count:
        raise InputError(
            f"{source}: there are {count} frames but {len(seconds)} times. Give one for each frame."
        )
    for number, (before, after) in enumerate(pairwise([-np.inf, *seconds]), start=1):
        if not before < after < np.inf:
            raise InputError(
                f"{source}: the time of frame {number} is {after:g} s; expected each to be later "
                "than the one before."
            )
    return seconds
