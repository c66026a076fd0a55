"""A tracker, run through a whole recording or from the laser's commands alone."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.diffusion.depths import MOST_DEPTHS
from tissuecast.laser.diffusion.samples import take_sample
from tissuecast.laser.diffusion.tracking import State, Tracker
from tissuecast.laser.findings import summaries
from tissuecast.laser.findings.comparisons import on_its_clock, strayed
from tissuecast.laser.findings.summaries import Z_95, Summary
from tissuecast.laser.findings.windows import heated_region
from tissuecast.laser.learned import LearnedModel, require_model
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.model.kalman import POWER_DOUBT
from tissuecast.laser.model.schedule import checked_times
from tissuecast.laser.model.tissues import BOILING_C, Tissue, as_tissue, checked_depths
from tissuecast.laser.recordings.video import blocks

SHOWN_MM = (0.25, 0.5, 1.0)
_MAPPED_MM = (0, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1, 1.4, 2, 3, 5, 8)
_COOLED_C = 43.0
_MOST_COOLING_STEPS = 200
_UNSEEN_STEPS = 100


@dataclass(frozen=True, eq=False)
class Track:
    """The hottest point at each time, and the damage in the end.

    Attributes:
        curves: Over time: `status`; the `measured` peak; and the surface's `mean`, `low`, `high`.
        below: The same three over (time, depth), if a tissue was named.
        maps: Over (y, x), the surface's `peak`, and the hottest frame's `measured`, `estimated`
            and `residual`. With a tissue, `damage` and `damage_high` over (z, y, x), once the
            exposure is over and the tissue has cooled.
    """

    video: xr.DataArray | None
    exposure: Exposure
    curves: xr.Dataset
    below: xr.Dataset | None
    maps: xr.Dataset
    notes: tuple[str, ...]

    def to_dict(self) -> Summary:
        statuses, counts = np.unique(self.curves["status"].values, return_counts=True)
        summary: Summary = {
            "exposure": summaries.of_exposure(self.exposure),
            "statuses": dict(zip(statuses.tolist(), counts.tolist(), strict=True)),
            "peak_c": summaries.at_peak(self.curves),
            "cautions": list(self.notes),
        }
        if self.video is not None:
            summary["recording"] = summaries.of_recording(self.video)
            summary["measured_peak_c"] = seen = float(self.curves["measured"].max())
            summary["cautions"][:0] = summaries.recording_cautions(self.video, seen)
        if self.below is not None:
            summary |= self.maps.attrs
            summary["below"] = [
                {"depth_mm": depth, "peak_c": summaries.at_peak(self.below.sel(depth=depth))}
                for depth in self.below["depth"].values.tolist()
            ]
            summary["damage_within_mm"] = _within(self.maps["damage"])
            summary["damage_within_high_mm"] = _within(self.maps["damage_high"])
        return summary


def track(
    model: LearnedModel,
    video: xr.DataArray | None,
    exposure: Exposure,
    tissue: Tissue | str | None = None,
    *,
    baseline_c: float | None = None,
    depths_mm: ArrayLike | None = None,
    times: ArrayLike = (),
    progress: Progress = silent,
) -> Track:
    """Step a tracker through each frame of `video`, or if that is None through `times` blind.

    A still spot with no stated place is where `video` shows it.
    With a tissue and its baseline, it follows `depths_mm` too, and maps the damage.
    """
    require_model(model)
    require_exposure(exposure)
    frames: Iterable[Array | None]
    model, beam, sample = model.physical(), exposure, None
    if video is None:
        clock = checked_times(times)
        frames = [None] * len(clock)
    else:
        video, timed = on_its_clock(model, video, exposure)
        with suppress(InputError):  # A recording that shows no spot is tracked all the same.
            sample = take_sample(video, timed)
            beam = exposure.placed(model.spot + strayed(model, sample))
        model = replace(model, saturation_c=video.attrs.get("saturation_c", model.saturation_c))
        clock = video["time"].values
        frames = (frame for _, block in blocks(video) for frame in block)
    region = heated_region(model, beam, max(clock[-1], exposure.end_s), sample)
    shown = np.unique(checked_depths(SHOWN_MM if depths_mm is None else depths_mm))
    require_whole("The number of depths", len(shown), 0, MOST_DEPTHS - len(_MAPPED_MM))
    depths = np.union1d(shown, _MAPPED_MM)
    tracker = model.tracker(tissue, baseline_c=baseline_c, depths_mm=depths, region=region)
    layers = depths.searchsorted(shown) if tissue is not None else np.empty(0, int)
    points = np.empty((len(clock), 1 + len(layers), 2))
    measured, statuses = np.full(len(clock), np.nan), []
    peak, ablated = np.full((len(tracker.y), len(tracker.x)), -np.inf), False
    pictures, hottest = {}, (-np.inf, -np.inf)
    for k, frame in enumerate(frames):
        now = clock[k], beam
        state = tracker.foresee(*now) if frame is None else tracker.step(*now, frame)
        points[k] = _hottest(state, layers)
        if frame is not None:
            measured[k] = np.fmax.reduce(seen := frame[region], axis=None)
            # Of saturated frames, which all read the same, the estimate tells the hottest.
            if (measured[k], points[k, 0, 0]) > hottest:
                pictures = {
                    "measured": seen,
                    "estimated": state.mean,
                    "residual": seen - state.mean,
                }
                hottest = measured[k], points[k, 0, 0]
        statuses.append(state.status)
        peak, ablated = np.maximum(peak, state.mean), ablated or state.ablating
        progress("Tracking", k + 1, len(clock))

    mean, spread = points[..., 0], Z_95 * points[..., 1]
    ends = {"mean": mean, "low": mean - spread, "high": mean + spread}
    bands = xr.Dataset({n: (("time", "depth"), v) for n, v in ends.items()}, {"time": clock})
    curves = bands.isel(depth=0).assign(measured=("time", measured), status=("time", statuses))
    maps = xr.Dataset(
        {name: (("y", "x"), each) for name, each in (pictures | {"peak": peak}).items()},
        {"y": tracker.y, "x": tracker.x},
    )
    notes = [*tracker.notes, *_notes(curves, ablated, video is not None)]
    if tissue is None:
        return Track(video, exposure, curves, None, maps, tuple(notes))
    state = _cooled(tracker, beam, state)
    maps = maps.assign(
        {name: (("z", "y", "x"), getattr(state, name)) for name in ("damage", "damage_high")}
    )
    maps = maps.assign_coords(z=depths)
    maps.attrs = {"tissue": as_tissue(tissue).name, "baseline_c": baseline_c}
    below = bands.isel(depth=slice(1, None)).assign_coords(depth=shown)
    below["high"] = below["high"].clip(max=below["mean"].clip(min=BOILING_C))
    return Track(video, exposure, curves, below, maps, tuple(notes))


def _hottest(state: State, layers: np.ndarray) -> Array:
    """The mean and SD of the hottest point of the surface, and of each of `layers`."""
    maps = [(state.mean, state.sd)]
    if state.below is not None and state.below_sd is not None:
        maps += [(state.below[layer], state.below_sd[layer]) for layer in layers]
    return np.array([(mean.max(), sd.flat[mean.argmax()]) for mean, sd in maps])


def _cooled(tracker: Tracker, exposure: Exposure, state: State) -> State:
    """The state once the exposure has ended and the tissue has cooled, as damage needs."""
    if exposure.end_s > state.time_s:
        for time in np.linspace(state.time_s, exposure.end_s, _UNSEEN_STEPS + 1)[1:]:
            state = tracker.foresee(time, exposure)
    step_s = 1e-3
    for _ in range(_MOST_COOLING_STEPS):
        assert state.below is not None
        if state.below.max() + Z_95 * POWER_DOUBT * np.ptp(state.below) < _COOLED_C:
            break
        state, step_s = tracker.foresee(state.time_s + step_s, exposure), 1.1 * step_s
    return state


def _within(damage: xr.DataArray) -> float | None:
    """The first depth of the map from which Ω is everywhere below 1; None if there is none."""
    dead = np.flatnonzero(damage.max(["y", "x"]).values >= 1)
    deeper = damage["z"].values[dead[-1] + 1 if len(dead) else 0 :]
    return float(deeper[0]) if len(deeper) else None


def _notes(curves: xr.Dataset, ablated: bool, filmed: bool) -> list[str]:
    stale, saturated = (int((curves["status"] == name).sum()) for name in ("stale", "saturated"))
    notes = {
        f"{stale:,} frames repeat the one before or are blank, and were not used.": stale
        and filmed,
        f"{saturated:,} frames are saturated, and were taken as lower bounds.": saturated,
        "The model has the surface boiling. Depths count from where it first was.": ablated,
    }
    return [note for note, holds in notes.items() if holds]
