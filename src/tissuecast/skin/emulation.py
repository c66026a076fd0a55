"""One expander's finite-element runs, and the surrogate that learns from them."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.scrambles import derived_seed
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

ROUGH = 0.3
"""A surrogate error, over the outcomes' SD, that adds about 5% to the width of a range."""

_UNSEEN_CM2 = 0.05
"""An error that no printed area would show."""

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

    @staticmethod
    def fit(expansion: Expansion, runs: Ensemble, outputs: xr.Dataset) -> "Emulator":
        """Of `outputs`, which were read from `runs`."""
        surrogate = fit_gp(expansion.features(runs.inputs), outputs) if expansion.ranges else None
        return Emulator(expansion, replace(runs, outputs=outputs), surrogate)

    @property
    def rough(self) -> bool:
        """Whether the checked error in new skin widens its range enough to matter."""
        if self.surrogate is None:
            return False
        error = self.surrogate.check.table.loc["new_skin_cm2"]
        return bool(error["rmse_over_sd"] > ROUGH and error["rmse"] > _UNSEEN_CM2)

    def predict(self, points: pd.DataFrame) -> Guess:
        if self.surrogate is None:
            exact = self.runs.outputs.isel(run=[0] * len(points)).drop_vars("run")
            return Guess(exact, 0 * exact)
        prediction = self.surrogate.predict(self.expansion.features(points))
        mean, sd = self._mended(prediction.mean, points), prediction.sd
        return Guess(mean, sd.assign({name: 0 * sd[name] for name in points if name in sd}))

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        if self.surrogate is None:
            return self.predict(points).mean.expand_dims(draw=n)
        functions = self.surrogate.sample(self.expansion.features(points), n, seed=seed)
        return self._mended(functions, points)

    def _mended(self, outputs: xr.Dataset, points: pd.DataFrame) -> xr.Dataset:
        """Skin does not shrink, and an output that is itself an input needs no guessing."""
        data = {name: each.values for name, each in outputs.data_vars.variables.items()}
        for name, values in data.items():
            if name in _LEAST:
                data[name] = np.maximum(values, _LEAST[str(name)])
            elif name in points:
                data[name] = np.broadcast_to(points[[name]].to_numpy(), values.shape)
        return outputs.copy(data=data)


def explore(
    expansion: Expansion,
    runs: int | None,
    seed: int,
    workers: int | None,
    progress: Progress,
    earlier: Ensemble | None = None,
) -> Ensemble:
    """Run the model, with its trace, over a Latin hypercube of the uncertain parameters.

    The runs of a new hypercube are added to any `earlier` ones.
    """
    made = len(earlier) + len(earlier.failures) if earlier else 0
    if ranges := expansion.ranges:
        own_seed = derived_seed(seed, 9, made) if made else seed
        design = expansion.design(runs or usual_runs(len(ranges)), own_seed)
    else:
        design, workers = pd.DataFrame([expansion.assumptions]), 1
    design.index += made
    ensemble = run(expansion.traced, design, workers=workers, progress=progress)
    failures = ensemble.failures
    if len(failures) > MOST_FAILED * len(design):
        raise RunFailed(
            f"{len(failures)} of {len(design)} finite-element runs failed, too many to forecast "
            f"from. The first: {failures['reason'].iloc[0].rstrip('.')}."
        )
    return _joined(earlier, ensemble) if earlier else ensemble


def _joined(first: Ensemble, second: Ensemble) -> Ensemble:
    return Ensemble(
        pd.concat([first.inputs, second.inputs]),
        xr.concat([first.outputs, second.outputs], "run"),
        pd.concat([first.failures, second.failures]),
        pd.concat([first.seconds, second.seconds]),
    )


def usual_runs(unknowns: int) -> int:
    """20 runs for the two unknowns of the published prior, and 45 for the seven of the wide."""
    return 10 + 5 * unknowns
