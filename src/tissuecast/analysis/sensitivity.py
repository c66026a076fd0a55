"""Sobol indices: how much of each output's variance each input accounts for."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import NDArray

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.columns import Array, Columns, Rows
from tissuecast.analysis.estimate import Estimate, labelled
from tissuecast.analysis.models import Model, Running, SurrogateLike
from tissuecast.analysis.scrambles import SCRAMBLES
from tissuecast.analysis.variance_sums import VarianceSums
from tissuecast.core.errors import InputError, require_type, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import MOST_POINTS, Space, require_points

_USUAL_EVALUATIONS = 2**16
_VALUES_AT_ONCE = 2**20
_JOINT_POINTS = 1024
_PROBES = 32


@dataclass(frozen=True, eq=False, repr=False)
class Sensitivity:
    """Shares of each output's variance, over `input`. They are NaN where an output is constant.

    Attributes:
        first_estimate: The share that knowing an input would remove.
        total_estimate: The share that involves an input, alone or with others.
        randomness_estimate: The share that is the simulator's own, and belongs to no input.
        evaluations: How many runs or predictions the indices rest on.
        failures: The runs that failed, with their inputs and reasons.
        notes: Sentences on whatever limits the trust that the result deserves.
    """

    first_estimate: Estimate[xr.Dataset]
    total_estimate: Estimate[xr.Dataset]
    randomness_estimate: Estimate[xr.Dataset]
    evaluations: int
    failures: pd.DataFrame
    notes: tuple[str, ...]

    @property
    def first(self) -> xr.Dataset:
        return self.first_estimate.value

    @property
    def total(self) -> xr.Dataset:
        return self.total_estimate.value

    @property
    def randomness(self) -> xr.Dataset:
        return self.randomness_estimate.value

    def first_interval(self, level: float = 0.95) -> tuple[xr.Dataset, xr.Dataset]:
        return self.first_estimate.confidence_interval(level)

    def total_interval(self, level: float = 0.95) -> tuple[xr.Dataset, xr.Dataset]:
        return self.total_estimate.confidence_interval(level)

    def __repr__(self) -> str:
        outputs, inputs = (", ".join(map(str, x)) for x in (self.first, self.first["input"].values))
        return "\n".join([f"Sensitivity({outputs} to {inputs})", *self.notes])


def sobol_indices(
    model: Model,
    space: Space,
    n: int | None = None,
    *,
    groups: Mapping[str, Sequence[str]] | None = None,
    surrogate_error: bool = True,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    progress: Progress = silent,
) -> Sensitivity:
    """First-order and total Sobol indices of every output, from n * (inputs + 2) evaluations.

    Args:
        n: By default a power of two from 1,024 to 8,192, which falls with the number of inputs.
        groups: Inputs to rank as one, under a name. An input in no group stands for itself.
        surrogate_error: Whether intervals count a surrogate's own error, which takes most of the
            time. The indices are the same without it.
        workers, executor, store: For a simulator, as in `run`.
    """
    models.check(model, space)
    if not space.independent:
        raise InputError(
            "Sobol indices need independent inputs, and these are joint draws. Rank the inputs of "
            "the prior, or use Space(space.distributions) to ignore how they vary together."
        )
    members = _members(space, groups or {})
    if n is None:
        n = int(np.clip(2 ** int(np.log2(_USUAL_EVALUATIONS / (len(members) + 2))), 1024, 8192))
    require_whole("n", n, 2 * scrambles.FEWEST_POINTS, MOST_POINTS // (len(members) + 2))
    require_points(n * (len(members) + 2), len(space))
    running = Running(workers, executor, store, progress)
    design = _Design(space, np.array(list(members.values())), n, seed)
    if isinstance(model, SurrogateLike):
        found = _of_surrogate(model, design, surrogate_error, seed, progress)
    else:
        found = _of_simulator(model, design, seed, running)

    value, sampling = found.sums.shares()
    parts = np.stack([value, sampling, found.surrogate_error + 0 * value])

    def over_inputs(shares: Array) -> Estimate[xr.Dataset]:
        def label(values: Array) -> xr.Dataset:
            return found.columns.dataset(values, input=list(members))

        return labelled(shares, label, SCRAMBLES - 1, (0, 1))

    notes = models.cautions(found.failures, found.extrapolated, found.evaluations)
    if undefined := [k for k, v in found.columns.dataset(value[0]).items() if v.isnull().all()]:
        notes += (f"No indices are defined for {', '.join(map(str, undefined))}: nothing varies.",)
    return Sensitivity(
        over_inputs(parts[:, : len(members)]),
        over_inputs(parts[:, len(members) : -1]),
        labelled(parts[:, -1], found.columns.dataset, SCRAMBLES - 1, (0, 1)),
        found.evaluations,
        found.failures,
        notes,
    )


class _Design:
    """Saltelli's: each row is a point A, a point B, and for each group A with that group from B."""

    def __init__(self, space: Space, members: NDArray[np.bool_], n: int, seed: int) -> None:
        unit = scrambles.unit_points(n, 2 * len(space), seed)
        self._a, self._b = (space.from_unit(half).to_numpy() for half in np.hsplit(unit, 2))
        none = np.zeros(len(space), bool)
        self._from_b = np.vstack([none, ~none, members])
        self._names = list(space.names)
        self.n, self.width = n, len(self._from_b)

    def points(self, rows: Rows) -> pd.DataFrame:
        points = np.where(self._from_b, self._b[rows, None], self._a[rows, None])
        return pd.DataFrame(points.reshape(-1, len(self._names)), columns=self._names)

    def fold(self, values: Array) -> Array:
        """The values at `points`, with shape (row, width, column)."""
        return values.reshape(-1, self.width, values.shape[-1])

    def blocks(self, size: int) -> Iterator[tuple[int, Rows]]:
        """Each scramble's rows, at most `size` at a time."""
        for scramble in range(SCRAMBLES):
            rows = np.arange(scramble, self.n, SCRAMBLES)
            for start in range(0, len(rows), size):
                yield scramble, rows[start : start + size]


