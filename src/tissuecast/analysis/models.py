"""One way for the analyses to ask a surrogate or a simulator for its outputs."""

import time
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.columns import Array, Columns
from tissuecast.analysis.scrambles import derived_seed
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space
from tissuecast.running.runner import run


@runtime_checkable
class Surrogate(Protocol):
    """What the analyses ask of a surrogate. `points` has one named column for each input.

    Outputs are Datasets whose dimension `run` follows the rows of `points`. Plain arrays are read
    as one output named "y".
    """

    def predict(self, points: pd.DataFrame, /) -> Any:
        """An object with the outputs' `mean` and its `sd`.

        It may also have `noise_sd`, the simulator's own scatter, which `sd` does not count, and
        `extrapolated`, which is true for each point outside what the surrogate has learned.
        """

    def sample(self, points: pd.DataFrame, n: int, /, *, seed: int) -> Any:
        """`n` plausible functions at `points`, over one further dimension, such as `draw`."""


Model = Surrogate | Simulator


@dataclass(frozen=True)
class Running:
    """How a simulator is run. The fields are those of `tissuecast.run`."""

    workers: int | None = None
    executor: Executor | None = None
    store: str | Path | None = None
    progress: Progress = silent

    def within(self, folder: str) -> "Running":
        """The same, with a store of its own inside this one."""
        return self if self.store is None else replace(self, store=Path(self.store) / folder)


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's outputs, of shape (point, column). The row of a failed run is NaN.

    Attributes:
        sd: The surrogate's error. A simulator has none.
        noise_sd: The simulator's own scatter, where a surrogate has learned it.
        seconds: The mean time that one point took.
    """

    columns: Columns
    values: Array
    seconds: float
    sd: Array | None = None
    noise_sd: Array | None = None
    extrapolated: int = 0
    failures: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=["reason"]))

    @property
    def succeeded(self) -> Any:
        return ~np.isnan(self.values[:, 0])


def check(model: object, space: object) -> None:
    if not (isinstance(model, Surrogate) or callable(model)):
        raise InputError(
            f"The model is a {type(model).__name__}; expected a fitted surrogate, or a simulator: "
            "a function of (inputs, rng)."
        )
    if not isinstance(space, Space):
        raise InputError(
            f"The space is a {type(space).__name__}; expected a Space, such as Space(mu=(0.1, 1))."
        )


def ask(
    model: Model, points: pd.DataFrame, seed: int, running: Running, columns: Columns | None = None
) -> Answer:
    """The outputs at `points`, whose index seeds the runs. An earlier answer gives `columns`."""
    if isinstance(model, Surrogate):
        return predict(model, points, columns)
    runs = run(
        model,
        points,
        seed=seed,
        workers=running.workers,
        executor=running.executor,
        progress=running.progress,
        store=running.store,
    )
    if not len(runs) and columns is None:
        raise InputError(f"All {len(points)} runs failed, the first so: {reason(runs.failures)}.")
    columns = columns or Columns.of(runs.outputs)
    values = np.full((len(points), len(columns)), np.nan)
    if len(runs):
        values[points.index.get_indexer(runs.inputs.index)] = columns.matrix(runs.outputs)
    return Answer(columns, values, float(runs.seconds.mean()), failures=runs.failures)


def ask_again(
    model: Model, points: pd.DataFrame, seed: int, running: Running, columns: Columns
) -> Array:
    """The outputs at `points` that were asked before, now with other random numbers."""
    return ask(model, points, derived_seed(seed, 1), running.within("repeats"), columns).values


def own_variance(first: Array, second: Array) -> Array:
    """A simulator's own variance, from pairs of runs with equal inputs: mean((y - y')²) / 2."""
    gaps = (first - second)[~np.isnan(first[:, 0] + second[:, 0])]
    return np.square(gaps).mean(axis=0) / 2 if len(gaps) else np.full(first.shape[1], np.nan)


def predict(surrogate: Surrogate, points: pd.DataFrame, columns: Columns | None = None) -> Answer:
    start = time.perf_counter()
    prediction = surrogate.predict(points.reset_index(drop=True))
    mean = _named(prediction.mean, "run")
    columns = columns or Columns.of(mean)
    values, sd = columns.matrix(mean), columns.matrix(_named(prediction.sd, "run"))
    if len(values) != len(points) or not np.isfinite(values + sd).all():
        raise InputError("The surrogate did not give a finite mean and SD at every point.")
    noise = getattr(prediction, "noise_sd", None)
    return Answer(
        columns,
        values,
        (time.perf_counter() - start) / len(points),
        sd,
        None if noise is None else columns.matrix(_named(noise, "run")),
        int(np.sum(getattr(prediction, "extrapolated", 0))),
    )


def realise(surrogate: Surrogate, points: pd.DataFrame, n: int, seed: int, like: Columns) -> Array:
    """`n` of the surrogate's plausible functions, of shape (function, point, column)."""
    functions = surrogate.sample(points.reset_index(drop=True), n, seed=seed)
    return like.matrix(_named(functions, "draw", "run"))


def cautions(failures: pd.DataFrame, extrapolated: int, points: int) -> tuple[str, ...]:
    """The notes of a result that rests on `points` runs or predictions."""
    notes = []
    if len(failures):
        notes.append(
            f"{len(failures):,} of {points:,} runs failed and are left out, which biases the "
            f"result if their outputs would have differed. The first: {reason(failures)}."
        )
    if extrapolated:
        notes.append(
            f"{extrapolated:,} of {points:,} points lie outside the range that the surrogate was "
            "trained on, where its error may be larger than it says."
        )
    return tuple(notes)


def reason(failures: pd.DataFrame) -> str:
    return str(failures["reason"].iloc[0]).rstrip(".")


def _named(outputs: Any, *leading: str) -> xr.Dataset:
    if isinstance(outputs, xr.Dataset):
        return outputs
    return xr.Dataset({"y": ((*leading, "column")[: np.ndim(outputs)], np.asarray(outputs))})
