"""The temperature along a straight scan: its fit, the choice of Gaussians, and validation."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.errors import InputError, require_room, require_type
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.gaussians import replay
from tissuecast.laser.gaussians.incision import Incision
from tissuecast.laser.gaussians.log_fit import frame_errors
from tissuecast.laser.gaussians.profiles import (
    MOST_VALUES,
    error_statistics,
    fit_profiles,
    require_gaussians,
)
from tissuecast.laser.learned import LearnedModel, require_model
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.recordings.video import blocks, clip_levels, frames_per_block, pixel_grid

_MARGIN = 0.7
"""Of the incision's length, beyond each end, where the profile stops."""
_LEAST_MARGIN_PIXELS = 18


def fit_scan(
    video: xr.DataArray, exposure: Exposure, gaussians: int = 4, *, progress: Progress = silent
) -> xr.Dataset:
    """Fit a sum of Gaussians to the rise along the incision, in each frame after the laser starts.

    Returns:
        What `fit_profiles` gives, with s counted from the incision's start; `measured`, the rise
        over (time, s); and `increment`, its change to the next frame.
    """
    require_gaussians(gaussians)
    measured = _measured(video, exposure, progress)
    fits = fit_profiles(measured.values, gaussians, s=measured["s"].values)
    result = fits.assign_coords(time=measured["time"]).assign(measured=measured)
    return result.assign(increment=measured.shift(time=-1) - measured).assign_attrs(measured.attrs)


def scan_errors(scan: xr.Dataset, gaussians: Sequence[int] = (3, 4, 5)) -> pd.DataFrame:
    """The error of fit to what `fit_scan` measured, with a row for each number of Gaussians.

    It covers the frames in which the laser is scanning.
    """
    if not (isinstance(scan, xr.Dataset) and "increment" in scan):
        raise InputError(f"scan is a {type(scan).__name__}; expected what fit_scan gives.")
    require_type("gaussians", gaussians, tuple | list | range, "a list, such as [3, 4, 5]")
    for count in gaussians:
        require_gaussians(count)
    lit = scan["measured"].sel(time=slice(None, scan.attrs["end_s"] + 1e-9))
    if not len(lit):
        raise InputError(
            f"No frame was taken while the beam scanned, which ends at {scan.attrs['end_s']:g} s. "
            "Check the exposure's times against the video's."
        )
    rows = {
        count: error_statistics(fit_profiles(lit.values, count, s=lit["s"].values)["mse"])
        for count in gaussians
    }
    return pd.DataFrame(rows).T.rename_axis("gaussians")


def validate_scan(
    model: LearnedModel, video: xr.DataArray, exposure: Exposure, *, progress: Progress = silent
) -> xr.Dataset:
    """Any learned model against a scan that it has not seen, from that scan's own ambient.

    Returns:
        `measured` and `predicted` in °C over (time, s); over time, `mse` and `nmse`, and the
        `*_peak` of each and its `*_area` under the rise; and `errors` over `statistic`.
    """
    require_model(model)
    measured = _measured(video, exposure, progress)
    times, ambient = measured["time"].values, measured.attrs["ambient_c"]
    model = model.starting_from(ambient)
    step = frames_per_block((0, len(model.y), len(model.x))) * 8
    predicted = np.concatenate(
        [
            _along(model.predict(exposure, times[at : at + step])["mean"], measured)
            for at in range(0, len(times), step)
        ]
    )
    result = xr.Dataset({"measured": measured + ambient, "predicted": (measured.dims, predicted)})
    mse, nmse = frame_errors(
        result["measured"].where(np.isfinite(predicted)).values, np.nan_to_num(predicted)
    )
    result["mse"], result["nmse"] = ("time", mse), ("time", nmse)
    for name in ("measured", "predicted"):
        result[f"{name}_peak"] = result[name].max("s")
        result[f"{name}_area"] = (result[name] - ambient).fillna(0).integrate("s")
    errors = error_statistics(mse[times <= exposure.end_s + 1e-9])
    result["errors"] = xr.DataArray(errors.rename_axis("statistic"))
    return result.assign_attrs(measured.attrs)


def _measured(video: xr.DataArray, exposure: Exposure, progress: Progress) -> xr.DataArray:
    """The rise over (time, s), a pixel apart, with the x and y of each s. NaN where clipped."""
    ((video, exposure),) = replay.checked_pairs([(video, exposure)])
    incision = Incision.of(exposure)
    if not incision.straight:
        raise InputError('The "scan" method learns from a straight line. Use "diffusion".')
    origin, pixel = pixel_grid(video)
    start, end = incision.corners[[0, -1]]
    heading = (end - start) / np.hypot(*(end - start))
    margin = max(_MARGIN * incision.length / pixel, _LEAST_MARGIN_PIXELS)
    # Starting from a pixel's centre spares a level or upright line any interpolation along it.
    first = (origin + pixel * np.round((start - origin) / pixel) - start) @ heading
    s = first + pixel * np.arange(-int(margin), int(incision.length / pixel + margin) + 1)
    places = start + s[:, None] * heading
    corner = origin + pixel * (np.array(video.shape[:0:-1]) - 1)
    inside = ((places >= origin - pixel / 2) & (places <= corner + pixel / 2)).all(axis=1)
    if not inside[np.abs(s - incision.length / 2).argmin()]:
        raise InputError(
            f"The line from ({start[0]:g}, {start[1]:g}) to ({end[0]:g}, {end[1]:g}) is outside "
            f"the frame, which spans ({origin[0]:g}, {origin[1]:g}) to ({corner[0]:g}, "
            f"{corner[1]:g}). Give its ends in the recording's coordinates."
        )
    ambient = replay.ambient_of(video, exposure)
    lit = video[int(video["time"].values.searchsorted(exposure.start_s, side="right")) :]
    require_room(MOST_VALUES, "Give a part of the recording", frames=len(lit), places=inside.sum())
    line = {"s": s[inside], "x": ("s", places[inside, 0]), "y": ("s", places[inside, 1])}
    attrs = {name: value for name, value in video.attrs.items() if name != "units"}
    measured = xr.DataArray(
        np.empty((len(lit), inside.sum())),
        {"time": lit["time"].variable, **line},
        ("time", "s"),
        attrs=attrs | {"ambient_c": ambient, "length": incision.length, "end_s": exposure.end_s},
    )
    for frames, block in blocks(lit):
        _, clip = clip_levels(block, video.attrs.get("saturation_c"))
        seen = lit[frames].copy(data=np.where(block < clip[:, None, None], block, np.nan))
        measured.values[frames] = _along(seen, measured) - ambient
        progress("Reading the incision", frames.stop, len(lit))
    return measured


def _along(frames: xr.DataArray, line: xr.DataArray) -> Array:
    """`frames` at the line's places, by linear interpolation. Past the edge is NaN."""
    origin, pixel = pixel_grid(frames)
    column, row = ((line[name].values - at) / pixel for name, at in zip("xy", origin, strict=True))
    values = np.zeros((len(frames), len(row)))
    for rows, down in _neighbours(row, frames.shape[1]):
        for columns, across in _neighbours(column, frames.shape[2]):
            weight = down * across
            values += np.where(weight == 0, 0, weight * frames.values[:, rows, columns])
    return values


def _neighbours(places: Array, size: int) -> list[tuple[np.ndarray, Array]]:
    inside = places.round(6).clip(0, size - 1)
    share = np.where(np.abs(places - inside) > 0.501, np.nan, inside % 1)
    return [(np.floor(inside).astype(int), 1 - share), (np.ceil(inside).astype(int), share)]
