"""Some of a model's outputs, taken from outcomes that were drawn together."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tissuecast.analysis.columns import Columns
from tissuecast.analysis.outcomes import Outcomes


def part(outcomes: Outcomes, names: Mapping[str, str]) -> Outcomes:
    """The outcomes of one model's outputs that `names` lists, draw for draw as in the whole.

    `names` gives each its new name, and may rename their dimensions too.
    """
    whole = outcomes._sample
    numbers = whole.columns.numbers
    numbers = numbers[[name for name in names if name in numbers.data_vars]].rename(names)
    kept = np.concatenate([each.values.ravel() for each in numbers.data_vars.values()])
    sample = replace(
        whole,
        columns=Columns.of(numbers.expand_dims("run")),
        outputs=whole.outputs[:, kept],
        draws=whole.draws[:, kept],
        variance=whole.variance[:, kept],
        realisations=[(rows, functions[..., kept]) for rows, functions in whole.realisations],
    )
    return replace(outcomes, _sample=sample)
