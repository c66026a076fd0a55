"""Kalman filters for the modes in depth under each lateral cosine, and for the camera's lag.

Cosines do not mix, and a filter depends on its cosine only through the wavenumber. So covariances
are kept at a few wavenumbers and the gains are interpolated, which makes it cheap to advance them
at every step: frames may come at any times, or not at all.
"""

import math

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.laser.model.camera import catch_up, lag_weights
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.exposure import Array

POWER_DOUBT = 0.3
"""The share by which the stated power may be wrong."""
_DOUBT_LASTS_S = 0.3
_DRIFT_K = 1.0
"""How far unmodelled heating or cooling moves a pixel in a second."""
_UNSEEN_PAST_S = 5.0
_WAVENUMBERS = 20


class Filters:
    """Corrects a `Conduction` on even cells from frames of its surface.

    Attributes:
        reading: The amplitudes of what the camera would read now, before its blur.
    """

    def __init__(self, block: Conduction, blur: float, lag_s: float, noise_k: float):
        medium, (_, y, x) = block.medium, block.grid
        self._block, self._lag_s = block, lag_s
        squares = y.cosines[0][:, None] + x.cosines[0]
        self._blurring = np.exp(-squares * blur**2 / 2)
        kept = np.linspace(0, 1, _WAVENUMBERS) ** 3 * squares.max()
        place = np.interp(squares, kept, np.arange(_WAVENUMBERS)).clip(max=_WAVENUMBERS - 1.001)
        self._lower, self._upper_share = place.astype(np.uint32), place % 1
        self._seen = np.exp(-kept * blur**2 / 2)
        self._rates = np.maximum(block.rates[0] + medium.diffusivity * kept[:, None], 1e-6)
        cell, area = y.widths[0] * x.widths[0], y.widths.sum() * x.widths.sum()
        self._noise = noise_k**2 * cell
        counts = np.bincount(np.rint(place).astype(int).ravel(), minlength=_WAVENUMBERS)
        self._per_area = counts / area

        # Both kinds of process noise are shaped in depth like the laser's heat.
        self._per_watt = (POWER_DOUBT * medium.gain) ** 2 * _DOUBT_LASTS_S / area
        self._per_watt *= np.exp(-kept * medium.beam_variance)
        spectrum = 1 / (1 + kept * medium.beam_variance) ** 2
        in_a_second = self._left_by(spectrum, 1.0)[:, -1, -1]
        self._drift = spectrum * _DRIFT_K**2 / (in_a_second @ self._per_area)

        # The last row and column are the camera's reading.
        self._per_past_k2 = self._left_by(self._drift / _DRIFT_K**2, _UNSEEN_PAST_S)
        self._covariance = noise_k**2 * self._per_past_k2
        self._noise_k, self._first = noise_k, True
        self.reading = np.zeros_like(block.surface)
        self._surface_before = np.zeros_like(block.surface)

    def follow(self, step_s: float) -> None:
        """Bring the reading up to date after each step of the block."""
        before, surface = self._surface_before, self._block.surface
        catch_up(self.reading, before, surface, step_s, step_s, self._lag_s)

    def age(self, step_s: float, energy: float) -> None:
        """Advance the covariances over a time in which the laser gave `energy`."""
        intensity = self._drift + (energy / step_s) ** 2 * self._per_watt
        self._age(self._covariance, intensity, step_s, lag_weights(step_s, step_s, self._lag_s))

    def expected(self) -> Array:
        """The rise that the camera should show, over (y, x)."""
        return self._block.to_cells(self.reading * self._blurring)

    def correct(self, surprise: Array) -> None:
        """Take in a frame, given as what it shows less what was `expected`."""
        block, gains = self._block, np.empty((len(self._block.source) + 2, _WAVENUMBERS))
        if self._first:
            # What the first frame shows beyond its noise is the trace of an unknown past.
            self._first, trace = False, max(np.abs(surprise).max() - 5 * self._noise_k, 0)
            self._covariance += (trace / 3) ** 2 * self._per_past_k2
        _update(self._covariance, self._seen, self._noise, block.at_surface, gains)
        targets = (block.amplitudes, self.reading, block.surface)
        _spread(gains, self._lower, self._upper_share, block.to_modes(surprise), *targets)
        self._surface_before[:] = block.surface

    def variance(self, probes: Array) -> Array:
        """Of the rise at each probe, on average over the plane."""
        pooled = (self._covariance.T @ self._per_area)[:-1, :-1]
        return np.maximum(((probes @ pooled) * probes).sum(axis=1), 0)

    def _age(
        self, covariance: Array, intensity: Array, span_s: float, lag: tuple[float, float, float]
    ) -> None:
        block = self._block
        _propagate(covariance, self._rates, block.source, block.at_surface, intensity, span_s, *lag)

    def _left_by(self, intensity: Array, span_s: float) -> Array:
        """The covariance that white noise of `intensity` at each wavenumber leaves."""
        size = len(self._block.source) + 1
        covariance = np.zeros((_WAVENUMBERS, size, size))
        self._age(covariance, intensity, span_s, (0.0, 0.0, 1.0))
        return covariance


