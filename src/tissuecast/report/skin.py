"""The pages of a skin forecast and of one simulation."""

import xarray as xr

from tissuecast.report import skin_charts as charts
from tissuecast.report import skin_words as words
from tissuecast.report.page import render
from tissuecast.report.skin_domes import domes
from tissuecast.skin.case import PARAMETERS
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.tissue import Skin
from tissuecast.skin.results import SHARE_THAT_APPEARS, Forecast


def forecast_page(forecast: Forecast) -> str:
    """The report that a surgeon reads, as self-contained HTML."""
    return render(
        "skin_forecast.html",
        title=forecast.case.name,
        forecast=forecast,
        summary=forecast.to_dict(),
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
