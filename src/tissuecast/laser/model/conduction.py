"""The linear bioheat equation on a grid, stepped exactly in the eigenmodes of its three axes."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import exprel

from tissuecast.core.kernel import kernel
from tissuecast.laser.model import schedule
from tissuecast.laser.model.axes import Axis
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import Medium

Grid = tuple[Axis, Axis, Axis]
"""Depth, y and x."""

_STEPS_AT_ONCE = 128


class Conduction:
    """The rise in a block of tissue, as it changes.

    Args:
        aspect: How many times longer than along x lengths appear along y, as in a slanted view.
        growth: Of the spans of age over which fresh heat is lumped.

    Attributes:
        amplitudes: Of the modes over (depth, y, x).
        surface: The amplitudes of the modes over (y, x) at depth 0.
        rates: At which each axis's modes decay, in 1/s.
        source: The amplitudes over depth of a unit of absorbed heat.
    """

    def __init__(self, medium: Medium, grid: Grid, aspect: float = 1.0, growth: float = 0.15):
        z, y, x = self.grid = grid
        self.medium, self._aspect, self._growth = medium, aspect, growth
        depth_values, self.depth_modes = z.modes(medium.loss)
        (y_values, self._y_modes), (x_values, self._x_modes) = y.cosines, x.cosines
        self._y_weighted, self._x_weighted = self._y_modes.T * y.widths, self._x_modes.T * x.widths
        self.rates = (
            medium.diffusivity * depth_values + medium.perfusion,
            medium.diffusivity * y_values * aspect,
            medium.diffusivity * x_values / aspect,
        )
        self.source = z.absorbed(medium.absorption) @ self.depth_modes
        self.at_surface = np.ascontiguousarray(self.depth_modes[0])
        self.amplitudes = np.zeros((len(z), len(y), len(x)))
        self.surface = np.zeros((len(y), len(x)))

    def march(self, exposure: Exposure, times: Array) -> Iterator[float]:
        """Step from each of `times` to the next, and yield the energy that the step gave."""
        for start in range(0, len(times) - 1, _STEPS_AT_ONCE):
            block = times[start : start + _STEPS_AT_ONCE + 1]
            lengths = np.diff(block)
            step, energy, *heat = self._fresh_heat(exposure, block)
            bounds = step.searchsorted(np.arange(len(block))).tolist()
            decays = [np.exp(-lengths[:, None] * rates) for rates in self.rates]
            for i, given in enumerate(np.bincount(step, energy, len(lengths)).tolist()):
                _advance(
                    self.amplitudes,
                    *(decay[i] for decay in decays),
                    *(part[bounds[i] : bounds[i + 1]] for part in heat),
                    self.at_surface,
                    self.surface,
                )
                yield given

    def lower(self, drop: Array, source: Array, step_s: float) -> None:
        """Lower the surface by `drop` over (y, x), as a sink shaped in depth like `source` would
        have done over the last `step_s`."""
        profile = source * exprel(-self.rates[0] * step_s)
        modes = self.to_modes(drop)
        _subtract(self.amplitudes, profile / (profile @ self.at_surface), modes)
        self.surface -= modes

    def probes(self, depths: ArrayLike) -> Array:
        """The matrix from amplitudes over depth to values at `depths`."""
        return self.grid[0].interpolation(depths) @ self.depth_modes

    def layers(self, probes: Array) -> Array:
        """The rise over (probe, y, x)."""
        return self.to_cells(np.tensordot(probes, self.amplitudes, 1))

    def to_cells(self, modes: Array) -> Array:
        return self._y_modes @ (modes @ self._x_modes.T)

    def to_modes(self, cells: Array) -> Array:
        return self._y_weighted @ cells @ self._x_weighted.T

    def _fresh_heat(self, exposure: Exposure, times: Array) -> tuple[Array, ...]:
        """Lumps of heat: each one's step, energy, and amplitudes on each axis at the step's end."""
        medium, (_, y, x) = self.medium, self.grid
        ends, lengths, lit = times[1:], np.diff(times), np.diff(exposure.energy_j(times)) > 0
        spreading_s = medium.beam_variance / (2 * medium.diffusivity)
        oldest = lengths[lit].max(initial=0)
        edges = schedule.ages(medium, exposure.speed, oldest, spreading_s, self._growth)
        counts = np.where(lit, edges.searchsorted(lengths), 0)
        step, rank = np.repeat(np.arange(len(ends)), counts), schedule.ranks(counts)
        young, old = edges[rank], np.minimum(edges[rank + 1], lengths[step])
        # A step's own start, not a rounded one, lest a very short pulse fall between two steps.
        since = np.where(old < lengths[step], ends[step] - old, times[step])
        energy, when = exposure.deposits(np.column_stack([since, ends[step] - young]))
        age = (ends[step, None] - when).clip(young[:, None], old[:, None])
        # The fast modes in depth need their mean over the span, which is exact for steady power.
        half = np.minimum(age - young[:, None], old[:, None] - age)
        down = np.exp(-self.rates[0] * (age - half)) * exprel(-2 * half * self.rates[0])
        place = exposure.position(when[:, 0] if exposure.moves else ends[:1])
        across = y.shares(place[:, 1], medium.beam_variance * self._aspect) @ self._y_modes
        along = x.shares(place[:, 0], medium.beam_variance / self._aspect) @ self._x_modes
        return (
            step,
            energy[:, 0],
            medium.gain * energy * self.source * down,
            across * np.exp(-self.rates[1] * age),
            along * np.exp(-self.rates[2] * age),
        )


@kernel
def _advance(
    amplitudes: Array,
    z_decay: Array,
    y_decay: Array,
    x_decay: Array,
    z_heat: Array,
    y_heat: Array,
    x_heat: Array,
    at_surface: Array,
    surface: Array,
) -> None:
    """Decay every mode, add the lumps of fresh heat, and sum the modes at the surface."""
    layers, rows, columns = amplitudes.shape
    for j in range(rows):
        for i in range(columns):
            surface[j, i] = 0.0
        for k in range(layers):
            decay = z_decay[k] * y_decay[j]
            for i in range(columns):
                amplitudes[k, j, i] *= decay * x_decay[i]
            for lump in range(len(z_heat)):
                weight = z_heat[lump, k] * y_heat[lump, j]
                for i in range(columns):
                    amplitudes[k, j, i] += weight * x_heat[lump, i]
            for i in range(columns):
                surface[j, i] += at_surface[k] * amplitudes[k, j, i]


@kernel
def _subtract(amplitudes: Array, profile: Array, image: Array) -> None:
    for k in range(len(profile)):
        for j in range(image.shape[0]):
            for i in range(image.shape[1]):
                amplitudes[k, j, i] -= profile[k] * image[j, i]
