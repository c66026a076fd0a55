"""The bioheat equation in enthalpy form, with a surface that recedes.

A cell warms to 100 °C and stays there while further heat boils it. Vapour does not come back.
Once a column's top cell has taken its latent heat it is gone, and the beam falls on the next.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.laser.model.conduction import Grid
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import Medium

_UPDATES_AT_ONCE = 2e8


class Ablation:
    """The rise in a block of tissue that may boil, as it changes. Heat is counted in K mm³.

    Args:
        boiling: The rise at which tissue boils.
        latent: The latent heat over the heat capacity, in K.

    Attributes:
        top: The first cell of each column that is still there.
        lost: The heat that the air and the blood have taken.
    """

    def __init__(self, medium: Medium, grid: Grid, boiling: float, latent: float):
        self.medium, self.grid, self._boiling, self._latent = medium, grid, boiling, latent
        shape = tuple(len(axis) for axis in grid)
        # A border of empty cells spares the kernel its edge cases.
        self._rise, self._spare, self._solid = np.zeros((3, *(n + 2 for n in shape)))
        self._solid[1:-1, 1:-1, 1:-1] = 1
        self._boiled = np.zeros(shape)
        self.top = np.zeros(shape[1:], np.int64)
        self.lost = 0.0
        links = [np.pad(medium.diffusivity / np.diff(axis.nodes), 1) for axis in grid]
        self._links = [
            np.array([link[:-1], link[1:]]) / axis.widths
            for link, axis in zip(links, grid, strict=True)
        ]
        cooling = medium.diffusivity * medium.loss / grid[0].widths[0] + medium.perfusion
        self.stable_s = 1 / (sum(link.sum(axis=0).max() for link in self._links) + cooling)

    @property
    def rise(self) -> Array:
        """Over (depth, y, x). A cell that is gone stays at the boil."""
        return self._rise[1:-1, 1:-1, 1:-1]

    @property
    def surface(self) -> Array:
        return np.take_along_axis(self.rise, self.top[None], 0)[0]

    def heat(self) -> tuple[float, float]:
        """The heat in the tissue that is left, and the heat that went into vapour."""
        z, y, x = (axis.widths for axis in self.grid)
        solid = self._solid[1:-1, 1:-1, 1:-1]
        kept, gone = self.rise * solid, self._boiled + self.rise * (1 - solid)
        return float(kept @ x @ y @ z), float(gone @ x @ y @ z)

    def march(self, exposure: Exposure, times: Array) -> Iterator[None]:
        """Step from each of `times` to the next."""
        crossing_s = 0.5 * math.sqrt(self.medium.beam_variance) / max(exposure.speed, 1e-30)
        at_once = math.ceil(_UPDATES_AT_ONCE / self._boiled.size)
        for start, end in pairwise(times):
            lit = exposure.energy_j(end) > exposure.energy_j(start)
            longest = min(self.stable_s / 2, crossing_s) if lit else 0.9 * self.stable_s
            edges = np.linspace(start, end, math.ceil((end - start) / longest) + 1)
            for first in range(0, len(edges) - 1, at_once):
                self._run(exposure, edges[first : first + at_once + 1])
            yield

    def _run(self, exposure: Exposure, edges: Array) -> None:
        medium, (z, y, x) = self.medium, self.grid
        step_s = (edges[-1] - edges[0]) / (len(edges) - 1)
        energies, when = exposure.deposits(edges)
        place = exposure.position(when[energies > 0])
        across = iter(y.shares(place[:, 1], medium.beam_variance) / y.widths)
        along = iter(x.shares(place[:, 0], medium.beam_variance) / x.widths)
        down, across_y, along_x = (step_s * link for link in self._links)
        absorbed = -np.expm1(-medium.absorption * z.widths)
        absorbed[-1] = 1
        blood, air = step_s * medium.perfusion, step_s * medium.diffusivity * medium.loss
        for energy in energies:
            if blood:
                self.lost += blood * self.heat()[0]
            _conduct(self._rise, self._spare, self._solid, down, across_y, along_x, blood)
            self._rise, self._spare = self._spare, self._rise
            if air:
                flux = air * self.surface
                cooled = self.surface - flux / z.widths[self.top]
                np.put_along_axis(self.rise, self.top[None], cooled[None], 0)
                self.lost += y.widths @ flux @ x.widths
            if energy > 0:
                fluence = np.outer(medium.gain * energy * next(across), next(along))
                state = (self._rise, self._solid, self._boiled, self.top)
                _absorb(*state, fluence, absorbed, z.widths, self._boiling, self._latent)


@kernel
def _conduct(
    u: Array, new: Array, solid: Array, z: Array, y: Array, x: Array, blood: float
) -> None:
    """One explicit step. `z`, `y` and `x` hold each cell's links to the cells before and after."""
    for k in range(z.shape[1]):
        for j in range(y.shape[1]):
            up, down, front, back = z[0, k], z[1, k], y[0, j], y[1, j]
            for i in range(x.shape[1]):
                here = u[k + 1, j + 1, i + 1]
                flow = (
                    up * solid[k, j + 1, i + 1] * (u[k, j + 1, i + 1] - here)
                    + down * (u[k + 2, j + 1, i + 1] - here)
                    + front * solid[k + 1, j, i + 1] * (u[k + 1, j, i + 1] - here)
                    + back * solid[k + 1, j + 2, i + 1] * (u[k + 1, j + 2, i + 1] - here)
                    + x[0, i] * solid[k + 1, j + 1, i] * (u[k + 1, j + 1, i] - here)
                    + x[1, i] * solid[k + 1, j + 1, i + 2] * (u[k + 1, j + 1, i + 2] - here)
                )
                new[k + 1, j + 1, i + 1] = here + solid[k + 1, j + 1, i + 1] * (flow - blood * here)


@kernel
def _absorb(
    u: Array,
    solid: Array,
    boiled: Array,
    top: NDArray[np.int64],
    fluence: Array,
    absorbed: Array,
    widths: Array,
    boiling: float,
    latent: float,
) -> None:
    """Send each column's `fluence` down it. What a vanished cell did not need goes to the next."""
    last = len(widths) - 1
    for j in range(top.shape[0]):
        for i in range(top.shape[1]):
            light, spare, k = fluence[j, i], 0.0, top[j, i]
            while k <= last and light + spare > 1e-12:
                taken = light * absorbed[k]
                light -= taken
                warmed = u[k + 1, j + 1, i + 1] + (taken + spare) / widths[k]
                u[k + 1, j + 1, i + 1] = min(warmed, boiling)
                boiled[k, j, i] += max(warmed - boiling, 0.0)
                spare = 0.0
                if k == top[j, i] and k < last and warmed >= boiling and boiled[k, j, i] >= latent:
                    spare = (boiled[k, j, i] - latent) * widths[k]
                    boiled[k, j, i] = latent
                    solid[k + 1, j + 1, i + 1] = 0.0
                    top[j, i] = k + 1
                k += 1
