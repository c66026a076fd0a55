"""Kalman filters for the modes in depth under each lateral cosine, and for the camera's lag.

Cosines do not mix, and a filter depends on its cosine only through the wavenumber. So covariances
are kept at a few wavenumbers and the gains are interpolated, which makes it cheap to advance them
at every step: frames may come at any times, or not at all.
"""

import numpy as np
from scipy.special import exprel

from tissuecast.core.kernel import kernel
from tissuecast.laser.model.camera import lag_weights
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
        self._lower, self._upper_share = place.astype(np.int64), place % 1
        self._seen = np.exp(-kept * blur**2 / 2)
        self._rates = block.rates[0] + medium.diffusivity * kept[:, None]
        self._pair_rates = self._rates[:, :, None] + self._rates[:, None, :]
        cell, area = y.widths[0] * x.widths[0], y.widths.sum() * x.widths.sum()
        self._noise = noise_k**2 * cell
        counts = np.bincount(np.rint(place).astype(int).ravel(), minlength=_WAVENUMBERS)
        self._per_area = counts / area

        # Both kinds of process noise are shaped in depth like the laser's heat.
        self._shape = np.outer(block.source, block.source)
        self._per_watt = (POWER_DOUBT * medium.gain) ** 2 * _DOUBT_LASTS_S / area
        self._per_watt *= np.exp(-kept * medium.beam_variance)
        spectrum = 1 / (1 + kept * medium.beam_variance) ** 2
        in_a_second = self._disturbance(spectrum, 1.0) @ block.at_surface @ block.at_surface
        self._drift = spectrum * _DRIFT_K**2 / (in_a_second @ self._per_area)

        # The last row and column are the camera's reading.
        self._with_reading = np.vstack([np.eye(len(block.source)), block.at_surface])
        unknown = self._disturbance(100 * self._drift, _UNSEEN_PAST_S)
        self._covariance = self._with_reading @ unknown @ self._with_reading.T
        self._transition = np.zeros_like(self._covariance)
        self.reading = np.zeros_like(block.surface)
        self._surface_before = np.zeros_like(block.surface)

    def follow(self, step_s: float) -> None:
        """Bring the reading up to date after each step of the block."""
        kept, early, late = lag_weights(step_s, step_s, self._lag_s)
        surface = self._block.surface
        self.reading = kept * self.reading + early * self._surface_before + late * surface
        self._surface_before[:] = surface

    def age(self, step_s: float, energy: float) -> None:
        """Advance the covariances over a time in which the laser gave `energy`."""
        kept, early, late = lag_weights(step_s, step_s, self._lag_s)
        decay, at_surface = np.exp(-self._rates * step_s), self._block.at_surface
        layers, move = np.arange(len(at_surface)), self._transition
        move[:, layers, layers] = decay
        move[:, -1, :-1], move[:, -1, -1] = (early + late * decay) * at_surface, kept
        self._with_reading[-1] = late * at_surface
        fresh = self._disturbance(self._drift + (energy / step_s) ** 2 * self._per_watt, step_s)
        self._covariance = move @ self._covariance @ move.transpose(0, 2, 1)
        self._covariance += self._with_reading @ fresh @ self._with_reading.T

    def expected(self) -> Array:
        """The rise that the camera should show, over (y, x)."""
        return self._block.to_cells(self.reading * self._blurring)

    def correct(self, surprise: Array) -> None:
        """Take in a frame, given as what it shows less what was `expected`."""
        block = self._block
        shared = self._covariance[:, :, -1] * self._seen[:, None]
        gains = shared / (shared[:, -1] * self._seen + self._noise)[:, None]
        self._covariance -= gains[:, :, None] * shared[:, None, :]
        gains = np.column_stack([gains, gains[:, :-1] @ block.at_surface])
        modes = block.to_modes(surprise)
        where = (self._lower, self._upper_share)
        _spread(
            np.ascontiguousarray(gains.T),
            *where,
            modes,
            block.amplitudes,
            self.reading,
            block.surface,
        )
        self._surface_before[:] = block.surface

    def variance(self, probes: Array) -> Array:
        """Of the rise at each probe, on average over the plane."""
        pooled = np.tensordot(self._per_area, self._covariance, 1)[:-1, :-1]
        return np.maximum(((probes @ pooled) * probes).sum(axis=1), 0)

    def _disturbance(self, intensity: Array, span_s: float) -> Array:
        """The covariance that white noise of `intensity` at each wavenumber leaves."""
        return (
            (span_s * intensity)[:, None, None] * self._shape * exprel(-self._pair_rates * span_s)
        )


@kernel
def _spread(
    gains: Array,
    lower: Array,
    upper_share: Array,
    surprise: Array,
    amplitudes: Array,
    reading: Array,
    surface: Array,
) -> None:
    """Add gain × surprise to each mode. The last two rows of `gains` are for the last two arrays."""
    layers = len(amplitudes)
    for k in range(layers + 2):
        target = amplitudes[k] if k < layers else reading if k == layers else surface
        for j in range(surprise.shape[0]):
            for i in range(surprise.shape[1]):
                below, above = gains[k, lower[j, i]], gains[k, lower[j, i] + 1]
                target[j, i] += (below + upper_share[j, i] * (above - below)) * surprise[j, i]
