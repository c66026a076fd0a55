"""Fit a surrogate to runs of one fidelity or of several."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, require_room
from tissuecast.surrogates.grouping import column_groups
from tissuecast.surrogates.results import Check, Prediction
from tissuecast.surrogates.selection import MOST_NONLINEAR_ENTRIES, Checked, fit_level
from tissuecast.surrogates.surrogate import Group, Surrogate
from tissuecast.surrogates.threads import blas_threads
from tissuecast.surrogates.training import read_levels
from tissuecast.surrogates.tuning import KERNELS

METHODS = ("auto", "ar1", "nargp")
MOST_LEVELS = 10
_MOST_MATRIX_ENTRIES = 400_000_000
_NOTED_SCATTER = 0.05


def fit_gp(x: Any, y: Any = None, *, kernel: str = "auto", noise: Any = None) -> Surrogate:
    """A Gaussian process through runs: `fit_gp(x, y)` or `fit_gp(ensemble)`.

    Args:
        x: A DataFrame, or an array (runs, inputs) or (runs,).
        y: A Dataset over `run`, a DataFrame, or an array (runs, ...).
        kernel: "auto", or "squared_exponential" for that kernel alone, with no warps.
        noise: The standard deviation of the runs' noise: one number, one for each run, or one for
            each value of `y`; 0 is exact. "learn" estimates it. If it is left out, the simulator
            is taken to be deterministic, unless repeated runs differ or it drew random numbers
            for an Ensemble.
    """
    if isinstance(x, Ensemble) and y is not None:
        raise InputError("An Ensemble holds its own outputs; call fit_gp(ensemble) without y.")
    level = x if isinstance(x, Ensemble) else (x, y)
    return fit_multifidelity([level], kernel=kernel, noise=[noise])


def fit_multifidelity(
    levels: Sequence[Any], method: str = "auto", *, kernel: str = "auto", noise: Any = None
) -> Surrogate:
    """A surrogate of the last of `levels`, helped by the cheaper ones before it.

    Args:
        levels: Ensembles or pairs (x, y), cheapest first. Their points need not be nested.
        method: "ar1" is linear in the level below (the tissue-expansion paper's Eq 20), and
            "nargp" is not (Eq 21-22). "auto" cross-validates both and the costly runs alone, for
            each output.
        kernel: As in `fit_gp`.
        noise: A list with one entry for each level, as in `fit_gp`, or one entry for them all.
    """
    for name, value, allowed in (("method", method, METHODS), ("kernel", kernel, KERNELS)):
        if value not in allowed:
            raise InputError(f"The {name} is {value!r}; expected one of {', '.join(allowed)}.")
    if not isinstance(levels, list | tuple) or not 1 <= len(levels) <= MOST_LEVELS:
        raise InputError(
            f"Expected a list of 1 to {MOST_LEVELS} levels, cheapest first, such as "
            "[(x_cheap, y_cheap), (x_costly, y_costly)]."
        )
    noises = noise if isinstance(noise, list | tuple) else [noise] * len(levels)
    if len(noises) != len(levels):
        raise InputError(
            f"The noise has {len(noises)} entries; expected one for each of {len(levels)} levels."
        )
    noises = [
        "learn" if own is None and isinstance(level, Ensemble) and level.random else own
        for level, own in zip(levels, noises, strict=True)
    ]
    trainings, inputs, outputs = read_levels(levels, noises)
    *cheaper, costly = trainings
    counts = tuple(len(level.x) for level in trainings)
    entries = costly.y.shape[1] * max(counts[1:], default=0) ** 2
    if method == "nargp" and entries > MOST_NONLINEAR_ENTRIES:
        raise InputError(
            f"NARGP would need {entries:,} numbers, the output columns times the runs squared; "
            f"the limit is {MOST_NONLINEAR_ENTRIES:,}. Use method='auto', or fewer outputs."
        )

    centre, groups = costly.y[0].copy(), []
    held_mean, held_sd = costly.y.copy(), np.zeros_like(costly.y)
    with blas_threads(max(counts)):
        alike = column_groups(trainings, inputs, outputs)
        require_room(
            _MOST_MATRIX_ENTRIES,
            "Fit fewer runs, or fewer outputs at a time",
            kernels=len(alike),
            pairs_of_runs=sum(count**2 for count in counts),
        )
        for columns in alike:
            fitted: list[Checked] = []
            for training in cheaper:
                runs, _, spread = training.standardised(inputs, columns)
                if spread.any():
                    fitted.append(fit_level(runs, fitted, method, kernel, costliest=False))
            runs, centre[columns], spread = costly.standardised(inputs, columns)
            checked = fit_level(runs, fitted, method, kernel, costliest=True)
            groups.append(Group(columns, spread, checked.level))
            held_mean[:, columns] -= checked.error * spread
            held_sd[:, columns] = np.sqrt(checked.variance) * spread
    held_out = Prediction(held_mean, held_sd, np.zeros(counts[-1], bool), outputs, costly.labels)
    failed = tuple(level.failed for level in trainings)
    notes = tuple(note for level in trainings for note in level.notes)
    notes += _scatter_note(groups)
    check = Check(held_out, costly.y)
    return Surrogate(inputs, outputs, centre, groups, check, counts, failed, notes)


def _scatter_note(groups: Sequence[Group]) -> tuple[str, ...]:
    shares = [group.level.scatter_sd.mean() for group in groups if not group.level.runs.noisy]
    if max(shares, default=0) < _NOTED_SCATTER:
        return ()
    return (
        f"The costly runs scatter about a smooth function by up to {max(shares):.0%} of their "
        "standard deviation, which is counted in the surrogate's error. If the simulator is "
        "random, repeat some runs, or say that it is noisy.",
    )
