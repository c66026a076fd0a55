"""One expander's finite-element runs, and the surrogate that learns from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import RunFailed
from tissuecast.core.progress import Progress
from tissuecast.core.space import Space
from tissuecast.running.runner import run
from tissuecast.skin.case import Known
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.prior import realise
from tissuecast.skin.simulation import OUTPUTS, Model, simulate
from tissuecast.surrogates.fitting import fit_gp
from tissuecast.surrogates.surrogate import Surrogate

MOST_FAILED = 0.2
"""With a larger share of failed runs, those left would not stand for the prior."""

_LEAST = {name: float(name.startswith(("stretch", "growth"))) for name in OUTPUTS}


@dataclass(frozen=True)
class Expansion:
    """One expander and its fills as a simulator, whose inputs are the uncertain `assumptions`."""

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
        Ratios, rates and margins act more evenly on a logarithmic scale.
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


class Guess(NamedTuple):
    mean: xr.Dataset
    sd: xr.Dataset


@dataclass(frozen=True, eq=False)
class Emulator:
    """A surrogate of an `Expansion` that takes its parameters, and keeps within physical bounds.

    Where nothing is uncertain, `surrogate` is None and the one run is the answer.
    """

    expansion: Expansion
    runs: Ensemble
    surrogate: Surrogate | None

    def predict(self, points: pd.DataFrame) -> Guess:
        if self.surrogate is None:
            exact = self.runs.outputs.isel(run=[0] * len(points)).drop_vars("run")
            return Guess(exact, 0 * exact)
        prediction = self.surrogate.predict(self._features(points))
        return Guess(_bounded(prediction.mean), prediction.sd)

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        if self.surrogate is None:
            return self.predict(points).mean.expand_dims(draw=n)
        return _bounded(self.surrogate.sample(self._features(points), n, seed=seed))

    def _features(self, points: pd.DataFrame) -> pd.DataFrame:
        return self.expansion.features(points[list(self.expansion.ranges)])


def emulate(
    expansion: Expansion, runs: int | None, seed: int, workers: int | None, progress: Progress
) -> Emulator:
    """Run the model over a Latin hypercube and fit a surrogate to the runs that succeed."""
    ranges = expansion.ranges
    if not ranges:
        design = pd.DataFrame([expansion.assumptions])
        return Emulator(expansion, run(expansion, design, workers=1, progress=progress), None)
    design = Space(ranges).latin_hypercube(runs or usual_runs(len(ranges)), seed=seed)
    ensemble = run(expansion, design, workers=workers, progress=progress)
    failures = ensemble.failures
    if len(failures) > MOST_FAILED * len(design):
        raise RunFailed(
            f"{len(failures)} of {len(design)} finite-element runs failed, too many to forecast "
            f"from. The first: {failures['reason'].iloc[0]}."
        )
    surrogate = fit_gp(expansion.features(ensemble.inputs), ensemble.outputs)
    return Emulator(expansion, ensemble, surrogate)


def usual_runs(unknowns: int) -> int:
    """20 runs for the two unknowns of the published prior, and 60 for the seven of the wide."""
    return 4 + 8 * unknowns


def _bounded(outputs: xr.Dataset) -> xr.Dataset:
    return outputs.copy(data={n: np.maximum(outputs[n].values, low) for n, low in _LEAST.items()})
