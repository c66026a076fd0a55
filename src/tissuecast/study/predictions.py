"""A saved surrogate's predictions at a table of points."""

from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from tissuecast.core import archive
from tissuecast.core.errors import InputError, require_room
from tissuecast.core.progress import Progress, silent
from tissuecast.surrogates.surrogate import Surrogate

MOST_VALUES = 2_000_000
_BLOCK = 5000
_REACH = float(special.ndtri(0.975))


@dataclass(frozen=True, eq=False)
class Predictions:
    """`mean` and `sd` have a row for each point, and a column for each of the surrogate's.

    `sd` is the surrogate's error. `noise_sd`, one for each column, is the simulator's own scatter.
    The range from low to high counts both, so it holds 95% of new runs.
    """

    points: pd.DataFrame
    mean: NDArray[np.float64]
    sd: NDArray[np.float64]
    noise_sd: NDArray[np.float64]
    extrapolated: NDArray[np.bool_]
    labels: list[str]
    columns: dict[str, slice]

    def table(self) -> pd.DataFrame:
        """One row for each point, with four columns for each value predicted."""
        values = self._statistics()
        columns = {
            f"{label}_{kind}": numbers[:, i]
            for i, label in enumerate(self.labels)
            for kind, numbers in values.items()
        }
        table = pd.DataFrame(columns | {"extrapolated": self.extrapolated}, self.points.index)
        return pd.concat([self.points, table], axis=1)

    def summary(self) -> dict[str, Any]:
        values, outputs = self._statistics(), {}
        for name, where in self.columns.items():
            curve = self.labels[where] != [name]
            pick = where if curve else where.start
            outputs[name] = {kind: numbers[:, pick] for kind, numbers in values.items()}
            outputs[name] |= {"columns": np.array(self.labels[where])} if curve else {}
        inputs = self.points.to_dict("list")
        return {"inputs": inputs, "outputs": outputs, "extrapolated": self.extrapolated}

    def ends(self) -> dict[str, tuple[NDArray[np.float64], NDArray[np.float64]]]:
        """Each output's mean and the half-width of its range. A curve is taken at its end."""
        lasts, half = (where.stop - 1 for where in self.columns.values()), self._half_width()
        return {self.labels[i]: (self.mean[:, i], half[:, i]) for i in lasts}

    def _half_width(self) -> NDArray[np.float64]:
        return _REACH * np.hypot(self.sd, self.noise_sd)

    def _statistics(self) -> dict[str, NDArray[np.float64]]:
        half = self._half_width()
        sd = half / _REACH
        return {"mean": self.mean, "sd": sd, "low": self.mean - half, "high": self.mean + half}


def load_surrogate(path: Path) -> Surrogate:
    if not isinstance(model := archive.load(path), Surrogate):
        raise InputError(
            f"{path} holds no surrogate; expected the --out of tissuecast fit, or a study's "
            "surrogate.nc."
        )
    return model


def predict_points(
    surrogate: Surrogate, points: pd.DataFrame, progress: Progress = silent
) -> Predictions:
    labels, noise_sd = _columns(surrogate, points[:1])
    remedy = "Split the table of points"
    require_room(MOST_VALUES, remedy, points=len(points), output_values=len(labels))
    parts = []
    for start in range(0, len(points), _BLOCK):
        parts.append(surrogate.predict(points[start : start + _BLOCK]))
        progress("Predicting", min(start + _BLOCK, len(points)), len(points))
    mean, sd, outside = (
        np.concatenate([getattr(part, name) for part in parts])
        for name in ("mean_table", "sd_table", "extrapolated")
    )
    return Predictions(points, mean, sd, noise_sd, outside, labels, surrogate.columns)


def _columns(surrogate: Surrogate, point: pd.DataFrame) -> tuple[list[str], NDArray[np.float64]]:
    """Each column's label, such as "height[day=7]", and its noise."""
    one = surrogate.predict(point)
    noise = 0 * one.sd if one.noise_sd is None else one.noise_sd
    if isinstance(noise, np.ndarray):
        spans = {name: where.stop - where.start for name, where in surrogate.columns.items()}
        labels = [f"{k}[{i}]" if n > 1 else k for k, n in spans.items() for i in range(n)]
        return labels, noise.ravel()
    labels = []
    for name, output in noise.isel(run=0).items():
        axes = [[f"{dim}={value}" for value in output[dim].values] for dim in output.dims]
        labels += [f"{name}[{' '.join(place)}]" if place else name for place in product(*axes)]
    return labels, np.concatenate([output.values.ravel() for output in noise.values()])
