"""Brings curves that were sampled at different times to common times."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError
from tissuecast.running.batch import Batch, Failure
from tissuecast.running.outputs import Layout, Variable

# As fractions of a curve's span: how far the last step of a complete curve may fall short of the
# longest curve's, and how far a printed time may be from the time that it stands for.
LAST_STEP = 0.02
_ROUNDING = 1e-6


def checked_times(times: ArrayLike | None) -> NDArray[np.float64] | None:
    if times is None:
        return None
    with suppress(TypeError, ValueError):
        grid = np.asarray(times, float)
        if grid.ndim == 1 and len(grid) and np.isfinite(grid).all() and np.all(np.diff(grid) > 0):
            return grid
    raise InputError("times must be a list of numbers, each larger than the one before.")


def align(batches: Sequence[Batch], times: ArrayLike | None) -> list[Batch]:
    """Interpolate the runs linearly to `times`, or else to times that all complete runs span.

    A curve that does not span them fails. None is ever extended.
    """
    aligned = list(batches)
    axes = [_axes(batch) for batch in aligned]
    dims = sorted({dim for found in axes for dim in found})
    if times is not None and len(dims) != 1 and any(isinstance(b.outcome, Layout) for b in aligned):
        raise InputError(
            f"times is given, but the outputs have {len(dims)} numeric coordinates; expected "
            "curves over exactly one. Return a Dataset with that coordinate, or leave times out."
        )
    for dim in dims:
        own = {i: found[dim] for i, found in enumerate(axes) if dim in found}
        if times is None and len(set(own.values())) == 1:
            continue
        grid = _common_times(list(own.values())) if times is None else np.asarray(times, float)
        for i, sampled in own.items():
            if isinstance(layout := aligned[i].outcome, Layout):
                aligned[i] = _resample(aligned[i], layout, dim, np.array(sampled, float), grid)
    return aligned


def _axes(batch: Batch) -> dict[str, tuple[float, ...]]:
    coords = batch.outcome.coords if isinstance(batch.outcome, Layout) else ()
    return {
        c.name: c.values
        for c in coords
        if c.dims == (c.name,) and c.values and not isinstance(c.values[0], str)
    }


def _common_times(sampled: list[tuple[float, ...]]) -> NDArray[np.float64]:
    first, last = min(times[0] for times in sampled), max(times[-1] for times in sampled)
    complete = [times for times in sampled if times[-1] >= last - LAST_STEP * abs(last - first)]
    start, end = max(times[0] for times in complete), min(times[-1] for times in complete)
    # The choice rests on the curves alone, not on the order in which they arrived.
    finest = max(complete, key=lambda times: (len(times), times))
    return np.unique(np.clip(np.array(finest, float), start, end))


def _resample(
    batch: Batch, layout: Layout, dim: str, own: NDArray[np.float64], grid: NDArray[np.float64]
) -> Batch:
    slack = _ROUNDING * max(np.ptp(grid), abs(grid[-1]))
    if not np.all(np.diff(own) >= 0):
        return Batch.failed(batch, Failure(f"the values of {dim} do not rise"))
    if own[-1] < grid[-1] - slack:
        reason = f"the curve ends early, at {dim} = {own[-1]:g} of {grid[-1]:g}"
        return Batch.failed(batch, Failure(reason))
    if own[0] > grid[0] + slack:
        reason = f"the curve starts late, at {dim} = {own[0]:g} and not {grid[0]:g}"
        return Batch.failed(batch, Failure(reason))

    position = np.interp(grid, own, np.arange(len(own)))
    below = position.astype(int)
    above, weight = np.minimum(below + 1, len(own) - 1), position - below
    outputs, columns = [], []
    for output, values in zip(layout.outputs, split(layout, batch.values), strict=True):
        if dim in output.dims:
            axis = 1 + output.dims.index(dim)
            curves = np.moveaxis(values, axis, -1)
            curves = curves[..., below] * (1 - weight) + curves[..., above] * weight
            values = np.moveaxis(curves, -1, axis)
        outputs.append(output._replace(shape=values.shape[1:]))
        columns.append(values.reshape(len(batch), -1))
    coords = tuple(
        Variable(dim, c.dims, grid.shape, c.attrs, tuple(grid.tolist())) if c.name == dim else c
        for c in layout.coords
        if c.name == dim or dim not in c.dims
    )
    return replace(
        batch, outcome=Layout(tuple(outputs), coords, layout.random), values=np.hstack(columns)
    )


def split(layout: Layout, rows: NDArray[np.float64]) -> list[NDArray[np.float64]]:
    """Each output's part of `rows`, shaped (runs, *its shape)."""
    parts = np.split(rows, np.cumsum([output.size for output in layout.outputs])[:-1], axis=1)
    return [p.reshape(len(rows), *o.shape) for o, p in zip(layout.outputs, parts, strict=True)]
