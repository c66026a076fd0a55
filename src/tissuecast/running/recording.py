"""The calls that a simulator makes to one of its sub-models, over a design."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, RunFailed, require_type
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.running.batch import Failure
from tissuecast.running.curves import split
from tissuecast.running.runner import finish, plan
from tissuecast.running.submodels import Call, part, watched

Array = NDArray[np.float64]
Features = Callable[..., ArrayLike | Sequence[ArrayLike]]

MOST_VALUES_PER_RUN = 50_000_000
# A result is stored as named arrays, whose names tell which of these it was.
_ARRAY, _TUPLE, _DICT = "result", "item ", "key "


@dataclass(frozen=True, eq=False, repr=False)
class Calls:
    """What a sub-model was asked and what it answered, a row for each call, run after run.

    A call with the same features and result as the one before it has no row of its own.

    Attributes:
        features: (row, feature).
        results: In the sub-model's own form, an array or a tuple or dict of arrays, each with
            the rows as a further first axis.
        run: Each row's run, as the design numbers it.
        number: How many calls of its run came before each row's.
        times: For each run, the outputs that `timed` adds.
        failures: The reason for each run that failed, and whose calls are left out.
        features_of: The function that made the features.
    """

    features: Array
    results: Any
    run: NDArray[np.int64]
    number: NDArray[np.int64]
    times: pd.DataFrame
    failures: pd.Series
    features_of: Features

    def __len__(self) -> int:
        return len(self.features)

    def __repr__(self) -> str:
        runs = f"{len(self.times)} runs, {len(self.failures)} failed"
        return f"Calls({len(self)} of {self.features.shape[1]} features, from {runs})"


def arguments(*args: Any, **keywords: Any) -> list[Any]:
    """The usual features: every number that the sub-model is given."""
    return [*args, *(keywords[name] for name in sorted(keywords))]


def record(
    simulator: Simulator,
    name: str,
    design: pd.DataFrame,
    *,
    features: Features = arguments,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
) -> Calls:
    """Run `simulator` at each row of `design`, and keep the calls to its sub-model `name`.

    Args:
        features: Takes the sub-model's arguments, and returns the numbers that its result depends
            on: a number, an array, or a list of them. By default these are all its arguments.
        seed, workers, executor, store, version: As in `run`.
    """
    part(simulator, name)
    require_type("features", features, Callable, "a function of the sub-model's arguments")
    recorder, runs = _Recorder(simulator, name, features), plan(design, seed, 1)
    kept: dict[int, dict[str, Array]] = {}
    reasons: dict[int, str] = {}
    for batch in finish(recorder, runs, workers, executor, store, version, False, progress):
        points = batch.keys[:, 0].tolist()
        if isinstance(batch.outcome, Failure):
            reasons |= dict.fromkeys(points, batch.outcome.reason)
            continue
        names, arrays = [o.name for o in batch.outcome.outputs], split(batch.outcome, batch.values)
        for point, *own in zip(points, *arrays, strict=True):
            kept[point] = dict(zip(names, own, strict=True))
    failures = pd.Series(reasons, name="reason", dtype=object).sort_index().rename_axis("run")
    if not kept:
        raise InputError(f"All {len(runs)} runs failed, the first so: {failures.iloc[0]}")
    order = sorted(kept)
    times = {point: _popped(kept[point], lambda array: not array.ndim) for point in order}
    joined = _joined([kept[point] for point in order], np.concatenate, name, slice(1, None))
    return Calls(
        features=joined.pop("features"),
        number=joined.pop("number").astype(np.int64),
        results=from_named(joined),
        run=np.repeat(order, [len(kept[point]["number"]) for point in order]),
        times=pd.DataFrame.from_dict(times, orient="index", dtype=float).rename_axis("run"),
        failures=failures,
        features_of=features,
    )


def feature_row(features: Any) -> Array:
    """What a `Features` function returned, as one row."""
    pieces = features if isinstance(features, list | tuple) else [features]
    try:
        return np.concatenate([np.ravel(piece) for piece in pieces], dtype=float)
    except (TypeError, ValueError):
        raise InputError(
            f"The sub-model's features are {features!r:.80}; expected numbers or arrays. Pass "
            "features=, a function of its arguments that returns the numbers which matter."
        ) from None


def to_named(result: Any) -> dict[str, Array]:
    """A copy of a sub-model's result, as named arrays."""
    if isinstance(result, Mapping) and all(isinstance(key, str) for key in result):
        named = {_DICT + key: value for key, value in result.items()}
    elif isinstance(result, tuple):
        named = {f"{_TUPLE}{index}": value for index, value in enumerate(result)}
    else:
        named = {_ARRAY: result}
    try:
        return {name: np.asarray(v).astype(float, casting="same_kind") for name, v in named.items()}
    except (TypeError, ValueError):
        raise InputError(
            f"The sub-model returned {result!r:.80}; expected a number or an array, or a tuple or "
            "dict of them."
        ) from None


def from_named(named: Mapping[str, Any]) -> Any:
    """The result that `to_named` took apart."""
    if _ARRAY in named:
        return named[_ARRAY]
    if f"{_TUPLE}0" in named:
        return tuple(named[f"{_TUPLE}{index}"] for index in range(len(named)))
    return {name.removeprefix(_DICT): value for name, value in named.items()}


@dataclass(frozen=True)
class _Recorder:
    """A simulator whose outputs are another's calls to a sub-model."""

    simulator: Simulator
    name: str
    features: Features

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> dict[str, Any]:
        rows: list[dict[str, Array]] = []
        numbers: list[int] = []
        made = values = 0

        def keep(call: Call, /, *args: Any, **keywords: Any) -> Any:
            nonlocal made, values
            # The features come first, since a sub-model may change its arguments.
            row = {"features": feature_row(self.features(*args, **keywords))}
            result = call(*args, **keywords)
            row |= to_named(result)
            if not (rows and all(np.array_equal(row[k], rows[-1].get(k, ())) for k in row)):
                rows.append(row)
                numbers.append(made)
                values += sum(array.size for array in row.values())
            if values > MOST_VALUES_PER_RUN:
                raise InputError(
                    f"One run's calls to {self.name} hold over {MOST_VALUES_PER_RUN:,} numbers. "
                    "Record fewer features, or shorter runs."
                )
            made += 1
            return result

        _, times = watched(self.simulator, self.name, inputs, rng, keep)
        if not rows:
            raise RunFailed(f"the run never called {self.name}")
        return {**_joined(rows, np.stack, self.name, slice(None)), "number": numbers, **times}


def _popped(arrays: dict[str, Array], wanted: Callable[[Array], bool]) -> dict[str, Array]:
    return {name: arrays.pop(name) for name in list(arrays) if wanted(arrays[name])}


def _joined(
    parts: Sequence[Mapping[str, Array]], join: Callable[..., Array], name: str, axes: slice
) -> dict[str, Array]:
    """The arrays of each name in `parts` as one. They must agree in the lengths of `axes`."""
    forms = [{key: array.shape[axes] for key, array in each.items()} for each in parts]
    if odd := [form for form in forms if form != forms[0]]:
        raise InputError(
            f"Some calls to {name} have the shapes {forms[0]} and others {odd[0]}; expected the "
            "same in all. Interpolate the features and the result to a fixed size."
        )
    return {key: join([each[key] for each in parts]) for key in parts[0]}
