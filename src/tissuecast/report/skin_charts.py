"""The flat figures of the skin reports."""

from collections.abc import Mapping

import numpy as np
import plotly.graph_objects as go
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.analysis.outcomes import Outcomes
from tissuecast.report.page import COLOURS, INK, MUTED, add_band, label, new_figure, tint
from tissuecast.report.skin_words import OUTPUT_NAMES, PARAMETER_NAMES, percent
from tissuecast.skin.results import ExpanderForecast, Forecast

NEW_SKIN, GAIN, DEFECT = COLOURS[0], COLOURS[1], COLOURS[3]
AREAS = {"new_skin_cm2": ("New skin", NEW_SKIN), "footprint_gain_cm2": ("Over the base", GAIN)}
RATIOS = {
    "stretch_max": ("Stretch, largest", COLOURS[3]),
    "stretch_avg": ("Stretch, average", COLOURS[4]),
    "growth_max": ("Growth, largest", COLOURS[5]),
    "growth_avg": ("Growth, average", COLOURS[2]),
}
Series = Mapping[str, tuple[str, str]]
"""For each output to draw, its name and its colour."""


def add_curve(
    figure: go.Figure,
    x: ArrayLike,
    y: ArrayLike,
    name: str,
    colour: str,
    band: tuple[ArrayLike, ArrayLike] | None = None,
) -> None:
    """Draw a line, over its band from low to high."""
    x = np.asarray(x)
    if band:
        add_band(figure, x, *band, colour, name)
    figure.add_scatter(
        x=x,
        y=np.asarray(y),
        name=name,
        legendgroup=name,
        mode="lines",
        line={"color": colour, "width": 2.2},
        yhoverformat=".3~r",
    )


def over_time(title: str, height: int = 280) -> go.Figure:
    """Empty axes for a quantity by day."""
    return new_figure(height, xaxis_title="Day", yaxis_title=title, hovermode="x unified")


def forecast_areas(expander: ExpanderForecast) -> go.Figure:
    """Both areas by day, with the bands that hold 95% of outcomes."""
    figure = over_time("Area, cm²", 250).update_layout(showlegend=False, margin_t=8)
    mean, (low, high) = expander.outcomes.mean, expander.outcomes.interval(0.95)
    for output, (name, colour) in AREAS.items():
        band = low[output], high[output]
        add_curve(figure, mean["day"], mean[output], name, colour, band)
    # Two washes over each other would be mud, so the second band keeps only its edges.
    edges = {"color": GAIN, "width": 1, "dash": "3px,3px"}
    figure.data[-2].update(fill="none", mode="lines", line=edges)
    return figure.update_yaxes(rangemode="tozero")


def fills(forecast: Forecast) -> go.Figure:
    """The volume in each expander by day."""
    figure = over_time("Volume, ml", 280).update_yaxes(rangemode="tozero")
    figure.update_layout(legend_font_size=11)
    for each in forecast.expanders:
        protocol = each.placement.protocol
        figure.add_scatter(
            x=protocol.days,
            y=protocol.volumes_ml,
            name=label(each.name),
            mode="lines",
            line={"shape": "hv", "width": 2},
        )
    return figure


def run_curves(result: xr.Dataset, series: Series, title: str) -> go.Figure:
    """Some outputs of one simulation by day."""
    figure = over_time(title, 320)
    for output, (name, colour) in series.items():
        add_curve(figure, result["day"], result[output], name, colour)
    return figure.update_traces(mode="lines+markers", marker_size=5)


def total_distribution(forecast: Forecast, output: str) -> go.Figure:
    """How likely each total is. The gain over the base is drawn against the defects' area."""
    figure = new_figure(260, xaxis_title=OUTPUT_NAMES[output], showlegend=False)
    add_density(figure, forecast.totals, output)
    defects = forecast.case.defects
    low, high = sum((np.broadcast_to(defect.area_cm2, 2) for defect in defects), np.zeros(2))
    all_count = sum(len(defect.expanders) for defect in defects) == len(forecast.expanders)
    if output == "footprint_gain_cm2" and all_count:
        line = {"color": DEFECT, "width": 1.5, "dash": "dash"}
        figure.add_vrect(low, high, fillcolor=tint(DEFECT, 0.12), line=line)
        figure.add_annotation(
            x=(low + high) / 2,
            y=1,
            yref="paper",
            yanchor="bottom",
            showarrow=False,
            text="Defect" if len(defects) == 1 else "All defects",
            font_color=DEFECT,
        )
    # Both totals stand on one scale, so that the eye can compare them.
    most = max(float(forecast.totals.draws[name].max()) for name in AREAS)
    return figure.update_xaxes(range=[0, 1.08 * max(most, high, 1)])


