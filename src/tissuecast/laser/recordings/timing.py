"""The order of a recording's files, and the time of each frame."""

import re
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError
from tissuecast.laser.recordings.clips import Clip

_NUMBER = re.compile(r"([0-9]+(?:\.[0-9]+)?)")
_RATE_TOLERANCE = 0.05


def numbers_in_name(path: Path) -> list[float]:
    return [float(each) for each in _NUMBER.findall(path.stem)]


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
        return np.arange(count) / (frame_rate or 1.0), []
    problem = "the frames have no time stamps" if held is None else "its time stamps do not rise"
    names = ', or times "names" if the number in each file\'s name is its time in seconds'
    raise InputError(
        f"{source}: {problem}. Give frame_rate, in frames a second, or the times of the frames"
        f"{names if count == len(clips) else ''}."
    )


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
    """The one number that differs from name to name, in seconds, or in "ms" if that follows."""
    parts = [_NUMBER.split(clip.path.stem) for clip in clips]
    places = range(1, min(map(len, parts)), 2)
    varying = [at for at in places if len({each[at] for each in parts}) > 1] or list(places)
    if len(varying) != 1 or any(clip.count > 1 for clip in clips):
        raise InputError(
            f"{clips[0].path}: the name does not give a time; expected a file for each frame, "
            "and one number that differs between their names. Give frame_rate or the times."
        )
    (at,) = varying
    return [
        float(each[at]) / (1000 if each[at + 1].lstrip("_ ")[:2] == "ms" else 1) for each in parts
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