@kernel
def _propagate(
    covariance: Array,
    rates: Array,
    source: Array,
    at_surface: Array,
    intensity: Array,
    step_s: float,
    kept: float,
    early: float,
    late: float,
) -> None:
    """P ← F P Fᵀ + Q at each wavenumber. The modes decay, and the reading follows their sum."""
    n = len(source)
    decay, into_reading = np.empty(n), np.empty(n + 1)
    for w in range(len(covariance)):
        p = covariance[w]
        for k in range(n):
            decay[k] = math.exp(-rates[w, k] * step_s)
            into_reading[k] = (early + late * decay[k]) * at_surface[k]
        into_reading[n], of_reading = kept, 0.0
        for k in range(n + 1):
            shared, fresh = 0.0, 0.0
            for m in range(n + 1):
                shared += p[k, m] * into_reading[m]
            of_reading += into_reading[k] * shared
            if k == n:
                break
            for m in range(n):
                both = decay[k] * decay[m]
                noise = intensity[w] * source[k] * source[m] * (1 - both)
                noise /= rates[w, k] + rates[w, m]
                p[k, m] = both * p[k, m] + noise
                fresh += late * at_surface[m] * noise
            p[k, n] = decay[k] * shared + fresh
            of_reading += late * at_surface[k] * fresh
        for k in range(n):
            p[n, k] = p[k, n]
        p[n, n] = of_reading


@kernel
def _update(covariance: Array, seen: Array, noise: float, at_surface: Array, gains: Array) -> None:
    """Take in a reading at each wavenumber. `gains` gets the modes', reading's and surface's."""
    n = len(at_surface)
    shared = np.empty(n + 1)
    for w in range(len(covariance)):
        for k in range(n + 1):
            shared[k] = covariance[w, k, n] * seen[w]
        total, gains[n + 1, w] = shared[n] * seen[w] + noise, 0.0
        for k in range(n + 1):
            gains[k, w] = shared[k] / total
            gains[n + 1, w] += gains[k, w] * at_surface[k] if k < n else 0.0
            for m in range(n + 1):
                covariance[w, k, m] -= shared[k] * shared[m] / total


@kernel
def _spread(
    gains: Array,
    lower: NDArray[np.uint32],
    upper_share: Array,
    surprise: Array,
    amplitudes: Array,
    reading: Array,
    surface: Array,
) -> None:
    """Add gain × surprise to each mode, with gains interpolated between wavenumbers."""
    layers = len(amplitudes)
    for k in range(layers + 2):
        target = amplitudes[k] if k < layers else reading if k == layers else surface
        for j in range(surprise.shape[0]):
            for i in range(surprise.shape[1]):
                below, above = gains[k, lower[j, i]], gains[k, lower[j, i] + np.uint32(1)]
                target[j, i] += (below + upper_share[j, i] * (above - below)) * surprise[j, i]
