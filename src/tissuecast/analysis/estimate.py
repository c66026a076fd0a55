"""A statistic together with its own error."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

import numpy as np
import xarray as xr
from scipy import special

from tissuecast.analysis.columns import Array
from tissuecast.core.limits import tails

Labelled = TypeVar("Labelled", xr.Dataset, xr.DataArray)


@dataclass(frozen=True, eq=False)
class Estimate(Generic[Labelled]):
    """A statistic, and how far it may lie from what endless runs of the simulator would give.

    Attributes:
        value: The estimate.
        sampling_error: Its standard error from using finitely many points. More points shrink it.
        surrogate_error: Its standard error from the surrogate. More training runs shrink it.
        degrees_of_freedom: Of `sampling_error`.
        limits: The least and the most that the statistic can be.
    """

    value: Labelled
    sampling_error: Labelled
    surrogate_error: Labelled
    degrees_of_freedom: float
    limits: tuple[float, float] = (-np.inf, np.inf)

    def confidence_interval(self, level: float = 0.95) -> tuple[Labelled, Labelled]:
        """The low and high ends of an interval that counts both errors."""
        _, upper = tails(level)
        sampling = self.sampling_error * special.stdtrit(self.degrees_of_freedom, upper)
        surrogate = self.surrogate_error * special.ndtri(upper)
        half = (sampling**2 + surrogate**2) ** 0.5
        return (self.value - half).clip(*self.limits), (self.value + half).clip(*self.limits)


def labelled(
    parts: Iterable[Array],
    label: Callable[[Array], Labelled],
    degrees_of_freedom: float,
    limits: tuple[float, float] = (-np.inf, np.inf),
) -> Estimate[Labelled]:
    """The estimate whose value, sampling error and surrogate error are the arrays `parts`."""
    value, sampling, surrogate = parts
    return Estimate(
        label(value.clip(*limits)), label(sampling), label(surrogate), degrees_of_freedom, limits
    )
