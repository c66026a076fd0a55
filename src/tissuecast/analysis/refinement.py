"""Runs a simulator, and any cheaper versions of it, until a surrogate is accurate enough."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import cdist

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.columns import Array
from tissuecast.analysis.models import Running, SurrogateLike
from tissuecast.analysis.next_runs import Doubt
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space
from tissuecast.surrogates.fitting import MOST_LEVELS, fit_multifidelity
from tissuecast.surrogates.surrogate import Surrogate

MOST_RUNS = 1000
_MOST_BATCH = 64
_REFERENCE_POINTS = 2048
_FEWEST_FITTED = 3


@dataclass(frozen=True, eq=False, repr=False)
class Refinement:
    """What `refine` returns.

    Attributes:
        surrogate: Fitted to all the runs.
        levels: The runs of each simulator, cheapest first, in the order that they were made.
        history: For each fit, the `cost` so far, the estimated `error`, and `runs_0`, `runs_1`
            and so on for the levels.
        reached: Whether the estimated error came down to the target.
        notes: Sentences on why it stopped short, and on failed runs.
    """

    surrogate: Surrogate
    levels: tuple[Ensemble, ...]
    history: pd.DataFrame
    reached: bool
    notes: tuple[str, ...]

    @property
    def error(self) -> float:
        """The worst output's estimated root-mean-square error, over its standard deviation."""
        return float(self.history["error"].iloc[-1])

    @property
    def cost(self) -> float:
        return float(self.history["cost"].iloc[-1])

    def __repr__(self) -> str:
        runs = " + ".join(str(len(level)) for level in self.levels)
        return "\n".join([f"Refinement(error {self.error:.2g} from {runs} runs)", *self.notes])


def refine(
    simulators: Simulator | Sequence[Simulator],
    space: Space,
    *,
    target: float | None = None,
    budget: float | None = None,
    costs: Sequence[float] | None = None,
    batch: int = 1,
    noise: Any = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    progress: Progress = silent,
) -> Refinement:
    """Add runs where, and at the level that, they buy most, until `target` or `budget` is reached.

    Args:
        simulators: One, or several with the cheapest first.
        target: The surrogate's root-mean-square error over the output's SD, such as 0.01.
        budget: The seconds that all runs may add up to.
        costs: The price of one run of each simulator in the budget's unit, in place of its time.
        batch: The fewest runs to add at once. Set it to the number of workers to keep them busy.
        noise: As in `fit_multifidelity`. A random simulator needs "learn".
        workers, executor, store: As in `run`.
    """
    chain = list(simulators) if isinstance(simulators, Sequence) else [simulators]
    _check(chain, space, target, budget)
    models.check_prices(budget, costs, len(chain))
    scrambles.whole("batch", batch, 1, _MOST_BATCH)
    study = _Study(chain, space, costs, seed, Running(workers, executor, store, progress))
    limit = np.inf if budget is None else budget
    study.start(limit)

    history: list[dict[str, float]] = []
    while True:
        points = study.reference_points(len(history))
        surrogates = [
            fit_multifidelity(
                study.levels[:top], noise=noise[:top] if isinstance(noise, list | tuple) else noise
            )
            for top in range(1, len(chain) + 1)
        ]
        doubts = [Doubt.of(surrogate, points) for surrogate in surrogates]
        counts = {f"runs_{i}": len(level) for i, level in enumerate(study.levels)}
        history.append({"cost": study.spent.sum(), "error": doubts[-1].error, **counts})
        if reached := doubts[-1].error <= (target or 0):
            break
        room = study.room(limit)
        worth = _worth([doubt.error for doubt in doubts], study.spent, surrogates[-1].cheap_helped)
        level = int(np.where(room > 0, worth, -1).argmax())
        # Once the costly level is out of reach, cheap runs are bought only while they pay better.
        if room[level] == 0 or worth[level] < worth[-1]:
            break
        share = _COSTLY_GROWTH if level == len(chain) - 1 else _CHEAP_GROWTH
        count = min(max(batch, round(share * study.tried[level])), room[level], _MOST_BATCH)
        own_seed = scrambles.derived_seed(seed, 7, len(history))
        study.add(doubts[level].best_points(count, own_seed), range(level + 1))

    notes = surrogates[-1].notes
    if target is not None and not reached:
        cause = f"the limit of {MOST_RUNS:,} runs" if study.tried[-1] >= MOST_RUNS else "the budget"
        notes += (
            f"It stopped at {cause}, with an error of {doubts[-1].error:.2g} for a target of {target:g}.",
        )
    return Refinement(surrogates[-1], tuple(study.levels), pd.DataFrame(history), reached, notes)


_COSTLY_GROWTH, _CHEAP_GROWTH = 0.08, 0.25


