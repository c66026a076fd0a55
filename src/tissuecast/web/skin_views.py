"""A skin forecast and a plan as the page shows them, from the reports' own charts and words."""

from collections.abc import Mapping
from typing import Any

import plotly.graph_objects as go
import xarray as xr

from tissuecast.report import skin_charts as charts
from tissuecast.report import skin_plan_words, skin_visit_words
from tissuecast.report import skin_words as words
from tissuecast.report.page import tint
from tissuecast.report.skin import plan_page
from tissuecast.report.skin_domes import domes
from tissuecast.skin.case import Case
from tissuecast.skin.plans import Plan
from tissuecast.skin.results import SHARE_THAT_APPEARS, Forecast
from tissuecast.web.skin_form import fills_fields
from tissuecast.web.views import report_body, view

_CURVE_PX, _DOMES_PX, _PRINTED_PX = 270, 420, 150
_SHARED = {
    "words": words,
    "charts": charts,
    "plan_words": skin_plan_words,
    "visit_words": skin_visit_words,
    "cards": {"new_skin_cm2": "New skin", "footprint_gain_cm2": "Gain over the base"},
    "share_that_appears": SHARE_THAT_APPEARS,
}


def provisional(case: Case, curves: Mapping[str, xr.Dataset]) -> dict[str, Any]:
    figures = {name: _against_defect(_dotted(each), case, name) for name, each in curves.items()}
    return {"html": view("skin_provisional.html", case=case, curves=figures, **_SHARED)}


def forecast(result: Forecast) -> dict[str, Any]:
    """Its `html` for the screen, and its part of the printed `summary`."""
    curves = {
        each.name: _against_defect(charts.forecast_areas(each), result.case, each.name)
        for each in result.expanders
    }
    states = {each.name: each.central.isel(day=-1) for each in result.expanders}
    shapes = domes(states, _DOMES_PX if len(states) > 1 else _CURVE_PX)
    values = {"forecast": result, "summary": result.to_dict(), "curves": curves, **_SHARED}
    html = view("skin_result.html", domes=shapes, **values)
    for figure in curves.values():
        figure.update_layout(height=_PRINTED_PX, font_size=10)
        figure.update_xaxes(title_font_size=10).update_yaxes(title_font_size=10)
    return {"html": html, "summary": view("skin_sheet.html", **values)}


def plan(result: Plan) -> dict[str, Any]:
    """As `forecast`, with the fields of each expander that change if the plan is `adopted`."""
    planned = result.planned_case.placements if result.planned_case else ()
    return {
        "html": view("skin_plan_result.html", plan=result, body=report_body(plan_page(result))),
        "summary": view("skin_plan_sheet.html", plan=result, **_SHARED),
        "adopted": [fills_fields(each.protocol) for each in planned],
    }


def _dotted(curves: xr.Dataset) -> go.Figure:
    figure = charts.over_time("Area, cm²").update_layout(showlegend=False, margin_t=8)
    for output, (name, colour) in charts.AREAS.items():
        charts.add_curve(figure, curves["day"], curves[output], name, colour)
    return figure.update_traces(line_dash="dot").update_yaxes(rangemode="tozero")


def _against_defect(figure: go.Figure, case: Case, expander: str) -> go.Figure:
    """With the area that the gain must reach, if this expander has a defect to itself."""
    for area in (each.area_cm2 for each in case.defects if each.expanders == (expander,)):
        low, high = area if isinstance(area, tuple) else (area, area)
        figure.add_shape(
            xref="paper",
            x0=0,
            x1=1,
            y0=low,
            y1=high,
            fillcolor=tint(charts.DEFECT, 0.12),
            line={"color": charts.DEFECT, "width": 1.2},
        )
        figure.add_annotation(
            xref="paper",
            x=0,
            y=high,
            xanchor="left",
            yanchor="bottom",
            showarrow=False,
            text="Defect",
            font_color=charts.DEFECT,
        )
    return figure.update_layout(height=_CURVE_PX)
