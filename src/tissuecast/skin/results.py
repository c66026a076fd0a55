"""What a forecast holds."""

import math
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd
import xarray as xr

from tissuecast.analysis.outcomes import Outcomes
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.limits import Known
from tissuecast.skin.case import Case, Placement
from tissuecast.skin.emulation import Emulator
from tissuecast.skin.model.expanders import Round
from tissuecast.skin.prior import Prior
from tissuecast.skin.simulation import OUTPUTS
from tissuecast.skin.visit_fit import VisitFit

TOTALS = ("new_skin_cm2", "footprint_gain_cm2")

SHARE_THAT_APPEARS = 0.35
"""Of the area that geometry alone predicts (van Rappard 1988)."""


@dataclass(frozen=True, eq=False)
class ExpanderForecast:
    """The forecast for one expander.

    Attributes:
        emulator: The surrogate. Its `predict` takes a DataFrame of the uncertain parameters.
        outcomes: Of the `OUTPUTS` over `day`.
        central: `simulate(..., fields=True)` at the middle of every range.
    """

    placement: Placement
    emulator: Emulator
    outcomes: Outcomes
    central: xr.Dataset

    @property
    def name(self) -> str:
        return self.placement.name

    @property
    def assumptions(self) -> Mapping[str, Known]:
        """Each parameter: a number if it was fixed, else its uniform range."""
        return self.emulator.expansion.assumptions

    @property
    def runs(self) -> Ensemble:
        """Of the finite-element model, failed ones too."""
        return self.emulator.runs

    @property
    def method(self) -> str:
        """The kind of surrogate, or "none" if nothing was uncertain."""
        surrogate = self.emulator.surrogate
        return surrogate.method if surrogate else "none"

    @property
    def check(self) -> pd.DataFrame:
        """The surrogate's error over all days, on runs that were held out of its fit.

        One row for each output, with `rmse`, `rmse_over_sd` and `coverage`, the share that lay
        within its 95% interval. Empty if nothing was uncertain.
        """
        surrogate = self.emulator.surrogate
        return surrogate.check.table if surrogate else pd.DataFrame()

    @property
    def geometric_gain_cm2(self) -> float:
        """The area that geometry alone says the last fill adds to the base.

        A round expander is taken as a spherical cap of height h, which adds πh². Any other is a
        box, which adds 2h(l + w). Either holds the last volume.
        """
        expander, volume = self.placement.expander, self.placement.protocol.volumes_ml[-1]
        if isinstance(expander, Round):
            # The one real root of V = πh(3a² + h²)/6.
            radius = expander.diameter_mm / 20
            height = 2 * radius * math.sinh(math.asinh(3 * volume / (math.pi * radius**3)) / 3)
            return math.pi * height**2
        return 2 * volume / expander.base_cm2 * (expander.across_mm + expander.along_mm) / 10

    @property
    def rule_of_thumb_cm2(self) -> float:
        """Today's estimate of the gain: geometry times the share of it that appears."""
        return SHARE_THAT_APPEARS * self.geometric_gain_cm2

    def to_dict(self) -> dict[str, Any]:
        return deepcopy(self._figures)

    @cached_property
    def _figures(self) -> dict[str, Any]:
        return {
            "name": self.name,
            **_summaries(self.outcomes, OUTPUTS),
            "rule_of_thumb_cm2": self.rule_of_thumb_cm2,
            "runs": len(self.runs),
            "failed_runs": self.runs.failures.drop(columns="transient").to_dict("records"),
            "surrogate": {"method": self.method, "check": self.check.to_dict("index")},
        }


@dataclass(frozen=True, eq=False)
class Forecast:
    """The forecast for one patient.

    Attributes:
        totals: Of the `TOTALS`, summed draw by draw over the expanders on their last days.
        chance_of_cover: That all defects are covered; None if there is none. It holds in this
            model, which has not been checked against patients' outcomes, and without
            complications.
        defect_chances: The same for each of the case's defects alone.
        importance: For each uncertain parameter, largest first, the share of the variance of
            the total new skin that it has a part in: its total Sobol index, before any visits.
        fit: What the visits say, if the case has any. All else is then fitted to them.
    """

    case: Case
    prior: Prior
    seed: int
    expanders: tuple[ExpanderForecast, ...]
    totals: Outcomes
    chance_of_cover: float | None
    defect_chances: tuple[float, ...]
    importance: Mapping[str, float]
    fit: VisitFit | None

    def __repr__(self) -> str:
        total = _summaries(self.totals, TOTALS)["new_skin_cm2"]
        return (
            f"Forecast({self.case.name}: {total['mean']:.3g} cm² of new skin, "
            f"{total['low']:.3g} to {total['high']:.3g}; {self.failed_runs} runs failed)"
        )

    @property
    def failed_runs(self) -> int:
        """Finite-element runs that found no equilibrium. The surrogates did not learn from them."""
        return sum(len(expander.runs.failures) for expander in self.expanders)

    @property
    def rule_of_thumb_cm2(self) -> float:
        return sum(expander.rule_of_thumb_cm2 for expander in self.expanders)

    def to_dict(self) -> dict[str, Any]:
        """The last day's figures as plain data. `low` and `high` hold 95% of outcomes."""
        return {
            "name": self.case.name,
            "prior": self.prior,
            "seed": self.seed,
            "expanders": [expander.to_dict() for expander in self.expanders],
            **_summaries(self.totals, TOTALS),
            "chance_of_cover": self.chance_of_cover,
            "defect_chances": list(self.defect_chances),
            "rule_of_thumb_cm2": self.rule_of_thumb_cm2,
            "importance": dict(self.importance),
            "outside_evidence": list(self.case.outside_evidence),
            "visits": self.fit.to_dict() if self.fit else None,
            "flagged_measurements": len(self.fit.flagged) if self.fit else 0,
            "failed_runs": self.failed_runs,
        }


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a patient's visits say, the `forecast` fitted to them, and the one `before`."""

    fit: VisitFit
    forecast: Forecast
    before: Forecast

    def __repr__(self) -> str:
        return (
            f"Calibration({self.forecast!r}, {self.width_ratio:.2f} times as wide as before; "
            f"{len(self.fit.flagged)} of {len(self.fit.measurements)} measurements flagged)"
        )

    @property
    def width_ratio(self) -> float:
        """The width of the 95% range of the total new skin, over its width without the visits."""
        after, before = (
            _summaries(each.totals, TOTALS)["new_skin_cm2"] for each in (self.forecast, self.before)
        )
        width = before["high"] - before["low"]
        return (after["high"] - after["low"]) / width if width else 1.0

    def to_dict(self) -> dict[str, Any]:
        """The forecast's figures, with the totals and the chance from `before` the visits."""
        before = _summaries(self.before.totals, TOTALS)
        return self.forecast.to_dict() | {
            "before": before | {"chance_of_cover": self.before.chance_of_cover},
            "width_ratio": self.width_ratio,
        }


def _summaries(outcomes: Outcomes, names: tuple[str, ...]) -> dict[str, dict[str, float]]:
    low, high = outcomes.interval(0.95)
    statistics = {"mean": outcomes.mean, "sd": outcomes.sd, "low": low, "high": high}
    for source in ("inputs", "surrogate"):
        statistics[f"sd_from_{source}"] = outcomes.variance.sel(source=source) ** 0.5
    return {
        name: {key: float(values[name].values.flat[-1]) for key, values in statistics.items()}
        for name in names
    }
