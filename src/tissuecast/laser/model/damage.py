"""Thermal damage: the Arrhenius integral Ω, and equivalent minutes at 43 °C."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError
from tissuecast.core.kernel import kernel
from tissuecast.core.limits import Limit
from tissuecast.laser.model.arrays import as_numbers
from tissuecast.laser.model.exposure import Array

GAS_CONSTANT = 8.314463
ZERO_C = 273.15
HARMLESS_C = 39.0
"""Maps and plans count no damage below this. Liver's law would kill at 37 °C within an hour."""
NOT_VALIDATED = "Depth and damage are computed, and not validated on tissue."
_FREQUENCY = Limit(1, 1e300, "Give A itself, not its logarithm")
_ENERGY = Limit(1e4, 1e7, "Give it in J/mol, not kJ/mol")


@dataclass(frozen=True)
class Arrhenius:
    """dΩ/dt = A exp(−E / RT). Tissue counts as dead from Ω = 1."""

    frequency_per_s: float
    energy_j_per_mol: float

    def __post_init__(self) -> None:
        _FREQUENCY.require("frequency_per_s", self.frequency_per_s)
        _ENERGY.require("energy_j_per_mol", self.energy_j_per_mol)

    def log_rate(self, celsius: Array) -> Array:
        kelvin = celsius + ZERO_C
        return np.log(self.frequency_per_s) - (self.energy_j_per_mol / GAS_CONSTANT) / kelvin

    def integral(self, times_s: ArrayLike, celsius: ArrayLike) -> Array:
        """Ω after a history of temperatures, whose first axis is time."""
        steps, history = _history(times_s, celsius)
        rates = self.log_rate(history)
        return (steps * mean_rate(rates[:-1], rates[1:])).sum(axis=0)


SKIN = Arrhenius(3.1e98, 6.28e5)
LIVER = Arrhenius(7.39e39, 2.577e5)


def cem43(times_s: ArrayLike, celsius: ArrayLike) -> Array:
    """Equivalent minutes at 43 °C of a history of temperatures, whose first axis is time."""
    steps, history = _history(times_s, celsius)
    rates = cem43_log_rate(history)
    return (steps * mean_rate(rates[:-1], rates[1:])).sum(axis=0)


def cem43_log_rate(celsius: Array) -> Array:
    """The log of R^(43 − T) / 60, with R = 1/2 from 43 °C up and 1/4 below."""
    return np.log(2) * np.where(celsius < 43, 2, 1) * (celsius - 43) - np.log(60)


def mean_rate(log_before: Array | float, log_after: Array | float) -> Any:
    """The mean over a step of a rate whose log changes steadily.

    The trapezoid rule would be far too high, since 1 K can double a rate.
    """
    change = np.abs(log_after - log_before) + 1e-12
    highest = np.minimum(np.maximum(log_before, log_after), 600)
    return np.exp(highest) * -np.expm1(-change) / change


_mean_rate = kernel(mean_rate)


def add_damage(
    omega: Array, laws: Sequence[Arrhenius], before_c: Array, after_c: Array, step_s: float
) -> None:
    """Add one step's Ω to a map in place, by whichever of `laws` does the most at each point."""
    for_kernel = np.array(
        [(math.log(law.frequency_per_s), law.energy_j_per_mol / GAS_CONSTANT) for law in laws]
    )
    _add_damage(omega.reshape(-1), for_kernel, before_c.ravel(), after_c.ravel(), step_s)


@kernel
def _add_damage(omega: Array, laws: Array, before_c: Array, after_c: Array, step_s: float) -> None:
    for i in range(len(omega)):
        if max(before_c[i], after_c[i]) > HARMLESS_C:
            before, after = -np.inf, -np.inf
            for n in range(len(laws)):
                before = max(before, laws[n, 0] - laws[n, 1] / max(before_c[i] + ZERO_C, 1.0))
                after = max(after, laws[n, 0] - laws[n, 1] / max(after_c[i] + ZERO_C, 1.0))
            omega[i] += step_s * _mean_rate(before, after)


def _history(times_s: ArrayLike, celsius: ArrayLike) -> tuple[Array, Array]:
    times, history = as_numbers("times_s", times_s), as_numbers("celsius", celsius)
    if times.ndim != 1 or history.shape[:1] != times.shape or not (np.diff(times) >= 0).all():
        raise InputError("Expected times in order, and a temperature for each on the first axis.")
    return np.diff(times).reshape(-1, *[1] * (history.ndim - 1)), history
