"""Carries uncertain inputs through a surrogate or a simulator."""

from concurrent.futures import Executor
from pathlib import Path

import numpy as np
import pandas as pd

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.models import Model, Running, Surrogate
from tissuecast.analysis.outcomes import Outcomes, Sample
from tissuecast.analysis.scrambles import SCRAMBLES
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space

_SURROGATE_POINTS = 4096
_SIMULATOR_POINTS = 1024
_JOINT_POINTS = 512
_VALUES_PER_SAMPLE = 2**20


def propagate(
    model: Model,
    space: Space,
    n: int | None = None,
    *,
    seed: int = 0,
    repeats: int | None = None,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    progress: Progress = silent,
) -> Outcomes:
    """The distribution of `model`'s outputs when its inputs follow `space`."""
    models.check(model, space)
    running = Running(workers, executor, store, progress)
    if isinstance(model, Surrogate):
        points = scrambles.points(space, _SURROGATE_POINTS if n is None else n, seed)
        return _through_surrogate(model, points, seed, progress)
    points = scrambles.points(space, _SIMULATOR_POINTS if n is None else n, seed)
    return through_simulator(model, points, seed, repeats, running)


def _through_surrogate(
    surrogate: Surrogate, points: pd.DataFrame, seed: int, progress: Progress
) -> Outcomes:
    n = len(points)
    answer = models.predict(surrogate, points)
    assert answer.sd is not None
    noise_sd = 0 * answer.sd[:1] if answer.noise_sd is None else answer.noise_sd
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
        progress("draws", number, len(blocks))
        own_seed = scrambles.derived_seed(seed, 2, number)
        functions = models.realise(surrogate, points.iloc[rows], count, own_seed, answer.columns)
        if noise_sd.any():
            normal = scrambles.stream(seed, 3, number).standard_normal(functions.shape[1:])
            functions += noise_sd[rows] * normal
        # Taking the functions in turn would tie each to one part of the space: Sobol points
        # repeat their pattern with a period that is a power of two.
        picks = scrambles.stream(seed, 4, number).permutation(len(rows)) % count
        draws[rows] = functions[picks, np.arange(len(rows))]
        if number < SCRAMBLES:
            realisations.append((rows, functions))
    progress("draws", len(blocks), len(blocks))

    variance = np.stack(
        [answer.values.var(axis=0), (noise_sd**2).mean(axis=0), (answer.sd**2).mean(axis=0)]
    )
    sample = Sample(answer.columns, answer.values, draws, variance, scramble, realisations)
    notes = models.cautions(answer.failures, answer.extrapolated, n)
    return Outcomes(points, (n,), answer.failures, notes, sample)


def through_simulator(
    simulator: Simulator, points: pd.DataFrame, seed: int, repeats: int | None, running: Running
) -> Outcomes:
    n = len(points)
    repeats = max(4, n // 16) if repeats is None else repeats
    scrambles.whole("repeats", repeats, 0, n)
    answer = models.ask(simulator, points, seed, running.within("runs"))
    rows = np.flatnonzero(answer.succeeded)
    if len(rows) < min(n / 2, scrambles.FEWEST_POINTS):
        raise InputError(
            f"Only {len(rows)} of {n} runs succeeded, too few for statistics. The first failure: "
            f"{models.reason(answer.failures)}."
        )
    values = answer.values[rows]
    total = values.var(axis=0)
    own = np.full_like(total, np.nan)
    if repeats:
        again = models.ask_again(simulator, points[:repeats], seed, running, answer.columns)
        own = np.minimum(models.own_variance(answer.values[:repeats], again), total)
    variance = np.stack([total - own, own, 0 * total])
    sample = Sample(answer.columns, values, values, variance, rows % SCRAMBLES)
    notes = models.cautions(answer.failures, 0, n)
    return Outcomes(points.iloc[rows], (n,), answer.failures, notes, sample)
