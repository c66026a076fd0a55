"""Runs a simulator, and any cheaper versions of it, until a surrogate is accurate enough."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.columns import Array
from tissuecast.analysis.models import Running, SurrogateLike
from tissuecast.analysis.nested_runs import MOST_RUNS, NestedRuns
from tissuecast.analysis.next_runs import Doubt
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space
from tissuecast.surrogates.fitting import MOST_LEVELS, fit_multifidelity
from tissuecast.surrogates.surrogate import Surrogate

_MOST_BATCH = 64
# Between two fits a level's runs grow by this share.
_COSTLY_GROWTH, _CHEAP_GROWTH = 0.08, 0.25
_RECENT = 3
# The estimate is noisy, and stopping at the first that is low enough picks one that errs low.
_CAUTION = 1.5


@dataclass(frozen=True, eq=False, repr=False)
class Refinement:
    """What `refine` returns.

    Attributes:
        surrogate: Fitted to all the runs.
        levels: The runs of each simulator, cheapest first, in the order that they were made.
        history: For each fit, the `cost` so far, the estimated `error`, and `runs_0`, `runs_1`
            and so on for the levels.
        reached: Whether the estimated error met the target, and still did after a new costly run.
        notes: Sentences on why it stopped short, and on failed runs.
    """

    surrogate: Surrogate
    levels: tuple[Ensemble, ...]
    history: pd.DataFrame
    reached: bool
    notes: tuple[str, ...]

    @property
    def error(self) -> float:
        """A cautious estimate of the worst output's root-mean-square error, over its SD."""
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
        noise: As in `fit_multifidelity`.
        workers, executor, store: As in `run`.
    """
    chain = list(simulators) if isinstance(simulators, Sequence) else [simulators]
    _check(chain, space, target, budget)
    models.check_prices(budget, costs, len(chain))
    require_whole("batch", batch, 1, _MOST_BATCH)
    study = NestedRuns(chain, space, costs, seed, Running(workers, executor, store, progress))
    limit = np.inf if budget is None else budget
    study.start(limit)

    top = len(chain) - 1
    history: list[dict[str, float]] = []
    surprises: list[float] = []
    confirmed = False
    while True:
        points = study.reference_points(len(history))
        surrogates = [_fit(study.levels[: level + 1], noise) for level in range(top + 1)]
        doubts = [Doubt.of(surrogate, points) for surrogate in surrogates]
        # Each new costly run tests the fit before it. If those were too sure, so may this one be.
        recent = surprises[-max(_RECENT, batch) :] or [1]
        error = _CAUTION * doubts[top].error * max(1, float(np.sqrt(np.mean(recent))))
        counts = {f"runs_{level}": len(runs) for level, runs in enumerate(study.levels)}
        history.append({"cost": study.spent.sum(), "error": error, **counts})

        met, room = error <= (target or 0), study.room(limit)
        worth = _worth([doubt.error for doubt in doubts], study.spent, surrogates[top].cheap_helped)
        level = top if met else int(np.where(room > 0, worth, -1).argmax())
        # Once the costly level is out of reach, cheap runs are bought only while they pay better.
        if (met and confirmed) or room[level] == 0 or worth[level] < worth[top]:
            break
        growth = _COSTLY_GROWTH if level == top else _CHEAP_GROWTH
        count = min(max(batch, round(growth * study.tried[level])), room[level], _MOST_BATCH)
        own_seed = scrambles.derived_seed(seed, 7, len(history))
        fresh = study.add(doubts[level].best_points(count, own_seed), range(level + 1))
        confirmed = met and len(fresh) > 0
        if level == top and len(fresh):
            surprises += doubts[top].surprises(fresh).tolist()

    notes = surrogates[top].notes
    if target is not None and not (met and confirmed):
        cause = (
            f"the limit of {MOST_RUNS:,} runs" if study.tried[top] >= MOST_RUNS else "the budget"
        )
        state = "no new run has confirmed" if met else f"misses the target of {target:g}"
        notes += (f"It stopped at {cause}, with an error of {error:.2g} that {state}.",)
    return Refinement(
        surrogates[top], tuple(study.levels), pd.DataFrame(history), met and confirmed, notes
    )


def _fit(levels: Sequence[Ensemble], noise: Any) -> Surrogate:
    own = noise[: len(levels)] if isinstance(noise, list | tuple) else noise
    return fit_multifidelity(levels, noise=own)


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
