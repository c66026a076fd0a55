"""The longest exposure or the highest power that keeps a point within a limit."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy.optimize import brentq

from tissuecast.core.errors import InputError, require_seed
from tissuecast.core.limits import Limit
from tissuecast.laser.diffusion.depths import require_depth
from tissuecast.laser.diffusion.model import DiffusionModel
from tissuecast.laser.doubts import Draws, plausible
from tissuecast.laser.learned import LearnedModel, require_model
from tissuecast.laser.model import damage, tissues
from tissuecast.laser.model.exposure import Array, Exposure, Point, as_point, require_exposure
from tissuecast.laser.model.hot_point import heating
from tissuecast.laser.model.tissues import BOILING_C, Optics, Tissue

LONGEST_S = 600.0
HIGHEST_W = 1e12
CONFIDENCE = Limit(0.5, 0.995, "Give it as a share, as in 0.95")
_LIMIT_C = Limit(0, 1e4, "Give it in °C")
_LIMIT_DAMAGE = Limit(1e-3, 1e3, "Tissue counts as dead at 1")
_TOLERANCE = 2e-3


@dataclass(frozen=True, eq=False)
class Plan:
    """An exposure that keeps the limit with the stated confidence, and is at its edge.

    Attributes:
        limited: False if the limit was not reached by the longest exposure that was considered.
        peak_c, damage: At the point: the median, and the value that is not passed with the
            stated confidence. `damage` is None without a tissue.
        peak_s: When the point is hottest, which may be after the laser stops.
        ablates: Whether, within that confidence, the surface may boil.
        history: `low`, `median` and `high` of the point's temperature over time.
    """

    exposure: Exposure
    vary: str
    confidence: float
    limit_c: float | None
    limit_damage: float | None
    depth_mm: float
    limited: bool
    peak_c: tuple[float, float]
    damage: tuple[float, float] | None
    peak_s: float
    ablates: bool
    history: xr.Dataset
    notes: tuple[str, ...]

    @property
    def power_w(self) -> float:
        return self.exposure.power_w

    @property
    def duration_s(self) -> float:
        return self.exposure.duration_s


class _Outcome(NamedTuple):
    times: Array
    celsius: Array
    omega: Array
    crater: Array
    excess: float


def plan(
    exposure: Exposure,
    tissue: Tissue | str | None = None,
    optics: Optics | None = None,
    *,
    model: LearnedModel | None = None,
    baseline_c: float | None = None,
    limit_c: float | None = None,
    limit_damage: float | None = None,
    depth_mm: float = 0.0,
    at: Point | None = None,
    vary: str = "duration",
    confidence: float = 0.95,
    seed: int = 0,
) -> Plan:
    """Cut `exposure` short, or scale its power, so that one point stays within the limits.

    Heat that arrives after the laser stops counts. Give a tissue with its `optics`, a diffusion
    `model`, or both; depth and damage always need a tissue and its `baseline_c`.

    Args:
        limit_c, limit_damage: The highest temperature, the highest Ω, or both.
        depth_mm, at: The point. A still beam needs no `at`: the point is then under its centre.
        vary: "duration" or "power". Only a still, unbroken beam is ever made longer.
    """
    require_exposure(exposure)
    require_seed(seed)
    CONFIDENCE.require("confidence", confidence)
    tissues.DEPTH_MM.require("depth_mm", depth_mm)
    if not isinstance(vary, str) or vary not in ("duration", "power"):
        raise InputError(f'vary is {vary!r}; expected "duration" or "power".')
    if model is not None:
        require_model(model)
    model = model.physical() if model else None
    if model is None and optics is None:
        raise InputError("A plan needs the beam's optics, or a model learned from a recording.")
    if optics is not None:
        tissues.require_optics(optics)
    cap_c = min(model.boils_c if model else math.inf, math.inf if tissue is None else BOILING_C)
    # A video of boiling hides the absorbed power, which only a named tissue can then supply.
    boiled = model and model.constants.cap_c < math.inf
    if not model or tissue is not None or depth_mm or limit_damage is not None or boiled:
        require_depth(model, tissue, baseline_c)
    if baseline_c is None:
        assert model is not None
        baseline_c = model.constants.ambient_c
    else:
        tissues.BASELINE_C.require("baseline_c", baseline_c)
    named = None if tissue is None else tissues.as_tissue(tissue)
    _require_limits(limit_c, limit_damage, baseline_c, cap_c)
    placed, point = _place(exposure, at, model)
    count = 512 if confidence <= 0.98 else 2048
    sets, notes = plausible(named, optics, model, count, seed)
    # One standard error further out, so that too few draws cannot loosen the plan.
    level = confidence + math.sqrt(confidence * (1 - confidence) / count)

    def outcome(trial: Exposure, draws: Draws) -> _Outcome:
        latent = tissues.LATENT_J_PER_MM3 / named.heat_capacity_j_per_mm3_k if named else math.inf
        times, rise, crater = heating(
            trial, draws.medium, point, depth_mm, BOILING_C - baseline_c, latent
        )
        celsius = baseline_c + draws.baseline_k + rise
        omega = _damage(named, times, celsius + draws.frailty_k) if named else np.zeros(count)
        ratios = np.zeros(count)
        if limit_c is not None:
            ratios = (celsius.max(axis=1) - baseline_c) / (limit_c - baseline_c)
        if limit_damage is not None:
            # The root makes damage about as steep in the exposure as temperature is.
            ratios = np.maximum(ratios, (omega / limit_damage) ** 0.1)
        return _Outcome(
            times, celsius, omega, crater, math.log(max(np.quantile(ratios, level), 1e-3))
        )

    def worst(size: float) -> _Outcome:
        trial = _resized(placed, vary, size)
        return max((outcome(trial, draws) for draws in sets), key=lambda each: each.excess)

    start = exposure.power_w if vary == "power" else exposure.duration_s
    most = HIGHEST_W if vary == "power" else max(start, LONGEST_S * _can_lengthen(exposure))
    size = _largest(lambda size: worst(size).excess, start, most)
    limited = size < most
    if vary == "duration" and limited:
        size = _whole_pulses(exposure, size)
    found = worst(size)
    ablates = bool(
        np.mean((found.celsius.max(axis=1) >= cap_c) | (found.crater > 0)) > 1 - confidence
    )
    notes += _notes(ablates, limited, bool(depth_mm) or limit_damage is not None)
    low, median, high = np.quantile(found.celsius, [1 - level, 0.5, level], axis=0)
    curves = {"low": low, "median": median, "high": high}
    return Plan(
        exposure=_resized(exposure, vary, size),
        vary=vary,
        confidence=confidence,
        limit_c=limit_c,
        limit_damage=limit_damage,
        depth_mm=depth_mm,
        limited=limited,
        peak_c=_usual_and_high(found.celsius.max(axis=1), level),
        damage=_usual_and_high(found.omega, level) if named else None,
        peak_s=float(found.times[median.argmax()]),
        ablates=ablates,
        history=xr.Dataset({k: ("time", v) for k, v in curves.items()}, {"time": found.times}),
        notes=tuple(notes),
    )


def _require_limits(
    limit_c: float | None, limit_damage: float | None, baseline_c: float, cap_c: float
) -> None:
    if limit_c is None and limit_damage is None:
        raise InputError("A plan needs a limit: limit_c, limit_damage or both.")
    if limit_damage is not None:
        _LIMIT_DAMAGE.require("limit_damage", limit_damage)
    if limit_c is None:
        return
    _LIMIT_C.require("limit_c", limit_c)
    if limit_c >= cap_c:
        raise InputError(
            f"The limit of {limit_c:g} °C is not below {cap_c:.3g} °C, at which the tissue boils. "
            "It gets no hotter while it is destroyed, so that limit protects nothing. Lower it."
        )
    if limit_c <= baseline_c:
        raise InputError(
            f"The limit of {limit_c:g} °C is not above the baseline, {baseline_c:g} °C."
        )


def _place(
    exposure: Exposure, at: Point | None, model: DiffusionModel | None
) -> tuple[Exposure, Array]:
    """The exposure with a place, and the point, both in the exposure's coordinates."""
    placed = exposure.placed(model.spot if model else (0.0, 0.0))
    if at is None and exposure.moves:
        raise InputError("The beam moves, so say which point to protect: at=(x, y).")
    if at is None:
        return placed, placed.position(placed.start_s)
    point = as_point("at", at)
    # Such a spot was found in the video, so that is where the user reads the point off.
    if model and exposure.path is None:
        point = point - (model.constants.x, model.constants.y)
    return placed, point


