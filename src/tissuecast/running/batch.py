"""What a worker does: a few runs in a row, packed into arrays."""

import time
import traceback
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError, RunFailed
from tissuecast.core.simulator import Simulator
from tissuecast.running.outputs import Layout, flatten

LAST_POINT = 2**38
# A worker hands back its finished runs once they add up to this, so a kill loses little.
BATCH_SECONDS = 0.2
# The attribute by which a Dataset that comes from earlier work says how long that took.
SECONDS = "tissuecast_seconds"


class RunInterrupted(RunFailed):
    """A run failed for a cause that says nothing about its inputs, such as a licence refusal."""


class Failure(NamedTuple):
    reason: str
    transient: bool = False


@dataclass(frozen=True)
class Runs:
    """Runs to make. `keys` holds each one's point and replicate, and `inputs` its inputs."""

    names: tuple[str, ...]
    seed: int
    keys: NDArray[np.int64]
    inputs: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: slice | NDArray[np.int64]) -> "Runs":
        return Runs(self.names, self.seed, self.keys[rows], self.inputs[rows])


@dataclass(frozen=True)
class Batch:
    """Finished runs that share one outcome: a layout with a row of `values` each, or a failure."""

    keys: NDArray[np.int64]
    inputs: NDArray[np.float64]
    seconds: NDArray[np.float64]
    outcome: Layout | Failure
    values: NDArray[np.float64]

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: NDArray[np.bool_]) -> "Batch":
        return Batch(
            self.keys[rows], self.inputs[rows], self.seconds[rows], self.outcome, self.values[rows]
        )

    @staticmethod
    def failed(runs: "Runs | Batch", failure: Failure) -> "Batch":
        n = len(runs)
        return Batch(runs.keys, runs.inputs, np.zeros(n), failure, np.empty((n, 0)))


def identities(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    """One number for each pair of point and replicate, however many replicates there are."""
    return keys[:, 0] * 2**24 + keys[:, 1]


def generator(seed: int, point: int, replicate: int) -> np.random.Generator:
    """The randomness of one run, which depends on no other run."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(point, replicate)))


def work(simulator: Simulator, runs: Runs) -> list[Batch]:
    """Make the first of `runs`, and those after it until `BATCH_SECONDS` have passed."""
    groups: dict[Layout | Failure, list[tuple[int, float, Sequence[float]]]] = {}
    deadline = time.perf_counter() + BATCH_SECONDS
    for row, (key, values) in enumerate(zip(runs.keys.tolist(), runs.inputs.tolist(), strict=True)):
        inputs = dict(zip(runs.names, values, strict=True))
        outcome, numbers, seconds = _attempt(simulator, inputs, generator(runs.seed, *key))
        groups.setdefault(outcome, []).append((row, seconds, numbers))
        if time.perf_counter() > deadline:
            break
    batches = []
    for outcome, group in groups.items():
        rows, times, table = map(np.array, zip(*group, strict=True))
        batches.append(Batch(runs.keys[rows], runs.inputs[rows], times, outcome, table))
    return batches


def describe(error: BaseException) -> str:
    """An exception in one line, with the place that raised it."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


def is_numerical(error: BaseException) -> bool:
    """Whether `error` is how a model fails on hard inputs, rather than a mistake in its code."""
    numerical = isinstance(error, ArithmeticError | ValueError | RuntimeError | SystemExit)
    return numerical and not isinstance(error, InputError | NotImplementedError)


def _attempt(
    simulator: Simulator, inputs: dict[str, float], rng: np.random.Generator
) -> tuple[Layout | Failure, Sequence[float], float]:
    unused, start = rng.bit_generator.state, time.perf_counter()
    try:
        result = simulator(inputs, rng)
        layout, row = flatten(result)
    except RunFailed as error:
        failure = Failure(str(error), isinstance(error, RunInterrupted))
    except (Exception, SystemExit) as error:
        if not is_numerical(error):
            error.add_note(f"The simulator's inputs were {inputs}.")
            raise
        failure = Failure(describe(error))
    else:
        seconds = getattr(result, "attrs", {}).get(SECONDS, time.perf_counter() - start)
        return layout._replace(random=rng.bit_generator.state != unused), row, seconds  # type: ignore[return-value]
    return failure, (), time.perf_counter() - start
