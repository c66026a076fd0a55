"""Runs a simulator over a design."""

from concurrent.futures import Executor

import loky
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import MOST_POINTS, numeric_points
from tissuecast.running.assembly import assemble
from tissuecast.running.batch import Batch, Runs
from tissuecast.running.dispatch import run_here, run_on
from tissuecast.running.pool import Pool

MOST_WORKERS = 1000


def run(
    simulator: Simulator,
    design: pd.DataFrame,
    *,
    seed: int = 0,
    workers: int | None = None,
    replicates: int = 1,
    executor: Executor | None = None,
    times: ArrayLike | None = None,
    progress: Progress = silent,
) -> Ensemble:
    """Run `simulator` at each row of `design`. The results do not depend on who runs what."""
    runs = plan(design, seed, replicates)
    batches: list[Batch] = []
    done = 0

    def receive(finished: list[Batch]) -> None:
        nonlocal done
        batches.extend(finished)
        done += sum(map(len, finished))
        progress("runs", done, len(runs))

    progress("runs", 0, len(runs))
    if workers is not None:
        _whole("workers", workers, 1, MOST_WORKERS)
    if executor is not None:
        run_on(executor, workers or MOST_WORKERS, simulator, runs, receive)
    elif workers == 1:
        run_here(simulator, runs, receive)
    else:
        with Pool() as pool:
            run_on(pool, workers or loky.cpu_count(), simulator, runs, receive)
    return assemble(runs, batches, times)


def plan(design: pd.DataFrame, seed: int, replicates: int) -> Runs:
    """The runs of a design. Its index numbers the points if it can, and else their order does."""
    inputs = numeric_points(design, "design")
    if taken := {"run", "reason", "transient"}.intersection(design.columns):
        raise InputError(f"An input is named {min(taken)}, which ensembles use; rename it.")
    _whole("seed", seed, 0, 2**128)
    _whole("replicates", replicates, 1, max(1, MOST_POINTS // len(design)))
    index = design.index
    numbered = (
        index.dtype.kind in "iu" and index.is_unique and 0 <= index.min() <= index.max() < 2**38
    )
    points = index.to_numpy(np.int64) if numbered else np.arange(len(design))
    keys = np.column_stack([points.repeat(replicates), np.tile(range(replicates), len(points))])
    return Runs(tuple(design.columns), int(seed), keys, inputs.repeat(replicates, axis=0))


def _whole(name: str, value: int, least: int, most: int) -> None:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise InputError(f"{name} is {value!r}; expected a whole number from {least} to {most:,}.")
