"""One expander and its fills, as a simulator that the engine can run."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.designs import latin_hypercube
from tissuecast.core.limits import Known
from tissuecast.skin.case import Case
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.mesh import Resolution
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.prior import Prior, assumptions, realise
from tissuecast.skin.simulation import OUTPUTS, Model, simulate

_LOGARITHMIC = {"shear_modulus_mpa": 0.0, "growth_rate_per_hour": 0.002, "margin_mm": 0.0}
"""Parameters that act more evenly on a logarithmic scale, with a shift where they can be zero."""


@dataclass(frozen=True)
class Expansion:
    """A simulator whose inputs are the uncertain `assumptions`."""

    expander: Expander
    protocol: Protocol
    assumptions: Mapping[str, Known]
    model: Model = "finite-element"
    resolution: Resolution | None = None

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: pair for name, pair in self.assumptions.items() if isinstance(pair, tuple)}

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        return self.simulate(inputs)[list(OUTPUTS)].drop_vars("volume_ml")

    def traced(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        """The simulator whose outputs also hold the trace of all that a clinic could measure."""
        return self.simulate(inputs, trace=True).drop_vars("volume_ml")

    def simulate(self, inputs: Mapping[str, float], **options: Any) -> xr.Dataset:
        """One run, with any further `options` of `skin.simulate`."""
        expander, tissue = realise(self.expander, self.parameters(inputs))
        options = {"model": self.model, "resolution": self.resolution} | options
        return simulate(expander, self.protocol, tissue, **options)

    def parameters(self, inputs: Mapping[str, float]) -> dict[str, float]:
        """Every parameter. One that `inputs` leaves out takes the middle of its range."""
        middles = {name: float(np.mean(known)) for name, known in self.assumptions.items()}
        return middles | dict(inputs)

    def design(self, runs: int, seed: int) -> pd.DataFrame:
        """A Latin hypercube that is even on the surrogate's scales and crowds towards the edges.

        A surrogate errs most at the edges. With many inputs most points lie near one already.
        """
        ranges = self.ranges
        even = latin_hypercube(runs, len(ranges), seed)
        shares = even + (np.sin(np.pi * even / 2) ** 2 - even) / len(ranges)
        design = {}
        for (name, (low, high)), share in zip(ranges.items(), shares.T, strict=True):
            if (shift := _LOGARITHMIC.get(name)) is None:
                design[name] = low + share * (high - low)
            else:
                design[name] = (low + shift) * ((high + shift) / (low + shift)) ** share - shift
        return pd.DataFrame(design)

    def features(self, points: pd.DataFrame) -> pd.DataFrame:
        """The inputs as the surrogate sees them.

        The skin's modulus and the wall's act only through their ratio, which spares an input.
        """
        values = {**self.assumptions, **{name: points[name].to_numpy() for name in self.ranges}}
        features = {}
        for name in self.ranges:
            if name in ("shear_modulus_mpa", "wall_n_per_mm"):
                sheet = np.multiply(values["shear_modulus_mpa"], values["thickness_mm"])
                features["stiffness_ratio"] = np.log(sheet / values["wall_n_per_mm"])
            elif name in _LOGARITHMIC:
                features[name] = np.log(np.add(values[name], _LOGARITHMIC[name]))
            else:
                features[name] = values[name]
        return pd.DataFrame(features, index=points.index)


def expansions(case: Case, prior: Prior) -> dict[str, Expansion]:
    """The simulator of each of a case's expanders, by name."""
    return {
        each.name: Expansion(each.expander, each.protocol, assumptions(case, each, prior))
        for each in case.placements
    }
