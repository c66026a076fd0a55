"""Formulas with known answers, in the shape of a surrogate so that they are quick to evaluate."""

from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import xarray as xr

import tissuecast as tc


@dataclass(frozen=True)
class Formula:
    """A surrogate whose mean is `function(points)`, of shape (run,) or (run, day).

    Its error is one normal offset with standard deviation `sd`, shared by all points and days.
    """

    function: Callable
    sd: float = 0.0
    noise_sd: float | None = None

    def predict(self, points):
        mean = self._mean(points)

        def everywhere(sd):
            return None if sd is None else _named(np.broadcast_to(sd, mean.shape), "run")

        return SimpleNamespace(
            mean=_named(mean, "run"), sd=everywhere(self.sd), noise_sd=everywhere(self.noise_sd)
        )

    def sample(self, points, n, *, seed):
        offsets = np.random.default_rng(seed).normal(0, self.sd, n)
        return _named(np.add.outer(offsets, self._mean(points)), "draw", "run")

    def _mean(self, points):
        return np.asarray(self.function(dict(zip(points, points.to_numpy().T, strict=True))), float)


def _named(values, *leading):
    return xr.Dataset({"y": ((*leading, "day")[: values.ndim], values)})


def ishigami(x):
    return np.sin(x["a"]) * (1 + 0.1 * x["c"] ** 4) + 7 * np.sin(x["b"]) ** 2


ISHIGAMI_SPACE = tc.Space(dict.fromkeys("abc", (-np.pi, np.pi)))
_A, _B, _AC = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
ISHIGAMI_MEAN, ISHIGAMI_VARIANCE = 3.5, _A + _B + _AC
ISHIGAMI_FIRST = np.array([_A, _B, 0]) / ISHIGAMI_VARIANCE
ISHIGAMI_TOTAL = np.array([_A + _AC, _B, _AC]) / ISHIGAMI_VARIANCE


def on_cube(function, inputs):
    """A function of an array (points, inputs) as a simulator, and the unit cube as its space."""

    def simulator(x, rng):
        return {"y": function(np.array([list(x.values())]))[0]}

    return simulator, tc.Space({f"x{i}": (0, 1) for i in range(inputs)})


def holds(estimate, truth):
    """Whether the 95% confidence interval of an estimate of the output y holds `truth`."""
    ends = estimate.confidence_interval(0.95)
    low, high = ((end["y"] if isinstance(end, xr.Dataset) else end).values for end in ends)
    return (low <= truth) & (truth <= high)
