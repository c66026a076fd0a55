"""Recordings, exposures, simulations and plans as plain values."""

from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError
from tissuecast.laser.model.exposure import Exposure
from tissuecast.laser.recordings.video import length_unit

if TYPE_CHECKING:
    from tissuecast.laser.planning import Plan

Summary = dict[str, Any]
Z_95 = 1.96


def of_recording(video: xr.DataArray) -> Summary:
    frames, rows, columns = video.shape
    return {
        "source": str(video.attrs.get("source", "recording")),
        "frames": frames,
        "rows": rows,
        "columns": columns,
        "start_s": float(video["time"][0]),
        "end_s": float(video["time"][-1]),
        "pixel_mm": video.attrs.get("pixel_mm"),
        "length_unit": length_unit(video),
    }


def recording_cautions(video: xr.DataArray, peak_c: float) -> list[str]:
    """The reader's notes, and whether the hottest pixel is past the camera's calibration.

    Raises `InputError` if there is no hottest pixel.
    """
    if np.isnan(peak_c):
        source = video.attrs.get("source", "The recording")
        raise InputError(f"{source}: every pixel is missing. Check the export and its mask.")
    cautions = str(video.attrs.get("notes", "")).splitlines()
    if peak_c > (top := video.attrs.get("calibrated_to_c", np.inf)):
        cautions.append(
            f"The camera is calibrated only to {top:.0f} °C, so hotter pixels are less accurate."
        )
    return cautions


def of_exposure(exposure: Exposure) -> Summary:
    return {
        "power_w": exposure.power_w,
        "start_s": exposure.start_s,
        "end_s": exposure.end_s,
        "pulses": len(exposure.starts_s),
        "energy_j": float(exposure.energy_j()),
        "moves": exposure.moves,
    }


def of_constants(constants: xr.Dataset) -> Summary:
    """`c1` and `c0` of a spot's dynamics, by phase and then by term."""
    return {
        str(phase): {name: own[name].to_series().to_dict() for name in ("c1", "c0")}
        for phase in constants["phase"].values
        for own in [constants.sel(phase=phase)]
    }


def hottest(mean: xr.DataArray, sd: xr.DataArray) -> xr.Dataset:
    """The hottest pixel of each frame, as `mean`, with the `low` and `high` of its 95% band."""
    pixel = mean.argmax(["y", "x"])
    peak, spread = (each.isel(pixel).drop_vars(["y", "x"]) for each in (mean, sd))
    return xr.Dataset({"mean": peak, "low": peak - Z_95 * spread, "high": peak + Z_95 * spread})


def at_peak(curve: xr.Dataset) -> Summary:
    """Of what `hottest` gives: when the mean is highest, and the highest of each curve."""
    highest = {name: float(curve[name].max()) for name in ("mean", "low", "high")}
    return {"time_s": float(curve["mean"].idxmax()), **highest}


def simulated_peaks(result: xr.Dataset) -> xr.DataArray:
    """The highest temperature over (time, depth) in what `simulate` gives, the surface first."""
    layers = [result["surface"].expand_dims(depth=[0.0], axis=1)]
    if "below" in result:
        layers.append(result["below"].isel(depth=result["depth"].values > 0))
    return xr.concat([each.max(["y", "x"]) for each in layers], "depth")


def of_simulation(result: xr.Dataset, exposure: Exposure) -> Summary:
    attrs = dict(result.attrs)
    deeper = simulated_peaks(result).max("time")[1:]
    return {
        "exposure": of_exposure(exposure),
        "cautions": [attrs.pop("caution")],
        **attrs,
        "ablated": bool(attrs["ablated"]),
        "peak_c": float(result["peak"].max()),
        "crater_depth_mm": float(result["crater_mm"].max()),
        "below": [{"depth_mm": float(each["depth"]), "peak_c": float(each)} for each in deeper],
    }


def of_plan(plan: "Plan") -> Summary:
    names = ("median", "at_confidence")
    return {
        **{n: getattr(plan, n) for n in ("limit_c", "limit_damage", "depth_mm", "vary")},
        **{n: getattr(plan, n) for n in ("confidence", "limited", "peak_s", "ablates")},
        "power_w": plan.power_w,
        "duration_s": plan.duration_s,
        "exposure": of_exposure(plan.exposure),
        "peak_c": dict(zip(names, plan.peak_c, strict=True)),
        "damage": plan.damage and dict(zip(names, plan.damage, strict=True)),
        "cautions": list(plan.notes),
    }