def _worth(errors: Sequence[float], spent: Array, cheap_helped: bool) -> Array:
    """For each level, the squared error that one more unit of cost would remove, up to a factor.

    A level's error falls as a power of its runs, so that is its own squared error over what it has
    cost. Its own is what the level below does not account for.
    """
    squares = np.square(errors)
    worth = np.maximum(np.diff(squares, prepend=0), squares / 4) / spent
    if not cheap_helped:
        # A cheap level may be useless only because it is too sparse, but the bet has a limit.
        worth[:-1] *= spent[:-1] < spent[-1] / 2
    return worth


class _Study:
    """The runs so far. A point that a level runs is also run by every cheaper level."""

    def __init__(
        self,
        simulators: Sequence[Simulator],
        space: Space,
        costs: Sequence[float] | None,
        seed: int,
        running: Running,
    ) -> None:
        self._simulators, self._space, self._costs = simulators, space, costs
        self._seed, self._running = seed, running
        self._parts: list[list[Ensemble]] = [[] for _ in simulators]
        self.levels: list[Ensemble] = []

    @property
    def tried(self) -> Array:
        return np.array([len(level) + len(level.failures) for level in self.levels])

    @property
    def prices(self) -> Array:
        measured = [level.seconds.mean() for level in self.levels]
        return np.array(measured if self._costs is None else self._costs, float)

    @property
    def spent(self) -> Array:
        return self.tried * self.prices

    def room(self, budget: float) -> Array:
        """How many more points each level can run."""
        affordable = np.floor((budget - self.spent.sum()) / self.prices.cumsum())
        return np.minimum(affordable, MOST_RUNS - self.tried).clip(min=0).astype(int)

    def start(self, budget: float) -> None:
        """Enough runs of every level for a first fit, and then more of the cheaper ones."""
        inputs, every = len(self._space), range(len(self._simulators))
        first = self._space.latin_hypercube(inputs + 3, seed=self._seed)
        if self._costs is None:
            self.add(first[:1], every)
        if (least := len(first) * self.prices.sum()) > budget:
            raise InputError(
                f"The budget is {budget:g}, but the first {len(first)} points take about "
                f"{least:.3g}. Raise it, or use fewer inputs."
            )
        self.add(first[1:] if self._costs is None else first, every)
        for level in self.levels:
            if len(level) < _FEWEST_FITTED:
                raise InputError(
                    f"{len(level.failures)} of a level's first {len(first)} runs failed, too many "
                    f"to go on. The first: {models.reason(level.failures)}."
                )
        for number in reversed(every[:-1]):
            wanted = self.spent[number + 1] / (4 * self.prices[number])
            if count := int(min(wanted, 10 * inputs, self.room(budget)[number] // 4)):
                own_seed = scrambles.stream(self._seed, 8, number)
                self.add(self._space.latin_hypercube(count, seed=own_seed), range(number + 1))

    def add(self, points: pd.DataFrame, levels: range) -> None:
        done = self.tried[0] if self.levels else 0
        points = points.set_axis(pd.RangeIndex(done, done + len(points)))
        for level in levels:
            running = self._running.within(f"level-{level}")
            self._parts[level].append(running.run(self._simulators[level], points, self._seed))
        self.levels = [_joined(parts) for parts in self._parts]

    def reference_points(self, step: int) -> pd.DataFrame:
        """New points all over the space, but for where the costly simulator seems to fail."""
        own_seed = scrambles.derived_seed(self._seed, 9, step)
        points = scrambles.points(self._space, _REFERENCE_POINTS, own_seed)
        costly = self.levels[-1]
        if len(failed := costly.failures[~costly.failures["transient"]]):
            unit = self._space.to_unit(points)
            good, bad = (
                cdist(unit, self._space.to_unit(x)).min(axis=1) for x in (costly.inputs, failed)
            )
            points = points[good <= bad]
        return points


def _joined(parts: Sequence[Ensemble]) -> Ensemble:
    outputs = [part.outputs for part in parts if len(part)] or [parts[0].outputs]
    try:
        joined = xr.concat(
            outputs, "run", data_vars="all", coords="minimal", compat="override", join="exact"
        )
    except ValueError as error:
        raise InputError(
            f"The simulator's outputs differ in form from run to run ({error}). Make it give the "
            "same outputs at the same times."
        ) from error
    return Ensemble(
        pd.concat([part.inputs for part in parts]),
        joined,
        pd.concat([part.failures for part in parts]),
        pd.concat([part.seconds for part in parts]),
    )


def _check(simulators: list[Simulator], space: Space, target: object, budget: object) -> None:
    for simulator in simulators:
        models.check(simulator, space)
    if (
        any(isinstance(s, SurrogateLike) for s in simulators)
        or not 1 <= len(simulators) <= MOST_LEVELS
    ):
        raise InputError(f"Expected 1 to {MOST_LEVELS} simulators to run, cheapest first.")
    if target is None and budget is None:
        raise InputError("Give target=, such as 0.01, or budget= in seconds, or both.")
    if target is not None and not (isinstance(target, Real) and 0 < float(target) < 1):
        raise InputError(
            f"The target is {target!r}; expected the error as a share of the output's standard "
            "deviation, such as 0.01."
        )
