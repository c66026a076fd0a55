"""A case's runs, at the points and seeds that all the stent's studies share.

A store has a folder for each model's settings, input ranges and seed, so any studies can use one
store, and find each other's runs there. It refuses runs that other code in `model/` made.
"""

from collections.abc import Mapping
from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.models import Running
from tissuecast.analysis.pilot import MOST_RUNS
from tissuecast.core import designs
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, RunFailed, require_seed, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.running.fingerprints import code_digest, digest, fingerprint, source_of
from tissuecast.running.recording import record
from tissuecast.running.runner import run
from tissuecast.running.submodels import swap, timed
from tissuecast.stent import model as physics
from tissuecast.stent import neighbours
from tissuecast.stent.case import Case, checked_case
from tissuecast.stent.flows import FlowModel, flow_model
from tissuecast.stent.model.limits import CALIBRATED, USUAL
from tissuecast.stent.model.restenosis import Restenosis
from tissuecast.stent.neighbours import NearestNeighbour

MOST_RUN_DAYS = 8_000_000
"""Runs × days. Each such value takes 24 bytes, and the statistics make several copies."""

_started: set[type] = set()


def sample(
    case: Case | None,
    n: int,
    *,
    flow: FlowModel | str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
) -> Ensemble:
    """The first `n` of the runs that `compare` and `forecast` make, with the outputs of `timed`.

    Run i belongs to scramble i mod 8 of a Sobol sequence.

    Args:
        flow: In place of the case's own. One that needs training is trained first.
        workers, executor, store: As in `tissuecast.run`.
        version: Names the model's code in the store, in place of a hash of it.
    """
    require_whole("n", n, 1, MOST_RUNS)
    running = Running(workers, executor, store, progress)
    sampler = Sampler(checked_case(case), seed, running, version)
    sampler.require_room(n)
    model = sampler.case.model if flow is None else sampler.with_flow(flow_model(flow)).model
    return sampler.runs(model, n, "Runs")


@dataclass(frozen=True)
class Trained:
    """A simulator, and the time that the runs took from which its flow model learned."""

    model: Restenosis
    seconds: float = 0.0
    cpu_seconds: float = 0.0


@dataclass(frozen=True)
class Sampler:
    """Runs any simulator of the artery at a case's points."""

    case: Case
    seed: int
    running: Running
    version: str | None

    def __post_init__(self) -> None:
        require_seed(self.seed)

    @property
    def most_runs(self) -> int:
        return min(MOST_RUNS, MOST_RUN_DAYS // self.case.model.days)

    def require_room(self, n: int) -> None:
        if n > self.most_runs:
            raise InputError(
                f"There are {n:,} runs of {self.case.model.days} days, and runs × days can be at "
                f"most {MOST_RUN_DAYS:,}. Ask for up to {self.most_runs:,} runs, or for fewer days."
            )

    def runs(self, simulator: Simulator, n: int, stage: str) -> Ensemble:
        return self._run(simulator, n, self.seed, "first", stage)

    def repeats(self, simulator: Simulator, n: int, stage: str) -> Ensemble:
        """The first `n` runs again, with other random numbers."""
        return self._run(simulator, n, scrambles.derived_seed(self.seed, 1), "repeats", stage)

    def slowdown(self, simulator: Simulator, n: int, stage: str) -> float:
        """How much longer the first `n` runs take now than they did for the store, if any."""
        if not Path(str(self._within(simulator).store)).exists():
            return 1.0
        unstored = replace(self, running=replace(self.running, store=None))
        now, then = (each.runs(simulator, n, stage) for each in (unstored, self))
        return mean_seconds(now) / mean_seconds(then)

    def with_flow(self, flow: FlowModel) -> Trained:
        """The case's model with `flow`, which learns from other points than those of `runs`."""
        model = self.case.model
        if not isinstance(flow, NearestNeighbour):
            return Trained(swap(model, flow=flow))
        seed = scrambles.derived_seed(self.seed, 10)
        design = self.case.points(designs.sobol(flow.training_runs, len(CALIBRATED), seed))
        folder = f"training-{identity(neighbours.features)}"
        options = self._options(model, folder, f"Training on {flow.training_runs} true runs")
        calls = record(model, "flow", design, features=neighbours.features, seed=seed, **options)
        seconds = calls.times[["run_seconds", "run_cpu_seconds"]].sum()
        return Trained(swap(model, flow=flow.trained(calls)), *seconds)

    def key(self, simulator: object) -> str:
        """Stands for all that the runs of `simulator` depend on, but for the code in `model/`."""
        return digest(identity(simulator), self.case.ranges, int(self.seed))

    def _run(self, simulator: Simulator, n: int, seed: int, folder: str, stage: str) -> Ensemble:
        design = self.case.points(scrambles.unit_points(n, len(CALIBRATED), self.seed))
        options = self._options(simulator, folder, stage)
        measured = _Measured(simulator) if isinstance(simulator, Restenosis) else simulator
        runs = run(measured, design, seed=seed, **options)
        if not len(runs):
            raise RunFailed(f"All {n} runs failed, the first so: {models.reason(runs.failures)}.")
        return runs

    def _options(self, simulator: Simulator, folder: str, stage: str) -> dict[str, Any]:
        def advance(_: str, done: int, total: int) -> None:
            self.running.progress(stage, done, total)
            # This comes before the first run, so a model compiles once and not in every worker.
            if done < total and isinstance(simulator, Restenosis):
                _start_up(simulator)

        running = self._within(simulator).within(folder)
        return vars(running) | {"progress": advance, "version": self.version or model_version()}

    def _within(self, simulator: Simulator) -> Running:
        kind = type(simulator.flow if isinstance(simulator, Restenosis) else simulator).__name__
        return self.running.within(f"{kind}-{self.key(simulator)}")


def mean_seconds(runs: Ensemble) -> float:
    """Of a run, on the clock."""
    return float(runs.outputs.get("run_seconds", runs.seconds).mean())


@cache
def model_version() -> str:
    """A hash of the code in `model/`, by which a store knows it."""
    return code_digest(sorted(Path(physics.__file__).parent.glob("*.py")))


def identity(thing: object) -> str:
    """A fingerprint in which tissuecast's own modules count each for itself, and `model/` not."""

    def source(module: ModuleType) -> Any:
        if module.__name__.startswith(physics.__name__):
            return physics.__name__
        if module.__name__.startswith("tissuecast."):
            return code_digest([Path(str(module.__file__))])
        return source_of(module)

    return fingerprint(thing, source)


@dataclass(frozen=True)
class _Measured:
    """`timed`, less the time that a process takes to load the model."""

    model: Restenosis

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> Mapping[Any, Any]:
        _start_up(self.model)
        return timed(self.model, "flow")(inputs, rng)


def _start_up(model: Restenosis) -> None:
    """Compile or load the kernels by a short run, once in each process."""
    if type(model.flow) not in _started:
        with suppress(RunFailed):  # The runs that count will say why.
            replace(model, days=1)(USUAL, np.random.default_rng(0))
        _started.add(type(model.flow))
