"""The finite-element work of a forecast or a plan, and a cache that spares repeating it."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, TypeVar

import pandas as pd
import xarray as xr

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import (
    InputError,
    RunFailed,
    require_seed,
    require_type,
    require_whole,
    require_workers,
)
from tissuecast.core.progress import Progress
from tissuecast.running.runner import run
from tissuecast.skin.case import Case
from tissuecast.skin.emulation import Emulator, explore
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.model.expanders import Round
from tissuecast.skin.model.mesh import Resolution
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.simulation import OUTPUTS, simulate

FEWEST_RUNS, MOST_RUNS = 5, 1000
MOST_CASE_VISITS = 600
MOST_RUN_VISITS = 100_000
"""Runs times visits, over all expanders. Each visit of each run keeps a trace of about 4 kB."""

MOST_BATCHES = 3
COARSE = Resolution(refinement=0.5, layers=1, steps_per_week=1)
"""For first guesses, in about an eighth of the usual time."""

Value = TypeVar("Value")


class RunCache:
    """Keeps finite-element runs and their surrogates in memory, from one call to the next.

    Runs depend on an expander's sizes, fills and assumed ranges, and on `runs` and `seed`; not on
    names, visits, defects or the other expanders. Threads may share a cache. Past `most` entries,
    of which an expander's forecast takes three or four, the one that was used longest ago goes.
    """

    def __init__(self, most: int = 128) -> None:
        require_whole("most", most, 1, 10_000)
        self._most, self._lock = most, threading.Lock()
        self._entries: OrderedDict[Hashable, Any] = OrderedDict()

    def get(self, key: Hashable, make: Callable[[], Value]) -> Value:
        """What is kept under `key`, or else what `make` returns. If it raises, nothing is kept."""
        with self._lock:
            value = self._entries.get(key)
        value = make() if value is None else value
        with self._lock:
            self._entries[key] = value
            self._entries.move_to_end(key)
            if len(self._entries) > self._most:
                self._entries.popitem(last=False)
        return value


@dataclass(frozen=True)
class Simulations:
    """Runs expansions under one call's settings. `name` is the expander's, for messages.

    A surrogate learns from `batches` Latin hypercubes, each of `runs`.
    """

    runs: int | None
    seed: int
    workers: int | None
    cache: RunCache
    progress: Progress
    batches: int = 1

    def __post_init__(self) -> None:
        if self.runs is not None:
            require_whole("runs", self.runs, FEWEST_RUNS, MOST_RUNS)
        require_seed(self.seed)
        require_workers(self.workers)
        require_type("cache", self.cache, RunCache, "a skin.RunCache()")

    def check(self, case: Case, to_come: int = 0) -> None:
        """Refuse a case, with any visits `to_come`, whose runs and draws would not fit."""
        if (visits := sum(len(each.protocol.days) for each in case.placements)) > MOST_CASE_VISITS:
            raise InputError(
                f"The expanders have {visits:,} rows of fills; expected at most "
                f"{MOST_CASE_VISITS} in all. List only the days on which a volume changes."
            )
        if (self.runs or 0) * (visits := visits + to_come) > MOST_RUN_VISITS:
            raise InputError(
                f"runs is {self.runs}, for {visits:,} visits; expected runs times visits to be at "
                f"most {MOST_RUN_VISITS:,}. Give at most {MOST_RUN_VISITS // visits} runs."
            )

    def more(self) -> "Simulations | None":
        """The same with another batch of runs, unless the caller chose their number."""
        allowed = self.runs is None and self.batches < MOST_BATCHES
        return replace(self, batches=self.batches + 1) if allowed else None

    def staged(self, title: str) -> "Simulations":
        """The same, with a title before the name of each stage of its progress."""

        def advance(stage: str, done: int, total: int) -> None:
            self.progress(f"{title}: {stage[0].lower()}{stage[1:]}", done, total)

        return replace(self, progress=advance)

    def explored(self, name: str, expansion: Expansion) -> Ensemble:
        """Runs over the uncertain parameters, with their traces."""

        def make() -> Ensemble:
            earlier = None
            if self.batches > 1:
                earlier = replace(self, batches=self.batches - 1).explored(name, expansion)
                if not expansion.ranges:
                    return earlier
            with self._working(f"{name} further" if earlier else name) as progress:
                return explore(expansion, self.runs, self.seed, self.workers, progress, earlier)

        return self.cache.get((_key(expansion), self.runs, self.seed, self.batches), make)

    def emulator(
        self,
        name: str,
        expansion: Expansion,
        what: Hashable,
        read: Callable[[Ensemble], xr.Dataset],
    ) -> Emulator:
        """The surrogate of the outputs that `read` takes from the runs. `what` identifies them."""

        def make() -> Emulator:
            runs = self.explored(name, expansion)
            return Emulator.fit(expansion, runs, read(runs))

        return self.cache.get((_key(expansion), self.runs, self.seed, self.batches, what), make)

    def curves(self, name: str, expansion: Expansion) -> Emulator:
        """The surrogate of the `OUTPUTS` over all days. While it is rough, it gets more runs."""
        found = self.emulator(name, expansion, OUTPUTS, lambda runs: runs.outputs[list(OUTPUTS)])
        more = self.more()
        return more.curves(name, expansion) if more and found.rough else found

    def central(self, name: str, expansion: Expansion) -> xr.Dataset:
        """The run, with its fields, at the middle of every range."""

        def make() -> xr.Dataset:
            with self._working(name) as progress:
                return expansion.simulate({}, fields=True, progress=lambda *_: progress("", 0, 1))

        return self.cache.get(_key(expansion), make)

    def at(self, name: str, expansion: Expansion, points: pd.DataFrame) -> Ensemble:
        """Runs at `points`, which have a column for each uncertain parameter."""
        design = pd.DataFrame(expansion.parameters(points[list(expansion.ranges)]), points.index)

        def make() -> Ensemble:
            with self._working(name) as progress:
                return run(expansion.traced, design, workers=self.workers, progress=progress)

        return self.cache.get((_key(expansion), design.to_numpy().tobytes()), make)

    @contextmanager
    def _working(self, name: str) -> Iterator[Progress]:
        _compile()
        try:
            yield lambda _, done, total: self.progress(f"Simulating {name}", done, total)
        except RunFailed as error:
            raise RunFailed(f'Expander "{name}": {error}') from error


def _key(expansion: Expansion) -> str:
    shape = replace(expansion.expander, nominal_ml=None, projection_mm=None)
    sizes = [None if size is None else float(size) for size in vars(shape).values()]
    protocol, known = expansion.protocol, expansion.assumptions
    return repr(
        (type(shape), sizes, protocol.days, protocol.volumes_ml, known, expansion.resolution)
    )


@cache
def _compile() -> None:
    """Compile the model in this process, so that the workers do not each have to."""
    simulate(Round(40), Protocol([0, 1], [6, 6]), resolution=COARSE)
