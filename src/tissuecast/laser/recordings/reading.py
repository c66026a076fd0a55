"""`read_recording`: from a file or a folder to a lazy video."""

import os
import warnings
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any, Literal

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray
from xarray.core.indexing import CopyOnWriteArray, LazilyIndexedArray

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Limit
from tissuecast.core.progress import Progress, silent
from tissuecast.core.workbooks import WORKBOOKS
from tissuecast.laser.recordings import stacks, timing, units
from tissuecast.laser.recordings.clips import KELVIN, Clip, Frames, NotThermal, require_size
from tissuecast.laser.recordings.flir import open_flir
from tissuecast.laser.recordings.settings import Settings
from tissuecast.laser.recordings.text import open_text
from tissuecast.laser.recordings.video import DIMENSIONS

PathLike = str | os.PathLike[str]

_KINDS = {
    **dict.fromkeys((".jpg", ".jpeg", ".seq", ".csq", ".fff"), "FLIR"),
    **dict.fromkeys((".txt", ".csv", ".tsv", ".dat", ".asc", *WORKBOOKS), "text"),
    **dict.fromkeys((".tif", ".tiff"), "TIFF"),
    **dict.fromkeys((".nc", ".nc4", ".cdf"), "netCDF"),
    ".npy": "NumPy",
    ".mat": "MATLAB",
}
_SHORT = {".jpeg": ".jpg", ".tiff": ".tif"}
_EXPORTS = {
    ".ats": "In FLIR ResearchIR or Research Studio, export it as a TIFF of 32-bit floating-point "
    "temperatures, or as a CSV file for each frame.",
    ".ravi": "In Optris PIX Connect, export it as temperature data, a CSV file for each frame.",
}
_LIMITS = {
    "pixel_mm": Limit(1e-4, 1e3, "Give the width of a pixel on the tissue, in mm"),
    "frame_rate": Limit(1e-6, 1e6, "Give frames a second"),
    "emissivity": Limit(0.01, 1, "Wet tissue has about 0.96"),
    "saturation_c": Limit(-50, 1e4, "Give the highest temperature that the camera shows"),
    "kelvin_per_count": Limit(1e-6, 100, "Most cameras use 0.04 or 0.01"),
    "zero_count_c": Limit(-1e4, 1e4, "Give the temperature that a count of 0 stands for"),
}


class RecordingWarning(UserWarning):
    """A recording was read, but not quite as it was given."""


