"""What a tracker says of the tissue below the surface, and how sure it can be."""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.damage import add_damage
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.kalman import POWER_DOUBT, Filters
from tissuecast.laser.model.tissues import BASELINE_C, BOILING_C, DEPTH_MM, Tissue

if TYPE_CHECKING:
    from tissuecast.laser.diffusion.model import DiffusionModel

MOST_DEPTHS = 50
DEPTH_DOUBT = 0.1
"""Of the scale of depth, which the surface does not show: 20% in diffusivity."""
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
        self.depths_mm = np.array(depths_mm, dtype=float, ndmin=1)
        if self.depths_mm.ndim != 1 or not 1 <= len(self.depths_mm) <= MOST_DEPTHS:
            raise InputError(f"Expected 1 to {MOST_DEPTHS} depths, in mm.")
        for depth in self.depths_mm:
            DEPTH_MM.require("A depth", depth)
        self._tissue, self._baseline_c, self._block = tissue, baseline_c, block
        constants = model.constants
        unlike = math.log(constants.diffusivity / tissue.diffusivity_mm2_per_s)
        # Where light, not conduction, takes the heat down, it sets the scale of depth.
        lit = np.exp(-constants.absorption * self.depths_mm / 3) * model.sd_of("absorption")
        self._doubt = np.hypot(
            math.hypot(DEPTH_DOUBT, unlike / 4, model.sd_of("diffusivity") / 2), lit
        )
        self._share = model.share
        shape = (len(self.depths_mm), *block.surface.shape)
        self._fluence, self._crater_mm = np.zeros(shape[1:]), 0.0
        self._probes = self._aim()
        self._now, self._sd = np.full(shape, float(baseline_c)), np.zeros(shape)
        self._last = np.stack([self._now, self._now])
        self._omega = np.zeros_like(self._last)

    def drill(self, exposure: Exposure, start_s: float, end_s: float) -> None:
        """Note a step in which tissue boiled. All its energy may have deepened the crater."""
        _, y, x = self._block.grid
        variance = self._block.medium.beam_variance
        count = min(int(exposure.speed * (end_s - start_s) / math.sqrt(variance)), 100) + 2
        energy, when = exposure.deposits(np.linspace(start_s, end_s, count))
        place = exposure.position(when)
        across = y.shares(place[:, 1], variance) / y.widths
        self._fluence += (across.T * energy) @ (x.shares(place[:, 0], variance) / x.widths)
        self._crater_mm = self._fluence.max() / self._tissue.removal_j_per_mm3(self._baseline_c)
        self._probes = self._aim()

    def pass_time(self, step_s: float) -> None:
        """Count the damage of a step that ends between two frames."""
        self._now = self._block.layers(self._probes[: len(self._now)]) + self._baseline_c
        self.settle(self._sd, step_s)

    def estimate(self, doubt: Array, filters: Filters) -> Array:
        """Read the depths off the model. Returns their variance, given that of a rise of 1 K."""
        layers = self._block.layers(self._probes)
        rise, higher = layers[: len(self._now)], layers[len(self._now) :]
        self._now = rise + self._baseline_c
        doubt = doubt + self._share**2 + (POWER_DOUBT**2 if self._crater_mm else 0)
        filtered = filters.variance(self._probes[: len(rise)])[:, None, None]
        return ((higher - rise) / _Z) ** 2 + doubt * rise**2 + filtered

    def settle(self, sd: Array, step_s: float) -> tuple[Array, Array, Array, Array]:
        """Count a step's damage. Returns the mean, `sd`, Ω, and Ω at the top of the 95% band."""
        high = np.maximum(np.minimum(self._now + _Z * sd, BOILING_C), self._now)
        both, self._sd = np.stack([self._now, high]), sd
        add_damage(self._omega, self._tissue.damage, self._last, both, step_s)
        self._last = both
        return self._now, sd, *self._omega.copy()

    def _aim(self) -> Array:
        """Probes at each depth below the crater's floor, then as much higher as it might be."""
        depths = np.maximum(self.depths_mm - self._crater_mm, 0)
        higher = (self.depths_mm - (1 + _Z * POWER_DOUBT) * self._crater_mm) * np.exp(
            -_Z * self._doubt
        )
        return self._block.probes(np.append(depths, np.maximum(higher, 0)))
