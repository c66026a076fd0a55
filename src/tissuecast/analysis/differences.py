"""How two simulators differ, from runs at the same points with the same random numbers.

What the pairs share cancels within each scramble, so a difference is surer than its two parts.
"""

from collections.abc import Hashable

import numpy as np
import xarray as xr

from tissuecast.analysis.columns import Array
from tissuecast.analysis.estimate import Estimate, labelled
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.scrambles import SCRAMBLES, standard_error


def mean_difference(first: Outcomes, second: Outcomes) -> Estimate[xr.Dataset]:
    """The means of `second` less those of `first`, which has the same outputs."""
    value = second._mean()[0] - first._mean()[0]
    error = _error(second._each_mean() - first._each_mean())
    return labelled((value, error, 0 * error), first._sample.columns.dataset, SCRAMBLES - 1)


def chance_difference(
    first: Outcomes, second: Outcomes, output: Hashable, above: float
) -> Estimate[xr.DataArray]:
    """The chance that `output` exceeds `above` in `second`, less that in `first`."""
    selection = first._sample.columns.select(output, None)
    event = selection, above, np.inf
    value = second._chance(*event)[0].clip(0, 1) - first._chance(*event)[0].clip(0, 1)
    error = _error(second._each_chance(*event) - first._each_chance(*event))
    # Scrambles agree perfectly on an event that none of them saw, which does not rule it out.
    error = np.hypot(error, 2 / min(len(first.inputs), len(second.inputs)))
    return labelled((value, error, 0 * error), selection.label, SCRAMBLES - 1, (-1, 1))


def _error(each: Array) -> Array:
    return standard_error(each.mean(axis=0), each)