@dataclass(frozen=True, eq=False)
class _Found:
    columns: Columns
    sums: VarianceSums
    evaluations: int
    failures: pd.DataFrame
    surrogate_error: Array | float = 0.0
    extrapolated: int = 0


def _of_surrogate(
    surrogate: SurrogateLike, design: _Design, with_error: bool, seed: int, progress: Progress
) -> _Found:
    pilot = models.predict(surrogate, design.points(np.arange(SCRAMBLES)))
    columns = pilot.columns
    sums = VarianceSums(design.fold(pilot.values), pilot.noise_sd**2)
    extrapolated, done, uncertain = 0, 0, False
    for scramble, rows in design.blocks(max(1, _VALUES_AT_ONCE // (design.width * len(columns)))):
        progress("Ranking the inputs", done, design.n)
        answer = models.predict(surrogate, design.points(rows), columns)
        sums.add(scramble, design.fold(answer.values))
        extrapolated, done = extrapolated + answer.extrapolated, done + len(rows)
        uncertain = uncertain or (with_error and bool(np.any(answer.sd)))
    error = _surrogate_error(surrogate, design, columns, sums, seed) if uncertain else 0.0
    if pilot.noise_sd.any() and (counts := getattr(surrogate, "run_counts", None)):
        # A variance that was learned from n runs is off by about √(2 / n) of itself.
        error = np.hypot(error, sums.shift_with_noise(1 + np.sqrt(2 / counts[-1])))
    progress("Ranking the inputs", done, design.n)
    return _Found(columns, sums, design.n * design.width, pilot.failures, error, extrapolated)


def _surrogate_error(
    surrogate: SurrogateLike, design: _Design, columns: Columns, sums: VarianceSums, seed: int
) -> Array:
    """How far plausible functions move the indices from those of the mean, on the same points."""
    size = max(8, _JOINT_POINTS // design.width)
    count = int(np.clip(_VALUES_AT_ONCE // (size * design.width * len(columns)), 4, 16))
    shifts = []
    for scramble in range(SCRAMBLES):
        points = design.points(np.arange(scramble, design.n, SCRAMBLES)[:size])
        mean = design.fold(models.predict(surrogate, points, columns).values)
        own_seed = scrambles.derived_seed(seed, 2, scramble)
        functions = models.realise(surrogate, points, count, own_seed, columns)
        shifts += sums.shifts(mean, map(design.fold, functions))
    return np.sqrt(np.square(shifts).mean(axis=0))


def _of_simulator(simulator: Simulator, design: _Design, seed: int, running: Running) -> _Found:
    points = design.points(np.arange(design.n))
    answer = models.ask(simulator, points, seed, running.within("runs"))
    values = design.fold(answer.values)
    first_points = points[:: design.width]
    again = models.ask_again(simulator, first_points[:_PROBES], seed, running, answer.columns)
    evaluations = len(points) + _PROBES
    if models.own_variance(values[:_PROBES, 0] - again).any():
        again = models.ask_again(simulator, first_points, seed, running, answer.columns)
        evaluations = len(points) + design.n
    else:
        again = values[:, 0]
    # A row's points are compared with one another, so one failed run takes its whole row out.
    complete = np.flatnonzero(~np.isnan(values[..., 0].sum(axis=1) + again[:, 0]))
    if len(complete) < 0.8 * design.n:
        why = f" The first: {models.reason(answer.failures)}." if len(answer.failures) else ""
        raise InputError(
            f"Failed runs spoil {design.n - len(complete):,} of {design.n:,} groups of points, too "
            f"many for Sobol indices. Narrow the space to where the simulator works.{why}"
        )
    sums = VarianceSums(values[complete])
    for scramble in range(SCRAMBLES):
        rows = complete[complete % SCRAMBLES == scramble]
        sums.add(scramble, values[rows], again[rows])
    return _Found(answer.columns, sums, evaluations, answer.failures)


def _members(space: Space, groups: Mapping[str, Sequence[str]]) -> dict[str, NDArray[np.bool_]]:
    """For each group, and each input outside them all, which of the space's inputs it holds."""
    if not isinstance(groups, Mapping):
        raise InputError(f'groups is {groups!r}; expected a mapping, such as {{"ab": ["a", "b"]}}.')
    for name, group in groups.items():
        require_type(f"The group {name!r}", group, Iterable, "a list of inputs")
    named = {
        name: [group] if isinstance(group, str) else list(group) for name, group in groups.items()
    }
    for name, group in named.items():
        if not group or any(each not in space.names for each in group):
            raise InputError(
                f"The group {name!r} is {group}; expected some of {', '.join(space.names)}."
            )
    for name in space.names:
        if not any(name in group for group in named.values()):
            if name in named:
                raise InputError(f"The group {name!r} is named after an input outside it.")
            named[name] = [name]
    return {name: np.isin(space.names, group) for name, group in named.items()}
