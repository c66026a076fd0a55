"""The user's runs, checked and with repeats merged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.surrogates.inputs import (
    ROUNDING,
    Inputs,
    input_table,
    labelled,
    require_finite,
)
from tissuecast.surrogates.kernel import Array
from tissuecast.surrogates.outputs import Outputs, output_table
from tissuecast.surrogates.runs import Index, Runs

FEWEST_RUNS = 3
MOST_RUNS = 8000
MOST_INPUTS = 200
MOST_VALUES = 50_000_000
# Stated noise counts as if this many repeats had measured it.
_STATED_REPEATS = 1e4


@dataclass(frozen=True, eq=False)
class Training:
    """One level's distinct points, in the user's units. `Runs` explains the noise's attributes.

    `pattern` has a column for each output if the noise was stated for each, and otherwise one.
    """

    x: Array
    y: Array
    labels: pd.Index
    pattern: Array
    scatter: Array
    repeats: float
    noisy: bool
    failed: int
    notes: list[str]

    def standardised(self, inputs: Inputs, columns: Index) -> tuple[Runs, Array, Array]:
        """The runs of some output columns, and the centre and spread that scaled them."""
        y = self.y[:, columns]
        centre, spread = y.mean(axis=0), spread_of(y)
        scale = np.where(spread > 0, spread, np.inf)
        pattern = self.pattern[:, columns[0] if self.pattern.shape[1] > 1 else 0]
        scatter = self.scatter[columns] / scale / scale
        repeats = self.repeats if scatter.any() else 0
        noisy = self.noisy and (repeats > 0 or not self.repeats)
        if pattern.any() and not noisy:
            pattern = np.ones(len(y))
        runs = Runs(inputs.in_box(self.x), (y - centre) / scale, pattern, scatter, repeats, noisy)
        return runs, centre, spread


def spread_of(y: Array) -> Array:
    """Each column's standard deviation, or zero if it is constant but for rounding."""
    size = np.abs(y).max(axis=0)
    relative = (y / np.where(size > 0, size, 1)).std(axis=0)
    return np.where(relative > ROUNDING / 100, relative * size, 0)


def read_levels(
    levels: Sequence[Any], noises: Sequence[Any]
) -> tuple[list[Training], Inputs, Outputs]:
    """Every level in the order of inputs and the layout of outputs of the last, the costliest."""
    places = ["Run"] if len(levels) == 1 else [f"Level {i + 1}, run" for i in range(len(levels))]
    pairs = [_pair(level, place) for level, place in zip(levels, places, strict=True)]
    frames = [x for x, _, _ in pairs if _has_names(x)]
    names = [str(name) for name in frames[-1].columns] if frames else None
    count = input_table(pairs[-1][0], names, places[-1])[0].shape[1]
    if not 1 <= count <= MOST_INPUTS:
        raise InputError(f"The runs have {count} inputs; expected 1 to {MOST_INPUTS}.")
    outputs = output_table(pairs[-1][1], places[-1])[1]
    trainings = []
    for (x, y, failed), noise, place in zip(pairs, noises, places, strict=True):
        if names and _has_names(x) and (extra := set(map(str, x.columns)) - set(names)):
            raise InputError(
                f"{place}s have the input {min(extra)!r}, which the costly runs lack. "
                "Give every level the same inputs."
            )
        expected = names or [f"x{j}" for j in range(count)]
        points, index = input_table(
            x if names or not isinstance(x, pd.DataFrame) else x.values, expected, place
        )
        table, given, labels = output_table(y, place)
        if len(table) != len(points):
            raise InputError(
                f"{place}s have {len(points)} rows of inputs but {len(table)} of outputs; "
                "expected one row of each for every run."
            )
        if index is not None and labels is not None and _reordered(index, labels):
            raise InputError(
                f"{place}s' inputs and outputs list the same runs in different orders. "
                "Sort both by run."
            )
        if table.size > MOST_VALUES:
            raise InputError(
                f"{place}s hold {table.size:,} output values; the limit is {MOST_VALUES:,}. "
                "Keep fewer outputs, or fewer points of each curve."
            )
        index = next((i for i in (index, labels) if i is not None), pd.RangeIndex(len(points)))
        table = outputs.aligned(table, given, place)
        require_finite(table, index, outputs.column_name, place)
        variance = _stated_variance(noise, table, outputs, place)
        trainings.append(_merged(points, table, index, variance, failed, place))
    inputs = Inputs.spanning([level.x for level in trainings], expected, names is not None)
    if not inputs.varying.any():
        raise InputError("The runs' inputs differ only by rounding; expected some that vary.")
    return trainings, inputs, outputs


def _has_names(x: Any) -> bool:
    return isinstance(x, pd.DataFrame) and not isinstance(x.columns, pd.RangeIndex)


