"""What a surrogate returns: predictions, and the check of its own error."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from tissuecast.core.limits import tails
from tissuecast.surrogates.kernel import Array
from tissuecast.surrogates.outputs import Outputs


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """The surrogate's estimate at some points, and its own uncertainty about it.

    `mean`, `sd` and the ends of `interval` have the form of the runs' outputs: arrays, or Datasets
    over `run`.

    Attributes:
        mean_table, sd_table: The same as plain arrays (points, columns), which cost nothing to
            label. `Surrogate.columns` says where each output lies.
        extrapolated: For each point, whether it lies outside the range of the costly runs.
    """

    mean_table: Array
    sd_table: Array
    extrapolated: NDArray[np.bool_]
    _outputs: Outputs
    _index: pd.Index | None
    _noise: Array | None = None

    def __repr__(self) -> str:
        points, outside = len(self.extrapolated), self.extrapolated.sum()
        return f"Prediction({points} points, {outside} extrapolated)"

    @cached_property
    def mean(self) -> Any:
        return self._outputs.wrap(self.mean_table, self._index)

    @cached_property
    def sd(self) -> Any:
        return self._outputs.wrap(self.sd_table, self._index)

    @property
    def noise_sd(self) -> Any:
        """The simulator's own randomness in one run, which `sd` leaves out. None if it has none."""
        if self._noise is None:
            return None
        return self._outputs.wrap(np.broadcast_to(self._noise, self.sd_table.shape), self._index)

    def interval(self, level: float = 0.95) -> tuple[Any, Any]:
        """The low and high ends between which the simulator's value lies with chance `level`."""
        reach = special.ndtri(tails(level)[1]) * self.sd_table
        low, high = self.mean_table - reach, self.mean_table + reach
        return self._outputs.wrap(low, self._index), self._outputs.wrap(high, self._index)


@dataclass(frozen=True, eq=False, repr=False)
class Check:
    """The surrogate's checked error: each costly run, predicted without it.

    Attributes:
        held_out: The predictions. Their `sd` includes the run's own noise, if it has any.
        observed_table: The runs, as a plain array (runs, columns).
    """

    held_out: Prediction
    observed_table: Array

    def __repr__(self) -> str:
        return repr(self.table)

    @cached_property
    def observed(self) -> Any:
        """The runs, in the form of `held_out.mean`."""
        return self.held_out._outputs.wrap(self.observed_table, self.held_out._index)

    @property
    def table(self) -> pd.DataFrame:
        """For each output, over all the points of its curve that vary from run to run:

        `rmse`, in its own unit; `rmse_over_sd`, against the runs' standard deviation; and
        `coverage`, the share of held-out values inside their 95% intervals.
        """
        rows = {}
        for name, columns in self.held_out._outputs.columns.items():
            sd = self.held_out.sd_table[:, columns]
            varying = sd.any(axis=0)
            if not varying.any():
                rows[name] = 0.0, 0.0, 1.0
                continue
            observed = self.observed_table[:, columns][:, varying]
            error = observed - self.held_out.mean_table[:, columns][:, varying]
            rmse = np.sqrt(np.mean(error**2))
            inside = np.abs(error) <= special.ndtri(0.975) * sd[:, varying]
            rows[name] = rmse, rmse / np.sqrt(observed.var(axis=0).mean()), inside.mean()
        table = pd.DataFrame.from_dict(rows, "index", columns=["rmse", "rmse_over_sd", "coverage"])
        return table.rename_axis("output")
