"""What the stent studies share: one store of runs, and a way to draw new studies from them."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from tissuecast import stent
from tissuecast.analysis import scrambles
from tissuecast.core import designs
from tissuecast.stent.sampling import model_version

# A change to the model starts the studies afresh.
STORE = Path(__file__).parents[1] / "build" / "validation" / "stent" / model_version()
SAMPLES = 960


def final_areas(runs):
    """The neointima's area on the last day, by run."""
    return pd.Series(runs.outputs["neointima_mm2"].values[:, -1], runs.inputs.index)


def shown(entry, scale=1):
    """An estimate and its confidence interval, from a result's `to_dict`."""
    value, (low, high) = entry["estimate"], entry["confidence_interval"]
    return f"{scale * value:.3g} ({scale * low:.3g} to {scale * high:.3g})"


class Replay:
    """A simulator that answers with one of the stored runs nearest to its inputs, at random.

    So a study drawn from it has both the inputs' effect, which Sobol points thin out, and the
    cells' own randomness, which they do not. Its own true statistics are known.
    """

    NEAREST = 8

    def __init__(self, true, cheap):
        assert true.inputs.equals(cheap.inputs), "The stored runs must all have finished."
        self.true, self.cheap = (
            replace(runs, outputs=runs.outputs.isel(day=[-1])) for runs in (true, cheap)
        )
        areas = final_areas(true).to_numpy()
        self.values = {"mean": areas, "chance": stent.restenosis(true.outputs).values}
        low, high = np.transpose(list(stent.Case().ranges.values()))
        self._tree = KDTree((true.inputs - low) / (high - low))
        everywhere = self._tree.query(designs.sobol(2**16, 3, 0), self.NEAREST)[1]
        self.truth = {name: values[everywhere].mean() for name, values in self.values.items()}
        self.truth["sd"] = areas[everywhere].std()

    def rows(self, unit_points, rng):
        """The stored run that answers each point."""
        nearest = self._tree.query(unit_points, self.NEAREST)[1]
        return nearest[np.arange(len(nearest)), rng.integers(self.NEAREST, size=len(nearest))]

    def forecast(self, many, few, seed):
        """What `stent.forecast` would give with these counts of cheap and true runs."""
        points = scrambles.unit_points(max(many, few), 3, seed)
        rows = self.rows(points, np.random.default_rng(seed))
        cheap = self.cheap.take(rows[:many]) if many else None
        return stent.Forecast(stent.Case(), self.true.take(rows[:few]), cheap)


def estimates(forecast):
    """The last day's mean, SD and chance of restenosis: each value, low end, high end and error."""
    found = {
        "mean": forecast.outcomes.mean_estimate,
        "sd": forecast.outcomes.sd_estimate,
        "chance": forecast.chance_of_restenosis,
    }
    rows = {
        name: [
            float(part if name == "chance" else part["neointima_mm2"][-1])
            for part in (each.value, *each.confidence_interval(), each.sampling_error)
        ]
        for name, each in found.items()
    }
    return pd.DataFrame(rows, ["value", "low", "high", "error"]).T
