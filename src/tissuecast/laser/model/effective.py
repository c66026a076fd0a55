"""The small diffusion model that is fitted to a video: the linear bioheat equation on a coarse
grid, a surface that may boil or radiate, and a camera. Lengths are in the recording's unit."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import tee
from typing import NamedTuple

import numpy as np
from scipy.special import exprel

from tissuecast.core.errors import require_room
from tissuecast.laser.model import schedule
from tissuecast.laser.model.axes import Axis
from tissuecast.laser.model.camera import readings
from tissuecast.laser.model.conduction import Conduction, Grid
from tissuecast.laser.model.damage import ZERO_C
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import Medium

MOST_CELLS = 4_000_000
MOST_UPDATES = 10**10
_MOST_SWITCHES = 400
_ROOM_K = 300.0
SWEEP_S = 1 / 300
"""A fast beam is followed in steps this short, however slow the video that was learned from."""


class Constants(NamedTuple):
    """Effective values: together they reproduce a video, but none is a property of the tissue.

    Attributes:
        gain, diffusivity, absorption, loss: As in `Medium`.
        beam_sigma, blur: Standard deviations of the beam and of the camera's blur.
        aspect: How many times longer lengths appear along y than along x.
        radiation: The part of `loss` that, at 300 K, follows the fourth power of temperature.
        cap_c: At which the surface boils; infinite if it was not seen to.
        x, y: From the place that the exposure states to the place where the video shows the beam.
        clock_s: From the time that the exposure states to the time on the video's clock.
    """

    gain: float
    beam_sigma: float
    diffusivity: float
    absorption: float
    loss: float
    aspect: float
    blur: float
    lag_s: float
    radiation: float = 0.0
    cap_c: float = math.inf
    ambient_c: float = 0.0
    x: float = 0.0
    y: float = 0.0
    clock_s: float = 0.0

    @property
    def medium(self) -> Medium:
        return Medium(self.diffusivity, self.gain, self.beam_sigma**2, self.absorption, self.loss)

    @property
    def unseen(self) -> "Constants":
        """Those that the surface's rise depends on, with the rest, which are the camera's, at 0."""
        linear = not self.radiation and self.cap_c == math.inf
        ambient_c = 0 if linear else self.ambient_c
        return self._replace(blur=0, lag_s=0, x=0, y=0, clock_s=0, ambient_c=ambient_c)


class Resolution(NamedTuple):
    """The finest cell and layer, the first step after a switch, and the longest with the laser on.

    A model keeps the resolution at which it was fitted, since its constants make up for it.
    """

    cell: float
    layer: float
    first_s: float
    longest_s: float

    def boiling(self, diffusivity: float, lit_s: float) -> "Resolution":
        """Boiling is applied between steps, so heat must not spread far within one."""
        return self._replace(longest_s=max(self.cell**2 / diffusivity / 8, lit_s / 300))

    def finer(self) -> "Resolution":
        """With so thin a first layer that most of its error is gone, and shorter first steps."""
        return self._replace(layer=self.layer / 4, first_s=self.first_s / 2)

    def depths(self, constants: Constants, span_s: float) -> Axis:
        light = min(4 / constants.absorption, 100 * self.cell)
        reach = 3 * math.sqrt(constants.diffusivity * span_s) + light
        return Axis.down(lambda depth: self.layer + 0.45 * depth, reach)


@dataclass(frozen=True, eq=False)
class Course:
    """One exposure's grid and steps. They stay fixed while the constants are varied."""

    exposure: Exposure
    grid: Grid
    steps: Array

    @classmethod
    def of(
        cls, exposure: Exposure, end_s: float, constants: Constants, resolution: Resolution
    ) -> "Course":
        cell, _, first_s, longest_s = resolution
        jumps = schedule.switches(exposure, _MOST_SWITCHES)[0]
        crossing_s = max(min(first_s, SWEEP_S), cell / max(exposure.speed, 1e-30))
        steps = schedule.steps(exposure, jumps, end_s, first_s, 0.15, min(longest_s, crossing_s))
        span_s = steps[-1] - steps[0]
        reach = 4 * math.sqrt(constants.diffusivity * span_s) + 4 * cell
        low, high = exposure.extent
        x, y = (
            Axis.across(low[i] - 3 * cell, high[i] + 3 * cell, cell, reach, 0.3) for i in (0, 1)
        )
        z, remedy = resolution.depths(constants, span_s), "Shorten the exposure or its path"
        require_room(MOST_CELLS, remedy, layers=len(z), rows=len(y), columns=len(x))
        require_room(MOST_UPDATES, remedy, cells=len(z) * len(y) * len(x), steps=len(steps))
        return cls(exposure, (z, y, x), steps)

    def reach(self, constants: Constants, y: Array, x: Array) -> tuple[slice, slice]:
        """The rows and columns, one at least, that heat can have reached."""

        def within(points: Array, axis: Axis) -> slice:
            margin = 4 * constants.blur
            first, last = points.searchsorted([axis.edges[0] - margin, axis.edges[-1] + margin])
            return slice(max(first - 1, 0), last + 1)

        return within(y - constants.y, self.grid[1]), within(x - constants.x, self.grid[2])

    def frames(
        self, variants: Sequence[Constants], times: Array, y: Array, x: Array
    ) -> list[Iterator[tuple[int, Array]]]:
        """For each variant, the number of each of `times` after the laser's start and the rise that
        is seen then. Variants that differ only in the camera share a run, so read them in step."""
        unseen = [each.unseen for each in variants]
        runs = {each: list(tee(self._surfaces(each), unseen.count(each))) for each in unseen}
        return [self._seen(each, runs[each.unseen].pop(), times, y, x) for each in variants]

    def _surfaces(self, constants: Constants) -> Iterator[Array]:
        block = Conduction(constants.medium, self.grid, constants.aspect, growth=0.3)
        energies = block.march(self.exposure, self.steps)
        for step_s, energy in zip(np.diff(self.steps).tolist(), energies, strict=True):
            shed_heat(block, constants, step_s, energy > 0)
            yield block.surface.copy()

    def _seen(
        self, constants: Constants, surfaces: Iterator[Array], times: Array, y: Array, x: Array
    ) -> Iterator[tuple[int, Array]]:
        rows = self.grid[1].view(y - constants.y, constants.blur**2)
        columns = self.grid[2].view(x - constants.x, constants.blur**2).T
        on_its_clock = times - constants.clock_s
        for frame, seen in readings(surfaces, self.steps, on_its_clock, constants.lag_s):
            yield frame, rows @ seen @ columns


def shed_heat(block: Conduction, constants: Constants, step_s: float, lit: bool) -> bool:
    """Take out what the last step radiated and boiled away. True if it boiled any."""
    if constants.radiation:
        rise = np.maximum(block.to_cells(block.surface), 0)
        hot, room = rise + (constants.ambient_c + ZERO_C), constants.ambient_c + ZERO_C
        # How far a unit of flux lowers the surface in this step; then one implicit Newton step.
        response = step_s * block.at_surface**2 @ exprel(-block.rates[0] * step_s)
        strength = response * constants.diffusivity * constants.radiation / _ROOM_K**3
        cubed = hot * hot * hot
        drop = strength * (cubed * hot - room**4) / (4 + 4 * strength * cubed)
        block.lower(drop, block.at_surface, step_s)
    if lit and constants.cap_c < math.inf:
        excess = block.to_cells(block.surface) - (constants.cap_c - constants.ambient_c)
        if excess.max() > 0:
            block.lower(np.maximum(excess, 0), block.source, step_s)
            return True
    return False
