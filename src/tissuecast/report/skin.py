"""The pages of a skin forecast, a calibration, a plan and one simulation."""

import xarray as xr

from tissuecast.report import skin_charts as charts
from tissuecast.report import skin_plan_charts, skin_plan_words, skin_visit_charts, skin_visit_words
from tissuecast.report import skin_words as words
from tissuecast.report.page import render
from tissuecast.report.skin_domes import domes
from tissuecast.skin.case import PARAMETERS
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.tissue import Skin
from tissuecast.skin.plans import Plan
from tissuecast.skin.results import SHARE_THAT_APPEARS, Calibration, Forecast


def forecast_page(forecast: Forecast) -> str:
    """The report that a surgeon reads, as self-contained HTML."""
    return _forecast_page(forecast, None)


def calibration_page(calibration: Calibration) -> str:
    """The fitted forecast's report, which also shows what the visits changed."""
    return _forecast_page(calibration.forecast, calibration)


def plan_page(plan: Plan) -> str:
    """The remaining fills, or why there are none that would do, as self-contained HTML."""
    return render(
        "skin_plan.html",
        title=plan.case.name,
        plan=plan,
        words=words,
        plan_words=skin_plan_words,
        visit_words=skin_visit_words,
        charts=skin_plan_charts,
    )


def _forecast_page(forecast: Forecast, calibration: Calibration | None) -> str:
    return render(
        "skin_forecast.html",
        title=forecast.case.name,
        forecast=forecast,
        calibration=calibration,
        summary=forecast.to_dict(),
        visit_words=skin_visit_words,
        visit_charts=skin_visit_charts,
        words=words,
        charts=charts,
        domes=domes({each.name: each.central.isel(day=-1) for each in forecast.expanders}),
        share_that_appears=SHARE_THAT_APPEARS,
    )


def simulation_page(name: str, expander: Expander, tissue: Skin, result: xr.Dataset) -> str:
    """A short report of `simulate(..., fields=True)`, as self-contained HTML."""
    solid, last = "position_mm" in result, result.isel(day=-1)
    settings = vars(tissue) | vars(expander)
    return render(
        "skin_simulation.html",
        title=name,
        expander=expander,
        result=result,
        last={name: float(last[name]) for name in (*words.OUTPUT_NAMES, "day", "volume_ml")},
        settings={name: settings[name] for name in PARAMETERS},
        solid=solid,
        shape=domes({"": last}, 440) if solid else charts.cross_section(result),
        words=words,
        charts=charts,
    )
