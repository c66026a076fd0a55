"""The part of a recording that a fit needs: some frames of the pixels round the heated place."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import NDArray
from scipy import ndimage

from tissuecast.core.errors import InputError
from tissuecast.laser.gaussians.spots import background
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.recordings.video import clip_level, clip_levels, frames_per_block, pixel_grid

MOST_VALUES = 150_000
MOST_FRAMES = 200
_SCOUTING_FRAMES = 32
_FAINTEST = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """Some frames of a window, and what can be read straight off them.

    Attributes:
        frames: °C over (time, y, x); NaN where masked.
        clipped: Where a value is only a lower bound.
        centre: (x, y) of the heated place.
        width: The standard deviation of the spot in an early frame.
        interval_s: The usual time between the recording's frames.
    """

    exposure: Exposure
    times: Array
    y: Array
    x: Array
    frames: Array
    clipped: NDArray[np.bool_]
    centre: Array
    width: float
    pixel: float
    interval_s: float
    ambient_c: float
    noise_k: float

    @property
    def peaks_c(self) -> Array:
        return np.fmax.reduce(self.frames, axis=(1, 2), initial=-np.inf)

    @property
    def peak_c(self) -> float:
        """The hottest that it gets, were one frame's spike left out."""
        return float(np.sort(self.peaks_c)[-2:][0])

    @property
    def noise_squares(self) -> float:
        return self.noise_k**2 * int(np.isfinite(self.frames).sum())

    def before(self, time_s: float) -> "Sample":
        return self._part(self.times < time_s)

    def since(self, time_s: float) -> "Sample":
        return self._part(self.times >= time_s)

    def misfit(self, predicted: Array, frames: int | slice = slice(None)) -> Array:
        """Predicted less measured; zero where masked, or clipped and predicted to be hotter."""
        error = predicted - self.frames[frames]
        error[np.isnan(error) | (self.clipped[frames] & (error > 0))] = 0
        return error

    def _part(self, kept: NDArray[np.bool_]) -> "Sample":
        return replace(
            self, times=self.times[kept], frames=self.frames[kept], clipped=self.clipped[kept]
        )


def take_sample(video: xr.DataArray, exposure: Exposure, *, any_clock: bool = False) -> Sample:
    """Read a block at a time. With `any_clock`, the laser may have started at any time."""
    times = video["time"].values.astype(float)
    first = 0 if any_clock else int(times.searchsorted(exposure.start_s, side="right"))
    pixel = pixel_grid(video)[1]
    rows, columns, centre, width, ambient, noise = _scout(video, exposure, first, pixel)
    y, x = video["y"].values[rows].astype(float), video["x"].values[columns].astype(float)
    count = int(np.clip(MOST_VALUES // (len(y) * len(x)), 48, MOST_FRAMES))
    picks = _picks(times, exposure, first, count)
    frames, clipped = np.empty((len(picks), len(y), len(x))), []
    step = frames_per_block(video.shape)
    for start in range(0, len(picks), step):
        block = _read(video, picks[start : start + step])
        levels = clip_levels(block, video.attrs.get("saturation_c"))[1]
        frames[start : start + step] = block[:, rows, columns]
        clipped.append(block[:, rows, columns] >= levels[:, None, None])
    # The top of a small spot clips too few pixels to show in one frame, but shows across frames.
    across_frames = frames >= clip_level(frames)
    return Sample(
        exposure,
        times[picks],
        y,
        x,
        frames,
        np.concatenate(clipped) | across_frames,
        centre,
        width,
        pixel,
        float(np.median(np.diff(times))),
        ambient,
        noise,
    )


def _read(video: xr.DataArray, picks: NDArray[np.intp]) -> NDArray[np.float32]:
    block = np.asarray(video.variable[picks].values, dtype=np.float32)
    return np.where(np.isfinite(block), block, np.nan)


def _picks(times: Array, exposure: Exposure, first: int, count: int) -> NDArray[np.intp]:
    """Up to `count` frames from `first` on, most of them while the laser is on or just was."""
    if len(times) - first <= count:
        return np.arange(first, len(times))
    latest = np.maximum(exposure.starts_s.searchsorted(times[first:]) - 1, 0)
    since = np.maximum(times[first:] - (exposure.starts_s + exposure.lengths_s)[latest], 0)
    weights = np.cumsum(1 / (1 + since / max(exposure.duration_s, times[1] - times[0])) ** 2)
    # Uneven gaps never fall into step with a train of pulses.
    shares = (np.arange(count) + np.arange(count) * 0.6180339887 % 1) / count
    return first + np.unique(weights.searchsorted(shares * weights[-1]))


def _scout(
    video: xr.DataArray, exposure: Exposure, first: int, pixel: float
) -> tuple[slice, slice, Array, float, float, float]:
    """The window, the spot's centre and width, the ambient temperature and the noise."""
    times = video["time"].values.astype(float)
    picks = _picks(times, exposure, first, _SCOUTING_FRAMES)
    picks = np.unique([max(first - 1, 0), *picks, len(times) - 1])
    block = np.concatenate([_read(video, picks[i : i + 4]) for i in range(0, len(picks), 4)])
    usable = np.isfinite(block).any(axis=(1, 2))
    if usable.sum() < 3:
        raise InputError("Fewer than 3 frames hold any temperature. Check the recording's mask.")
    block, picks = block[usable], picks[usable]
    noise = max(float(np.median(np.nan_to_num(background(block)[1]))), 1e-3)
    coolest = np.fmin.reduce(block, axis=0)
    # What is always hot is not the laser's doing, and neither is the drift of a whole frame.
    block -= np.array([_unheated(frame) for frame in block], np.float32)[:, None, None]
    block -= np.fmin.reduce(block, axis=0)
    block = np.nan_to_num(block[picks >= first], copy=False)
    warm = ndimage.uniform_filter(block.mean(axis=0), 3)
    warm -= _unheated(warm)
    if not warm.max() > 1.5 * noise:
        raise InputError(
            "The recording shows no spot: no place warms by more than its noise while the laser is "
            "on. Check that the beam is in view, and that the exposure is on the video's clock."
        )
    labels = ndimage.label(warm > _FAINTEST * warm.max())[0]
    heated = labels == labels.ravel()[warm.argmax()]
    weight = np.where(heated, warm, 0) ** 2
    x, y = video["x"].values, video["y"].values
    centre = np.array([weight.sum(axis=0) @ x, weight.sum(axis=1) @ y]) / weight.sum()
    rises = block[:, heated] - np.array([[_unheated(frame)] for frame in block])
    peaks = rises.max(axis=1)
    early = rises[np.argmax(peaks > peaks.max() / 4)]
    width = np.sqrt(max((early > early.max() / 2).sum(), 1) / (2 * np.pi * np.log(2)))
    box = ndimage.find_objects(heated.astype(int))[0]
    margin, area = 2 + int(width / 2), np.prod([side.stop - side.start for side in box])
    stride = int(
        np.clip(np.ceil(np.sqrt(area / 1600)), 1, max(width / 1.5, np.sqrt(area) / 150, 1))
    )
    rows, columns = (slice(max(s.start - margin, 0), s.stop + margin, stride) for s in box)
    # The lowest of some thirty readings is two deviations of noise too low.
    ambient = _unheated(coolest[rows, columns]) + 2 * noise
    return rows, columns, centre, float(width * pixel), ambient, noise


def _unheated(frame: Array) -> float:
    """The level of the cool part of a frame. The median would not do where the spot fills it."""
    return float(np.nanquantile(frame, 0.1))