def read_recording(
    path: PathLike | Sequence[PathLike],
    *,
    pixel_mm: float | None = None,
    times: ArrayLike | Literal["names"] | None = None,
    frame_rate: float | None = None,
    emissivity: float | None = None,
    saturation_c: float | None = None,
    unit: Literal["C", "K", "F"] | None = None,
    kelvin_per_count: float | None = None,
    zero_count_c: float = -KELVIN,
    variable: str | None = None,
    time_axis: int | None = None,
    progress: Progress = silent,
) -> xr.DataArray:
    """Thermal video in °C over (time, y, x). Frames are read only when they are used.

    Time is in seconds from the first frame; times that you give or saved stay as they are. Pixel
    (0, 0) is at x = y = 0, and y runs down the picture. A pixel without a value is NaN.

    The attributes, where known, are `pixel_mm`; `saturation_c`, from which a pixel is clipped and
    so only a lower bound; `calibrated_to_c`, above which a pixel is measured but less accurate;
    `emissivity`; `source`; and `notes`, which repeats any warnings.

    Args:
        path: A file, a folder of frames, or a list of files.
        pixel_mm: The width of a pixel on the tissue. Without it, x and y are in pixels.
        times: Seconds for each frame, or "names" if each file's name holds its time.
        frame_rate: Frames a second, for files that hold no times.
        emissivity: In place of the one in a FLIR file.
        saturation_c: Where the camera clips, in place of what the file says.
        unit: Of a file that states none. By default °C.
        kelvin_per_count: For a file of counts: °C = zero_count_c + kelvin_per_count · count.
        variable: The temperatures' name, in a MATLAB or netCDF file of several arrays.
        time_axis: Of an array. By default the first, and in a MATLAB file the last.
    """
    given = (pixel_mm, frame_rate, emissivity, saturation_c, kelvin_per_count, zero_count_c)
    for (name, limit), value in zip(_LIMITS.items(), given, strict=True):
        if value is not None:
            limit.require(name, value)
    if unit not in (None, *units.SCALES):
        raise InputError(f'unit is {unit!r}; expected "C", "K" or "F".')
    if time_axis not in (None, *range(-3, 3)):
        raise InputError(f"time_axis is {time_axis!r}; expected 0, 1 or 2.")
    axis = None if time_axis is None else time_axis % 3

    source, kind, files, notes = _files(path)
    if emissivity and kind != "FLIR":
        raise InputError(
            f"{source}: emissivity can be changed only in FLIR's own files, which hold the raw "
            "signal. Set it in the camera's program, and export the frames again."
        )
    openers: dict[str, Callable[[Path], Clip]] = {
        "FLIR": partial(open_flir, emissivity=emissivity),
        "text": partial(open_text, shapes={}, settings=Settings(bool(unit or kelvin_per_count))),
        "TIFF": partial(stacks.open_tiff, time_axis=axis),
        "NumPy": partial(stacks.open_npy, time_axis=axis),
        "MATLAB": partial(stacks.open_mat, variable=variable, time_axis=axis),
        "netCDF": partial(stacks.open_netcdf, variable=variable, time_axis=axis),
    }
    clips = timing.in_order(_open(files, openers[kind], notes, progress))
    require_size(Path(source), sum(clip.count for clip in clips), clips[0].shape)
    if kind != "FLIR":
        clips = units.in_celsius(clips, unit, kelvin_per_count, zero_count_c)
    seconds, timing_notes = timing.frame_times(source, clips, times, frame_rate)
    notes += [note for clip in clips for note in clip.notes] + timing_notes
    for note in notes:
        warnings.warn(note, RecordingWarning, stacklevel=2)

    attrs: dict[str, Any] = {**clips[0].attrs, "units": "degC", "source": source}
    for name in ("saturation_c", "calibrated_to_c"):
        if stated := [clip.attrs[name] for clip in clips if name in clip.attrs]:
            attrs[name] = float(min(stated))
    centres, pixel_mm = _centres(clips[0], pixel_mm)
    stated_here = {"pixel_mm": pixel_mm, "saturation_c": saturation_c, "notes": "\n".join(notes)}
    attrs |= {name: value for name, value in stated_here.items() if value not in (None, "")}
    length = {"units": "mm" if pixel_mm else "pixels"}
    coords = {"time": ("time", seconds, {"units": "s"})}
    coords |= {name: (name, values, length) for name, values in centres.items()}
    lazy: Any = LazilyIndexedArray(Frames(clips))
    data = xr.Variable(DIMENSIONS, CopyOnWriteArray(lazy))
    return xr.DataArray(data, coords, name="temperature", attrs=attrs)


def _files(path: PathLike | Sequence[PathLike]) -> tuple[str, str, list[Path], list[str]]:
    """A name for the recording, the kind of its files, those files in order, and notes."""
    if not isinstance(path, str | os.PathLike):
        files = [Path(each) for each in path]
        if len(kinds := {_kind(each) for each in files}) != 1:
            raise InputError("The list of files is empty or mixed; expected files of one kind.")
        return str(files[0].parent), kinds.pop(), files, []
    if not (folder := Path(path)).is_dir():
        return str(folder), _kind(folder), [folder], []
    with os.scandir(folder) as entries:
        names = [each.name for each in entries if each.is_file() and each.name[0] not in ".~"]
    found = [folder / name for name in sorted(names)]
    by_suffix = defaultdict(list)
    for file in sorted(found, key=timing.numbers_in_name):
        if file.suffix.lower() in _KINDS:
            by_suffix[_SHORT.get(file.suffix.lower(), file.suffix.lower())].append(file)
    if not by_suffix:
        for file in (file for file in found if file.suffix.lower() in _EXPORTS):
            _kind(file)
        raise InputError(f"{folder}: there are no frames here; expected {', '.join(_KINDS)} files.")
    files, *others = sorted(by_suffix.values(), key=len, reverse=True)
    if others and len(others[0]) == len(files):
        raise InputError(
            f"{folder}: {files[0].name} and {others[0][0].name} could each belong to the "
            "recording. Name one file, or give each kind of file a folder of its own."
        )
    frames = [file for file in files if timing.numbers_in_name(file)] or files
    left = sorted({file for each in by_suffix.values() for file in each}.difference(frames))
    return str(folder), _kind(frames[0]), frames, _left_out(left, "not named like the frames")


