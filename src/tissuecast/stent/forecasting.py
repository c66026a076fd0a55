"""From a case to an unbiased forecast, in a number of runs or within a time budget."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

from tissuecast.analysis.models import Running, check_prices
from tissuecast.analysis.pilot import checked_counts
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.stent.budget import Models, counts
from tissuecast.stent.case import Case, checked_case
from tissuecast.stent.flows import FlowModel, flow_model
from tissuecast.stent.results import Forecast
from tissuecast.stent.sampling import MOST_RUNS, Sampler

Estimator = Literal["auto", "quasi-monte-carlo", "multi-fidelity"]

USUAL_CHEAP = "poiseuille"
_USUAL_RUNS = 96
_USUAL_SECONDS = 120.0


def forecast(
    case: Case | None = None,
    other: Case | None = None,
    *,
    budget: float | None = None,
    runs: int | Sequence[int] | None = None,
    estimator: Estimator = "auto",
    cheap: FlowModel | Simulator | str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
) -> Forecast:
    """How far the artery will narrow, and the chance of restenosis, with no metamodel's bias.

    By default it makes 96 true runs of each case, whatever the machine and its load.

    Args:
        other: A second case, which runs on the same points and seeds to give the difference.
        budget: Seconds on the clock for both cases. A pilot turns them into counts, which a store
            keeps. With an executor, give the `workers` that it has. It is 120 if `cheap` or
            "multi-fidelity" is asked for without `runs`.
        runs: In place of a budget: the true runs of each case, or (cheap runs, true runs).
        estimator: "auto" lets the pilot pick the one that promises the smaller error.
        cheap: For multi-fidelity Monte Carlo: a flow model, its name, or a whole simulator. By
            default, "poiseuille".
        workers, executor, store, version: As in `sample`.
    """
    with ExitStack() as stack:
        # A store, if only a passing one, saves the pilot's runs from being made twice.
        folder = stack.enter_context(TemporaryDirectory()) if store is None else store
        running = Running(workers, executor, folder, progress)
        forecaster = Forecaster(case, other, cheap, seed, running, version)
        return forecaster.forecast(*forecaster.counts(budget, runs, estimator))


@dataclass(frozen=True)
class Forecaster:
    """The two steps of `forecast`, for a caller that needs the counts before the runs are made."""

    case: Case | None
    other: Case | None
    cheap: FlowModel | Simulator | str | None
    seed: int
    running: Running
    version: str | None

    def counts(self, budget: float | None, runs: Any, estimator: Estimator) -> tuple[int, int]:
        """The cheap and the true runs of each case."""
        models = self._models()
        if estimator not in get_args(Estimator):
            known = ", ".join(get_args(Estimator))
            raise InputError(f"The estimator is {estimator!r}; expected one of {known}.")
        if budget is not None and runs is not None:
            raise InputError("Give either a budget or the numbers of runs, not both.")
        check_prices(budget, None, 1)
        if runs is None and (budget or self.cheap is not None or estimator == "multi-fidelity"):
            runs = counts(models, budget or _USUAL_SECONDS, estimator)
        runs = _USUAL_RUNS if runs is None else runs
        pair = runs if isinstance(runs, Sequence) and not isinstance(runs, str) else (0, runs)
        many, few = checked_counts(pair, MOST_RUNS, "true")
        models[0].sampler.require_room(max(many, few))
        if estimator == ("quasi-monte-carlo" if many else "multi-fidelity"):
            raise InputError(
                f"The estimator {estimator} takes {'no' if many else 'a number of'} cheap runs."
            )
        return many, few

    def forecast(self, many: int, few: int) -> Forecast:
        first, *second = (
            Forecast(
                each.sampler.case,
                each.true_runs(few, "True runs"),
                each.cheap_runs(many, "Cheap runs") if many else None,
                seed=self.seed,
            )
            for each in self._models()
        )
        return replace(first, other=second[0] if second else None)

    def _models(self) -> list[Models]:
        cases = [
            checked_case(self.case),
            *([] if self.other is None else [checked_case(self.other)]),
        ]
        if cases[0].model.days != cases[-1].model.days:
            raise InputError(
                f"One case lasts {cases[0].model.days} days and the other {cases[1].model.days}. "
                "Give both the same days."
            )
        cheap = USUAL_CHEAP if self.cheap is None else self.cheap
        helper = cheap if callable(cheap) and not isinstance(cheap, type) else flow_model(cheap)
        titles = [", first case", ", second case"] if self.other else [""]
        return [
            Models(Sampler(each, self.seed, self.running, self.version), helper, title)
            for each, title in zip(cases, titles, strict=True)
        ]
