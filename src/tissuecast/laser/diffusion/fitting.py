"""Where the diffusion model's fit starts, and which of its forms a video calls for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import product

import numpy as np

from tissuecast.laser.diffusion.posterior import OWN, Belief, Fit, predicted
from tissuecast.laser.diffusion.samples import Sample
from tissuecast.laser.model.effective import Constants, Course, Resolution
from tissuecast.laser.model.tissues import BOILING_C, DRY_C

_WET_MM2_PER_S = 0.13
_WET_GAIN = 250.0
"""1 / ρc in K mm³/J, of a tissue that is wet enough to boil. Each named one is within 10%."""
_HOT_C = 55.0
_CLEARLY_BOILS = 0.7
_FEWEST_OPENING = 12


def rough_fit(samples: Sequence[Sample], in_mm: bool, fit_clock: bool) -> Fit:
    """A loose fit of the form that suits the samples best: plain, radiating or boiling."""
    start = _start(samples, in_mm, fit_clock)
    start = replace(start, samples=[_opening(sample) for sample in samples])
    peak = max(sample.peak_c for sample in samples)
    plain = _regridded(start.refined(3, most=6))
    if peak < _HOT_C:
        return plain
    dry = _with(plain, radiation=Belief(plain.beliefs[0]["loss"].centre, 1.5))
    dry = _regridded(dry.refined(3, most=8))
    if not (boiling := _boiling(start, peak)):
        return dry
    boiling = _regridded(boiling.refined(3, most=8))
    if _CLEARLY_BOILS * dry.excess <= boiling.excess < dry.excess:
        boiling = _regridded(boiling.refined(0.3))
    # A cap that is not there would hide every higher temperature, so the video must call for it.
    if boiling.excess >= _CLEARLY_BOILS * dry.excess:
        return dry
    return _gain_held(boiling) if in_mm else boiling


def final_fit(rough: Fit, samples: Sequence[Sample]) -> Fit:
    """A close fit to `samples`, which start with those of `rough` and may hold later frames."""
    fit = replace(rough, samples=samples)
    return _regridded(fit).refined(0.3) if fit.constants[0].cap_c < math.inf else _blur_held(fit)


def _opening(sample: Sample) -> Sample:
    """The first quarter of a scan, if that is as hot as the rest, since each pass costs steps."""
    exposure = sample.exposure
    early = sample.before(exposure.start_s + exposure.duration_s / 4)
    if not exposure.moves or len(early.times) < _FEWEST_OPENING or sample.clipped.any():
        return sample
    as_hot = sample.peak_c - early.peak_c < 0.1 * (sample.peak_c - sample.ambient_c)
    return early if as_hot else sample


def _gain_held(fit: Fit) -> Fit:
    """A boiling fit with wet tissue's gain, unless the video clearly calls for another.

    Under the cap, a weak wide beam looks like a strong narrow one, until the power is changed.
    """
    held = _with(fit, gain=Belief(_WET_GAIN, 0.02))
    trials = [
        held.constants[0]._replace(beam_sigma=narrow * held.constants[0].beam_sigma)
        for narrow in (0.6, 0.7, 0.85, 1)
    ]
    held = _regridded(_likeliest(held, trials).refined(3, most=8))
    return fit if fit.excess < _CLEARLY_BOILS * held.excess else held


def _blur_held(fit: Fit) -> Fit:
    """A close fit in which the prior says how much of the spot's width is blur.

    Unless it boils, a video shows only beam² + blur², and the grid's error would divide that sum.
    The covariance gets the prior's doubt along that line.
    """
    prior, first = fit.beliefs[0]["blur"], fit.constants[0]
    total = first.beam_sigma**2 + first.blur**2
    blur = min(prior.centre, math.sqrt(total / 2))
    sigma = math.sqrt(total - blur**2)
    constants = [each._replace(beam_sigma=sigma) for each in fit.constants]
    held = _with(replace(fit, constants=constants), blur=Belief(blur, 1e-3))
    held = _regridded(held).refined(0.3)
    along = {"blur": prior.sd, "beam_sigma": -prior.sd * (blur / sigma) ** 2}
    line = np.array([along.get(name, 0.0) for name in fit.beliefs[0]])
    return replace(held, beliefs=fit.beliefs, covariance=held.covariance + np.outer(line, line))


def _start(samples: Sequence[Sample], in_mm: bool, fit_clock: bool) -> Fit:
    """The best of a coarse search over diffusivity, beam width and absorption."""
    first = samples[0]
    width, pixel = first.width, first.pixel
    span_s = max(first.times[-1] - first.exposure.start_s, first.interval_s)
    usual = _WET_MM2_PER_S if in_mm else width**2 / math.sqrt(span_s * first.interval_s)
    own = [_placement(sample, fit_clock) for sample in samples]
    factors = (1.0,) if in_mm else (0.01, 0.05, 0.25, 1.0)
    best, least = None, math.inf
    for factor, narrow, depth in product(factors, (0.4, 0.8), (0.03, 1.0)):
        sigma = narrow * width
        lag_s = min(0.01, first.interval_s)
        trial = Constants(
            1, sigma, factor * usual, 1 / (depth * width), 0.01 / width, 1, 0.6 * pixel, lag_s
        )
        trial = trial._replace(**own[0])
        course = Course.of(
            first.exposure, first.times[-1] - trial.clock_s, trial, _resolution(trial, samples)
        )
        trial, squares = _best_gain(course, trial, first)
        if squares < least:
            best, least = trial, squares
    assert best is not None
    shared = {
        "gain": Belief(best.gain, 3),
        "beam_sigma": Belief(best.beam_sigma, 1),
        "diffusivity": Belief(usual, 0.7) if in_mm else Belief(best.diffusivity, 2),
        "absorption": Belief(5 / width, 2.5),
        "loss": Belief(0.02, 1.5) if in_mm else Belief(best.loss, 2.5),
        "aspect": Belief(1, 0.2),
        "blur": Belief(best.blur, 0.4),
        "lag_s": Belief(0.01, 1),
    }
    beliefs = []
    for sample, place in zip(samples, own, strict=True):
        spreads = {"ambient_c": 5, "x": 2 * width, "y": 2 * width}
        spreads |= {"clock_s": 3 * sample.interval_s} if fit_clock else {}
        beliefs.append(shared | {name: Belief(place[name], sd) for name, sd in spreads.items()})
    constants = [best._replace(**place) for place in own]
    return Fit(samples, constants, beliefs, _resolution(best, samples))


def _placement(sample: Sample, fit_clock: bool) -> dict[str, float]:
    """First guesses of one recording's own constants."""
    exposure, clock_s = sample.exposure, 0.0
    if fit_clock:
        heat = sample.peaks_c - sample.ambient_c
        onset = np.argmax(heat > max(0.15 * heat.max(), 6 * sample.noise_k))
        if onset:
            clock_s = float(sample.times[onset - 1 : onset + 1].mean() - exposure.start_s)
    # Where the sample's frames would show the heat, had the beam been where it says.
    end_s = max(
        min(exposure.end_s, sample.times[-1] - clock_s), exposure.start_s + sample.interval_s
    )
    energy, when = exposure.deposits(np.linspace(exposure.start_s, end_s, 4097))
    offset = sample.centre - energy @ exposure.position(when) / energy.sum()
    return dict(zip(OWN, (sample.ambient_c, *offset.tolist(), clock_s), strict=True))


