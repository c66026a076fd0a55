"""The figures of one stent simulation and of a forecast."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from tissuecast.report import stent_words as words
from tissuecast.report.page import COLOURS, INK, MUTED, add_band, label, new_figure, tint
from tissuecast.stent.estimates import AREA
from tissuecast.stent.model.limits import RESTENOSIS_MM2
from tissuecast.stent.results import Forecast
from tissuecast.stent.simulation import Simulation

_HEIGHT = 300
_MOST_BINS = 40
_THRESHOLD: dict[str, Any] = {
    "line": {"color": INK, "width": 1, "dash": "dash"},
    "annotation_text": "Restenosis",
    "annotation_font": {"size": 12, "color": MUTED},
}


def run_curve(simulation: Simulation, output: str = AREA) -> go.Figure:
    """One output of one run over time."""
    figure, values = over_days(words.OUTPUT_NAMES[output]), simulation.outputs[output]
    line(figure, values["day"], values, COLOURS[0])
    return _with_threshold(figure, output)


def growth(forecast: Forecast, output: str = AREA) -> go.Figure:
    """Each case's mean over time, within the range that holds 95% of its outcomes."""
    figure = over_days(words.OUTPUT_NAMES[output]).update_layout(showlegend=bool(forecast.other))
    for name, case, colour in _cases(forecast):
        mean, low, high = case.curves[output].sel(statistic=["mean", "low", "high"])
        add_band(figure, mean["day"], low, high, colour, label(name))
        line(figure, mean["day"], mean, colour, name)
    return _with_threshold(figure, output)


def distribution(forecast: Forecast) -> go.Figure:
    """The final areas of each case's true runs."""
    areas = [case.runs.outputs[AREA].values[:, -1] for _, case, _ in _cases(forecast)]
    figure, edges = histograms(), bin_edges(*areas)
    for (name, _, colour), own in zip(_cases(forecast), areas, strict=True):
        bars(figure, own, edges, colour, name)
    return figure.update_layout(showlegend=bool(forecast.other))


def ranking(sobol: Mapping[str, Any]) -> go.Figure:
    """The total Sobol indices in a forecast's summary, and apart from them the cells' own share."""
    total = sorted(sobol["total"].items(), key=lambda pair: pair[1]["estimate"])
    titles = ["Cells' randomness", *(words.INPUT_NAMES[name][0] for name, _ in total)]
    indices = [sobol["randomness"], *(index for _, index in total)]
    value = np.array([index["estimate"] for index in indices])
    low, high = np.array([index["confidence_interval"] for index in indices]).T
    figure = new_figure(_HEIGHT, showlegend=False, xaxis_title="Share of the variance")
    figure.add_bar(
        y=titles,
        x=value,
        name="",
        orientation="h",
        marker_color=[tint(MUTED, 0.4), *[tint(COLOURS[0], 0.6)] * len(total)],
        error_x={"array": high - value, "arrayminus": value - low, "thickness": 1, "width": 3},
    )
    return figure.update_xaxes(range=[0, 1.02], tickformat=".0%")


def over_days(title: str, height: int = _HEIGHT) -> go.Figure:
    figure = new_figure(height, showlegend=False, xaxis_title="Day", yaxis_title=title)
    return figure.update_yaxes(rangemode="tozero", hoverformat=".3g")


def line(
    figure: go.Figure, x: ArrayLike, y: ArrayLike, colour: str, name: str = "", dash: str = "solid"
) -> None:
    """A dashed line belongs to the solid one of its name, and has no entry in the legend."""
    figure.add_scatter(
        x=np.asarray(x),
        y=np.asarray(y),
        mode="lines",
        line={"color": colour, "width": 2 if dash == "solid" else 1.2, "dash": dash},
        name=label(name),
        legendgroup=label(name),
        showlegend=dash == "solid",
    )


def histograms(height: int = _HEIGHT) -> go.Figure:
    """Axes for `bars`, with the threshold of restenosis."""
    figure = new_figure(height, showlegend=False, bargap=0.08)
    figure.update_layout(xaxis_title=words.OUTPUT_NAMES[AREA], yaxis_title="Share of runs")
    figure.update_yaxes(tickformat=".0%")
    return figure.add_vline(RESTENOSIS_MM2, annotation_position="top", **_THRESHOLD)


def bin_edges(*areas: np.ndarray) -> np.ndarray:
    """Bins from zero that hold all `areas`, with an edge at the threshold."""
    most = max(RESTENOSIS_MM2, *(each.max() for each in areas))
    bins = min(_MOST_BINS, 3 * len(areas[0]) ** 0.5)
    width = RESTENOSIS_MM2 / max(1, round(bins * RESTENOSIS_MM2 / most))
    least = min(0, *(each.min() for each in areas))
    return width * np.arange(np.floor(least / width), most // width + 2)


def bars(figure: go.Figure, areas: np.ndarray, edges: np.ndarray, colour: str, name: str) -> None:
    shares = np.histogram(areas, edges)[0] / len(areas)
    middles = (edges[1:] + edges[:-1]) / 2
    figure.add_bar(x=middles, y=shares, marker_color=tint(colour, 0.6), name=label(name))


def _with_threshold(figure: go.Figure, output: str) -> go.Figure:
    if output == AREA:
        figure.add_hline(RESTENOSIS_MM2, annotation_position="top left", **_THRESHOLD)
    return figure


def _cases(forecast: Forecast) -> list[tuple[str, Forecast, str]]:
    cases = [forecast, forecast.other] if forecast.other else [forecast]
    names = words.distinct([each.case.name for each in cases])
    return list(zip(names, cases, COLOURS, strict=False))
