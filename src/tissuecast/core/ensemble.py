"""The runs of one simulator over a design."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core import archive
from tissuecast.core.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Ensemble:
    """Runs that succeeded and runs that failed. Its length counts those that succeeded.

    A run's number is its point's: the design's index. With r replicates it is
    point * r + replicate, and `outputs` has the coordinates `point` and `replicate`.

    Attributes:
        inputs: Of the successful runs, one column each, indexed by `run`.
        outputs: Of the same runs, in the same order, over the dimension `run`.
        failures: Indexed by `run`: the inputs, the `reason`, and whether the cause was
            `transient`, such as a killed job, which says nothing about the inputs.
        seconds: The time that each successful run took.
        random: Whether the simulator drew from its generator, so that its outputs hold noise.
    """

    inputs: pd.DataFrame
    outputs: xr.Dataset
    failures: pd.DataFrame
    seconds: pd.Series
    random: bool = False

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.inputs.columns), ", ".join(map(str, self.outputs))
        return f"Ensemble({len(self)} runs, {len(self.failures)} failed: {inputs} -> {outputs})"

    def take(self, runs: ArrayLike) -> "Ensemble":
        """These successful runs, in this order and numbered afresh from 0. They may repeat."""
        try:
            rows = self.inputs.index.get_indexer(pd.Index(np.ravel(runs)))
        except (TypeError, ValueError):
            raise InputError(f"The runs are {runs!r:.60}; expected their numbers.") from None
        if (rows < 0).any():
            raise InputError(f"There is no successful run {np.ravel(runs)[rows < 0][0]}.")
        numbers = pd.RangeIndex(len(rows), name="run")
        outputs = self.outputs.isel(run=rows).drop_vars(["point", "replicate"], errors="ignore")
        return Ensemble(
            self.inputs.iloc[rows].set_axis(numbers),
            outputs.assign_coords(run=numbers.to_numpy()),
            self.failures[:0],
            self.seconds.iloc[rows].set_axis(numbers),
            self.random,
        )

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file, which `tissuecast.load` reads."""
        content = {
            "inputs": _content(self.inputs.to_xarray()),
            "outputs": _content(self.outputs),
            "failures": _content(self.failures.to_xarray()),
            "seconds": self.seconds.to_numpy(),
            "random": self.random,
        }
        archive.save(path, "ensemble", content)


def restore(content: Mapping[str, Any]) -> Ensemble:
    """The ensemble whose `save` wrote `content`."""
    inputs, outputs, failures = (
        _dataset(content[key]) for key in ("inputs", "outputs", "failures")
    )
    table = inputs.to_dataframe()
    seconds = pd.Series(content["seconds"], table.index, name="seconds")
    return Ensemble(table, outputs, failures.to_dataframe(), seconds, content["random"])


def _content(dataset: xr.Dataset) -> dict[str, Any]:
    def of(variable: xr.DataArray) -> list[Any]:
        values = variable.values
        numeric = values.dtype.kind in "iuf" and values.size
        attrs = json.loads(json.dumps(variable.attrs, default=str))
        return [variable.dims, values if numeric else values.tolist(), values.dtype.str, attrs]

    return {
        "data": [[name, *of(variable)] for name, variable in dataset.data_vars.items()],
        "coords": [[name, *of(variable)] for name, variable in dataset.coords.items()],
    }


def _dataset(content: Mapping[str, Any]) -> xr.Dataset:
    data, coords = (
        {name: (dims, np.array(values, dtype), attrs) for name, dims, values, dtype, attrs in part}
        for part in (content["data"], content["coords"])
    )
    return xr.Dataset(data, coords)
