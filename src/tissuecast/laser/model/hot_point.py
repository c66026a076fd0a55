"""The rise at one point, for many draws of the tissue at once, erring on the hot side.

It is the closed form. Where the surface would boil, the point is moved up by the deepest crater
that the beam could make, and none of the heat leaves with the vapour.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from tissuecast.core.errors import require_room
from tissuecast.laser.model import half_space, schedule
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import Medium

MOST_TERMS = 6_000_000
_MOST_SWITCHES = 240
_WIDTHS = 7


class Heating(NamedTuple):
    """`rise` is over (draw, time), and `crater` over draws."""

    times: Array
    rise: Array
    crater: Array


def heating(
    exposure: Exposure, draws: Medium, at: Array, depth: float, boiling: float, latent: float
) -> Heating:
    """From the laser's start until the last of its heat has passed the point.

    Args:
        draws: Each coefficient has shape (draws, 1).
        boiling, latent: The rise at which tissue boils, and its latent heat over its capacity.
    """
    usual = Medium(*(float(np.median(values)) for values in draws))
    jumps, complete = schedule.switches(exposure, _MOST_SWITCHES)
    farthest = np.abs(np.array(exposure.extent) - at).max(axis=0)
    arrival_s = (farthest @ farthest + depth**2) / usual.diffusivity
    end_s = exposure.end_s + max(arrival_s, half_space.cooling_s(exposure, usual))
    crossing_s = (math.sqrt(usual.beam_variance) + depth) / max(2 * exposure.speed, 1e-30)
    first_s = np.clip(exposure.lengths_s.max() / 20, 1e-6, 0.01)
    growth = 0.1 if len(jumps) < 20 else 0.3
    times = schedule.steps(exposure, jumps, end_s, first_s, growth, crossing_s)
    edges = half_space.age_edges(exposure, usual, times[-1], 0.1)
    remedy = f"The beam travels {exposure.speed * exposure.duration_s:,.0f} mm; plan for less"
    require_room(MOST_TERMS, remedy, times=len(times), places=len(edges))
    crater = _crater(exposure, draws, usual, boiling, latent)
    # The response is smooth in age, however fast the beam, so a still beam's ages serve for it.
    ages = half_space.age_edges(replace(exposure, path=None), usual, times[-1], 0.1)
    kernel = half_space.on_axis(draws, np.maximum(depth - crater, 0), ages)
    variance = draws.beam_variance + 2 * draws.diffusivity * ages
    history = half_space.History.at(exposure, times, edges)
    lumps = history.energy.nonzero()
    energy, age, place = (part[lumps] for part in history)
    span = (ages.searchsorted(age) - 1).clip(0, len(ages) - 2)
    older = (age - ages[span]) / np.diff(ages)[span]
    squares = ((place - at) ** 2).sum(axis=-1)

    def at_ages(young: Array | float, old: Array | float) -> Array:
        """The lumps' energy over (age, time), with these factors at each end of its span."""
        cell, size = span * len(times) + lumps[0], len(ages) * len(times)
        total = np.bincount(cell, energy * (1 - older) * young, size)
        total += np.bincount(cell + len(times), energy * older * old, size)
        return np.asarray(total, float).reshape(len(ages), -1)

    if exposure.moves:
        # exp(−r²/2v) is convex in 1/v, so interpolating it between a few widths errs upwards.
        sharpness = np.geomspace(1 / variance.max(axis=0), 1.000001 / variance.min(axis=0), _WIDTHS)
        rise = np.zeros((len(kernel), len(times)))
        for sharp, share in zip(sharpness, _hats(1 / variance, sharpness), strict=True):
            young, old = (np.exp(-squares * sharp[end] / 2) for end in (span, span + 1))
            rise += (kernel * share) @ at_ages(young, old)
    else:
        kernel = kernel * np.exp(-(farthest @ farthest) / (2 * variance))
        rise = kernel @ at_ages(1.0, 1.0)
    if not complete:
        # The times do not follow each pulse, so allow for the most that one can add.
        largest = (exposure.powers_w * exposure.lengths_s).max() * kernel.max(axis=1, keepdims=True)
        rise += np.minimum(largest, schedule.pulse_jump(exposure, draws)) * (times <= jumps[-1])
    return Heating(times, rise, crater[:, 0])


def _crater(
    exposure: Exposure, draws: Medium, usual: Medium, boiling: float, latent: float
) -> Array:
    """The depth that is lost if all the heat beyond that which boils the surface removes tissue."""
    gain, narrow = draws.gain / usual.gain, usual.beam_variance / draws.beam_variance
    dense, slow = np.maximum(narrow, np.sqrt(narrow)), usual.diffusivity / draws.diffusivity
    hotter = (
        gain
        * dense
        * np.maximum(np.maximum(slow, np.sqrt(slow)), draws.absorption / usual.absorption)
    )
    peak = hotter * half_space.peak_under_beam(exposure, usual, np.inf)
    heat = draws.gain * dense * half_space.peak_fluence(exposure, usual.beam_variance)
    return heat / (boiling + latent) * np.maximum(1 - boiling / peak, 0)


def _hats(values: Array, knots: Array) -> Array:
    """Weights over (knot, draw, age) that interpolate linearly between `knots` over (knot, age)."""
    passed = ((values - knots[:-1, None]) / np.diff(knots, axis=0)[:, None]).clip(0, 1)
    return -np.diff(passed, axis=0, prepend=1, append=0)