def add_density(figure: go.Figure, outcomes: Outcomes, output: str) -> None:
    """Draw the distribution of an area, darker where 95% of outcomes lie."""
    density, colour = outcomes.density(output).value, AREAS[output][1]
    low, high = (float(end[output]) for end in outcomes.interval(0.95))
    for part, width in ((density, 2), (density.sel(value=slice(low, high)), 0)):
        figure.add_scatter(
            x=part["value"].values,
            y=part.values,
            mode="lines",
            line={"color": colour, "width": width},
            fill="tozeroy",
            fillcolor=tint(colour, 0.14),
            hoverinfo="x",
            xhoverformat=".3~r",
        )
    figure.update_yaxes(visible=False, rangemode="tozero")


def beside_the_rule(forecast: Forecast) -> go.Figure:
    """Each expander's two areas, with their ranges, and the rule of thumb."""
    rows = forecast.to_dict()["expanders"]
    at = np.arange(len(rows))
    figure = new_figure(110 + 46 * len(rows), xaxis_title="Area, cm²", xaxis_rangemode="tozero")
    for shift, (output, (name, colour)) in zip((-0.2, 0.2), AREAS.items(), strict=True):
        low, mean, high = np.array(
            [[row[output][k] for row in rows] for k in ("low", "mean", "high")]
        )
        bars = {"array": high - mean, "arrayminus": mean - low, "thickness": 3, "width": 0}
        marker = {"color": colour, "size": 10}
        figure.add_scatter(x=mean, y=at + shift, error_x=bars, name=name, marker=marker)
    figure.add_scatter(
        x=[row["rule_of_thumb_cm2"] for row in rows],
        y=at,
        name="Rule of thumb",
        marker={"color": INK, "size": 10, "symbol": "diamond"},
    )
    figure.update_traces(mode="markers", hovertemplate="%{x:.1f} cm²")
    names = [label(row["name"]) for row in rows]
    return figure.update_yaxes(
        tickvals=at, ticktext=names, range=[len(rows) - 0.4, -0.6], showgrid=False
    )


def importance(forecast: Forecast) -> go.Figure:
    """The unknowns, in order of their part in the spread of the total new skin."""
    shares = np.clip(list(forecast.importance.values()), 0, 1)
    figure = new_figure(70 + 32 * len(shares), margin_t=6)
    figure.add_bar(
        x=shares,
        y=[PARAMETER_NAMES[name][0] for name in forecast.importance],
        text=[percent(share) for share in shares],
        textposition="outside",
        textfont_color=MUTED,
        cliponaxis=False,
        orientation="h",
        hoverinfo="skip",
    )
    figure.update_xaxes(title="Share of the variance", tickformat=".0%", range=[0, 1.1])
    return figure.update_yaxes(autorange="reversed", ticksuffix="  ")


def cross_section(result: xr.Dataset) -> go.Figure:
    """The plane-strain model's skin at each visit, and its expander on the last day."""
    figure = new_figure(380, xaxis_title="Across the expander, mm", yaxis_title="Height, mm")
    x, z = result["expander_outline_mm"].values[-1].T
    figure.add_scatter(x=x, y=z, name="Expander", fill="toself", fillcolor=tint(NEW_SKIN, 0.12))
    *earlier, last = result["skin_outline_mm"].values
    for visit, outline in enumerate(earlier):
        figure.add_scatter(
            x=outline[:, 0],
            y=outline[:, 1],
            name="Skin at earlier visits",
            legendgroup="earlier",
            showlegend=not visit,
            line={"color": tint(GAIN, 0.35), "width": 1},
        )
    figure.add_scatter(x=last[:, 0], y=last[:, 1], name="Skin", line={"color": GAIN, "width": 3})
    figure.update_traces(mode="lines", hoverinfo="skip")
    return figure.update_yaxes(scaleanchor="x", constrain="domain")
