"""What the comparison and the forecast both read off a model's outcomes."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.analysis import differences, finished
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


def restenosis(outputs: xr.Dataset) -> xr.DataArray:
    """Whether a run, or each of many, ends with over 0.75 mm² of neointima or a closed lumen."""
    return _severity(outputs) > RESTENOSIS_MM2


def closures(runs: Ensemble) -> list[str]:
    """A sentence on the runs whose lumen closed, if any did."""
    closed = int(np.sum(runs.outputs.get("occluded", 0)))
    sentence = (
        f"The lumen closed in {closed:,} of {len(runs):,} runs. They count as restenosis, and keep "
        "the values of that day."
    )
    return [sentence] if closed else []


def severities(*levels: Ensemble) -> Outcomes:
    """What `restenosis` goes by, in the true runs and in any cheap ones."""
    return finished.of_ensembles(
        *(replace(runs, outputs=_severity(runs.outputs).to_dataset(name=AREA)) for runs in levels)
    )


def chance_of_restenosis(severities: Outcomes) -> Estimate[xr.DataArray]:
    return severities.chance(AREA, above=RESTENOSIS_MM2)


def change_of_chance(first: Outcomes, second: Outcomes) -> Estimate[xr.DataArray]:
    """From one case's `severities` to another's."""
    return differences.chance_difference(first, second, AREA, RESTENOSIS_MM2)


def _severity(outputs: xr.Dataset) -> xr.DataArray:
    """The last day's area, raised past the threshold if the lumen closed short of it.

    A cheap run predicts this number better than it would the bare yes or no.
    """
    area = outputs[AREA].isel(day=-1, drop=True)
    at_least = area.clip(min=np.nextafter(RESTENOSIS_MM2, np.inf))
    return area.where(outputs.get("occluded", 0) == 0, at_least)


def with_interval(estimate: Estimate[Any], output: str = AREA, **place: Any) -> dict[str, Any]:
    """One number of an estimate and its 95% confidence interval, as JSON can write them."""
    parts = estimate.value, *estimate.confidence_interval()
    value, low, high = (
        float((part[output] if isinstance(part, xr.Dataset) else part).sel(place)) for part in parts
    )
    return {"estimate": value, "confidence_interval": [low, high]}
