"""A recording as the rest of the package takes it: °C over (time, y, x), read in blocks."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from tissuecast.core.errors import InputError

DIMENSIONS = ("time", "y", "x")
_BLOCK_PIXELS = 2**21
_LEAST_PLATEAU = 4


def as_video(video: xr.DataArray) -> xr.DataArray:
    """`video` in the order (time, y, x), after a check that it is a recording."""
    if not isinstance(video, xr.DataArray) or set(video.dims) != set(DIMENSIONS) or not video.size:
        found = dict(video.sizes) if isinstance(video, xr.DataArray) else type(video).__name__
        raise InputError(
            f"The recording is {found}; expected a DataArray of temperatures over time, y and x, "
            "as read_recording gives."
        )
    # Without coordinates of its own, a window of the video would count from 0 again.
    if bare := [name for name in DIMENSIONS if name not in video.coords]:
        video = video.assign_coords({name: np.arange(float(video.sizes[name])) for name in bare})
    times = video["time"].values
    if times.dtype.kind not in "iuf" or not (np.diff(times) > 0).all():
        raise InputError("The recording's times must be seconds, each after the last.")
    return video if video.dims == DIMENSIONS else video.transpose(*DIMENSIONS)


def frames_per_block(shape: tuple[int, ...]) -> int:
    return max(1, _BLOCK_PIXELS // (shape[1] * shape[2]))


def blocks(video: xr.DataArray) -> Iterator[tuple[slice, NDArray[np.float32]]]:
    """Each block of a few megabytes: which frames it holds, and their temperatures."""
    step = frames_per_block(video.shape)
    for start in range(0, len(video), step):
        frames = slice(start, min(start + step, len(video)))
        yield frames, np.ascontiguousarray(video.variable[frames].values, dtype=np.float32)


def length_unit(video: xr.DataArray | xr.Dataset) -> str:
    """The unit of x and y."""
    return "mm" if video.attrs.get("pixel_mm") else "pixels"


def pixel_grid(video: xr.DataArray) -> tuple[NDArray[np.float64], float]:
    """The (x, y) of the first pixel, and the width of a pixel, in the recording's unit."""
    x, y = (video[name].values.astype(float) for name in "xy")
    steps = np.concatenate([np.diff(x), np.diff(y)])
    if not (steps.size and steps[0] > 0 and np.ptp(steps) < 1e-3 * steps[0]):
        raise InputError(
            "The recording's x and y do not rise in equal steps; expected square pixels, as "
            "read_recording gives. Crop or thin both axes alike."
        )
    return np.array([x[0], y[0]]), float(steps.mean())


def clip_levels(
    block: NDArray[Any], saturation_c: float | None = None
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """The hottest pixel of each frame in a block, and its `clip_level`."""
    pixels = block.reshape(len(block), -1)
    peaks = np.fmax.reduce(pixels, axis=1)
    levels = np.full(len(block), np.inf if saturation_c is None else saturation_c, float)
    for k, ties in enumerate(pixels == peaks[:, None]):
        if np.count_nonzero(ties) >= _LEAST_PLATEAU:
            levels[k] = clip_level(block[k], saturation_c)
    # In the frames' own precision, so that a pixel at the level is never just below it.
    return peaks, levels.astype(block.dtype).astype(float)


def clip_level(frame: NDArray[Any], saturation_c: float | None = None) -> float:
    """The temperature from which a frame's pixels are only lower bounds; infinite if none are.

    Files seldom say where they clip, but it shows: many more pixels share the highest value than
    share the next, which neither noise nor the top of a spot brings about.
    """
    stated = np.inf if saturation_c is None else saturation_c
    top = np.fmax.reduce(frame, axis=None)
    if (plateau := np.count_nonzero(frame == top)) < _LEAST_PLATEAU:
        return stated
    below = frame[frame < top]
    if below.size > plateau > 2 * np.count_nonzero(below == below.max(initial=-np.inf)):
        return min(stated, float(top))
    return stated
