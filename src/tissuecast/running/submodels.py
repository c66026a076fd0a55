"""Swapping and timing one part of a multiscale simulator.

A simulator holds a sub-model under a name: as a field or attribute if it is an object, and as a
keyword argument with a default if it is a function. The part is a `Submodel` or a plain callable.
"""

import copy
import dataclasses
import inspect
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.core.simulator import Simulator

Whole = TypeVar("Whole", bound=Simulator)
Call = Callable[..., Any]


def swap(simulator: Whole, /, **submodels: Any) -> Whole:
    """A copy of `simulator` with other sub-models: `swap(model, flow=stand_in)`."""
    for name, new in submodels.items():
        old = part(simulator, name)
        if not _is_part(new):
            raise InputError(
                f"The new {name} is {new!r:.60}; expected a function, or an object whose start() "
                "returns one."
            )
        # The simulator goes on using its part as before, whichever kind the new one is.
        if hasattr(old, "start") and not hasattr(new, "start"):
            submodels[name] = _Stateless(new)
        elif not hasattr(old, "start") and not callable(new):
            raise InputError(
                f"The simulator calls its {name} directly, so the new one must be a function. To "
                f"use one that keeps state, have the simulator call {name}.start() in each run."
            )
    if _is_function(simulator):
        return cast(Whole, partial(simulator, **submodels))
    if dataclasses.is_dataclass(simulator):
        return cast(Whole, dataclasses.replace(cast(Any, simulator), **submodels))
    swapped = copy.copy(simulator)
    for name, new in submodels.items():
        setattr(swapped, name, new)
    return swapped


def timed(simulator: Simulator, name: str) -> Simulator:
    """`simulator` with five more outputs, which say how much of a run its sub-model `name` takes.

    They are `run_seconds`, `NAME_seconds`, `NAME_calls`, and the processor time of the calling
    thread, which other work on the machine disturbs less: `run_cpu_seconds`, `NAME_cpu_seconds`.
    """
    part(simulator, name)
    return _Timed(simulator, name)


def part(simulator: Simulator, name: str) -> Any:
    """The sub-model that `simulator` holds as `name`."""
    if _is_function(simulator):
        held = {key: p.default for key, p in inspect.signature(simulator).parameters.items()}
    elif dataclasses.is_dataclass(simulator):
        held = {each.name: getattr(simulator, each.name) for each in dataclasses.fields(simulator)}
    else:
        held = {key: getattr(simulator, key) for key in getattr(simulator, "__dict__", ())}
    parts = {key: value for key, value in held.items() if _is_part(value)}
    if not isinstance(name, str) or name not in parts:
        raise InputError(
            f"The simulator has no sub-model {name!r}; it has {', '.join(parts) or 'none'}. Make "
            f"it an attribute, or a keyword with a default: def model(inputs, rng, {name}=...)."
        )
    return parts[name]


def watched(
    simulator: Simulator,
    name: str,
    inputs: Mapping[str, float],
    rng: np.random.Generator,
    through: Call | None = None,
) -> tuple[Mapping[Any, Any], dict[str, float]]:
    """One run's outputs, and the times that `timed` adds to them.

    With `through`, each call of the sub-model is made as `through(call, *args, **keywords)`.
    """
    inner, spent, calls = part(simulator, name), np.zeros(2), 0

    def clocked(work: Call, /, *args: Any, **keywords: Any) -> Any:
        wall, cpu = time.perf_counter(), time.thread_time()
        result = work(*args, **keywords)
        spent[1] += time.thread_time() - cpu
        spent[0] += time.perf_counter() - wall
        return result

    def counted(call: Call, /, *args: Any, **keywords: Any) -> Any:
        nonlocal calls
        calls += 1
        own = partial(clocked, call)
        return through(own, *args, **keywords) if through else own(*args, **keywords)

    watcher: Any = partial(counted, inner)
    if hasattr(inner, "start"):
        watcher = _Started(lambda: partial(counted, clocked(inner.start)), watcher, inner)
    wall, cpu = time.perf_counter(), time.thread_time()
    outputs = swap(simulator, **{name: watcher})(inputs, rng)
    return outputs, {
        "run_cpu_seconds": time.thread_time() - cpu,
        "run_seconds": time.perf_counter() - wall,
        f"{name}_seconds": spent[0],
        f"{name}_cpu_seconds": spent[1],
        f"{name}_calls": calls,
    }


@dataclass(frozen=True)
class _Timed:
    simulator: Simulator
    name: str

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> Mapping[Any, Any]:
        outputs, times = watched(self.simulator, self.name, inputs, rng)
        if hasattr(outputs, "assign"):
            return outputs.assign(times)
        return {**outputs, **times} if isinstance(outputs, Mapping) else outputs


@dataclass(frozen=True)
class _Stateless:
    call: Call

    def start(self) -> Call:
        return self.call


class _Started:
    """`inner` with another `start`. A simulator may read its sub-model's other attributes too."""

    def __init__(self, start: Callable[[], Call], call: Call, inner: Any) -> None:
        self.start, self._call, self._inner = start, call, inner

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        return self._call(*args, **keywords)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def _is_function(simulator: object) -> bool:
    return inspect.isroutine(simulator) or isinstance(simulator, partial)


def _is_part(value: object) -> bool:
    return not isinstance(value, type) and (callable(value) or hasattr(value, "start"))
