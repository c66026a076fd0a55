"""Joins batches, in whatever order they arrived, into one ensemble."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.ensemble import Ensemble
from tissuecast.running.batch import Batch, Failure, Runs
from tissuecast.running.curves import align, split
from tissuecast.running.outputs import Layout


def assemble(runs: Runs, batches: Sequence[Batch], times: ArrayLike | None = None) -> Ensemble:
    """The ensemble of `runs`, in their order. `batches` hold each of them once."""
    replicates = int(runs.keys[:, 1].max()) + 1
    numbers = pd.Index(runs.keys @ (replicates, 1), name="run")
    batches = align(batches, times)
    placed = [(numbers.get_indexer(batch.keys @ (replicates, 1)), batch) for batch in batches]
    placed.sort(key=lambda pair: pair[0].min())
    layout = _usual_layout([batch for _, batch in placed])

    failures: dict[int, Failure] = {}
    good = []
    for rows, batch in placed:
        if isinstance(batch.outcome, Failure):
            failures.update(dict.fromkeys(rows.tolist(), batch.outcome))
        elif problem := _difference(batch.outcome, layout):
            failures.update(dict.fromkeys(rows.tolist(), Failure(problem)))
        else:
            good.append((rows, batch.outcome, batch))
    failed = sorted(failures)
    succeeded = np.delete(np.arange(len(runs)), failed)

    seconds = np.empty(len(succeeded))
    arrays = {o.name: np.empty((len(succeeded), *o.shape)) for o in layout.outputs}
    for rows, own, batch in good:
        places = np.searchsorted(succeeded, rows)
        seconds[places] = batch.seconds
        for output, values in zip(own.outputs, split(own, batch.values), strict=True):
            arrays[output.name][places] = values

    inputs = pd.DataFrame(runs.inputs, numbers, list(runs.names))
    outputs = _dataset(layout, arrays, numbers[succeeded])
    if replicates > 1:
        point, replicate = runs.keys[succeeded].T
        outputs = outputs.assign_coords(point=("run", point), replicate=("run", replicate))
    return Ensemble(
        inputs.iloc[succeeded],
        outputs,
        inputs.iloc[failed].assign(
            reason=np.array([failures[row].reason for row in failed], object),
            transient=np.array([failures[row].transient for row in failed], bool),
        ),
        pd.Series(seconds, numbers[succeeded], name="seconds"),
        random=any(own.random for _, own, _ in good),
    )


def _usual_layout(batches: Sequence[Batch]) -> Layout:
    counts: Counter[Layout] = Counter()
    for batch in batches:
        if isinstance(batch.outcome, Layout):
            counts[batch.outcome] += len(batch)
    # Of curves without a coordinate, the shorter ones ended early, however many they are.
    longest: dict[frozenset[str], int] = {}
    for layout in counts:
        longest[_names(layout)] = max(longest.get(_names(layout), 0), layout.size)
    complete = [layout for layout in counts if layout.size == longest[_names(layout)]]
    # A curve that ended after one row reads as a row of scalars, with no coordinate.
    return max(complete, key=lambda c: (len(c.coords), counts[c]), default=Layout(()))


def _names(layout: Layout) -> frozenset[str]:
    return frozenset(output.name for output in layout.outputs)


def _difference(own: Layout, usual: Layout) -> str | None:
    if own == usual:
        return None
    if _names(own) != _names(usual):
        given, expected = (", ".join(sorted(_names(layout))) for layout in (own, usual))
        return f"the outputs are {given}, but other runs gave {expected}"
    for mine, theirs in zip(sorted(own.outputs), sorted(usual.outputs), strict=True):
        if (mine.dims, mine.shape) != (theirs.dims, theirs.shape):
            return f"{mine.name} has shape {mine.shape}, but other runs gave {theirs.shape}"
    if odd := {(c.name, c.values) for c in own.coords} ^ {(c.name, c.values) for c in usual.coords}:
        return f"the coordinate {min(name for name, _ in odd)} differs from that of other runs"
    return None


def _dataset(layout: Layout, arrays: dict[str, NDArray[np.float64]], runs: pd.Index) -> xr.Dataset:
    outputs = {
        o.name: (("run", *o.dims), arrays[o.name], json.loads(o.attrs)) for o in layout.outputs
    }
    coords: dict[str, Any] = {
        c.name: (c.dims, np.reshape(c.values, c.shape), json.loads(c.attrs)) for c in layout.coords
    }
    return xr.Dataset(outputs, {"run": runs.to_numpy(), **coords})
