"""One way for the analyses to ask a surrogate or a simulator for its outputs."""

import time
from collections.abc import Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from numbers import Real
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.columns import Array, Columns
from tissuecast.analysis.scrambles import derived_seed
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space
from tissuecast.running.runner import check_options, run

# The far tails of an unbounded input lie outside any design. A 95% range leaves out as many.
_USUAL_OUTSIDE = 0.05


@runtime_checkable
class SurrogateLike(Protocol):
    """What the analyses ask of a surrogate. `points` has one named column for each input.

    Outputs are Datasets whose dimension `run` follows the rows of `points`. Plain arrays are read
    as one output named "y".
    """

    def predict(self, points: pd.DataFrame, /) -> Any:
        """An object with the outputs' `mean` and its `sd`.

        It may also have `noise_sd`, the simulator's own scatter, which `sd` and `sample` leave out,
        and `extrapolated`, which is true for each point outside what the surrogate has learned.
        """

    def sample(self, points: pd.DataFrame, n: int, /, *, seed: int) -> Any:
        """`n` plausible functions at `points`, over one further dimension, such as `draw`."""


Model = SurrogateLike | Simulator


@dataclass(frozen=True)
class Running:
    """How a simulator is run. The fields are those of `tissuecast.run`."""

    workers: int | None = None
    executor: Executor | None = None
    store: str | Path | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        check_options(**vars(self))

    def run(self, simulator: Simulator, points: pd.DataFrame, seed: int) -> Ensemble:
        return run(simulator, points, seed=seed, **vars(self))

    def within(self, folder: str) -> "Running":
        """The same, with a store of its own inside this one."""
        return self if self.store is None else replace(self, store=Path(self.store) / folder)


@dataclass(frozen=True, eq=False)
class Answer:
    """A model's outputs, of shape (point, column). The row of a failed run is NaN.

    Attributes:
        sd: The surrogate's error, which is zero for a simulator.
        noise_sd: For each column, the scatter that a surrogate has learned and `values` lack.
        seconds: The mean time that one point took.
        extrapolated: How many points lay outside what the surrogate has learned.
    """

    columns: Columns
    values: Array
    sd: Array
    noise_sd: Array
    seconds: float
    extrapolated: int = 0
    failures: pd.DataFrame = field(default_factory=pd.DataFrame)

    @property
    def succeeded(self) -> Any:
        return ~np.isnan(self.values[:, 0])


def check(model: object, space: object) -> None:
    if isinstance(model, Ensemble):
        raise InputError("The model is finished runs; give a surrogate of them, fit_gp(runs).")
    if not (isinstance(model, SurrogateLike) or callable(model)):
        raise InputError(
            f"The model has type {type(model).__name__}; expected a fitted surrogate, or a "
            "simulator: a function of (inputs, rng)."
        )
    if not isinstance(space, Space):
        raise InputError(
            f"The space has type {type(space).__name__}; expected a Space, as in Space(a=(0, 1))."
        )


def check_prices(budget: float | None, costs: Sequence[float] | None, models: int) -> None:
    def positive(price: object) -> bool:
        return isinstance(price, Real) and 0 < float(price) < np.inf

    if budget is not None and not positive(budget):
        raise InputError(f"The budget is {budget!r}; expected a positive number of seconds.")
    prices = list(costs) if np.iterable(costs) else []
    if costs is not None and not (len(prices) == models and all(map(positive, prices))):
        raise InputError(f"costs is {costs!r}; expected {models} positive numbers, cheapest first.")


def ask(
    model: Model, points: pd.DataFrame, seed: int, running: Running, columns: Columns | None = None
) -> Answer:
    """The outputs at `points`, whose index seeds the runs. An earlier answer gives `columns`."""
    if isinstance(model, SurrogateLike):
        return predict(model, points, columns)
    return answer_of(running.run(model, points, seed), points, columns)


def answer_of(runs: Ensemble, points: pd.DataFrame, columns: Columns | None = None) -> Answer:
    """The outputs of `runs`, which were made at `points`."""
    if not len(runs) and columns is None:
        raise InputError(f"All {len(points)} runs failed, the first so: {reason(runs.failures)}.")
    columns = columns or Columns.of(runs.outputs)
    values = np.full((len(points), len(columns)), np.nan)
    if len(runs):
        values[points.index.get_indexer(runs.inputs.index)] = columns.matrix(runs.outputs)
    no_error = np.broadcast_to(0.0, values.shape)
    return Answer(columns, values, no_error, no_error[0], runs.seconds.mean(), 0, runs.failures)


def ask_again(
    model: Model, points: pd.DataFrame, seed: int, running: Running, columns: Columns
) -> Array:
    """The outputs at `points` that were asked before, now with other random numbers."""
    return ask(model, points, derived_seed(seed, 1), running.within("repeats"), columns).values


def own_variance(gaps: Array) -> Array:
    """A simulator's own variance, mean((y - y')²) / 2, from y - y' of runs with equal inputs."""
    gaps = gaps[~np.isnan(gaps[:, 0])]
    return np.square(gaps).mean(axis=0) / 2 if len(gaps) else np.full(gaps.shape[1], np.nan)


def predict(
    surrogate: SurrogateLike, points: pd.DataFrame, columns: Columns | None = None
) -> Answer:
    start = time.perf_counter()
    prediction = surrogate.predict(points.reset_index(drop=True))
    columns = columns or Columns.of(_named(prediction.mean, "run"))
    values, sd = (columns.matrix(_named(part, "run")) for part in (prediction.mean, prediction.sd))
    if len(values) != len(points) or not (np.isfinite(values).all() and np.isfinite(sd).all()):
        raise InputError("The surrogate did not give a finite mean and SD at every point.")
    seconds = (time.perf_counter() - start) / len(points)
    outside = int(np.sum(getattr(prediction, "extrapolated", 0)))
    noise_sd = np.zeros(len(columns))
    if (noise := getattr(prediction, "noise_sd", None)) is not None:
        noise_sd = np.sqrt(np.square(columns.matrix(_named(noise, "run"))).mean(axis=0))
    return Answer(columns, values, sd, noise_sd, seconds, outside)


def realise(
    surrogate: SurrogateLike, points: pd.DataFrame, n: int, seed: int, like: Columns
) -> Array:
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
    if extrapolated > _USUAL_OUTSIDE * points:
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
    own = [f"axis_{i + 1}" for i in range(np.ndim(outputs) - len(leading))]
    return xr.Dataset({"y": ((*leading, *own), np.asarray(outputs))})
