"""A steadier error for the mean of a noisy simulator at Sobol points.

Sobol points remove most of a linear trend in the inputs, and none of the simulator's own
randomness. So with y = trend + rest, fitted by least squares to n runs,

    error² = error of the trend's mean, by the scrambles² + variance of the rest / n.

The rest has nearly n degrees of freedom, where the scrambles have 7. All that is not linear counts
as random, so this overstates the error of a smooth simulator.
"""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import xarray as xr
from scipy.special import stdtrit

from tissuecast.analysis.estimate import Estimate, labelled
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.scrambles import SCRAMBLES, scramble_means, standard_error


@dataclass(frozen=True, eq=False, repr=False)
class NoisyOutcomes(Outcomes):
    """Outcomes of one simulator whose mean has the error above."""

    @classmethod
    def of(cls, outcomes: Outcomes) -> "NoisyOutcomes":
        return cls(**{each.name: getattr(outcomes, each.name) for each in fields(outcomes)})

    @cached_property
    def mean_estimate(self) -> Estimate[xr.Dataset]:
        if self._bootstrap:
            return super().mean_estimate
        y, x = self._sample.outputs, self.inputs.to_numpy(float)
        x = x[:, np.ptp(x, axis=0) > 0]
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        mean, freedom = y.mean(axis=0), len(y) - 1 - x.shape[1]
        trend = x @ np.linalg.lstsq(x, y - mean)[0]
        of_rest = standard_error(0 * mean, y - mean - trend) * np.sqrt((len(y) - 1) / freedom)
        each = scramble_means(trend, self._sample.scramble)
        of_trend = each.std(axis=0, ddof=1) / np.sqrt(SCRAMBLES)
        # The trend's part keeps the wider interval of its own few degrees of freedom.
        error = np.hypot(
            of_rest, of_trend * stdtrit(SCRAMBLES - 1, 0.975) / stdtrit(freedom, 0.975)
        )
        return labelled((mean, error, 0 * error), self._sample.columns.dataset, freedom)