def _best_gain(course: Course, constants: Constants, sample: Sample) -> tuple[Constants, float]:
    """The gain that fits best if the model is linear, and the sum of squares that it leaves."""
    rise = predicted(course, constants, sample) - constants.ambient_c
    measured = np.nan_to_num(sample.frames - constants.ambient_c)
    factor = max(float(np.vdot(rise, measured)), 1e-30) / max(float(np.vdot(rise, rise)), 1e-30)
    squares = float((sample.misfit(constants.ambient_c + factor * rise) ** 2).sum())
    return constants._replace(gain=constants.gain * factor), squares


def _boiling(start: Fit, peak_c: float) -> Fit | None:
    """The start for a surface that boils, unless it gets too hot to be wet."""
    if peak_c > DRY_C:
        return None
    fit = _with(start, cap_c=Belief(BOILING_C, 10))
    if any(sample.clipped.any() for sample in start.samples):
        # The plateau is the camera's. It says nothing of where the tissue boils.
        if peak_c > BOILING_C:
            return None
        fit = replace(fit, beliefs=start.beliefs)
    linear = fit.constants[0]
    trials = [
        linear._replace(gain=linear.gain * more, beam_sigma=linear.beam_sigma * narrow)
        for more, narrow in ((1.5, 1), (4, 0.7), (12, 0.6), (36, 0.5))
    ]
    return _likeliest(fit, trials)


def _likeliest(fit: Fit, trials: Sequence[Constants]) -> Fit:
    """`fit` with the gain and the beam of the trial that suits its first sample best."""
    sample = fit.samples[0]

    def squares(trial: Constants) -> float:
        course = Course.of(
            sample.exposure,
            sample.times[-1] - trial.clock_s,
            trial,
            _resolution(trial, fit.samples),
        )
        return float((sample.misfit(predicted(course, trial, sample)) ** 2).sum())

    best = min(trials, key=squares)
    constants = [c._replace(gain=best.gain, beam_sigma=best.beam_sigma) for c in fit.constants]
    return _regridded(replace(fit, constants=constants))


def _with(fit: Fit, **freed: Belief) -> Fit:
    centres = {name: belief.centre for name, belief in freed.items()}
    constants = [each._replace(**centres) for each in fit.constants]
    return replace(fit, constants=constants, beliefs=[{**free, **freed} for free in fit.beliefs])


def _regridded(fit: Fit) -> Fit:
    return replace(fit, resolution=_resolution(fit.constants[0], fit.samples))


def _resolution(constants: Constants, samples: Sequence[Sample]) -> Resolution:
    pixel, interval_s = samples[0].pixel, min(sample.interval_s for sample in samples)
    cell = max(0.8 * constants.beam_sigma, 0.6 * pixel)
    spreading_s = cell**2 / constants.diffusivity
    first_s = min(interval_s / 3, spreading_s / 10)
    layer = math.sqrt(constants.diffusivity * first_s)
    resolution = Resolution(cell, layer, first_s, math.inf)
    if constants.cap_c == math.inf:
        return resolution
    lit_s = max(min(s.exposure.duration_s, s.times[-1] - s.times[0]) for s in samples)
    return resolution.boiling(constants.diffusivity, lit_s)
