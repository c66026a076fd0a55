"""Which output columns share their kernels, and so the work of tuning and predicting."""

from collections.abc import Sequence

import numpy as np

from tissuecast.surrogates.inputs import Inputs
from tissuecast.surrogates.kernel import NUGGET, Kernel
from tissuecast.surrogates.likelihood import solve
from tissuecast.surrogates.outputs import Outputs
from tissuecast.surrogates.runs import Index
from tissuecast.surrogates.training import Training, spread_of

# Each group keeps a matrix for each level. Past this many entries, the outputs share one.
_MOST_ENTRIES = 80_000_000
_PROBED_RUNS = 200
_ROUGHNESS_GAP = np.log(100)


def column_groups(trainings: Sequence[Training], inputs: Inputs, outputs: Outputs) -> list[Index]:
    """The varying columns, grouped by output, by how noisy they are and by how smooth."""
    spreads = [spread_of(level.y) for level in trainings]
    varying = np.flatnonzero(spreads[-1])
    roomy = len(outputs.columns) * sum(len(level.x) ** 2 for level in trainings) <= _MOST_ENTRIES
    ends = [where.stop for where in outputs.columns.values()] if roomy else []
    keys: list[np.ndarray] = [np.searchsorted(ends, varying, side="right")]
    for level, spread in zip(trainings, spreads, strict=True):
        if level.repeats:
            # One group spans a factor of two in the ratio of noise to signal.
            ratio = np.sqrt(level.scatter / level.repeats) / np.where(spread > 0, spread, np.inf)
            keys.append(np.round(np.log2(np.maximum(ratio[varying], 1e-9))))
        if level.pattern.shape[1] > 1:
            keys.extend(level.pattern[:, varying].round(3))
    groups: dict[tuple[float, ...], list[int]] = {}
    for column, key in zip(varying.tolist(), np.transpose(keys).tolist(), strict=True):
        groups.setdefault(tuple(key), []).append(column)
    alike = [np.array(columns, dtype=np.intp) for columns in groups.values()]
    return [part for columns in alike for part in _by_roughness(trainings, inputs, columns)]


def _by_roughness(trainings: Sequence[Training], inputs: Inputs, columns: Index) -> list[Index]:
    """Part a curve's kinked columns from its smooth ones, if it plainly has both.

    One kernel would suit neither. The variance that a smooth kernel needs tells them apart.
    """
    if len(columns) == 1:
        return [columns]
    telling = [level for level in trainings if spread_of(level.y[:, columns]).all()]
    runs = (
        max(telling, key=lambda level: len(level.x))
        .standardised(inputs, columns)[0]
        .some(_PROBED_RUNS)
    )
    theta = np.zeros(2 * runs.x.shape[1] + 4)
    theta[NUGGET] = -20
    roughness = np.log(solve(Kernel(None, False, False, theta), runs).squares)
    ordered = np.sort(roughness)
    gaps = np.diff(ordered)
    if gaps.max() < _ROUGHNESS_GAP:
        return [columns]
    smooth = roughness <= ordered[gaps.argmax()]
    return [columns[smooth], columns[~smooth]]
