"""Makes a study's runs: here or on an executor, all of them or one as a check."""

from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import loky

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.running.pool import Pool
from tissuecast.running.program import Program
from tissuecast.running.runner import open_store, plan, run, solves_in
from tissuecast.running.store import Store
from tissuecast.study.definition import Level, Study


@dataclass(frozen=True)
class Where:
    """Who makes the runs, and whether failed ones are among them. The fields are `run`'s."""

    workers: int | None = None
    executor: Executor | None = None
    retry_failed: bool = False

    @contextmanager
    def options(self) -> Iterator[dict[str, Any]]:
        """For `run`. Even one worker is a process apart, so that a crash does not end the study."""
        if self.executor is not None:
            yield {"workers": self.workers, "executor": self.executor}
            return
        with Pool() as pool:
            yield {"workers": self.workers or loky.cpu_count(), "executor": pool}


def run_study(study: Study, where: Where, progress: Progress = silent) -> list[Ensemble]:
    """Make the runs that are not yet stored, and give each level's."""
    check_stores(study)
    return [run_level(study, level, where, progress) for level in study.levels]


def run_level(study: Study, level: Level, where: Where, progress: Progress = silent) -> Ensemble:
    def named(_: str, done: int, total: int) -> None:
        progress(level.name, done, total)

    with where.options() as options:
        options |= {"retry_failed": where.retry_failed, "progress": named}
        return run_into_store(study, level, **options)


def run_into_store(study: Study, level: Level, **options: Any) -> Ensemble:
    return run(
        level.simulator,
        level.design,
        seed=study.seed,
        replicates=level.replicates,
        store=study.store_of(level),
        version=level.version,
        times=study.times,
        **options,
    )


def check_stores(study: Study) -> None:
    """Refuse a changed level now, and not after the runs of the levels before it."""
    for level in study.levels:
        level_store(study, level).load()


def level_store(study: Study, level: Level) -> Store:
    """The store of `level`, open for its design."""
    runs = plan(level.design, study.seed, level.replicates)
    return open_store(study.store_of(level), level.simulator, runs, level.version)


def check_level(study: Study, level: Level, where: Where) -> Ensemble:
    """Run the first point of `level`.

    The run is not stored, so the simulator may still be changed. A finished solve is kept, and
    serves later checks and the study for as long as it would be the same.
    """
    simulator: Simulator = level.simulator
    if isinstance(simulator, Program):
        simulator = solves_in(study.store_of(level), simulator, level.version, retry_failed=True)
    with where.options() as options:
        return run(simulator, level.design[:1], seed=study.seed, times=study.times, **options)
