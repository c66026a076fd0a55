"""What a tracker says of the tissue below the surface, and how sure it can be."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError, require_room
from tissuecast.core.kernel import kernel
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.damage import add_damage
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.kalman import POWER_DOUBT, Filters
from tissuecast.laser.model.tissues import BASELINE_C, BOILING_C, Tissue, checked_depths

if TYPE_CHECKING:
    from tissuecast.laser.diffusion.model import DiffusionModel

MOST_DEPTHS = 50
MOST_POINTS = 12_000_000
DEPTH_DOUBT = 0.1
"""Of the distance that heat spreads below the surface, which is unseen: 20% in diffusivity."""
_Z = 1.96


def require_depth(model: "DiffusionModel | None", tissue: object, baseline_c: float | None) -> None:
    """Raise `InputError` unless all is known that depth and damage rest on."""
    missing = {
        "a model learned from a recording with pixel_mm": model and not model.pixel_mm,
        "a named tissue": tissue is None,
        "baseline_c, the tissue's temperature before the laser": baseline_c is None,
    }
    if needed := [name for name, absent in missing.items() if absent]:
        raise InputError(f"Depth and damage need {' and '.join(needed)}.")
    BASELINE_C.require("baseline_c", baseline_c)


class Depths:
    """Temperature and damage at some depths below where the surface first was."""

    def __init__(
        self,
        model: "DiffusionModel",
        tissue: Tissue,
        baseline_c: float,
        block: Conduction,
        depths_mm: ArrayLike,
    ):
        self.depths_mm = checked_depths(depths_mm)
        if not 1 <= len(self.depths_mm) <= MOST_DEPTHS:
            raise InputError(f"Expected 1 to {MOST_DEPTHS} depths, in mm.")
        pixels, remedy = block.surface.size, "Follow fewer depths, or a region"
        require_room(MOST_POINTS, remedy, depths=len(self.depths_mm), pixels=pixels)
        self._tissue, self._baseline_c, self._block = tissue, float(baseline_c), block
        constants = model.constants
        unlike = math.log(constants.diffusivity / tissue.diffusivity_mm2_per_s)
        # Where light, not conduction, takes the heat down, it sets the scale of depth.
        lit = np.exp(-constants.absorption * self.depths_mm / 3) * model.sd_of("absorption")
        self._doubt = np.hypot(
            math.hypot(DEPTH_DOUBT, unlike / 4, model.sd_of("diffusivity") / 2), lit
        )
        self._share = model.share
        # Another diffusivity also changes how much heat is at a depth, even where it is level.
        self._buried = np.where(self.depths_mm > 0, DEPTH_DOUBT**2, 0.0)
        shape = (len(self.depths_mm), *block.surface.shape)
        self._fluence, self._crater_mm = np.zeros(shape[1:]), 0.0
        self._probes = self._aim()
        # Over (mean or top of the band, depth, y, x).
        self._celsius = np.full((2, *shape), float(baseline_c))
        self._omega, self._variance = np.zeros_like(self._celsius), np.zeros(shape)
        self._unseen = np.full(shape[1:], POWER_DOUBT**2)
        self._time_s: float | None = None

    def drill(self, exposure: Exposure, start_s: float, end_s: float) -> None:
        """Note a step in which tissue boiled. All its energy may have deepened the crater."""
        _, y, x = self._block.grid
        variance = self._block.medium.beam_variance
        count = min(int(exposure.speed * (end_s - start_s) / math.sqrt(variance)), 100) + 2
        edges = start_s + (end_s - start_s) / (count - 1) * np.arange(count)
        energy, when = exposure.deposits(edges)
        place = exposure.position(when)
        across = y.shares(place[:, 1], variance) / y.widths
        self._fluence += (across.T * energy) @ (x.shares(place[:, 0], variance) / x.widths)
        self._crater_mm = self._fluence.max() / self._tissue.removal_j_per_mm3(self._baseline_c)
        self._probes = self._aim()

    def pass_time(self, time_s: float) -> None:
        """Count the damage up to a time between two frames, with a band that has not narrowed."""
        self._settle(time_s, self._unseen, np.zeros(len(self.depths_mm)), 0.0)

    def estimate(
        self, time_s: float, doubt: Array, filters: Filters, growth: float | None
    ) -> tuple[Array, Array, Array, Array]:
        """The mean, its deviation, Ω, and Ω at the top of the 95% band.

        Args:
            doubt: The variance of a rise of 1 K, over (y, x).
            growth: The least by which the variance grows, if there was no frame.
        """
        self._unseen = doubt + (self._share**2 + (POWER_DOUBT**2 if self._crater_mm else 0))
        filtered = filters.variance(self._probes[: len(self.depths_mm)])
        sd = self._settle(time_s, self._unseen, filtered, -np.inf if growth is None else growth)
        return self._celsius[0], sd, self._omega[0].copy(), self._omega[1].copy()

    def _settle(self, time_s: float, doubt: Array, filtered: Array, growth: float) -> Array:
        layers = self._block.layers(self._probes, np.float32)
        last, self._celsius = self._celsius, np.empty_like(self._celsius)
        sd = np.empty_like(self._variance)
        filled = (self._variance, sd, self._celsius)
        tops = layers[len(sd) :].max(axis=(1, 2)) * (self.depths_mm > 0)
        _band(layers, tops, doubt, self._buried, filtered, growth, self._baseline_c, *filled)
        step_s = 0.0 if self._time_s is None else time_s - self._time_s
        add_damage(self._omega, self._tissue.damage, last, self._celsius, step_s)
        self._time_s = time_s
        return sd

    def _aim(self) -> Array:
        """Probes at each depth below the crater's floor, then as much higher as it might be."""
        deepest = (1 + _Z * POWER_DOUBT) * self._crater_mm
        higher = (self.depths_mm - deepest) * np.exp(-_Z * self._doubt)
        return self._block.probes(np.concatenate([self.depths_mm - self._crater_mm, higher]))


@kernel
def _band(
    layers: Array,
    tops: Array,
    doubt: Array,
    buried: Array,
    filtered: Array,
    growth: float,
    baseline_c: float,
    variance: Array,
    sd: Array,
    celsius: Array,
) -> None:
    """Fill the last three. `layers` has the rise at each depth, then at each of the higher ones.

    Heat that goes deeper also goes wider. A Gaussian of height `tops` whose variance is a third
    larger is top · (rise / top)^¾.
    """
    depths, rows, columns = variance.shape
    for k in range(depths):
        for j in range(rows):
            for i in range(columns):
                rise, higher = layers[k, j, i], abs(layers[depths + k, j, i])
                wider = max(math.sqrt(higher * math.sqrt(higher * abs(tops[k]))) - higher, 0)
                misplaced = (abs(layers[depths + k, j, i] - rise) + wider) / _Z
                own = misplaced * misplaced + (doubt[j, i] + buried[k]) * rise * rise + filtered[k]
                variance[k, j, i] = max(own, variance[k, j, i] + growth)
            for i in range(columns):
                sd[k, j, i] = math.sqrt(variance[k, j, i])
            for i in range(columns):
                celsius[0, k, j, i] = baseline_c + layers[k, j, i]
            for i in range(columns):
                mean = celsius[0, k, j, i]
                celsius[1, k, j, i] = max(min(mean + _Z * sd[k, j, i], BOILING_C), mean)
