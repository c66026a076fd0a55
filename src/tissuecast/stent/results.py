"""A forecast: the estimates that finished runs give, each with its own error."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.analysis import differences, finished
from tissuecast.analysis.estimate import Estimate
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.sensitivity import Sensitivity, sobol_indices
from tissuecast.analysis.trend import NoisyOutcomes
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError, require_type
from tissuecast.stent import estimates
from tissuecast.stent.case import OUTPUTS, Case
from tissuecast.stent.estimates import AREA, last_day, only, with_interval
from tissuecast.surrogates.fitting import fit_multifidelity

_MOST_FITTED = 256
_SOBOL_POINTS = 1024
_ENOUGH_FOR_SHARES = 32
_ROUGH = "So few true runs give only rough Sobol indices, with intervals that may be too narrow."


@dataclass(frozen=True, eq=False)
class Difference:
    """The other case less the first, on paired runs."""

    mean: Estimate[xr.Dataset]
    chance_of_restenosis: Estimate[xr.DataArray]


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """What `forecast` returns. `Forecast(case, runs)` makes one from stored runs, and runs nothing.

    Errors come from eight independent groups, the runs whose numbers are equal mod 8. `sample`
    lays its Sobol scrambles out so, and runs drawn at random serve too.

    Attributes:
        runs: Of the true model.
        cheap_runs: For multi-fidelity Monte Carlo: at the points of `runs`, and at more.
        other: A second case's forecast, from the same points and seeds.
    """

    case: Case
    runs: Ensemble
    cheap_runs: Ensemble | None = None
    other: "Forecast | None" = None
    seed: int = 0

    def __post_init__(self) -> None:
        require_type("The case", self.case, Case, "a stent.Case()")
        for level in self._levels:
            only(level, OUTPUTS)

    def __repr__(self) -> str:
        chance = float(self.chance_of_restenosis.value)
        head = f"Forecast({self.case.name}: chance of restenosis {chance:.1%})"
        return "\n".join([head, self.case.scope, *self.notes])

    @cached_property
    def outcomes(self) -> Outcomes:
        """Of the area, the thickness and the stenosis, over `day`."""
        found = finished.of_ensembles(*(only(level, OUTPUTS) for level in self._levels))
        return NoisyOutcomes.of(found) if self.cheap_runs is None else found

    @cached_property
    def chance_of_restenosis(self) -> Estimate[xr.DataArray]:
        """On the last day. Show `case.scope` with it."""
        return estimates.chance_of_restenosis(self._severities)

    @property
    def counts(self) -> tuple[int, int]:
        """The cheap and the true runs. As `forecast`'s `runs`, they repeat this result."""
        many, few = (0, *self.outcomes.runs)[-2:]
        return many, few

    @property
    def notes(self) -> tuple[str, ...]:
        """Sentences on whatever limits the trust that the result deserves."""
        rough = [_ROUGH] if self.case.space and len(self.runs) < _ENOUGH_FOR_SHARES else []
        return (*self.case.cautions, *self.outcomes.notes, *rough, *estimates.closures(self.runs))

    @cached_property
    def sensitivity(self) -> Sensitivity | None:
        """The last day's Sobol indices of the area, from a surrogate fitted to the runs.

        Its `randomness` is the cells' own share. There are none if no input or area varies.
        """
        space = self.case.space
        if space is None or not np.ptp(self.runs.outputs[AREA].values[:, -1]):
            return None
        firsts = [level.take(level.inputs.index[:_MOST_FITTED]) for level in self._levels[::-1]]
        finals = [
            replace(
                level,
                inputs=level.inputs[list(space.names)],
                outputs=level.outputs[[AREA]].isel(day=-1, drop=True),
                random=True,
            )
            for level in firsts
        ]
        return sobol_indices(fit_multifidelity(finals), space, _SOBOL_POINTS, seed=self.seed)

    @cached_property
    def difference(self) -> Difference | None:
        if self.other is None:
            return None
        first, second = self.outcomes, self.other.outcomes
        if self.counts != self.other.counts or last_day(first) != last_day(second):
            raise InputError("Two cases are compared on equal numbers of runs and of days.")
        return Difference(
            differences.mean_difference(first, second),
            estimates.change_of_chance(self._severities, self.other._severities),
        )

    @cached_property
    def curves(self) -> xr.Dataset:
        """Each output over `day` and `statistic`. "low" and "high" hold 95% of outcomes."""
        outcomes = self.outcomes
        parts = [outcomes.mean, outcomes.sd, *outcomes.interval(0.95)]
        return xr.concat(parts, "statistic").assign_coords(statistic=["mean", "sd", "low", "high"])

    def to_dict(self) -> dict[str, Any]:
        """The forecast as JSON can write it. Its single figures are for the last day."""
        day, (many, few) = last_day(self.outcomes), self.counts
        summary: dict[str, Any] = {"case": self.case.to_dict(), **day}
        for name in OUTPUTS:
            mean = with_interval(self.outcomes.mean_estimate, name, **day)
            summary[name] = self.curves[name].sel(day).to_series().to_dict()
            summary[name]["confidence_interval"] = mean["confidence_interval"]
        summary |= {
            "chance_of_restenosis": self._chance(self.chance_of_restenosis),
            "sobol": self._indices(),
            "estimator": "multi-fidelity" if many else "quasi-monte-carlo",
            "runs": {"true": few, "cheap": many, "failed": len(self.runs.failures)},
            "seed": self.seed,
            "cautions": list(self.notes),
        }
        if self.other and self.difference:
            summary["other"] = self.other.to_dict()
            summary["difference"] = {
                **{name: with_interval(self.difference.mean, name, **day) for name in OUTPUTS},
                "chance_of_restenosis": self._chance(self.difference.chance_of_restenosis),
            }
        return summary

    @property
    def _levels(self) -> list[Ensemble]:
        return [self.runs] if self.cheap_runs is None else [self.runs, self.cheap_runs]

    @cached_property
    def _severities(self) -> Outcomes:
        return estimates.severities(*self._levels)

    def _chance(self, estimate: Estimate[xr.DataArray]) -> dict[str, Any]:
        return with_interval(estimate) | {"scope": self.case.scope}

    def _indices(self) -> dict[str, Any] | None:
        if (found := self.sensitivity) is None:
            return None
        names = found.first["input"].values.tolist()
        return {
            "first": {name: with_interval(found.first_estimate, input=name) for name in names},
            "total": {name: with_interval(found.total_estimate, input=name) for name in names},
            "randomness": with_interval(found.randomness_estimate),
        }
