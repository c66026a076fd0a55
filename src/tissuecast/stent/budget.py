"""Turns a forecast's time into numbers of runs, once, and keeps them in the store."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from tissuecast.analysis import pilot, scrambles
from tissuecast.analysis.scrambles import FEWEST_POINTS
from tissuecast.core.atomic import write_whole
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.simulator import Simulator
from tissuecast.running.files import disk_errors
from tissuecast.running.fingerprints import digest
from tissuecast.running.runner import slots_for
from tissuecast.stent.case import OUTPUTS
from tissuecast.stent.estimates import AREA, only
from tissuecast.stent.flows import FlowModel
from tissuecast.stent.model.limits import CALIBRATED
from tissuecast.stent.neighbours import NearestNeighbour
from tissuecast.stent.sampling import Sampler, mean_seconds

# Starting the workers, fitting the surrogate and writing a report take about this long.
_OTHER_SECONDS = 10.0
# The most that is spent to learn whether the cheap model helps, as a share of the budget.
_TRIAL_SHARE = 0.1
_PRICING_RUNS = 2


@dataclass(frozen=True)
class Models:
    """One case's true model, and the cheap flow model or simulator that may help it."""

    sampler: Sampler
    cheap: FlowModel | Simulator
    title: str

    def true_runs(self, n: int, stage: str) -> Ensemble:
        return self.sampler.runs(self.sampler.case.model, n, stage + self.title)

    def cheap_runs(self, n: int, stage: str) -> Ensemble:
        runs = self.sampler.runs(self._cheap_simulator, n, stage + self.title)
        only(runs, OUTPUTS)
        return runs

    def slowdown(self, n: int, *, cheap: bool) -> float:
        simulator = self._cheap_simulator if cheap else self.sampler.case.model
        return self.sampler.slowdown(simulator, n, "Timing this machine" + self.title)

    @property
    def training_runs(self) -> int:
        return self.cheap.training_runs if isinstance(self.cheap, NearestNeighbour) else 0

    @cached_property
    def _cheap_simulator(self) -> Any:
        if isinstance(self.cheap, NearestNeighbour) or hasattr(self.cheap, "start"):
            return self.sampler.with_flow(self.cheap).model  # type: ignore[arg-type]
        return self.cheap


def counts(cases: Sequence[Models], seconds: float, estimator: str) -> tuple[int, int]:
    """The cheap and true runs of each case that fit into `seconds` on the clock."""
    store = Path(str(cases[0].sampler.running.store))
    keys = [each.sampler.key((each.sampler.case.model, each.cheap)) for each in cases]
    path = store / f"counts-{digest(keys, float(seconds), estimator)}.json"
    if not path.exists():
        many, few = (
            min(n, cases[0].sampler.most_runs) for n in _piloted(cases, seconds, estimator)
        )
        with disk_errors(store):
            write_whole(path, json.dumps({"cheap": many, "true": few}).encode())
    try:
        stored = json.loads(path.read_bytes())
        return int(stored["cheap"]), int(stored["true"])
    except (ValueError, TypeError, KeyError):
        raise InputError(f"{path} is damaged. Delete it, and a pilot will choose again.") from None


def _piloted(cases: Sequence[Models], seconds: float, estimator: str) -> tuple[int, int]:
    """The pilot's runs are the first of those that it counts, unless it drops the cheap model."""
    sampler, n = cases[0].sampler, FEWEST_POINTS
    at_once = slots_for(sampler.case.model, sampler.running.workers, local=True)
    work = at_once * max(seconds - _OTHER_SECONDS, seconds / 2)
    points = scrambles.unit_points(n, len(CALIBRATED), sampler.seed)

    # Stored runs may have been timed on another machine, or under another load.
    @cache
    def slowdowns(cheap: bool) -> list[float]:
        return [each.slowdown(min(at_once, n), cheap=cheap) for each in cases]

    true = _trial(slowdowns(False), [each.true_runs(n, "Pilot") for each in cases], n)
    training, both = cases[0].training_runs * true.price, estimator == "multi-fidelity"

    def cheap(n: int, stage: str) -> pilot.Trial:
        return _trial(slowdowns(True), [each.cheap_runs(n, stage) for each in cases], n)

    if not both:
        spare = _TRIAL_SHARE * work - training
        if estimator != "auto" or spare < _PRICING_RUNS * true.price:
            return pilot.choose(points, work, true)
        price = cheap(_PRICING_RUNS, "Pricing the cheap model").price
        if n * price > spare:
            return pilot.choose(points, work - training - _PRICING_RUNS * price, true)
    return pilot.choose(points, work - training, true, cheap(n, "Cheap pilot"), both=both)


def _trial(slowdowns: Sequence[float], cases: Sequence[Ensemble], n: int) -> pilot.Trial:
    """The final areas, with a column for each case, and the price of a run of them all."""
    areas = [runs.outputs[AREA].isel(day=-1).reindex(run=np.arange(n)) for runs in cases]
    price = float(np.dot(slowdowns, [mean_seconds(runs) for runs in cases]))
    return pilot.Trial(np.column_stack(areas), np.empty((0, len(cases))), price)
