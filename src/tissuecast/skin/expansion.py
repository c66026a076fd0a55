"""One expander and its fills, as a simulator that the engine can run."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.skin.case import Known
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.prior import realise
from tissuecast.skin.simulation import OUTPUTS, Model, simulate


@dataclass(frozen=True)
class Expansion:
    """A simulator whose inputs are the uncertain `assumptions`."""

    expander: Expander
    protocol: Protocol
    assumptions: Mapping[str, Known]
    model: Model = "finite-element"

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        return {name: pair for name, pair in self.assumptions.items() if isinstance(pair, tuple)}

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        return self.simulate(inputs)[list(OUTPUTS)].drop_vars("volume_ml")

    def simulate(self, inputs: Mapping[str, float], *, fields: bool = False) -> xr.Dataset:
        """A parameter that `inputs` leaves out takes the middle of its range."""
        middles = {name: float(np.mean(known)) for name, known in self.assumptions.items()}
        expander, tissue = realise(self.expander, middles | dict(inputs))
        return simulate(expander, self.protocol, tissue, model=self.model, fields=fields)

    def features(self, points: pd.DataFrame) -> pd.DataFrame:
        """The inputs as the surrogate sees them.

        The skin's modulus and the wall's act only through their ratio, which spares an input.
        Ratios, rates and margins act more evenly on a logarithmic scale, which for the rate is
        shifted to admit zero.
        """
        values = {**self.assumptions, **points}
        features = points.drop(columns=["shear_modulus_mpa", "wall_n_per_mm"], errors="ignore")
        if len(features.columns) < len(points.columns):
            sheet = values["shear_modulus_mpa"] * values["thickness_mm"]
            features["stiffness_ratio"] = np.log(sheet / values["wall_n_per_mm"])
        if "growth_rate_per_hour" in points:
            features["growth_rate_per_hour"] = np.log(points["growth_rate_per_hour"] + 0.002)
        if "margin_mm" in points:
            features["margin_mm"] = np.log(points["margin_mm"])
        return features
