"""What a learned model expects of an exposure."""

from dataclasses import dataclass, replace

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.diffusion.depths import require_depth
from tissuecast.laser.diffusion.model import DiffusionModel
from tissuecast.laser.findings import summaries
from tissuecast.laser.findings.comparisons import Comparison, aligned, compare
from tissuecast.laser.findings.summaries import Summary
from tissuecast.laser.findings.tracks import Track, track
from tissuecast.laser.findings.windows import heated_region
from tissuecast.laser.gaussians.incision import Incision
from tissuecast.laser.gaussians.scans import validate_scan
from tissuecast.laser.learned import LearnedModel, require_model
from tissuecast.laser.model.exposure import TIME_S, Array, Exposure, require_exposure
from tissuecast.laser.model.tissues import BASELINE_C, BOILING_C, Tissue

MOST_FRAMES = 10_000
_MOST_PULSE_ENDS = 100
_CAPPED = "The tissue boils, which the model never saw. It was held at 100 °C, with a wider band."
_REPLAYED = "This model replays what it saw. For another exposure its error may pass its band."


@dataclass(frozen=True, eq=False)
class Outlook:
    """What `outlook` finds. A part that was not asked for is None.

    Attributes:
        frames: From the model's `predict`. Of a large frame, only the part that warms.
        curves: The hottest pixel's `mean`, `low` and `high` over time.
        comparison, validation: With the recording; the second is `validate_scan`'s.
        depth: A tracker's estimate, without frames, of the depths and the damage.
    """

    exposure: Exposure
    frames: xr.Dataset
    curves: xr.Dataset
    comparison: Comparison | None
    validation: xr.Dataset | None
    depth: Track | None
    notes: tuple[str, ...]

    def to_dict(self) -> Summary:
        summary = self.depth.to_dict() if self.depth else {"cautions": []}
        summary.pop("statuses", None)
        cautions = [*self.notes, *summary["cautions"]]
        if self.comparison:
            summary["comparison"] = self.comparison.to_dict()
            cautions[:0] = summary["comparison"].pop("cautions")
        if self.validation is not None:
            summary["validation_errors"] = self.validation["errors"].to_series().to_dict()
        return summary | {
            "method": self.frames.attrs["method"],
            "length_unit": "mm" if "pixel_mm" in self.frames.attrs else "pixels",
            "exposure": summaries.of_exposure(self.exposure),
            "peak_c": summaries.at_peak(self.curves),
            "hottest_c": {"time_s": self.curves["time"].values}
            | {name: each.values for name, each in self.curves.items()},
            "cautions": cautions,
        }


def outlook(
    model: LearnedModel,
    exposure: Exposure,
    tissue: Tissue | str | None = None,
    *,
    video: xr.DataArray | None = None,
    baseline_c: float | None = None,
    depths_mm: ArrayLike | None = None,
    until_s: float | None = None,
    frames: int = 101,
    progress: Progress = silent,
) -> Outlook:
    """Predict an exposure at `report_times`; by default until `video` ends, if there is one.

    It starts from the ambient of `video`, or else from `baseline_c`, or else from the model's own.

    Args:
        video: A recording of this exposure, to set beside the prediction.
        tissue, baseline_c: For the temperature at `depths_mm`, and the damage.
    """
    require_model(model)
    require_exposure(exposure)
    progress("Predicting", 0, 1)
    if tissue is not None:
        require_depth(model.physical(), tissue, baseline_c)
    comparison = None if video is None else compare(model, video, exposure)
    notes: list[str] = []
    if comparison:
        model = model.starting_from(comparison.start_c)
    elif baseline_c is not None:
        BASELINE_C.require("baseline_c", baseline_c)
        model, notes = aligned(model, baseline_c, "the tissue's baseline")
    if until_s is None and video is not None:
        until_s = float(video["time"][-1])
    times = report_times(exposure, until_s, frames)
    if comparison:
        seen = comparison.curves["time"].values.round(9)
        times = np.union1d(times, seen[(seen > times[0]) & (seen < times[-1])])
    rows, columns = heated_region(model, exposure, times[-1])
    near = replace(model, y=model.y[rows], x=model.x[columns])
    prediction = near.predict(exposure, times)
    wet = tissue is not None and isinstance(near, DiffusionModel) and near.constants.cap_c == np.inf
    if wet and prediction["mean"].max() > BOILING_C:
        prediction = near.physical().capped(exposure).predict(exposure, times)
        prediction["mean"] = prediction["mean"].clip(max=BOILING_C)
        notes.append(_CAPPED)
    if float(prediction["mean"].max() - prediction["mean"].min()) < 1e-3:
        raise InputError(
            f"Nothing warms in the camera's view, which spans ({model.x[0]:g}, {model.y[0]:g}) to "
            f"({model.x[-1]:g}, {model.y[-1]:g}). Check the beam's place and its power."
        )
    progress("Predicting", 1, 1)
    validation = depth = None
    if video is not None and exposure.moves and Incision.of(exposure).straight:
        validation = validate_scan(model, video, exposure, progress=progress)
    if tissue is not None:
        depth = track(
            model,
            None,
            exposure,
            tissue,
            baseline_c=baseline_c,
            depths_mm=depths_mm,
            times=times,
            progress=progress,
        )
    notes += [prediction.attrs["caution"]] if "caution" in prediction.attrs else []
    if not isinstance(model, DiffusionModel):
        notes += [_REPLAYED, *model.notes]
    curves = summaries.hottest(prediction["mean"], prediction["sd"])
    return Outlook(exposure, prediction, curves, comparison, validation, depth, tuple(notes))


def report_times(exposure: Exposure, until_s: float | None = None, frames: int = 101) -> Array:
    """`frames` even times from the laser's start, by default over twice its exposure's length.

    The ends of pulses are added, since the surface is hottest then.
    """
    require_whole("frames", frames, 2, MOST_FRAMES)
    if until_s is None:
        until_s = exposure.start_s + max(2 * exposure.duration_s, 0.1)
    TIME_S.require("until_s", until_s)
    if until_s <= exposure.start_s:
        raise InputError(
            f"until_s is {until_s:g}; expected a time after the laser starts, at "
            f"{exposure.start_s:g} s."
        )
    ends = exposure.starts_s + exposure.lengths_s
    ends = ends[ends < until_s][::-1]
    ends = ends[:: len(ends) // _MOST_PULSE_ENDS + 1]
    return np.unique(np.append(np.linspace(exposure.start_s, until_s, frames), ends).round(9))
