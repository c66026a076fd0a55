"""From the numbers in a file to degrees Celsius."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError
from tissuecast.laser.recordings.clips import KELVIN, NO_VALUE, Clip, NotThermal

SCALES = {"C": (1.0, 0.0), "K": (1.0, -KELVIN), "F": (5 / 9, -160 / 9)}
"""The gain and offset from each unit to °C."""
_NAMES = {
    "counts": r"counts?|raw|adu|dl",
    "C": r"c|degc|celsius|centigrade",
    "K": r"k|degk|kelvins?",
    "F": r"f|degf|fahrenheit",
}
_HOTTEST_SCENE_C = 200
"""A frame whose median is above this is in kelvin or counts, whatever the spot's temperature."""


def unit_named(path: Path, text: str) -> str:
    """The unit in a file's own words, such as "Temperature (C)" or "degree_Celsius"."""
    words = re.findall(r"[a-z]+", text.replace("℃", "c").casefold())
    for unit, pattern in _NAMES.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return unit
    raise NotThermal(
        f'{path}: the values are in "{text[:40]}"; expected temperatures. Export them in °C.'
    )


def in_celsius(
    clips: list[Clip], unit: str | None, kelvin_per_count: float | None, zero_count_c: float
) -> list[Clip]:
    """`clips` that read as °C in single precision, with NaN for a pixel that has no value."""
    stated = "counts" if kelvin_per_count else unit
    if stated is None and (bare := next((clip for clip in clips if not clip.unit), None)):
        _require_celsius(bare)
    converted = []
    for clip in clips:
        if clip.unit and stated and clip.unit != stated:
            raise InputError(
                f"{clip.path}: the file says that its values are in {clip.unit}, not in {stated}. "
                "Leave out unit and kelvin_per_count."
            )
        found, attrs = clip.unit or stated or "C", dict(clip.attrs)
        if found != "counts":
            gain, offset = SCALES[found]
        elif kelvin_per_count:
            gain, offset = kelvin_per_count, zero_count_c
        else:
            raise _needs_scale(clip.path)
        read = partial(_converted, clip.read, gain, offset, found == "counts")
        if full := attrs.pop("full_count", None):
            attrs["saturation_c"] = float(_scaled(np.array([full]), gain, offset)[0])
        converted.append(replace(clip, read=read, unit="C", attrs=attrs))
    return converted


def _require_celsius(clip: Clip) -> None:
    if "full_count" in clip.attrs:
        raise _needs_scale(clip.path)
    frame = clip.read(np.array([0]))
    values = frame[np.abs(frame) < np.float32(NO_VALUE)]
    if values.size and (median := np.median(values)) > _HOTTEST_SCENE_C:
        raise InputError(
            f"{clip.path}: the typical value is {median:.0f} and no unit is stated, which looks "
            'like kelvin or counts. Give unit "K", "C" or "F", or kelvin_per_count.'
        )


def _needs_scale(path: Path) -> InputError:
    return InputError(
        f"{path}: the file holds counts, not temperatures. Give kelvin_per_count, such as 0.04 or "
        '0.01, from the camera\'s settings; or unit "C" if they are whole degrees.'
    )


def _converted(
    read: Callable[[NDArray[np.intp]], NDArray[Any]],
    gain: float,
    offset: float,
    counts: bool,
    numbers: NDArray[np.intp],
) -> NDArray[np.float32]:
    stored = read(numbers)
    frames = _scaled(stored, gain, offset)
    if counts and not stored.all():
        frames[stored == 0] = np.nan
    # Programs mark a missing pixel with -9999 or absolute zero too.
    if not (frames.min() > -KELVIN + 0.01 and frames.max() < NO_VALUE):
        frames[(frames <= -KELVIN + 0.01) | (frames >= NO_VALUE)] = np.nan
    return frames


def _scaled(stored: NDArray[Any], gain: float, offset: float) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        if (gain, offset) == (1, 0):
            return np.require(stored, np.float32, ["C", "W", "O", "E"])
        frames = np.multiply(stored, gain, dtype=np.float32, order="C", subok=False)
    frames += offset
    return frames
