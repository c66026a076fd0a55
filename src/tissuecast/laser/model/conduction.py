"""The linear bioheat equation on a grid, stepped exactly in the eigenmodes of its three axes."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.kernel import kernel
from tissuecast.laser.model import schedule
from tissuecast.laser.model.axes import Axis
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import Medium

Grid = tuple[Axis, Axis, Axis]
"""Depth, y and x."""

_STEPS_AT_ONCE = 512
_NEGLIGIBLE = 1e-25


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
        self._y_weighted = np.ascontiguousarray(self._y_modes.T * y.widths)
        self._x_weighted = np.ascontiguousarray(self._x_modes * x.widths[:, None])
        self._x_to_cells = np.ascontiguousarray(self._x_modes.T)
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
            bounds, *heat = self._fresh_heat(exposure, block)
            state = (self.amplitudes, self.surface, self.at_surface, *self.rates)
            for i in range(len(block) - 1):
                yield _advance(*state, block[i + 1] - block[i], bounds[i], bounds[i + 1], *heat)

    def lower(self, drop: Array, source: Array, step_s: float) -> None:
        """Lower the surface by `drop` over (y, x), as a sink shaped in depth like `source` would
        have done over the last `step_s`."""
        sink = (self.at_surface, self.rates[0], source, step_s)
        _subtract(self.amplitudes, self.surface, *sink, self.to_modes(drop))

    def probes(self, depths: ArrayLike) -> Array:
        """The matrix from amplitudes over depth to values at `depths`."""
        return self.grid[0].interpolation(depths) @ self.depth_modes

    def layers(self, probes: Array, dtype: type = np.float64) -> Array:
        """The rise over (probe, y, x). It takes half as long in single precision."""
        amplitudes: Array = self.amplitudes.astype(dtype, copy=False)
        # Products of a row or a layer at a time are too small for BLAS to wake its threads for.
        modes = (probes.astype(dtype, copy=False) @ amplitudes.swapaxes(0, 1)).swapaxes(0, 1)
        along = modes @ self._x_to_cells.astype(dtype, copy=False)
        return self._y_modes.astype(dtype, copy=False) @ along

    def to_cells(self, modes: Array) -> Array:
        return self._y_modes.dot(modes.dot(self._x_to_cells))

    def to_modes(self, cells: Array) -> Array:
        return self._y_weighted.dot(cells).dot(self._x_weighted)

    def _fresh_heat(self, exposure: Exposure, times: Array) -> tuple[NDArray[Any], ...]:
        """Lumps of heat: the first of each step, then the last arguments of `_advance`."""
        medium, (_, y, x) = self.medium, self.grid
        given = exposure.energy_j(times)
        lit_s = (times[1:] - times[:-1]) * (given[1:] > given[:-1])
        # Fresh heat falls as 1/√age, so for second order the first span must go as growth².
        fresh_s = self._growth / 0.3 * medium.beam_variance / (2 * medium.diffusivity)
        edges = schedule.ages(medium, exposure.speed, lit_s.max(), fresh_s, self._growth)
        bounds, spans, ends = _spans(times, lit_s, edges)
        energy, when = (part[:, 0] for part in exposure.deposits(spans))
        place = exposure.position(when if exposure.moves else times[:1])
        across = y.shares(place[:, 1], medium.beam_variance * self._aspect) @ self._y_modes
        along = x.shares(place[:, 0], medium.beam_variance / self._aspect) @ self._x_modes
        half = np.minimum(when - spans[:, 0], spans[:, 1] - when)
        lumps = np.array([energy, ends - when, half])
        return bounds, lumps, medium.gain * self.source, across, along


@kernel
def _spans(times: Array, lit_s: Array, edges: Array) -> tuple[NDArray[np.int64], Array, Array]:
    """Cut each lit step at the ages `edges`: its first span, each span's times, its step's end."""
    bounds = np.zeros(len(times), np.int64)
    for i in range(len(lit_s)):
        count = 0
        while edges[count] < lit_s[i]:
            count += 1
        bounds[i + 1] = bounds[i] + count
    spans, ends = np.empty((bounds[-1], 2)), np.empty(bounds[-1])
    for i in range(len(lit_s)):
        for span in range(bounds[i], bounds[i + 1]):
            rank, ends[span] = span - bounds[i], times[i + 1]
            # A step's own start, not a rounded one, lest a very short pulse fall between two steps.
            oldest = span == bounds[i + 1] - 1
            spans[span, 0] = times[i] if oldest else times[i + 1] - edges[rank + 1]
            spans[span, 1] = times[i + 1] - edges[rank]
    return bounds, spans, ends


@kernel
def _mean_decay(exponent: float) -> float:
    """The mean of exp(−x) from 0 to `exponent`."""
    return -math.expm1(-exponent) / exponent if exponent > 1e-12 else 1.0


@kernel
def _advance(
    amplitudes: Array,
    surface: Array,
    at_surface: Array,
    z_rates: Array,
    y_rates: Array,
    x_rates: Array,
    step_s: float,
    first: int,
    last: int,
    lumps: Array,
    down: Array,
    across: Array,
    along: Array,
) -> float:
    """Decay every mode, add lumps `first` to `last`, and sum the modes at the surface.

    The rows of `lumps` are energy, mean age and half of the span of age. `across` and `along` have
    a row for each lump, or one for all. Returns the energy.
    """
    layers, rows, columns = amplitudes.shape
    count, given = last - first, 0.0
    # The first row of each is the decay over the step, and the others are the lumps' amplitudes.
    z, y = np.empty((count + 1, layers)), np.empty((count + 1, rows))
    x = np.empty((count + 1, columns))
    for n in range(count + 1):
        lump = first + n - 1
        place, age = min(lump, len(across) - 1), lumps[1, lump] if n else step_s
        for k in range(layers):
            # The fast modes in depth need their mean over the span, exact for steady power.
            half = lumps[2, lump] if n else 0.0
            z[n, k] = math.exp(-z_rates[k] * (age - half)) * _mean_decay(2 * half * z_rates[k])
            z[n, k] *= lumps[0, lump] * down[k] if n else 1.0
        for j in range(rows):
            y[n, j] = math.exp(-y_rates[j] * age) * (across[place, j] if n else 1.0)
        for i in range(columns):
            x[n, i] = math.exp(-x_rates[i] * age) * (along[place, i] if n else 1.0)
        given += lumps[0, lump] if n else 0.0
    for j in range(rows):
        for i in range(columns):
            surface[j, i] = 0.0
        for k in range(layers):
            decay = z[0, k] * y[0, j]
            for i in range(columns):
                decayed = amplitudes[k, j, i] * decay * x[0, i]
                # Numbers near underflow are a hundred times slower.
                amplitudes[k, j, i] = decayed if abs(decayed) > _NEGLIGIBLE else 0.0
            for n in range(1, count + 1):
                weight = z[n, k] * y[n, j]
                for i in range(columns):
                    amplitudes[k, j, i] += weight * x[n, i]
            for i in range(columns):
                surface[j, i] += at_surface[k] * amplitudes[k, j, i]
    return given


@kernel
def _subtract(
    amplitudes: Array,
    surface: Array,
    at_surface: Array,
    rates: Array,
    source: Array,
    step_s: float,
    image: Array,
) -> None:
    total = 0.0
    for k in range(len(source)):
        total += at_surface[k] * source[k] * _mean_decay(rates[k] * step_s)
    for k in range(len(source) + 1):
        deep = k < len(source)
        target = amplitudes[k] if deep else surface
        share = source[k] * _mean_decay(rates[k] * step_s) / total if deep else 1.0
        for j in range(image.shape[0]):
            for i in range(image.shape[1]):
                target[j, i] -= share * image[j, i]
