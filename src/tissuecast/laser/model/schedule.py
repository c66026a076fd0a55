"""The times at which the heat equation is stepped, and the ages at which heat is summed."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, require_room
from tissuecast.laser.model.arrays import as_numbers
from tissuecast.laser.model.exposure import TIME_S, Array, Exposure
from tissuecast.laser.model.tissues import Medium

MOST_TIMES = 2_000_000
MOST_STEPS = 200_000
MOST_AGES = 50_000


def checked_times(times: ArrayLike) -> Array:
    """Times that a user asks for, as a rising array of seconds."""
    checked = np.atleast_1d(as_numbers("times", times))
    require_room(MOST_TIMES, "Ask for fewer in each call", times=checked.size)
    if checked.ndim != 1 or not len(checked) or not (np.diff(checked) > 0).all():
        raise InputError("times must be one or more numbers of seconds, each after the last.")
    for time in checked[[0, -1]]:
        TIME_S.require("A time", time)
    return checked


def switches(exposure: Exposure, most: int) -> tuple[Array, bool]:
    """The times at which the power jumps, and whether all are there.

    Of more than `most`, those are kept that start or end a long pulse or pause.
    """
    starts, powers = exposure.starts_s, exposure.powers_w
    ends = np.maximum(starts + exposure.lengths_s, np.nextafter(starts, np.inf))
    steady = (starts[1:] - ends[:-1] < 1e-6 * exposure.lengths_s[:-1]) & (
        np.abs(np.diff(powers)) < 0.1 * powers[1:]
    )
    times = np.unique(np.append(starts[np.append(True, ~steady)], ends[np.append(~steady, True)]))
    if len(times) <= most:
        return times, True
    gaps = np.diff(times)
    long = gaps > 2 * np.partition(gaps, -most // 2)[-most // 2]
    return times[np.append(True, long) | np.append(long, True)], False


def steps(
    exposure: Exposure, jumps: Array, end_s: float, first_s: float, growth: float, longest_s: float
) -> Array:
    """Times from the laser's start to `end_s` or just beyond.

    After each of `jumps` the steps start at `first_s` and each is `growth` longer than the last,
    but while the laser is on none is longer than `longest_s`.
    """
    span = max(end_s - jumps[0], first_s)
    first_s = min(first_s, longest_s)
    count = math.ceil(math.log1p(span * growth / first_s) / math.log1p(growth)) + 1
    offsets = first_s * np.expm1(np.arange(count + 1) * math.log1p(growth)) / growth
    jumps = jumps[: max(jumps.searchsorted(end_s) + 1, 1)]
    # A step that would end just short of the next jump runs on to it.
    counts = offsets.searchsorted(np.diff(jumps) / (1 + growth / 2))
    counts = np.append(np.maximum(counts, 1), offsets.searchsorted(end_s - jumps[-1]) + 1)
    times = np.repeat(jumps, counts) + offsets[_ranks(counts)]
    times = times[: max(times.searchsorted(end_s) + 1, 2)]
    lengths = np.diff(times)
    lit = np.diff(exposure.energy_j(times)) > 1e-9 * exposure.energy_j() / len(times)
    parts = np.where(lit, np.maximum(np.ceil(lengths / longest_s), 1), 1)
    if parts.sum() > MOST_STEPS:
        raise InputError(
            f"The exposure needs {parts.sum():,.0f} time steps; the limit is {MOST_STEPS:,}. "
            "Shorten it, or check that its times are in seconds."
        )
    counts = parts.astype(int)
    split = np.repeat(times[:-1], counts) + _ranks(counts) * np.repeat(lengths / counts, counts)
    return np.unique(np.append(split, times[-1]))


def ages(medium: Medium, speed: float, oldest_s: float, fresh_s: float, growth: float) -> Array:
    """Edges, from 0 to `oldest_s` or beyond, of spans of age over which heat may be lumped.

    A span is `growth` times (its age + `fresh_s`) long, but no longer than the beam takes to
    cross a part of the width to which heat of that age has spread.
    """
    stride = min(0.5, 1.5 * math.sqrt(growth)) / max(speed, 1e-30)
    variance, spreading = float(medium.beam_variance), 2 * float(medium.diffusivity)
    edges = [0.0]
    while (age := edges[-1]) < oldest_s or len(edges) < 2:
        width = math.sqrt(variance + spreading * age)
        edges.append(age + min(growth * (age + fresh_s), stride * width))
        if len(edges) > MOST_AGES:
            raise InputError(
                f"The beam moves at {speed:,.0f} a second for {oldest_s:g} s, which is over the "
                f"limit of {MOST_AGES:,} places to follow. Check the units of its path and period."
            )
    return np.array(edges)


def pulse_jump(exposure: Exposure, medium: Medium) -> Array:
    """A bound on how far one pulse alone raises the surface, in K."""
    sealed = medium.absorption * (exposure.powers_w * exposure.lengths_s).max()
    flux = (exposure.powers_w * np.sqrt(exposure.lengths_s)).max()
    conducted = 2 * flux / np.sqrt(np.pi * medium.diffusivity)
    return medium.gain * np.minimum(sealed, conducted) / (2 * np.pi * medium.beam_variance)


def _ranks(counts: NDArray[np.intp]) -> NDArray[np.intp]:
    """0, 1, ..., count − 1 for each of `counts` in turn."""
    return np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