def _kind(file: Path) -> str:
    suffix = file.suffix.lower()
    if not file.is_file():
        raise InputError(f"{file}: there is no such file or folder. Check its name.")
    if suffix in _EXPORTS:
        raise InputError(f"{file}: the {suffix} format is not public. {_EXPORTS[suffix]}")
    if suffix not in _KINDS:
        raise InputError(
            f"{file}: this kind of file holds no temperatures that can be read; expected "
            f"{', '.join(_KINDS)}, or a folder of them. Export temperatures, not colours."
        )
    return _KINDS[suffix]


def _open(
    files: list[Path], opener: Callable[[Path], Clip], notes: list[str], progress: Progress
) -> list[Clip]:
    clips: list[Clip] = []
    photographs: dict[Path, NotThermal] = {}
    for done, file in enumerate(files, start=1):
        try:
            clips.append(opener(file))
        except NotThermal as error:
            # Cameras save an ordinary photograph beside each thermal one. Those have time stamps,
            # so leaving a file out shifts no other frame.
            if file.suffix.lower() not in (".jpg", ".jpeg"):
                raise
            photographs[file] = error
        except OSError as error:
            raise InputError(f"{file}: cannot be read ({error.strerror}).") from None
        if len(files) > 1:
            progress("Opening files", done, len(files))
    if not clips:
        raise photographs[files[0]]
    notes += _left_out(list(photographs), "ordinary photographs")
    for clip in clips:
        if clip.shape != clips[0].shape:
            sizes = ["{1}x{0}".format(*each.shape) for each in (clip, clips[0])]
            raise InputError(
                f"{clip.path}: the frame's size is {sizes[0]} pixels, but that of "
                f"{clips[0].path.name} is {sizes[1]}. One of them is truncated, or belongs to "
                "another recording."
            )
    return clips


def _left_out(files: list[Path], reason: str) -> list[str]:
    names = ", ".join(file.name for file in files[:3])
    more = f" and {len(files) - 3} more" if files[3:] else ""
    return [f"Left out of {files[0].parent}, as {reason}: {names}{more}."] if files else []


def _centres(
    clip: Clip, pixel_mm: float | None
) -> tuple[dict[str, NDArray[np.float64]], float | None]:
    """Where the pixels are, and their width in mm if it is known."""
    held = clip.attrs.get("pixel_mm")
    steps = np.concatenate([[], *(np.diff(each) for each in clip.centres.values())])
    if steps.size and steps[0] > 0 and np.allclose(steps, steps[0], rtol=1e-3):
        held = float(held if held and np.isclose(held, steps[0]) else steps[0])
        factor = (pixel_mm or held) / held
        return {name: each * factor for name, each in clip.centres.items()}, pixel_mm or held
    if pixel_mm is None and held is not None:
        _LIMITS["pixel_mm"].require(f"{clip.path}: pixel_mm", held)
        pixel_mm = float(held)
    sizes = zip("yx", clip.shape, strict=True)
    step = np.float64(pixel_mm or 1)
    return {name: np.arange(size, dtype=np.float64) * step for name, size in sizes}, pixel_mm
