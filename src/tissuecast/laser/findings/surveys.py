"""Everything that Gaussians can say of one recording."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.findings import summaries
from tissuecast.laser.findings.summaries import Summary
from tissuecast.laser.gaussians.incision import Incision
from tissuecast.laser.gaussians.log_fit import fit_log_spots
from tissuecast.laser.gaussians.profiles import error_statistics, require_gaussians
from tissuecast.laser.gaussians.replay import checked_pairs
from tissuecast.laser.gaussians.scan_model import learn_scan
from tissuecast.laser.gaussians.scans import fit_scan, scan_errors, validate_scan
from tissuecast.laser.gaussians.spot_model import spot_dynamics
from tissuecast.laser.gaussians.spots import fit_spots
from tissuecast.laser.model.exposure import Exposure
from tissuecast.laser.recordings.video import as_video, pixel_grid

_GAUSSIANS = (3, 4, 5)


@dataclass(frozen=True, eq=False)
class Survey:
    """What `survey` finds. A part that the exposure does not allow is None.

    Attributes:
        spots: From `fit_spots`.
        frames: `measured`, `fitted` and `residual` near the spot, when it is highest and in the
            last frame that shows it. With no spot, only the hottest frame's `measured`.
        log_fits: From `spot_dynamics` for a still beam, and `fit_log_spots` for no exposure.
        scan, scan_errors: From `fit_scan` and `scan_errors`, for a straight scan.
        validation, validation_errors: From `validate_scan`, and its errors for each count of
            Gaussians.
    """

    video: xr.DataArray
    exposure: Exposure | None
    spots: xr.Dataset
    frames: xr.Dataset
    log_fits: xr.Dataset | None = None
    scan: xr.Dataset | None = None
    scan_errors: pd.DataFrame | None = None
    validation: xr.Dataset | None = None
    validation_errors: pd.DataFrame | None = None

    @property
    def has_dynamics(self) -> bool:
        return self.log_fits is not None and "alpha_c1" in self.log_fits

    def to_dict(self) -> Summary:
        spots = self.spots
        peak_c, saturated = float(spots["peak"].max()), int(spots["saturated"].sum())
        cautions = summaries.recording_cautions(self.video, peak_c)
        if saturated:
            cautions.append(f"{saturated:,} frames are saturated, so their peaks are lower bounds.")
        summary = {
            "recording": summaries.of_recording(self.video),
            "exposure": self.exposure and summaries.of_exposure(self.exposure),
            "frames_with_spot": int(spots["found"].sum()),
            "peak_c": peak_c,
            "cautions": cautions,
            "spots": {"time_s": spots["time"].values} | {k: v.values for k, v in spots.items()},
        }
        if spots["found"].any():
            top = spots.sel(time=spots["amplitude"].idxmax())
            summary["highest"] = {"time_s": top["time"].item()} | {n: top[n].item() for n in top}
            summary["median_rmse_k"] = float(spots["rmse"].median())
        if self.log_fits is not None:
            summary |= _of_log_fits(self.log_fits)
        if self.scan is not None:
            summary["gaussians"] = self.scan.sizes["gaussian"]
        for name in ("scan_errors", "validation_errors"):
            if (table := getattr(self, name)) is not None:
                summary[name] = table.to_dict("index")
        return summary


def survey(
    video: xr.DataArray,
    exposure: Exposure | None = None,
    *,
    gaussians: int = 4,
    again: xr.DataArray | None = None,
    progress: Progress = silent,
) -> Survey:
    """Fit each frame's spot; with the exposure, also its dynamics or the profile along its scan.

    Args:
        gaussians: How many to fit along a straight scan. Errors are given for 3, 4 and 5 too.
        again: A separate recording of the same scan, on which to validate the replay.
    """
    video = as_video(video)
    require_gaussians(gaussians)
    if exposure is not None:
        checked_pairs([(each, exposure) for each in (video, again) if each is not None])
    scanned = exposure is not None and exposure.moves and Incision.of(exposure).straight
    if again is not None and not scanned:
        raise InputError(
            "Validating the sum of Gaussians needs an exposure along a straight line. "
            "For any other, learn a model and predict the second recording."
        )
    spots = fit_spots(video, progress=progress)
    found = Survey(video, exposure, spots, _frames(video, spots))
    if exposure and scanned:
        return _with_scan(found, exposure, gaussians, again, progress)
    if not spots["found"].any() or (exposure and exposure.moves):
        return found
    if exposure:
        return replace(
            found, log_fits=spot_dynamics(video, exposure, spots=spots, progress=progress)
        )
    return replace(found, log_fits=fit_log_spots(video, spots=spots, progress=progress))


def _with_scan(
    found: Survey,
    exposure: Exposure,
    gaussians: int,
    again: xr.DataArray | None,
    progress: Progress,
) -> Survey:
    scan = fit_scan(found.video, exposure, gaussians, progress=progress)
    counts = sorted({*_GAUSSIANS, gaussians})
    found = replace(found, scan=scan, scan_errors=scan_errors(scan, counts))
    if again is None:
        return found
    checks: dict[int, xr.Dataset] = {}
    for count in counts:
        progress("Validating", len(checks), len(counts))
        checks[count] = validate_scan(learn_scan([(found.video, exposure)], count), again, exposure)
    progress("Validating", len(counts), len(counts))
    errors = pd.DataFrame({count: each["errors"].to_series() for count, each in checks.items()})
    return replace(
        found, validation=checks[gaussians], validation_errors=errors.T.rename_axis("gaussians")
    )


def _frames(video: xr.DataArray, spots: xr.Dataset) -> xr.Dataset:
    seen = np.flatnonzero(spots["found"].values)
    if not len(seen):
        return xr.Dataset(
            {"measured": video[[int(spots["peak"].fillna(0).values.argmax())]].load()}
        )
    picks = np.unique([np.nanargmax(spots["amplitude"].values), seen[-1]])
    spot = spots.isel(time=picks).rename(x="centre_x", y="centre_y")
    reach = max(4 * float(spot["sigma_major"].max()), 8 * pixel_grid(video)[1])
    centres = {name: spot[f"centre_{name}"].values for name in "xy"}
    window = {name: slice(at.min() - reach, at.max() + reach) for name, at in centres.items()}
    measured = video[picks].sel(window).load()
    dx, dy = (measured[name] - spot[f"centre_{name}"] for name in "xy")
    cos, sin = np.cos(spot["angle"]), np.sin(spot["angle"])
    along, across = cos * dx + sin * dy, cos * dy - sin * dx
    squares = (along / spot["sigma_major"]) ** 2 + (across / spot["sigma_minor"]) ** 2
    fitted = (spot["ambient"] + spot["amplitude"] * np.exp(-squares / 2)).transpose(*measured.dims)
    return xr.Dataset({"measured": measured, "fitted": fitted, "residual": measured - fitted})


def _of_log_fits(fits: xr.Dataset) -> Summary:
    errors = {"fitted": fits["rmse"]}
    summary: Summary = {}
    if "alpha_c1" in fits:
        errors |= {f"{way}_rolled": fits[f"{way}_rolled_rmse"] for way in ("alpha", "theta")}
        summary["frame_s"] = fits.attrs["frame_s"]
        summary["constants"] = summaries.of_constants(fits.rename(alpha_c1="c1", alpha_c0="c0"))
    statistics = {name: error_statistics(rmse.values**2).to_dict() for name, rmse in errors.items()}
    return summary | {"log_fit_errors": statistics}
