"""The paper's study: each flow model's cost and error, on the same points and seeds."""

from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from scipy import special, stats

from tissuecast.analysis import finished, models
from tissuecast.analysis.estimate import Estimate
from tissuecast.analysis.models import Running
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.scrambles import FEWEST_POINTS
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.stent import estimates
from tissuecast.stent.case import Case, checked_case
from tissuecast.stent.estimates import AREA, only, with_interval
from tissuecast.stent.flows import FLOWS, TRUE, FlowModel, flow_model
from tissuecast.stent.sampling import MOST_RUNS, Sampler


def compare(
    case: Case | None = None,
    *,
    flows: Sequence[str] | Mapping[str, FlowModel] | None = None,
    samples: int = 960,
    repeats: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
) -> "Comparison":
    """Run the case with its own flow, named "navier-stokes", and with each of `flows`.

    Args:
        flows: Names in `FLOWS`, by default all; or any flow models under names of your own.
        repeats: The points that run twice, for the aleatoric bound. By default one in 16.
        workers, executor, store, version: As in `sample`. More flows or samples extend a store.
    """
    case = checked_case(case)
    require_whole("samples", samples, FEWEST_POINTS, MOST_RUNS)
    repeats = max(4, samples // 16) if repeats is None else repeats
    require_whole("repeats", repeats, 1, samples)
    sampler = Sampler(case, seed, Running(workers, executor, store, progress), version)
    sampler.require_room(samples)
    found = {}
    for name, flow in _chosen(case, flows).items():
        trained = sampler.with_flow(flow)
        runs = sampler.runs(trained.model, samples, name)
        again = sampler.repeats(trained.model, repeats, f"{name}, repeats")
        found[name] = FlowRuns(runs, again, trained.cpu_seconds)
    return Comparison(case, seed, found)


@dataclass(frozen=True, eq=False)
class FlowRuns:
    """One flow model's part of a comparison.

    Attributes:
        repeats: The first of `runs` again, with other random numbers.
        training_seconds: The processor time of the true runs that it learned from.
    """

    runs: Ensemble
    repeats: Ensemble
    training_seconds: float

    @cached_property
    def outcomes(self) -> Outcomes:
        """Of the neointima's area, with the paper's bootstrap intervals."""
        return finished.of_ensembles(only(self.runs, [AREA])).bootstrap()

    @cached_property
    def final(self) -> Outcomes:
        """`outcomes` on the last day alone, whose bootstrap is far quicker."""
        last = replace(self.runs, outputs=self.runs.outputs[[AREA]].isel(day=-1, drop=True))
        return finished.of_ensembles(last).bootstrap()

    @property
    def curves(self) -> pd.DataFrame:
        """For each day: the area's mean, its SD and the aleatoric bound."""
        statistics = {"mean_mm2": self.areas.mean(), "sd_mm2": self.areas.std(ddof=0)}
        return (
            pd.DataFrame(statistics).assign(aleatoric_sd_mm2=self.aleatoric_sd).rename_axis("day")
        )

    @cached_property
    def chance_of_restenosis(self) -> Estimate[xr.DataArray]:
        """On the last day, with a bootstrap interval. Show the case's `scope` with it."""
        return estimates.chance_of_restenosis(estimates.severities(self.runs).bootstrap())

    @cached_property
    def areas(self) -> pd.DataFrame:
        """The area in each run, with a column for each day."""
        return _areas(self.runs)

    @property
    def aleatoric_sd(self) -> np.ndarray:
        """For each day, √(½ mean (y - y′)²) over the runs with equal inputs."""
        return np.sqrt(models.own_variance((self.areas - _areas(self.repeats)).to_numpy()))

    @property
    def seconds(self) -> dict[str, float]:
        """The processor time for one run: in all, and its parts in the flow and in training."""
        whole, flow = (float(self.runs.outputs[f"{k}_cpu_seconds"].mean()) for k in ("run", "flow"))
        training = self.training_seconds / len(self.runs)
        return {"total": whole + training, "flow": flow, "training": training}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """What `compare` returns. `flows` begins with the true flow."""

    case: Case
    seed: int
    flows: Mapping[str, FlowRuns]

    def __repr__(self) -> str:
        return f"Comparison({', '.join(self.flows)}; {self.samples} samples)"

    @property
    def samples(self) -> int:
        return self.flows[TRUE].final.runs[0]

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on whatever limits the trust that the result deserves."""
        of_runs = [
            f"{name}: {note}"
            for name, own in self.flows.items()
            for note in (*own.final.notes, *estimates.closures(own.runs))
        ]
        return (*self.case.cautions, *of_runs)

    def to_dict(self) -> dict[str, Any]:
        """Each flow model's figures for the last day, as JSON can write them."""
        return {
            "case": self.case.to_dict(),
            "samples": self.samples,
            "seed": self.seed,
            "flows": {name: self._summary(own) for name, own in self.flows.items()},
            "scope": self.case.scope,
            "cautions": list(self.notes),
        }

    def _summary(self, own: FlowRuns) -> dict[str, Any]:
        true = self.flows[TRUE]
        mean, sd = with_interval(own.final.mean_estimate), with_interval(own.final.sd_estimate)
        aleatoric, size = float(own.aleatoric_sd[-1]), mean["estimate"] or np.nan
        return {
            "runs": len(own.runs),
            "failed": len(own.runs.failures),
            "occluded": int(own.runs.outputs["occluded"].sum()),
            "seconds_per_run": own.seconds,
            "speed_up": true.seconds["total"] / own.seconds["total"],
            "mean_mm2": mean,
            "sd_mm2": sd,
            "aleatoric_sd_mm2": aleatoric,
            "coefficient_of_variation": sd["estimate"] / size,
            "aleatoric_coefficient_of_variation": aleatoric / size,
            "chance_of_restenosis": with_interval(own.chance_of_restenosis),
            "against_true_flow": None if own is true else _against(own.areas, true.areas),
        }


def _against(areas: pd.DataFrame, true_areas: pd.DataFrame) -> dict[str, Any]:
    """On the last day: the bias of the mean as a share of the true mean, and two-sided t-tests."""
    pairs = areas.iloc[:, -1].align(true_areas.iloc[:, -1], join="inner")
    own, true = (each.to_numpy() for each in pairs)
    gaps, n, size = own - true, len(own), true.mean() or np.nan
    error = gaps.std(ddof=1) / np.sqrt(n)
    half = special.stdtrit(n - 1, 0.975) * error
    varies = np.ptp(own) > 0 and np.ptp(true) > 0
    return {
        "bias": {
            "estimate": gaps.mean() / size,
            "confidence_interval": [(gaps.mean() - half) / size, (gaps.mean() + half) / size],
        },
        "p_paired": 2 * special.stdtr(n - 1, -abs(gaps.mean()) / error) if error else 1.0,
        "p_unpaired": stats.ttest_ind(own, true, equal_var=False).pvalue if varies else np.nan,
        "correlation": np.corrcoef(own, true)[0, 1] if varies else np.nan,
    }


def _areas(runs: Ensemble) -> pd.DataFrame:
    area = runs.outputs[AREA]
    return pd.DataFrame(area.values, runs.inputs.index, area["day"].values)


def _chosen(
    case: Case, flows: Sequence[str] | Mapping[str, FlowModel] | None
) -> dict[str, FlowModel]:
    flows = list(FLOWS) if flows is None else flows
    if isinstance(flows, Mapping):
        if flows.get(TRUE, case.model.flow) != case.model.flow:
            raise InputError(f'"{TRUE}" names the case\'s own flow. Give yours another name.')
        named = {str(name): flow_model(flow) for name, flow in flows.items()}
    else:
        listed = [flows] if isinstance(flows, str) or not isinstance(flows, Iterable) else flows
        named = {name if isinstance(name, str) else repr(name): flow_model(name) for name in listed}
    named.pop(TRUE, None)
    return {TRUE: case.model.flow, **named}