def _can_lengthen(exposure: Exposure) -> bool:
    return len(exposure.starts_s) == 1 and not exposure.moves


def _resized(exposure: Exposure, vary: str, size: float) -> Exposure:
    if vary == "power":
        return exposure.at_power(size)
    if _can_lengthen(exposure):
        return replace(exposure, lengths_s=np.array([size]))
    return exposure if size >= exposure.duration_s else exposure.until(exposure.start_s + size)


def _whole_pulses(exposure: Exposure, duration_s: float) -> float:
    """A train of like pulses is cut after a whole one, if even one fits."""
    ends = exposure.starts_s - exposure.start_s + exposure.lengths_s
    if len(ends) < 3 or np.ptp(exposure.lengths_s[:-1]) > 0 or duration_s < ends[0]:
        return duration_s
    return float(ends[ends <= duration_s][-1])


def _largest(excess: Callable[[float], float], start: float, most: float) -> float:
    """The largest size up to `most` at which `excess`, which rises with it, is not positive."""
    at = cache(lambda log: excess(min(math.exp(log), most)))
    low = high = math.log(start)
    while at(high) <= 0:
        if high >= math.log(most):
            return most
        low, high = high, min(high + 1.5, math.log(most))
    while at(low) > 0:
        low, high = low - 1.5, low
        if low < math.log(start) - 25:
            raise InputError(
                "No exposure keeps this limit with that confidence: it is too close to the "
                "baseline, which is itself uncertain. Raise the limit."
            )
    root = brentq(at, low, high, xtol=_TOLERANCE)
    while at(root) > 0:
        root = max(root - _TOLERANCE, low)
    return math.exp(root)


def _damage(tissue: Tissue, times: Array, celsius: Array) -> Array:
    rates = np.zeros((len(celsius), len(times) - 1))
    damage.add_damage(rates, tissue.damage, celsius[:, :-1], celsius[:, 1:], 1.0)
    return rates @ np.diff(times)


def _usual_and_high(values: Array, level: float) -> tuple[float, float]:
    usual, high = np.quantile(values, [0.5, level])
    return float(usual), float(high)


def _notes(ablates: bool, limited: bool, deep: bool) -> list[str]:
    notes = {
        damage.NOT_VALIDATED: deep,
        "The surface may boil and recede. The plan allows for the deepest crater, and for no heat "
        "leaving as vapour, so it is stricter than it need be.": ablates,
        "The limit is not reached by the longest exposure that was considered.": not limited,
    }
    return [note for note, holds in notes.items() if holds]
