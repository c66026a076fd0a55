"""The runs of one simulator over a design."""

from dataclasses import dataclass

import pandas as pd
import xarray as xr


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
    """

    inputs: pd.DataFrame
    outputs: xr.Dataset
    failures: pd.DataFrame
    seconds: pd.Series

    def __len__(self) -> int:
        return len(self.inputs)

    def __repr__(self) -> str:
        inputs, outputs = ", ".join(self.inputs.columns), ", ".join(map(str, self.outputs))
        return f"Ensemble({len(self)} runs, {len(self.failures)} failed: {inputs} -> {outputs})"
