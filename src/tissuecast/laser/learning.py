"""Learns a model from recordings, and judges each method on frames that were kept from it."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.diffusion import fitting
from tissuecast.laser.diffusion.model import DiffusionModel
from tissuecast.laser.diffusion.posterior import Fit
from tissuecast.laser.diffusion.samples import Sample, take_sample
from tissuecast.laser.gaussians.profiles import require_gaussians
from tissuecast.laser.gaussians.replay import checked_pairs
from tissuecast.laser.gaussians.scan_model import learn_scan
from tissuecast.laser.gaussians.spot_model import learn_spot
from tissuecast.laser.gaussians.spots import fit_spots
from tissuecast.laser.learned import LearnedModel, Pair

METHODS = ("auto", "spot", "scan", "diffusion")
FEWEST_FRAMES = 4
HELD_OUT = 0.3
CLEARLY_BETTER = 2 / 3
"""A replay knows only the exposure that it saw, so it must win by this much to be chosen."""
_Replay = Callable[[Sequence[Pair]], LearnedModel]


def learn(
    recordings: Sequence[Pair],
    method: str = "auto",
    *,
    fit_clock: bool = False,
    gaussians: int = 4,
    progress: Progress = silent,
) -> LearnedModel:
    """Learn a model from (video, exposure) pairs of one camera, laser and material.

    Each method is first fitted without the last frames of every recording, up to 30%, and its error
    on those is kept in `held_out`. The model that is returned has then learned from all frames.

    Args:
        method: "diffusion" fits a heat equation; "spot" and "scan" replay Gaussians; "auto" takes
            "diffusion" unless a replay's held-out error is clearly lower.
        fit_clock: Find the offset between each laser's clock and its video's, rather than trust
            the exposure. Only "diffusion" can. Predictions then apply the first recording's.
        gaussians: How many a scan's replay fits to each frame.
    """
    require_gaussians(gaussians)
    pairs = _checked(recordings, method, fit_clock)
    replays: dict[str, _Replay] = {
        "spot": partial(learn_spot, progress=progress),
        "scan": partial(learn_scan, gaussians=gaussians, progress=progress),
    }
    samples: list[Sample] = []
    for video, exposure in pairs:
        progress("Reading recordings", len(samples), len(pairs))
        samples.append(take_sample(video, exposure, any_clock=fit_clock))
    progress("Reading recordings", len(pairs), len(pairs))
    cuts = [_cut(sample) for sample in samples]
    errors: dict[str, float] = {}
    if method in replays:
        errors[method] = _replay_error(replays[method], pairs, samples, cuts)
        return replace(replays[method](pairs), held_out=errors)

    progress("Fitting models", 0, 3)
    early = [sample.before(cut) for sample, cut in zip(samples, cuts, strict=True)]
    late = [sample.since(cut) for sample, cut in zip(samples, cuts, strict=True)]
    in_mm = bool(pairs[0][0].attrs.get("pixel_mm"))
    trial = fitting.final_fit(fitting.rough_fit(early, in_mm, fit_clock), early)
    errors["diffusion"] = _rmse(late, replace(trial, samples=late).predictions())
    progress("Fitting models", 1, 3)
    rival = "scan" if any(exposure.moves for _, exposure in pairs) else "spot"
    if method == "auto" and not fit_clock:
        errors[rival] = _replay_error(replays[rival], pairs, samples, cuts)
    progress("Fitting models", 2, 3)
    hotter = max(s.peak_c for s in samples) > 1 + max(s.peak_c for s in early)
    fit = fitting.final_fit(
        fitting.rough_fit(samples, in_mm, fit_clock) if hotter else trial, samples
    )
    model = DiffusionModel.of(fit, pairs[0][0])
    misfit = model.misfit.fitted(
        model.errors_on(samples, fit.constants),
        DiffusionModel.of(trial, pairs[0][0]).errors_on(late, trial.constants),
    )
    progress("Fitting models", 3, 3)
    model = replace(model, misfit=misfit, held_out=errors)
    if not errors.get(rival, math.nan) < CLEARLY_BETTER * errors["diffusion"]:
        return replace(model, notes=_notes(fit, pairs, fit_clock))
    replay = replace(replays[rival](pairs), held_out=errors)
    with suppress(InputError):
        replay = replace(replay, runner_up=replace(model, notes=_notes(fit, pairs, fit_clock)))
    return replay


def _checked(recordings: Sequence[Pair], method: str, fit_clock: bool) -> list[Pair]:
    require_type("fit_clock", fit_clock, bool, "True or False")
    if not isinstance(method, str) or method not in METHODS:
        raise InputError(f"The method is {method!r}; expected one of {', '.join(METHODS)}.")
    if fit_clock and method in ("spot", "scan"):
        raise InputError(f'The "{method}" method cannot fit the clock. Use "diffusion".')
    pairs = checked_pairs(recordings)
    for video, exposure in pairs:
        if (count := int((video["time"].values > exposure.start_s).sum())) < FEWEST_FRAMES:
            raise InputError(
                f"The video has {count} frames after the laser starts at {exposure.start_s:g} s; "
                f"expected at least {FEWEST_FRAMES}. Give the exposure on the video's clock."
            )
    return pairs


def _cut(sample: Sample) -> float:
    """The time of the first frame that is held out."""
    count = max(round(HELD_OUT * len(sample.times)), 1)
    # A replay can predict cooling only if it has seen some.
    if (cooling := int((sample.times > sample.exposure.end_s).sum())) >= 2 * FEWEST_FRAMES:
        count = min(count, cooling - max(cooling // 4, FEWEST_FRAMES))
    return float(sample.times[-count])


def _replay_error(
    replay: _Replay, pairs: Sequence[Pair], samples: Sequence[Sample], cuts: Sequence[float]
) -> float:
    """The held-out RMSE of a replay, or NaN if it cannot predict those frames."""
    early = [
        (video[: video["time"].values.searchsorted(cut)], exposure)
        for (video, exposure), cut in zip(pairs, cuts, strict=True)
    ]
    late = [sample.since(cut) for sample, cut in zip(samples, cuts, strict=True)]
    with suppress(InputError):
        model = replay(early)
        frames = []
        for sample in late:
            # The model knows where the first recording's spot was, and its ambient temperature.
            shift = (sample.exposure.path is None) * (samples[0].centre - sample.centre)
            window = replace(model, x=sample.x + shift[0], y=sample.y + shift[1])
            mean = window.predict(sample.exposure, sample.times)["mean"].values
            frames.append(mean + (sample.ambient_c - samples[0].ambient_c))
        return _rmse(late, frames)
    return math.nan


def _rmse(samples: Sequence[Sample], predictions: Sequence[np.ndarray]) -> float:
    errors = [
        sample.misfit(frames)[np.isfinite(sample.frames)]
        for sample, frames in zip(samples, predictions, strict=True)
    ]
    return float(np.sqrt(np.mean(np.concatenate(errors) ** 2)))


def _shows_spot(pair: Pair, sample: Sample) -> bool:
    """Whether a Gaussian spot is found in the frames about the hottest."""
    video = pair[0]
    hottest = video["time"].values.searchsorted(sample.times[sample.peaks_c.argmax()])
    return bool(fit_spots(video[max(hottest - 4, 0) : hottest + 4])["found"].any())


def _notes(fit: Fit, pairs: Sequence[Pair], fit_clock: bool) -> tuple[str, ...]:
    """What the user should know. Raises `InputError` if the model does not explain the video."""
    notes = []
    signal = sum(np.nansum((s.frames - np.nanmean(s.frames)) ** 2) for s in fit.samples)
    noise = sum(sample.noise_squares for sample in fit.samples)
    unexplained = (fit.squares - noise) / max(signal - noise, 1e-9)
    remedy = "Check the exposure's times and path against the video" + (
        "." if fit_clock else ", or let the clock's offset be fitted (fit_clock, or --fit-clock)."
    )
    # A loose fit may be to something else that warms, so it needs a second witness.
    if unexplained > 0.4 or (unexplained > 0.1 and not any(map(_shows_spot, pairs, fit.samples))):
        raise InputError(f"The video shows no spot that heats as this exposure would. {remedy}")
    if unexplained > 0.05:
        notes.append(f"The model leaves {unexplained:.0%} of the video unexplained. {remedy}")
    if any(sample.clipped.any() for sample in fit.samples):
        notes.append("Some pixels are saturated. They were taken as lower bounds.")
    if fit.constants[0].cap_c < math.inf:
        notes.append("The surface boils, so the video says little about the power that it absorbs.")
    if fit_clock:
        offsets = ", ".join(f"{constants.clock_s:+.4f} s" for constants in fit.constants)
        notes.append(f"The fitted time of the laser's zero on the video's clock is {offsets}.")
    return tuple(notes)
