"""Carries uncertain inputs through a surrogate or a simulator."""

from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np

from tissuecast.analysis import finished, models, pilot, scrambles
from tissuecast.analysis.ledger import Ledger
from tissuecast.analysis.models import Model, Running, SurrogateLike
from tissuecast.analysis.outcomes import Outcomes, Sample
from tissuecast.analysis.scrambles import SCRAMBLES
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, require_room, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.core.space import MOST_POINTS, Space, require_points

MOST_VALUES = 100_000_000
_SURROGATE_POINTS = 4096
_SIMULATOR_POINTS = 1024
_JOINT_POINTS = 512
_VALUES_PER_SAMPLE = 2**20


def propagate(
    model: Model | Sequence[Model] | Ensemble | Sequence[Ensemble],
    space: Space | None = None,
    n: int | None = None,
    *,
    seed: int = 0,
    runs: Sequence[int] | None = None,
    budget: float | None = None,
    costs: Sequence[float] | None = None,
    repeats: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    progress: Progress = silent,
) -> Outcomes:
    """The distribution of a model's outputs when its inputs follow `space`.

    Args:
        model: A surrogate; a simulator; or [cheap, costly] for multi-fidelity Monte Carlo, where
            the cheap model is either and the costly one is a simulator. Finished runs, as an
            Ensemble or a pair of them, take no `space`: their points stand for it, and their
            errors come from the bootstrap.
        n: Points for one model: by default 4,096 for a surrogate and 1,024 for a simulator.
        runs: For two models, the cheap and the costly runs, such as (2000, 100).
        budget: For two models, in place of `runs`: the seconds that all runs may add up to. A
            pilot splits it, and the result's `runs` say how.
        costs: The price of a cheap and a costly run in the budget's unit, in place of their times.
        repeats: Points that the simulator runs twice, to measure its own randomness. By default
            one in 16, or just four if those repeat exactly; none if `runs` fixes the runs.
        workers, executor, store: For simulators, as in `run`.
    """
    given = list(model) if isinstance(model, list | tuple) else [model]
    if any(isinstance(each, Ensemble) for each in given):
        return _through_runs(given, (space, n, runs, budget, costs, repeats), seed)
    model, space = cast(Model | Sequence[Model], model), cast(Space, space)
    running = Running(workers, executor, store, progress)
    if repeats is not None:
        require_whole("repeats", repeats, 0, MOST_POINTS)
    if isinstance(model, Sequence) and not isinstance(model, str):
        if n is not None or (runs is None) == (budget is None):
            raise InputError(
                "For a list of models give either runs=(cheap, costly) or budget= in seconds."
            )
        cheap, costly = _two_ledgers(cast(Sequence[Model], model), space, seed, running)
        if budget is not None:
            models.check_prices(budget, costs, 2)
            counts = pilot.split(cheap, costly, budget, costs)
            gaps = costly.gaps(pilot.REPEATS, unless_exact=True)
            return _through_two(cheap, costly, counts, repeats or len(gaps))
        counts = pilot.checked_counts(runs, MOST_POINTS)
        require_points(max(counts), len(space))
        return _through_two(cheap, costly, counts, repeats or 0)
    models.check(model, space)
    if not (runs is None and budget is None and costs is None):
        raise InputError(
            "runs=, budget= and costs= are for [cheap, costly]. For one model, give n=."
        )
    if n is None:
        n = _SURROGATE_POINTS if isinstance(model, SurrogateLike) else _SIMULATOR_POINTS
    require_whole("n", n, scrambles.FEWEST_POINTS, MOST_POINTS)
    if isinstance(model, SurrogateLike):
        return _through_surrogate(model, space, n, seed, progress)
    return _through_simulator(Ledger(model, space, seed, running), n, repeats)


