"""One expander's finite-element runs, and the surrogate that learns from them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import RunFailed
from tissuecast.core.progress import Progress
from tissuecast.running.runner import run
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.simulation import OUTPUTS
from tissuecast.surrogates.fitting import fit_gp
from tissuecast.surrogates.surrogate import Surrogate

MOST_FAILED = 0.2
"""With a larger share of failed runs, those left would not stand for the prior."""

_LEAST = {name: float(name.startswith(("stretch", "growth"))) for name in OUTPUTS}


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
        prediction = self.surrogate.predict(self.expansion.features(points))
        return Guess(_bounded(prediction.mean), prediction.sd)

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        if self.surrogate is None:
            return self.predict(points).mean.expand_dims(draw=n)
        return _bounded(self.surrogate.sample(self.expansion.features(points), n, seed=seed))


def emulate(
    expansion: Expansion, runs: int | None, seed: int, workers: int | None, progress: Progress
) -> Emulator:
    """Run the model over a Latin hypercube and fit a surrogate to the runs that succeed."""
    ranges = expansion.ranges
    if not ranges:
        design = pd.DataFrame([expansion.assumptions])
        return Emulator(expansion, run(expansion, design, workers=1, progress=progress), None)
    design = expansion.design(runs or usual_runs(len(ranges)), seed)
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
    """20 runs for the two unknowns of the published prior, and 45 for the seven of the wide."""
    return 10 + 5 * unknowns


def _bounded(outputs: xr.Dataset) -> xr.Dataset:
    return outputs.copy(data={n: np.maximum(outputs[n].values, low) for n, low in _LEAST.items()})
