"""From a case to an unbiased forecast, within a time budget."""

from collections.abc import Sequence
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, get_args

from tissuecast.analysis.models import Running, check_prices
from tissuecast.analysis.pilot import checked_counts
from tissuecast.analysis.scrambles import FEWEST_POINTS
from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.core.simulator import Simulator
from tissuecast.stent.budget import Models, counts
from tissuecast.stent.case import Case, checked_case
from tissuecast.stent.flows import FlowModel, flow_model
from tissuecast.stent.results import Forecast
from tissuecast.stent.sampling import MOST_RUNS, Sampler

Estimator = Literal["auto", "quasi-monte-carlo", "multi-fidelity"]

BUDGET_SECONDS = 120.0


def forecast(
    case: Case | None = None,
    other: Case | None = None,
    *,
    budget: float | None = None,
    runs: int | Sequence[int] | None = None,
    estimator: Estimator = "auto",
    cheap: FlowModel | Simulator | str = "poiseuille",
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
) -> Forecast:
    """How far the artery will narrow, and the chance of restenosis, with no metamodel's bias.

    Args:
        other: A second case, which runs on the same points and seeds to give the difference.
        budget: Seconds on the clock for both cases, by default 120. A pilot turns them into
            counts, which a store keeps. With an executor, give the `workers` that it has.
        runs: In place of a budget: the true runs of each case, or (cheap runs, true runs).
        estimator: "auto" lets the pilot pick the one that promises the smaller error.
        cheap: For multi-fidelity Monte Carlo: a flow model, its name, or a whole simulator.
        workers, executor, store, version: As in `sample`.
    """
    cases = [checked_case(case), *([] if other is None else [checked_case(other)])]
    if cases[0].model.days != cases[-1].model.days:
        raise InputError(
            f"One case lasts {cases[0].model.days} days and the other {cases[1].model.days}. "
            "Give both the same days."
        )
    if estimator not in get_args(Estimator):
        known = ", ".join(get_args(Estimator))
        raise InputError(f"The estimator is {estimator!r}; expected one of {known}.")
    if budget is not None and runs is not None:
        raise InputError("Give either a budget or the numbers of runs, not both.")
    check_prices(budget, None, 1)
    require_whole("seed", seed, 0, 2**128)
    helper = cheap if callable(cheap) and not isinstance(cheap, type) else flow_model(cheap)
    with ExitStack() as stack:
        # A store, if only a passing one, saves the pilot's runs from being made twice.
        folder = Path(stack.enter_context(TemporaryDirectory()) if store is None else store)
        running = Running(workers, executor, folder, progress)
        titles = [", first case", ", second case"] if other else [""]
        models = [
            Models(Sampler(each, seed, running, version), helper, title)
            for each, title in zip(cases, titles, strict=True)
        ]
        given = runs is not None
        if not given:
            runs = counts(models, budget or BUDGET_SECONDS, estimator, folder)
        many, few = _checked(runs, estimator)
        first, *second = (
            Forecast(
                each.sampler.case,
                each.true_runs(few, "True runs"),
                each.cheap_runs(many, "Cheap runs") if many else None,
                seed=seed,
            )
            for each in models
        )
    remark = f"The budget allowed no more than {few} true runs, the fewest that a forecast makes."
    remarks = (remark,) if few == FEWEST_POINTS and not (given or many) else ()
    return replace(first, other=second[0] if second else None, remarks=remarks)


def _checked(runs: Any, estimator: Estimator) -> tuple[int, int]:
    pair = runs if isinstance(runs, Sequence) else (0, runs)
    many, few = checked_counts(pair, MOST_RUNS, "true")
    if estimator == ("quasi-monte-carlo" if many else "multi-fidelity"):
        raise InputError(
            f"The estimator {estimator} takes {'no' if many else 'a number of'} cheap runs."
        )
    return many, few