def _through_runs(given: list[Any], unused: Sequence[object], seed: int) -> Outcomes:
    ensembles = len(given) <= 2 and all(isinstance(each, Ensemble) for each in given)
    if not ensembles or any(each is not None for each in unused):
        raise InputError(
            "Finished runs are propagated as they are, with no space or counts: propagate(runs), "
            "or propagate([cheap_runs, costly_runs]). For other inputs, fit a surrogate to them."
        )
    return finished.of_ensembles(*reversed(given)).bootstrap(seed=seed)


def _through_surrogate(
    surrogate: SurrogateLike, space: Space, n: int, seed: int, progress: Progress
) -> Outcomes:
    columns = models.predict(surrogate, scrambles.points(space, 1, seed)).columns
    require_room(MOST_VALUES, "Lower n, or fit fewer outputs", points=n, output_values=len(columns))
    points = scrambles.points(space, n, seed)
    answer = models.predict(surrogate, points, columns)
    noise_sd = answer.noise_sd
    scramble = np.arange(n) % SCRAMBLES
    stride = SCRAMBLES * _JOINT_POINTS
    blocks = [
        np.arange(first, min(start + stride, n), SCRAMBLES)
        for start in range(0, n, stride)
        for first in range(start, min(start + SCRAMBLES, n))
    ]
    count = int(np.clip(_VALUES_PER_SAMPLE // (len(blocks[0]) * len(answer.columns)), 4, 32))

    draws = np.empty_like(answer.values)
    realisations = []
    for number, rows in enumerate(blocks):
        progress("Drawing outcomes", number, len(blocks))
        own_seed = scrambles.derived_seed(seed, 2, number)
        functions = models.realise(surrogate, points.iloc[rows], count, own_seed, answer.columns)
        if noise_sd.any():
            normal = scrambles.stream(seed, 3, number).standard_normal(functions.shape[1:])
            functions += noise_sd * normal
        # Taking the functions in turn would tie each to one part of the space: Sobol points
        # repeat their pattern with a period that is a power of two.
        picks = scrambles.stream(seed, 4, number).permutation(len(rows)) % count
        draws[rows] = functions[picks, np.arange(len(rows))]
        if number < SCRAMBLES:
            realisations.append((rows, functions))
    progress("Drawing outcomes", len(blocks), len(blocks))

    variance = np.stack([answer.values.var(axis=0), noise_sd**2, (answer.sd**2).mean(axis=0)])
    sample = Sample(answer.columns, answer.values, draws, variance, scramble, realisations)
    notes = models.cautions(answer.failures, answer.extrapolated, n)
    return Outcomes(points, (n,), answer.failures, notes, sample)


def _through_simulator(ledger: Ledger, n: int, repeats: int | None) -> Outcomes:
    require_whole("repeats", repeats or 0, 0, n)
    answer = ledger.first(n)
    usual = repeats is None
    gaps = ledger.gaps(max(4, n // 16) if usual else repeats or 0, unless_exact=usual)
    return finished.alone(ledger.points(n), answer, gaps, np.arange(n))


def _through_two(cheap: Ledger, costly: Ledger, runs: tuple[int, int], repeats: int) -> Outcomes:
    many, few = runs
    if not many:
        return replace(_through_simulator(costly, few, repeats), runs=runs)
    # Outputs that do not match are found on the first runs, before the rest are paid for.
    like = costly.first(scrambles.FEWEST_POINTS).columns
    cheap.first(scrambles.FEWEST_POINTS, like)
    alone = _through_simulator(costly, few, repeats)
    return finished.corrected(alone, cheap.first(many), alone.inputs.index.to_numpy())


def _two_ledgers(
    pair: Sequence[Model], space: Space, seed: int, running: Running
) -> tuple[Ledger, Ledger]:
    for model in pair:
        models.check(model, space)
    if len(pair) != 2 or isinstance(pair[1], SurrogateLike):
        raise InputError(
            "Multi-fidelity Monte Carlo takes [cheap, costly], and the costly model must be a "
            "simulator. For more levels, use fit_multifidelity and propagate its surrogate."
        )
    return (
        Ledger(pair[0], space, seed, running.within("cheap")),
        Ledger(pair[1], space, seed, running.within("costly")),
    )
