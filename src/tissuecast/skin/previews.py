"""A provisional curve, to show while a forecast is being made."""

from dataclasses import replace

import numpy as np
import xarray as xr

from tissuecast.core.errors import RunFailed, require_type
from tissuecast.skin.case import Case, require_case
from tissuecast.skin.expansion import Expansion, expansions
from tissuecast.skin.patient import own_points
from tissuecast.skin.prior import Prior
from tissuecast.skin.results import Forecast
from tissuecast.skin.simulation import OUTPUTS
from tissuecast.skin.simulations import COARSE


def preview(
    case: Case, earlier: Forecast | None = None, *, prior: Prior = "wide"
) -> dict[str, xr.Dataset]:
    """For each expander, by name, a first guess at the mean of the `OUTPUTS` over `day`.

    It is one run on a coarse mesh, with no range, and it does not read the visits. Given the
    forecast of an `earlier` version of the case, it takes that forecast's median tissue, and an
    expander that has not changed keeps its curves.
    """
    require_case(case)
    require_type("earlier", earlier, Forecast | None, "a Forecast")
    before = {each.name: each for each in earlier.expanders} if earlier else {}
    curves = {}
    for name, expansion in expansions(case, prior).items():
        tissue: dict[str, float] = {}
        if (known := before.get(name)) and known.emulator.expansion == expansion:
            curves[name] = known.outcomes.mean
            continue
        if known and known.assumptions == expansion.assumptions:
            points = own_points(name, expansion, known.outcomes.inputs)
            tissue = {parameter: float(np.median(points[parameter])) for parameter in points}
        curves[name] = _coarse(expansion, tissue)[list(OUTPUTS)].drop_vars("volume_ml")
    return curves


def _coarse(expansion: Expansion, tissue: dict[str, float]) -> xr.Dataset:
    try:
        return replace(expansion, resolution=COARSE).simulate(tissue)
    except RunFailed:
        return expansion.simulate(tissue)
