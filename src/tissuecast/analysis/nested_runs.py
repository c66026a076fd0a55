"""The growing runs of a simulator and its cheaper versions, and what they have cost."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial.distance import cdist

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.columns import Array
from tissuecast.analysis.models import Running
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.simulator import Simulator
from tissuecast.core.space import Space

MOST_RUNS = 500
_MOST_CHEAP_RUNS = 1500
_REFERENCE_POINTS = 2048
_FEWEST_FITTED = 3


class NestedRuns:
    """A point that a level runs is also run by every cheaper level."""

    def __init__(
        self,
        simulators: Sequence[Simulator],
        space: Space,
        costs: Sequence[float] | None,
        seed: int,
        running: Running,
    ) -> None:
        self._simulators, self._space, self._costs = simulators, space, costs
        self._seed, self._running = seed, running
        self._parts: list[list[Ensemble]] = [[] for _ in simulators]
        self.levels: list[Ensemble] = []

    @property
    def tried(self) -> Array:
        return np.array([len(level) + len(level.failures) for level in self.levels])

    @property
    def prices(self) -> Array:
        measured = [level.seconds.mean() for level in self.levels]
        return np.array(measured if self._costs is None else self._costs, float)

    @property
    def spent(self) -> Array:
        return self.tried * self.prices

    def room(self, budget: float) -> Array:
        """How many more points each level can run."""
        affordable = np.floor((budget - self.spent.sum()) / self.prices.cumsum())
        allowed = np.full(len(self.levels), _MOST_CHEAP_RUNS) - self.tried
        allowed[-1] = MOST_RUNS - self.tried[-1]
        # The cheaper levels keep room for the points of those above them.
        allowed[:-1] -= allowed[-1]
        return np.minimum(affordable, allowed).clip(min=0).astype(int)

    def start(self, budget: float) -> None:
        """Enough runs of every level for a first fit, and then more of the cheaper ones."""
        inputs, every = len(self._space), range(len(self._simulators))
        first = self._space.latin_hypercube(inputs + 3, seed=self._seed)
        if self._costs is None:
            self.add(first[:1], every)
        if (least := len(first) * self.prices.sum()) > budget:
            raise InputError(
                f"The budget is {budget:g}, but the first {len(first)} points take about "
                f"{least:.3g}. Raise it, or use fewer inputs."
            )
        self.add(first[1:] if self._costs is None else first, every)
        for level in self.levels:
            if len(level) < _FEWEST_FITTED:
                raise InputError(
                    f"{len(level.failures)} of a level's first {len(first)} runs failed, too many "
                    f"to go on. The first: {models.reason(level.failures)}."
                )
        for number in reversed(every[:-1]):
            wanted = self.spent[number + 1] / (4 * self.prices[number])
            if count := int(min(wanted, 10 * inputs, self.room(budget)[number] // 4)):
                own_seed = scrambles.stream(self._seed, 8, number)
                self.add(self._space.latin_hypercube(count, seed=own_seed), range(number + 1))

    def add(self, points: pd.DataFrame, levels: range) -> Ensemble:
        """Run `points` at `levels`, and return the new runs of the last."""
        done = self.tried[0] if self.levels else 0
        points = points.set_axis(pd.RangeIndex(done, done + len(points)))
        for level in levels:
            running = self._running.within(f"level-{level}")
            self._parts[level].append(running.run(self._simulators[level], points, self._seed))
        self.levels = [_joined(parts) for parts in self._parts]
        return self._parts[levels[-1]][-1]

    def reference_points(self, step: int) -> pd.DataFrame:
        """New points all over the space, but for where the costly simulator seems to fail."""
        own_seed = scrambles.derived_seed(self._seed, 9, step)
        points = scrambles.points(self._space, _REFERENCE_POINTS, own_seed)
        costly = self.levels[-1]
        if len(failed := costly.failures[~costly.failures["transient"]]):
            unit = self._space.to_unit(points)
            good, bad = (
                cdist(unit, self._space.to_unit(x)).min(axis=1) for x in (costly.inputs, failed)
            )
            points = points[good <= bad]
        return points


def _joined(parts: Sequence[Ensemble]) -> Ensemble:
    outputs = [part.outputs for part in parts if len(part)] or [parts[0].outputs]
    try:
        joined = xr.concat(
            outputs, "run", data_vars="all", coords="minimal", compat="override", join="exact"
        )
    except ValueError as error:
        raise InputError(
            f"The simulator's outputs differ in form from run to run ({error}). Make it give the "
            "same outputs at the same times."
        ) from error
    return Ensemble(
        pd.concat([part.inputs for part in parts]),
        joined,
        pd.concat([part.failures for part in parts]),
        pd.concat([part.seconds for part in parts]),
        any(part.random for part in parts),
    )
