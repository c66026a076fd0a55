"""The log-linear fit of one upright Gaussian, and the two ways of writing it.

ln(rise) = α0 + α1·x + α2·y + α3·x² + α4·y², or θ = (A, σx², σy², μx, μy) in
rise = A·exp(-(x - μx)²/2σx² - (y - μy)²/2σy²).
"""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Limit
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.gaussians import kernels
from tissuecast.laser.gaussians.kernels import Array
from tissuecast.laser.gaussians.spots import background, spots_of
from tissuecast.laser.recordings.video import as_video, blocks, clip_levels, pixel_grid

ALPHA = ("α0", "α1", "α2", "α3", "α4")
THETA = ("A", "σx²", "σy²", "μx", "μy")
_AMBIENT_C = Limit(-273, 1e4, "Give the temperature round the spot, in °C")
_PASSES = 3
_GOOD_NMSE = 0.2
_DEVIATIONS = 4.0
_LEAST_REACH = 8
_HIGHEST_LOG = 20.0


def to_alpha(theta: ArrayLike) -> Array:
    """α from θ, along the last axis."""
    height, var_x, var_y, x, y = np.moveaxis(np.asarray(theta, float), -1, 0)
    first = np.log(height) - x**2 / (2 * var_x) - y**2 / (2 * var_y)
    return np.stack([first, x / var_x, y / var_y, -0.5 / var_x, -0.5 / var_y], axis=-1)


def to_theta(alpha: ArrayLike) -> Array:
    """θ from α, along the last axis."""
    first, by_x, by_y, by_xx, by_yy = np.moveaxis(np.asarray(alpha, float), -1, 0)
    var_x, var_y = -0.5 / by_xx, -0.5 / by_yy
    x, y = by_x * var_x, by_y * var_y
    height = np.exp(np.minimum(first + (by_x * x + by_y * y) / 2, _HIGHEST_LOG))
    return np.stack([height, var_x, var_y, x, y], axis=-1)


def surfaces(alpha: Array, y: Array, x: Array) -> Array:
    """The rise over (frame, y, x), for α over (frame, 5). y and x may have a row for each frame."""
    first, by_x, by_y, by_xx, by_yy = alpha.T[:, :, None]
    across = np.exp(np.minimum(first + x * (by_x + by_xx * x), _HIGHEST_LOG))
    down = np.exp(np.minimum(y * (by_y + by_yy * y), _HIGHEST_LOG))
    return down[:, :, None] * across[:, None, :]


def frame_errors(frames: NDArray[np.floating], fitted: Array) -> tuple[Array, Array]:
    """Each frame's mean square error, and that over the frame's variance. NaN is left out."""
    seen = np.isfinite(frames).reshape(len(frames), -1)
    values = np.where(seen, frames.reshape(seen.shape), 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        count = seen.sum(axis=1)
        mse = (seen * (values - fitted.reshape(seen.shape)) ** 2).sum(axis=1) / count
        offsets = seen * (values - (values.sum(axis=1) / count)[:, None])
        return mse, mse / ((offsets**2).sum(axis=1) / count)


def around_spot(video: xr.DataArray, spots: xr.Dataset) -> tuple[xr.DataArray, Array]:
    """The part of `video` within four deviations of its spots, and their usual centre (x, y)."""
    found = spots.isel(time=spots["found"].values)
    if not found.sizes["time"]:
        raise InputError(
            f"No spot was found in any of the {len(video)} frames of "
            f"{video.attrs.get('source', 'the recording')}. Check that the laser's spot is in view."
        )
    # Faint frames say little of where the spot is.
    strong = found.isel(time=(found["amplitude"] >= found["amplitude"].max() / 5).values)
    centre = np.array([float(strong[name].median()) for name in "xy"])
    reach = max(
        _DEVIATIONS * float(strong["sigma_major"].max()), _LEAST_REACH * pixel_grid(video)[1]
    )
    window = {}
    for name, middle in zip("xy", centre, strict=True):
        inside = np.flatnonzero(np.abs(video[name].values - middle) <= reach)
        window[name] = slice(inside[0], inside[-1] + 1)
    return video.isel(window), centre


def fit_log_spots(
    video: xr.DataArray,
    *,
    ambient_c: float | None = None,
    spots: xr.Dataset | None = None,
    progress: Progress = silent,
) -> xr.Dataset:
    """The log-linear fit of each frame that shows a spot.

    Pixels near the spot, and three deviations of noise above the ambient, are weighted by their
    rise squared, and then twice more by the fitted rise squared.

    Args:
        ambient_c: By default the lowest tenth's, among the ambients that `fit_spots` finds.
        spots: What `fit_spots` gives for `video`, if you have it.

    Returns:
        `alpha` over (time, term) and `theta` over (time, parameter), about the attribute `centre`;
        `rmse` in K; and `nmse`, the mean square error over the variance of the pixels near it.
    """
    video = as_video(video)
    if ambient_c is not None:
        _AMBIENT_C.require("ambient_c", ambient_c)
    spots = spots_of(video, spots, progress)
    near, centre = around_spot(video, spots)
    ambient = float(spots["ambient"].quantile(0.1)) if ambient_c is None else float(ambient_c)
    origin, pixel = pixel_grid(near)
    column, row = (centre - origin) / pixel
    y, x = near["y"].values - centre[1], near["x"].values - centre[0]
    alpha, errors = np.full((len(near), 5), np.nan), np.empty((2, len(near)))
    for frames, block in blocks(near):
        _, clip = clip_levels(block, video.attrs.get("saturation_c"))
        block = np.where(block < clip[:, None, None], block, np.float32(np.nan))
        floors = np.maximum(3 * background(block)[1], 1e-4)
        for frame, floor, each in zip(block, floors, alpha[frames], strict=True):
            fitted = kernels.log_fit(frame, column, row, ambient, floor, np.inf, _PASSES, each)
            if not (fitted and each[3] < 0 and each[4] < 0):
                each[:] = np.nan
        alpha[frames] /= pixel ** np.array([0, 1, 1, 2, 2])
        errors[:, frames] = frame_errors(block, ambient + surfaces(alpha[frames], y, x))
        progress("Fitting logarithms", frames.stop, len(near))
    # A spot that fills the frame hides its ambient from `fit_spots`, but fits over a known one.
    no_spot = ~spots["found"].values & ~(errors[1] < _GOOD_NMSE)
    alpha[no_spot], errors[:, no_spot] = np.nan, np.nan
    return xr.Dataset(
        {
            "alpha": (("time", "term"), alpha),
            "theta": (("time", "parameter"), to_theta(alpha)),
            "rmse": ("time", np.sqrt(errors[0]), {"units": "K"}),
            "nmse": ("time", errors[1]),
        },
        {"time": video["time"].variable, "term": list(ALPHA), "parameter": list(THETA)},
        spots.attrs | {"centre": centre, "ambient_c": ambient},
    )
