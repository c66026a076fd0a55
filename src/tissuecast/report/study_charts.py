"""The figures of a study's report."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from tissuecast.analysis.outcomes import Outcomes
from tissuecast.core.ensemble import Ensemble
from tissuecast.report.page import COLOURS, INK, MUTED, add_band, label, new_figure, tint
from tissuecast.report.study_words import axis, last
from tissuecast.study.findings import end_of
from tissuecast.surrogates.surrogate import Surrogate

MOST_BARS = 10
_MOST_MARKERS = 1500
_HEIGHT = 270
_MAIN, _SECOND, _FAILED = COLOURS[0], COLOURS[1], "#b3261e"


def spread(outcomes: Outcomes, name: str, output: Mapping[str, Any]) -> go.Figure:
    """A scalar's density, or a curve's mean, within the range that holds 95% of outcomes."""
    mean = outcomes.mean[name]
    low, high = (mean.copy(data=np.array(output[end])) for end in ("low", "high"))
    if not mean.dims:
        density = outcomes.density(name).value
        x, y = density["value"].values, density.values
        inside = (x >= float(low)) & (x <= float(high))
        figure = _axes(name, "Density").update_yaxes(showticklabels=False, rangemode="tozero")
        add_band(figure, x[inside], 0 * y[inside], y[inside], _MAIN)
        figure.add_scatter(x=x, y=y, mode="lines", line_color=_MAIN, hoverinfo="x")
        return figure.add_vline(float(mean), line={"color": INK, "width": 1, "dash": "dot"})
    along = max(mean.dims, key=mean.sizes.__getitem__)
    others = {dim: -1 for dim in mean.dims if dim != along}
    places = [label(v) if isinstance(v, str) else v for v in mean[along].values.tolist()]
    figure = _axes(axis(along), name)
    add_band(figure, places, low.isel(others), high.isel(others), _MAIN)
    return figure.add_scatter(
        x=places, y=mean.isel(others).values, mode="lines", line_color=_MAIN, name=""
    )


def ranking(output: Mapping[str, Any]) -> go.Figure:
    """The Sobol indices in one output's summary, with their confidence intervals."""
    total = output["sobol_total"]
    names = sorted(total, key=lambda name: last(total[name]["value"]))[-MOST_BARS:]
    figure = _axes("Share of the variance", None).update_layout(showlegend=True)
    for key, title, colour in (("sobol_first", "Alone", _SECOND), ("sobol_total", "In all", _MAIN)):
        indices = [output[key][name] for name in names]
        value = np.array([last(index["value"]) for index in indices])
        low, high = np.array([list(map(last, i["confidence_interval"])) for i in indices]).T
        figure.add_bar(
            y=list(map(label, names)),
            x=value,
            name=title,
            orientation="h",
            marker_color=colour,
            error_x={"array": high - value, "arrayminus": value - low, "thickness": 1, "width": 2},
        )
    figure.update_layout(legend_traceorder="reversed", yaxis_type="category", yaxis_ticksuffix=" ")
    return figure.update_xaxes(range=[0, 1.02], tickformat=".0%")


def held_out(surrogate: Surrogate, name: str) -> go.Figure:
    """Each costly run's error when it was predicted without it. A curve is taken at its end."""

    def at_end(values: xr.Dataset) -> Any:
        place = end_of(values[name].isel(run=0, drop=True))
        return values[name].sel(place).values[:_MOST_MARKERS]

    check = surrogate.check
    observed, (low, high) = at_end(check.observed), map(at_end, check.held_out.interval(0.95))
    figure = _axes(f"{name}, simulated", "Predicted − simulated")
    figure.add_scatter(
        x=observed,
        y=at_end(check.held_out.mean) - observed,
        mode="markers",
        marker={"color": _MAIN, "size": 6},
        error_y={"array": (high - low) / 2, "color": tint(_MAIN, 0.4), "thickness": 1, "width": 0},
        name="",
    )
    return figure.add_hline(0, line={"color": MUTED, "width": 1})


def failures(runs: Ensemble, across: str, up: str) -> go.Figure:
    """Where the runs failed and succeeded, over two inputs, or over one if `up` is empty."""
    figure = _axes(across, up).update_layout(showlegend=True)
    transient = runs.failures["transient"]
    for title, points, marker in (
        ("Succeeded", runs.inputs, {"color": tint(MUTED, 0.4), "size": 6}),
        ("Failed", runs.failures[~transient], {"color": _FAILED, "symbol": "x", "size": 8}),
        ("Interrupted", runs.failures[transient], {"color": COLOURS[4], "symbol": "square-open"}),
    ):
        shown = points[:_MOST_MARKERS]
        y = shown[up].values if up else [title] * len(shown)
        figure.add_scatter(x=shown[across].values, y=y, mode="markers", marker=marker, name=title)
    return figure


def _axes(x: str, y: str | None) -> go.Figure:
    figure = new_figure(_HEIGHT, showlegend=False, xaxis_title=label(x), yaxis_title=y and label(y))
    return figure.update_xaxes(exponentformat="e").update_yaxes(exponentformat="e")
