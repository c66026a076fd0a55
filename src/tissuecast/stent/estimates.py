"""What the comparison and the forecast both read off a model's outcomes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import xarray as xr

from tissuecast.analysis.estimate import Estimate
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.stent.model.limits import RESTENOSIS_MM2

AREA = "neointima_mm2"


def only(runs: Ensemble, outputs: Sequence[str]) -> Ensemble:
    """`runs` without their other outputs, such as times."""
    if not isinstance(runs, Ensemble):
        raise InputError(f"The runs are {runs!r:.60}; expected an Ensemble, as from stent.sample.")
    for name in outputs:
        if name not in runs.outputs or runs.outputs[name].dims != ("run", "day"):
            raise InputError(
                f"The runs have no {name} over day. A simulator of the artery must give "
                f"{', '.join(outputs)} over day, as stent.Restenosis does."
            )
    return replace(runs, outputs=runs.outputs[list(outputs)])


def last_day(outcomes: Outcomes) -> dict[str, Any]:
    return {"day": outcomes.outputs["day"].values[-1].item()}


def chance_of_restenosis(outcomes: Outcomes) -> Estimate[xr.DataArray]:
    return outcomes.chance(AREA, above=RESTENOSIS_MM2, at=last_day(outcomes))


def with_interval(estimate: Estimate[Any], output: str = AREA, **place: Any) -> dict[str, Any]:
    """One number of an estimate and its 95% confidence interval, as JSON can write them."""
    parts = estimate.value, *estimate.confidence_interval()
    value, low, high = (
        float((part[output] if isinstance(part, xr.Dataset) else part).sel(place)) for part in parts
    )
    return {"estimate": value, "confidence_interval": [low, high]}
