"""`fit_spots`: the robust fit of one rotated Gaussian to each frame."""

from collections.abc import Iterator
from itertools import chain, pairwise

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.gaussians import kernels, locating
from tissuecast.laser.gaussians.kernels import Array, Frame
from tissuecast.laser.recordings.video import as_video, blocks, clip_levels, length_unit, pixel_grid

_SAMPLES = 400
_LEAST_CONTRAST = 12
"""A spot's height over the part of its residual that is not noise. Warm objects stay below it."""


def fit_spots(video: xr.DataArray, *, progress: Progress = silent) -> xr.Dataset:
    """The hottest spot in each frame, as an elliptical Gaussian on a level background.

    The fit takes the pixels within five standard deviations of the spot, and ignores those that
    are missing, clipped, or spikes of plume. Lengths are in the recording's unit.

    Returns:
        Over time: `found`; `amplitude` and `rmse` in K; `ambient` in °C; the centre `x`, `y`;
        `sigma_major`, `sigma_minor`; and `angle`, in radians from +x towards +y to the major axis.
        Where no spot is found these are NaN, but for `ambient`. Also the hottest pixel, `peak`,
        and whether it is clipped, `saturated`.
    """
    video = as_video(video)
    origin, pixel = pixel_grid(video)
    if min(video.shape[1:]) < 3:
        raise InputError("The frames are under 3 pixels across, too few to hold a spot.")
    fits = np.full((len(video), 10), np.nan)
    ambient, noise, peak, clip = np.empty((4, len(video)))
    for frames, block, padded in _with_neighbours(video):
        ambient[frames], noise[frames] = background(block)
        peak[frames], clip[frames] = clip_levels(block, video.attrs.get("saturation_c"))
        for k, before, frame, after in zip(
            range(frames.start, frames.stop), padded, block, padded[2:], strict=False
        ):
            calm = frame.copy()
            locating.mask_spikes(calm, before, after, ambient[k], noise[k])
            guess = locating.locate(calm, ambient[k])
            kernels.fit_frame(calm, guess, ambient[k], noise[k], clip[k], fits[k])
        progress("Fitting spots", frames.stop, len(video))

    with np.errstate(all="ignore"):
        log_height, x, y, pxx, pyy, pxy, level, rmse, _, _ = fits.T
        middle, split = (pxx + pyy) / 2, np.hypot((pxx - pyy) / 2, pxy)
        major, minor = (middle - split) ** -0.5, (middle + split) ** -0.5
        found = _is_spot(fits, major, minor, noise, video.shape[1:])
        length = length_unit(video)
        of_spot = {
            "amplitude": (np.exp(log_height), "K"),
            "x": (origin[0] + pixel * x, length),
            "y": (origin[1] + pixel * y, length),
            "sigma_major": (pixel * major, length),
            "sigma_minor": (pixel * minor, length),
            "angle": (np.arctan2(-2 * pxy, pyy - pxx) / 2, "rad"),
            "rmse": (rmse, "K"),
        }
    variables = {
        name: ("time", np.where(found, values, np.nan), {"units": unit})
        for name, (values, unit) in of_spot.items()
    }
    variables |= {
        "ambient": ("time", np.where(found, level, ambient), {"units": "degC"}),
        "peak": ("time", peak, {"units": "degC"}),
        "saturated": ("time", peak >= clip, {}),
        "found": ("time", found, {}),
    }
    attrs = {name: value for name, value in video.attrs.items() if name != "units"}
    return xr.Dataset(variables, {"time": video["time"].variable}, attrs)


def spots_of(video: xr.DataArray, spots: xr.Dataset | None, progress: Progress) -> xr.Dataset:
    """`fit_spots` of `video`, unless the user has given them."""
    if spots is None:
        return fit_spots(video, progress=progress)
    if not (
        isinstance(spots, xr.Dataset) and "found" in spots and spots["time"].size == len(video)
    ):
        raise InputError("spots must be what fit_spots gives for the same recording.")
    return spots


def background(block: Frame) -> tuple[Array, Array]:
    """Each frame's median and its noise, a robust deviation between neighbours, from a sample."""
    pixels = block.reshape(len(block), -1)
    # An irrational stride never falls into step with the rows.
    picks = (np.arange(_SAMPLES) * 0.6180339887 % 1 * (pixels.shape[1] - 2)).astype(int)
    left, centre, right = (pixels[:, np.unique(picks) + shift] for shift in range(3))
    return _median(centre), _median(np.abs(left - 2 * centre + right)) / (0.6745 * 6**0.5)


def _median(values: Frame) -> Array:
    """Of each row's numbers, many times quicker than `nanmedian`."""
    middle = np.count_nonzero(values == values, axis=1) // 2
    return np.sort(values, axis=1)[np.arange(len(values)), middle].astype(float)


def _with_neighbours(video: xr.DataArray) -> Iterator[tuple[slice, Frame, list[Frame]]]:
    """Each block, and its frames with one more at each end. The video's ends are mirrored."""
    last: list[Frame] = []
    for this, following in pairwise(chain(blocks(video), [None])):
        frames, block = this  # type: ignore[misc]
        padded = [*last, *block, *(following[1][:1] if following else ())]
        if not last:
            padded.insert(0, padded[min(1, len(padded) - 1)])
        if not following:
            padded.append(padded[-2])
        yield frames, block, padded
        last = [block[-1]]


def _is_spot(
    fits: Array, major: Array, minor: Array, noise: Array, shape: tuple[int, ...]
) -> NDArray[np.bool_]:
    """Whether each fit stands out from the noise, has a Gaussian's shape, and lies in the frame."""
    log_height, x, y, _, _, _, _, rmse, used, energy = fits.T
    rows, columns = shape
    # The best of n tries on pure noise reaches about sqrt(2 ln n) deviations.
    significant = np.sqrt(energy) > rmse * (np.sqrt(2 * np.log(rows * columns)) + 2)
    # The noise is itself an estimate, so a residual a little above it proves nothing.
    misfit = np.sqrt(np.maximum(rmse**2 - (1.2 * noise) ** 2, 0))
    margin = np.minimum.reduce([x, columns - 1 - x, y, rows - 1 - y]) + 0.5
    sized = (minor > kernels.NARROWEST) & (major < max(shape) / 2) & (margin > 0) & (used > 7)
    # Half of almost any warm thing can pass for half of a Gaussian.
    contrast = np.where(margin > minor, _LEAST_CONTRAST, 2 * _LEAST_CONTRAST)
    return significant & sized & (np.exp(log_height) > contrast * misfit)
