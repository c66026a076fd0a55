"""Chooses the grid and the steps of a 3-D run, and runs it with or without ablation."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Limit
from tissuecast.laser.model import half_space, schedule
from tissuecast.laser.model.ablation import Ablation
from tissuecast.laser.model.axes import Axis
from tissuecast.laser.model.conduction import Conduction, Grid
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import (
    BASELINE_C,
    BOILING_C,
    LATENT_J_PER_MM3,
    Medium,
    Optics,
    Tissue,
)

MOST_CELLS = 6_000_000
MOST_UPDATES = 1e11
MOST_SWITCHES = 2000
DEEPEST_CRATER_MM = 100
REFINE = Limit(0.25, 8, "At 2 the cells are half as large as usual")
# A step in modes, with its maps of damage, costs about this many explicit updates per cell.
_MODAL_COST = 20


@dataclass(frozen=True, eq=False)
class Problem:
    """One exposure of one tissue, followed to `end_s` with steps that end at each of `times`."""

    exposure: Exposure
    tissue: Tissue
    optics: Optics
    baseline_c: float
    times: Array
    end_s: float
    refine: float = 1.0

    def __post_init__(self) -> None:
        BASELINE_C.require("baseline_c", self.baseline_c)
        REFINE.require("refine", self.refine)

    @cached_property
    def medium(self) -> Medium:
        return Medium.of(self.tissue, self.optics)

    @cached_property
    def steps(self) -> Array:
        exposure, medium = self.exposure, self.medium
        ripple = float(schedule.pulse_jump(exposure, medium))
        jumps, complete = schedule.switches(exposure, MOST_SWITCHES if ripple > 0.2 else 100)
        if not complete and ripple > 1:
            raise InputError(
                f"The exposure has {len(exposure.starts_s):,} pulses, and each adds up to "
                f"{ripple:.3g} K, so they cannot be averaged; the limit is {MOST_SWITCHES // 2:,} "
                "such pulses. Simulate a shorter part of the train."
            )
        first_s = np.clip(exposure.lengths_s.max(), 1e-5, 2e-3)
        crossing_s = math.sqrt(medium.beam_variance) / max(exposure.speed, 1e-30)
        own = schedule.steps(exposure, jumps, self.end_s, first_s, 0.25 / self.refine, crossing_s)
        return np.union1d(own[own < self.end_s], [*self.times[self.times > own[0]], self.end_s])

    @cached_property
    def boils(self) -> bool:
        """Whether the closed form passes 100 °C under the beam."""
        peak = half_space.peak_under_beam(self.exposure, self.medium, self.end_s)
        return self.baseline_c + peak > BOILING_C

    def start(self) -> Conduction | Ablation:
        """The tissue before the laser, on a grid that suits this problem."""
        grid = self._grid()
        cells = math.prod(map(len, grid))
        self._require(cells, "cells", MOST_CELLS)
        if not self.boils:
            self._require(_MODAL_COST * cells * len(self.steps), "cell updates", MOST_UPDATES)
            return Conduction(self.medium, grid, growth=0.15 / self.refine)
        latent = LATENT_J_PER_MM3 / self.tissue.heat_capacity_j_per_mm3_k
        block = Ablation(self.medium, grid, BOILING_C - self.baseline_c, latent)
        span = max(self.exposure.end_s, self.times[-1]) - self.steps[0]
        count = 2 * min(span, self.end_s - self.steps[0]) / block.stable_s
        self._require(cells * (count + _MODAL_COST * len(self.steps)), "cell updates", MOST_UPDATES)
        return block

    def march(self, block: Conduction | Ablation) -> Iterator[float]:
        """Take `block` through the steps, and yield the time after each."""
        for time, _ in zip(self.steps[1:], block.march(self.exposure, self.steps), strict=True):
            yield float(time)

    def _grid(self) -> Grid:
        exposure, medium, refine = self.exposure, self.medium, self.refine
        sigma = math.sqrt(medium.beam_variance)
        reach = 4.5 * math.sqrt(medium.diffusivity * (self.end_s - self.steps[0])) + 3 * sigma
        low, high = exposure.extent
        cell, growth = (0.6 if self.boils else 0.7) * sigma / refine, 0.25 / refine
        core = (3.5 if self.boils else 2) * sigma
        x, y = (Axis.across(low[i] - core, high[i] + core, cell, reach, growth) for i in (0, 1))
        depth = reach + min(7 / medium.absorption, 200)
        if self.boils:
            fluence = half_space.peak_fluence(exposure.until(self.end_s), medium.beam_variance)
            crater = 1.05 * fluence / self.tissue.removal_j_per_mm3(self.baseline_c)
            if crater > DEEPEST_CRATER_MM:
                raise InputError(
                    f"The beam could drill {crater:,.0f} mm deep; the limit is "
                    f"{DEEPEST_CRATER_MM} mm. Check the power, the duration and the beam's radius."
                )
            top = min(sigma / 3, 0.05, 0.3 / min(medium.absorption, 6)) / refine
            slow = 0.03 / refine
            z = Axis.down(lambda d: top + slow * d + growth * max(d - crater, 0), crater + depth)
        else:
            soonest = min(exposure.lengths_s.max(), 0.01)
            skin = max(1 / medium.absorption, math.sqrt(medium.diffusivity * soonest))
            top = min(skin, sigma) / 6 / refine
            z = Axis.down(lambda d: top + 0.6 * growth * d, depth)
        return z, y, x

    @staticmethod
    def _require(count: float, what: str, most: float) -> None:
        if count > most:
            raise InputError(
                f"The simulation needs {count:.2g} {what}; the limit is {most:.2g}. "
                "Shorten the exposure, its path or the times, or lower refine."
            )
