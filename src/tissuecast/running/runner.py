"""Runs a simulator over a design."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from os import PathLike
from pathlib import Path

import loky
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import (
    MOST_WORKERS,
    InputError,
    require_room,
    require_seed,
    require_type,
    require_whole,
    require_workers,
)
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import MOST_POINTS, numeric_points, require_points
from tissuecast.running.assembly import assemble
from tissuecast.running.batch import LAST_POINT, Batch, Failure, Runs, identities
from tissuecast.running.curves import checked_times
from tissuecast.running.dispatch import run_here, run_on
from tissuecast.running.fingerprints import digest, fingerprint
from tissuecast.running.logs import had_less_time
from tissuecast.running.pool import Pool
from tissuecast.running.program import Program
from tissuecast.running.solves import Solves
from tissuecast.running.store import Store

MOST_OUTPUT_VALUES = 250_000_000
_FEWER = "Make fewer runs at a time, or keep fewer values of each"


def run(
    simulator: Simulator,
    design: pd.DataFrame,
    *,
    seed: int = 0,
    workers: int | None = None,
    replicates: int = 1,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    retry_failed: bool = False,
    times: ArrayLike | None = None,
    progress: Progress = silent,
) -> Ensemble:
    """Run `simulator` at each row of `design`. The results do not depend on who runs what.

    A run fails if it raises `RunFailed` or a numerical error (`ArithmeticError`, `ValueError`,
    `RuntimeError`), returns a NaN, or kills its worker. Any other exception is a mistake in the
    simulator, and stops the call.

    Args:
        design: One column per input. An index of distinct whole numbers numbers the points;
            otherwise their order does.
        seed: With a run's point and replicate, it decides that run's generator.
        workers: The cores to use; all by default. With 1, the runs are made in this process.
        replicates: Runs at each point, for a simulator with randomness of its own.
        executor: Makes the runs instead of this machine's cores, such as Dask's
            `client.get_executor(pure=False)`.
        store: A folder that keeps each run as it finishes. Runs found there are not repeated.
        version: Names the simulator in the store, in place of a hash of its code.
        retry_failed: Repeat the store's failed runs. Transient failures are always repeated.
        times: Curves are interpolated to these. By default, curves sampled at different times
            are brought to times that all complete ones span.
    """
    runs, grid = plan(design, seed, replicates), checked_times(times)
    if grid is not None:
        require_room(MOST_OUTPUT_VALUES, _FEWER, runs=len(runs), times=len(grid))
    batches = finish(simulator, runs, workers, executor, store, version, retry_failed, progress)
    return assemble(runs, batches, grid)


def finish(
    simulator: Simulator,
    runs: Runs,
    workers: int | None,
    executor: Executor | None,
    store: str | Path | None,
    version: str | None,
    retry_failed: bool,
    progress: Progress,
) -> list[Batch]:
    """Each of `runs` once and in no order, from the store or newly made."""
    require_type("The simulator", simulator, Callable, "a function (inputs, rng)")
    check_options(workers, executor, store, progress)
    slots = slots_for(simulator, workers, local=executor is None)
    if isinstance(simulator, Program):
        simulator.check_inputs(runs.names)
    kept = None if store is None else open_store(store, simulator, runs, version)
    batches = settled(kept.load() if kept else [], simulator, retry_failed)
    done = sum(map(len, batches))
    pending = missing(runs, batches)

    def receive(finished: list[Batch]) -> None:
        nonlocal done
        if kept is not None and finished:
            kept.add(finished)
        most = max((batch.values.shape[1] for batch in finished), default=0)
        require_room(MOST_OUTPUT_VALUES, _FEWER, runs=len(runs), output_values=most)
        batches.extend(finished)
        done += sum(map(len, finished))
        progress("Running", done, len(runs))

    progress("Running", done, len(runs))
    if store is not None and isinstance(simulator, Program):
        simulator = solves_in(store, simulator, version, retry_failed)
    if executor is not None:
        run_on(executor, slots, simulator, pending, receive)
    elif workers != 1:
        with Pool() as pool:
            run_on(pool, slots, simulator, pending, receive)
    else:
        try:
            run_here(simulator, pending, receive)
        finally:
            if kept and len(pending) and not (version or isinstance(simulator, Solves)):
                kept.also_known_as(fingerprint(simulator))
    return batches


def check_options(workers: object, executor: object, store: object, progress: object) -> None:
    """The options that every function which makes runs shares with `run`."""
    require_workers(workers)
    if executor is not None:
        submit = getattr(executor, "submit", executor)
        require_type("executor", submit, Callable, "one like those of concurrent.futures")
    require_type("store", store, str | PathLike | None, "the name of a folder")
    require_type("progress", progress, Callable, "a function (stage, done, total)")


def slots_for(simulator: Simulator, workers: int | None, local: bool) -> int:
    """How many runs may go at once on `workers` cores."""
    require_workers(workers)
    cores = workers or (loky.cpu_count() if local else MOST_WORKERS)
    if isinstance(simulator, Program):
        return min(max(1, cores // simulator.cores), simulator.at_once or cores)
    return cores


def open_store(folder: str | Path, simulator: Simulator, runs: Runs, version: str | None) -> Store:
    if isinstance(simulator, Program):
        return Store(Path(folder), runs, str(version or simulator.fingerprint), simulator.reading)
    return Store(Path(folder), runs, str(version or fingerprint(simulator)))


def solves_in(
    store: str | Path, program: Program, version: str | None, retry_failed: bool
) -> Solves:
    """`program`, working in the store's folder of solves."""
    folder = Path(store).resolve() / "solves" / digest(str(version or program.fingerprint))
    return Solves(program, folder, retry_failed=retry_failed)


def settled(batches: Sequence[Batch], simulator: Simulator, retry_failed: bool) -> list[Batch]:
    """The stored runs that need not be made again."""

    def repeats(failure: Failure) -> bool:
        more_time = isinstance(simulator, Program) and had_less_time(
            failure.reason, simulator.timeout
        )
        return retry_failed or failure.transient or more_time

    return [b for b in batches if not (isinstance(b.outcome, Failure) and repeats(b.outcome))]


def missing(runs: Runs, batches: Sequence[Batch]) -> Runs:
    """Those of `runs` that are in no batch."""
    present = identities(np.concatenate([runs.keys[:0], *(batch.keys for batch in batches)]))
    return runs[np.flatnonzero(~np.isin(identities(runs.keys), present))]


def plan(design: pd.DataFrame, seed: int, replicates: int) -> Runs:
    """The runs of a design. Its index numbers the points if it can, and else their order does."""
    inputs = numeric_points(design, "design")
    if taken := {"run", "reason", "transient"}.intersection(design.columns):
        raise InputError(f"An input is named {min(taken)}, which ensembles use; rename it.")
    require_seed(seed)
    require_whole("replicates", replicates, 1, max(1, MOST_POINTS // len(design)))
    require_points(len(design) * replicates, inputs.shape[1])
    index = design.index
    numbered = (
        index.dtype.kind in "iu"
        and index.is_unique
        and 0 <= index.min() <= index.max() < LAST_POINT
    )
    points = index.to_numpy(np.int64) if numbered else np.arange(len(design))
    keys = np.column_stack([points.repeat(replicates), np.tile(range(replicates), len(points))])
    return Runs(tuple(design.columns), int(seed), keys, inputs.repeat(replicates, axis=0))
