"""The closed form of the rise in a half-space that does not boil:

    u(r, z, t) = ∫ gain · P(t − s) · N(r − r_beam(t − s); beam_variance + 2κs) · Z(z, s) ds.

The spans of age s grow geometrically, so the sum is as accurate after an hour as after 1 ms.
"""

import math
from typing import NamedTuple

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike
from scipy.special import erfc, erfcx

from tissuecast.core.errors import require_room
from tissuecast.laser.model import schedule
from tissuecast.laser.model.arrays import checked_axis
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.model.tissues import Medium, Optics, Tissue, as_tissue, checked_depths

MOST_VALUES = 100_000_000
COOLED_K = 2.0
_GROWTH = 0.01


def closed_form(
    exposure: Exposure,
    tissue: Tissue | str,
    optics: Optics,
    times: ArrayLike,
    *,
    x_mm: ArrayLike = 0.0,
    y_mm: ArrayLike = 0.0,
    depth_mm: ArrayLike = 0.0,
) -> xr.DataArray:
    """The rise in K over (time, depth, y, x), less the dimensions that are given one number.

    It knows nothing of boiling; `simulate` does.
    """
    require_exposure(exposure)
    medium = Medium.of(as_tissue(tissue), optics)
    times = schedule.checked_times(times)
    given = {"depth": depth_mm, "y": y_mm, "x": x_mm}
    z = checked_depths(depth_mm)
    y, x = checked_axis("y_mm", y_mm), checked_axis("x_mm", x_mm)
    remedy = "Ask for fewer in each call"
    require_room(MOST_VALUES, remedy, times=len(times), points=z.size * y.size * x.size)
    edges = age_edges(exposure, medium, times[-1], _GROWTH)
    require_room(MOST_VALUES // 10, remedy, ages=len(edges), places=max(z.size, y.size, x.size))
    rise = np.zeros((len(times), len(z), len(y), len(x)))
    for i, time in enumerate(times):
        energy, age, place = History.at(exposure, time, edges)
        energy, age, place = energy[energy > 0], age[energy > 0], place[energy > 0]
        variance = medium.beam_variance + 2 * medium.diffusivity * age
        weight = energy * on_axis(medium, z[:, None], age)
        across = np.exp(-((y[:, None] - place[:, 1]) ** 2) / (2 * variance))
        along = np.exp(-((x[:, None] - place[:, 0]) ** 2) / (2 * variance))
        for layer, weights in zip(rise[i], weight, strict=True):
            layer[:] = (across * weights) @ along.T
    coords = {"time": times, "depth": z, "y": y, "x": x}
    result = xr.DataArray(rise, coords, name="rise", attrs={"units": "K"})
    return result.squeeze([name for name, values in given.items() if not np.ndim(values)])


class History(NamedTuple):
    """The energy given in each span of age before a time, with its mean age and its place."""

    energy: Array
    age: Array
    place: Array

    @classmethod
    def at(cls, exposure: Exposure, times: ArrayLike, edges: Array) -> "History":
        now = np.asarray(times)[..., None]
        energy, when = (part[..., ::-1] for part in exposure.deposits(now - edges[::-1]))
        return cls(energy, (now - when).clip(edges[:-1], edges[1:]), exposure.position(when))


def age_edges(exposure: Exposure, medium: Medium, latest_s: float, growth: float) -> Array:
    """Spans of age that reach from `latest_s` back to the laser's start."""
    thinnest = min(medium.beam_variance, medium.absorption**-2)
    fresh_s = growth * thinnest / medium.diffusivity
    return schedule.ages(medium, exposure.speed, latest_s - exposure.start_s, fresh_s, growth)


def on_axis(medium: Medium, depth: ArrayLike, age: Array) -> Array:
    """The rise per joule under the beam's centre, `age` after it was given: gain · Z / 2πv.

    With q = √(κs), d = z / 2q and E(a) = exp(a²q² + az) erfc(aq + d),
    Z = μ [exp(μ²q² − μz) erfc(μq − d) / 2 + E(μ) / 2 + H (E(μ) − E(H)) / (μ − H)] exp(−ωs).
    """
    mu, loss, z = medium.absorption, medium.loss, np.asarray(depth)
    q = np.sqrt(medium.diffusivity * np.maximum(age, 1e-20))
    d = z / (2 * q)
    fade = np.exp(-d * d)
    image = fade * erfcx(mu * q + d)
    # Each form of the first term overflows where the other holds.
    ahead = mu * q - d
    direct = np.where(
        ahead > 0,
        fade * erfcx(np.abs(ahead)),
        np.exp(np.minimum(mu * (mu * q * q - z), 0)) * erfc(np.minimum(ahead, 0)),
    )
    profile = (direct + image) / 2
    if np.any(loss):
        loss = np.where(np.abs(loss - mu) < 1e-6 * mu, mu * (1 + 1e-6), loss)
        profile = profile + loss * (image - fade * erfcx(loss * q + d)) / (mu - loss)
    variance = medium.beam_variance + 2 * q * q
    return medium.gain * mu * profile * np.exp(-medium.perfusion * age) / (2 * np.pi * variance)


def peak_under_beam(exposure: Exposure, medium: Medium, until_s: float) -> float:
    """The highest rise of the surface under the beam's centre, from the likeliest times."""
    ends = exposure.starts_s + exposure.lengths_s
    strongest = (exposure.powers_w * np.sqrt(exposure.lengths_s)).argsort(kind="stable")[-16:]
    spread = np.linspace(0, len(ends) - 1, 16).astype(int)
    times = ends[np.union1d(strongest, spread)]
    if exposure.moves:
        times = np.append(times, np.linspace(exposure.start_s, exposure.end_s, 25))
    times = np.unique(np.minimum(np.nextafter(times, np.inf), until_s))
    energy, age, place = History.at(exposure, times, age_edges(exposure, medium, times[-1], 0.1))
    squares = ((place - exposure.position(times)[:, None]) ** 2).sum(axis=-1)
    variance = medium.beam_variance + 2 * medium.diffusivity * age
    heat = energy * on_axis(medium, 0, age) * np.exp(-squares / (2 * variance))
    return float(heat.sum(axis=1).max())


def cooling_s(exposure: Exposure, medium: Medium) -> float:
    """A time after which even all the energy, given at one point, has spread to `COOLED_K`."""
    volume = 2 * medium.gain * float(exposure.energy_j()) / COOLED_K
    return max(volume ** (2 / 3) / (4 * np.pi * medium.diffusivity), 0.01)


def peak_fluence(exposure: Exposure, beam_variance: float) -> float:
    """The most energy per area that any place on the beam's path gets."""
    widths = exposure.speed * exposure.duration_s / math.sqrt(beam_variance)
    end = np.nextafter(exposure.end_s, np.inf)
    edges = np.linspace(exposure.start_s, end, int(min(2 * widths, 50_000)) + 2)
    energy, when = exposure.deposits(edges)
    place = exposure.position(when)
    # The likeliest places: those that get the most at once, and others all along the path.
    tried = np.append(energy.argsort()[-16:], np.linspace(0, len(when) - 1, 48).astype(int))
    squares = ((place[tried, None] - place) ** 2).sum(axis=-1)
    highest = (np.exp(-squares / (2 * beam_variance)) @ energy).max()
    return float(highest / (2 * np.pi * beam_variance))
