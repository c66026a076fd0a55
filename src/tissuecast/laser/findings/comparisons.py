"""A learned model beside a recording."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError, require_type
from tissuecast.laser.diffusion.model import DiffusionModel
from tissuecast.laser.diffusion.samples import Sample, take_sample
from tissuecast.laser.findings import summaries
from tissuecast.laser.findings.summaries import Z_95, Summary
from tissuecast.laser.findings.windows import require_same_pixels
from tissuecast.laser.gaussians.replay import ambient_of, checked_pairs
from tissuecast.laser.gaussians.spot_model import SpotModel
from tissuecast.laser.learned import LearnedModel, Pair, require_model
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.recordings.video import DIMENSIONS, blocks, clip_levels

_OTHER_AMBIENT_K = 0.5


@dataclass(frozen=True, eq=False)
class Comparison:
    """Up to 200 frames of the pixels round the heated place.

    Attributes:
        frames: `measured`, `predicted` and `residual` over (time, y, x). A saturated pixel has no
            residual where the prediction is hotter.
        curves: Over time, the `measured` peak; the predicted peak's `mean`, `low` and `high`; and
            the `rmse`.
        coverage: The share of the pixels inside the 95% band.
        start_c: The temperature from which the prediction started.
    """

    video: xr.DataArray
    exposure: Exposure
    frames: xr.Dataset
    curves: xr.Dataset
    coverage: float
    start_c: float
    notes: tuple[str, ...]

    def to_dict(self) -> Summary:
        peak_c = float(self.curves["measured"].max())
        return {
            "recording": summaries.of_recording(self.video),
            "exposure": summaries.of_exposure(self.exposure),
            "rmse_k": float((self.frames["residual"] ** 2).mean()) ** 0.5,
            "coverage": self.coverage,
            "measured_peak_c": peak_c,
            "predicted_peak_c": float(self.curves["mean"].max()),
            "cautions": [*summaries.recording_cautions(self.video, peak_c), *self.notes],
        }


def compare(
    model: LearnedModel, video: xr.DataArray, exposure: Exposure, *, align: bool = True
) -> Comparison:
    """Predict a recording from its exposure.

    Args:
        align: Start from the recording's ambient temperature, and put a still spot with no stated
            place where the recording shows it. The notes say so if either differs from the model's.
    """
    require_type("align", align, bool, "True or False")
    video, seen = on_its_clock(model, video, exposure)
    sample, notes = take_sample(video, seen), []
    shift = -align * strayed(model, sample)
    if shift.any():
        notes.append("The spot is not where the model saw it, so the prediction was moved there.")
    if align:
        model, shifted = aligned(model, ambient_of(video, seen), "this recording's ambient")
        notes += shifted
    window = replace(model, x=sample.x + shift[0], y=sample.y + shift[1])
    prediction = window.predict(exposure, sample.times).assign_coords(x=sample.x, y=sample.y)
    mean, known = prediction["mean"], np.isfinite(sample.frames)
    residual = np.where(known, -sample.misfit(mean.values), np.nan)
    frames = xr.Dataset(
        {
            "predicted": mean,
            "measured": (DIMENSIONS, sample.frames),
            "residual": (DIMENSIONS, residual),
        }
    )
    # A sample of a wide spot skips pixels, and perhaps the hottest.
    near = video.sel(time=sample.times, y=slice(*sample.y[[0, -1]]), x=slice(*sample.x[[0, -1]]))
    peaks = np.concatenate([clip_levels(block)[0] for _, block in blocks(near)])
    curves = summaries.hottest(mean, prediction["sd"]).assign(
        measured=("time", peaks),
        rmse=(frames["residual"] ** 2).mean(["y", "x"]) ** 0.5,
    )
    inside = np.abs(residual) <= Z_95 * prediction["sd"].values
    coverage = float(inside[known].mean())
    return Comparison(video, exposure, frames, curves, coverage, model.start_c, tuple(notes))


@dataclass(frozen=True, eq=False)
class Review:
    """A model, and how it fits the first of the recordings that it learned from."""

    model: LearnedModel
    recordings: Sequence[Pair]
    fit: Comparison

    def to_dict(self) -> Summary:
        model, fit = self.model, self.fit.to_dict()
        others = [summaries.recording_cautions(video, 0) for video, _ in self.recordings[1:]]
        cautions = [*fit.pop("cautions"), *(each for own in others for each in own), *model.notes]
        summary: Summary = {
            "method": model.method,
            "held_out_rmse_k": dict(model.held_out),
            "recordings": [summaries.of_recording(video) for video, _ in self.recordings],
            "fit": fit,
            "cautions": list(dict.fromkeys(cautions)),
        }
        if isinstance(model, DiffusionModel):
            summary["effective_constants"] = {n: getattr(model.constants, n) for n in model.free}
        if isinstance(model, SpotModel):
            summary["frame_s"] = model.frame_s
            summary["constants"] = summaries.of_constants(model.constants)
        return summary


def review(model: LearnedModel, recordings: Sequence[Pair]) -> Review:
    """Set a model beside the recordings that `learn` made it from."""
    recordings = checked_pairs(recordings)
    video, exposure = recordings[0]
    try:
        fit = compare(model, video, exposure, align=False)
    except InputError:
        # A replay that saw too little cooling to learn from can be judged only on its heating.
        first_end_s = exposure.starts_s[0] + exposure.lengths_s[0]
        fit = compare(model, video.sel(time=slice(None, first_end_s)), exposure, align=False)
    return Review(model, recordings, fit)


def aligned(model: LearnedModel, start_c: float, whose: str) -> tuple[LearnedModel, list[str]]:
    """The model from another temperature before the laser, with a note, unless that is its own."""
    if not abs(step := start_c - model.start_c) > _OTHER_AMBIENT_K:
        return model, []
    note = f"The prediction was shifted by {step:+.1f} K, to {whose}."
    return model.starting_from(start_c), [note]


def on_its_clock(model: LearnedModel, video: xr.DataArray, exposure: Exposure) -> Pair:
    """A recording that suits the model, and its exposure with the model's fitted clock offset."""
    require_model(model)
    require_exposure(exposure)
    clock_s = model.constants.clock_s if isinstance(model, DiffusionModel) else 0.0
    ((video, seen),) = checked_pairs([(video, exposure.shifted(clock_s))])
    require_same_pixels(model, video)
    return video, seen


def strayed(model: LearnedModel, sample: Sample) -> Array:
    """From where the model puts a spot with no stated place to the sample's, if over a pixel."""
    gap = sample.centre - _spot(model)
    return gap if sample.exposure.path is None and np.hypot(*gap) > sample.pixel else np.zeros(2)


def _spot(model: LearnedModel) -> Array:
    """Where in the picture the model puts a still spot with no stated place."""
    if isinstance(model, DiffusionModel):
        return model.spot + np.array([model.constants.x, model.constants.y])
    return model.centre if isinstance(model, SpotModel) else np.full(2, np.nan)