def _reordered(a: pd.Index, b: pd.Index) -> bool:
    return not a.equals(b) and set(a) == set(b)


def _pair(level: Any, place: str) -> tuple[Any, Any, int]:
    if isinstance(level, Ensemble):
        if len(level) < FEWEST_RUNS:
            raise InputError(
                f"{place}s: {len(level)} succeeded and {len(level.failures)} failed; a surrogate "
                f"needs at least {FEWEST_RUNS} that succeeded. Add runs, or mend the failures."
            )
        return level.inputs, level.outputs, len(level.failures)
    if not isinstance(level, tuple | list) or len(level) != 2 or level[1] is None:
        raise InputError(f"{place}s must be an Ensemble, or inputs and outputs as a pair (x, y).")
    return labelled(level[0]), level[1], 0


def _stated_variance(noise: Any, table: Array, outputs: Outputs, place: str) -> Array | str | None:
    """The noise variance, shape (runs, 1 or columns), unless it is unknown or to be learned."""
    if noise is None or (isinstance(noise, str) and noise == "learn"):
        return noise
    expected = (
        "expected 'learn', or standard deviations of 0 or more: one for all runs, one for each "
        "run, or one for each output value."
    )
    if isinstance(noise, str):
        raise InputError(f"The noise is {noise!r}; {expected}")
    sd, given, _ = output_table(noise, f"{place}s' noise value")
    if given.array_shape is None:
        sd = outputs.aligned(sd, given, f"{place}s' noise value")
    fits = len(sd) in (1, len(table)) and sd.shape[1] in (1, table.shape[1])
    if not (fits and np.all((sd >= 0) & np.isfinite(sd))):
        raise InputError(f"{place}s number {len(table)}, and their noise does not fit; {expected}")
    return np.broadcast_to(sd**2, (len(table), sd.shape[1]))


def _merged(
    x: Array, y: Array, labels: pd.Index, stated: Array | str | None, failed: int, place: str
) -> Training:
    """Replace the runs at each point by their mean, and keep what they tell of the noise."""
    point, first = _distinct(x + 0.0)
    n = len(first)
    if not FEWEST_RUNS <= n <= MOST_RUNS:
        raise InputError(
            f"{place}s lie at {n:,} distinct points; expected {FEWEST_RUNS} to {MOST_RUNS:,}. "
            + ("Add runs." if n < FEWEST_RUNS else "Fit a well-spread subset of them.")
        )
    notes = [f"{place}s: {failed} failed and were left out."] if failed else []

    def total(values: Array) -> Array:
        sums = np.zeros((n, values.shape[1]))
        np.add.at(sums, point, values)
        return sums

    # Measured from the first run at each point, so that identical repeats merge exactly.
    shift = y - y[first][point]
    shift[np.abs(shift) <= ROUNDING * np.abs(y)] = 0
    if isinstance(stated, np.ndarray):
        # An exact run outweighs every noisy one at its point.
        exact = total((stated == 0).astype(float)) > 0
        weight = np.where(exact[point], stated == 0, 1 / np.where(stated > 0, stated, 1))
        if np.any((stated == 0) & (stated == 0)[first][point] & (shift != 0)):
            raise InputError(
                f"{place}s at the same inputs differ, yet their noise is stated as 0. "
                "State their noise, or leave `noise` out to have it learned."
            )
        mean = total(weight * shift) / total(weight)
        variance = np.where(exact, 0, 1 / total(weight))
        typical = stated.mean(axis=0)
        pattern = variance / np.where(typical > 0, typical, 1)
        scatter = np.broadcast_to(_STATED_REPEATS * typical, y.shape[1])
        repeats, noisy = _STATED_REPEATS, True
    else:
        counts = total(np.ones((len(x), 1)))
        mean = total(shift) / counts
        scatter = ((shift - mean[point]) ** 2).sum(axis=0)
        if differ := bool(scatter.any()):
            notes.append(
                f"{place}s at the same inputs differ, so the differences were treated as noise."
            )
        elif n < len(x):
            notes.append(f"{place}s: {len(x) - n} repeated others exactly and were merged.")
        pattern = 1 / counts if differ else np.ones((n, 1))
        repeats, noisy = differ * (len(x) - n), differ or stated == "learn"
    merged = x[first] + 0.0, y[first] + mean, labels[first]
    return Training(*merged, pattern, scatter, repeats, noisy, failed, notes)


def _distinct(x: Array) -> tuple[Index, Index]:
    """The number of each row's point, in order of appearance, and each point's first row."""
    seen: dict[bytes, int] = {}
    point = np.array([seen.setdefault(row.tobytes(), len(seen)) for row in x], dtype=np.intp)
    return point, np.unique(point, return_index=True)[1]
