"""The paper's Figures 5 to 7, for any flow models."""

from collections.abc import Iterator
from itertools import cycle

import numpy as np
import plotly.graph_objects as go

from tissuecast.report import stent_words as words
from tissuecast.report.page import COLOURS, INK, add_band, label, new_figure, tint
from tissuecast.report.stent_charts import bars, bin_edges, histograms, line, over_days
from tissuecast.stent.comparison import Comparison, FlowRuns
from tissuecast.stent.estimates import AREA
from tissuecast.stent.flows import TRUE

_HEIGHT = 380


def times(comparison: Comparison) -> go.Figure:
    """Figure 5: the time of one run, in its parts."""
    names = [label(name) for name, _, _ in _flows(comparison)]
    seconds = [own.seconds for own in comparison.flows.values()]
    total, flow, training = (
        np.array([s[k] for s in seconds]) for k in ("total", "flow", "training")
    )
    figure = new_figure(110 + 36 * len(names), barmode="stack", legend_traceorder="normal")
    for title, part, colour in (
        ("Flow", flow, COLOURS[0]),
        ("Training", training, COLOURS[1]),
        ("Cells", total - flow - training, tint(COLOURS[0], 0.3)),
    ):
        figure.add_bar(y=names, x=part, name=title, orientation="h", marker_color=colour)
    figure.update_yaxes(autorange="reversed", type="category")
    return figure.update_xaxes(title="Processor seconds for one run", hoverformat=".3g")


def biases(summary: words.Summary) -> go.Figure:
    """Each cheaper flow model's bias of the final mean, with its paired interval."""
    figure = new_figure(110 + 36 * len(summary["flows"]), showlegend=False)
    for (name, own), colour in zip(summary["flows"].items(), cycle(COLOURS)):
        if own["against_true_flow"]:
            bias = own["against_true_flow"]["bias"]
            figure.add_scatter(
                x=[bias["estimate"]],
                y=[label(words.flow_name(name))],
                name="",
                marker={"color": colour, "size": 10},
                error_x={"array": [bias["confidence_interval"][1] - bias["estimate"]]},
            )
    figure.add_vline(0, line={"color": INK, "width": 1})
    figure.update_yaxes(autorange="reversed", type="category")
    return figure.update_xaxes(title="Bias of the mean", tickformat=".1~%")


def spread(comparison: Comparison) -> go.Figure:
    """Figure 6: each mean, and one SD either side of it."""
    figure = _axes(words.OUTPUT_NAMES[AREA])
    for name, own, colour in _flows(comparison):
        mean, sd = own.curves["mean_mm2"], own.curves["sd_mm2"]
        if own is comparison.flows[TRUE]:
            add_band(figure, mean.index, mean - sd, mean + sd, colour)
        line(figure, mean.index, mean, colour, name)
        for edge in (mean - sd, mean + sd):
            line(figure, mean.index, edge, colour, name, "dot")
    return figure


def means(comparison: Comparison) -> go.Figure:
    """Figure 7a: each mean, and the bootstrap interval of the true flow's."""
    figure = _axes("Mean, mm²")
    low, high = comparison.flows[TRUE].outcomes.mean_estimate.confidence_interval()
    add_band(figure, low["day"], low[AREA], high[AREA], COLOURS[0])
    for name, own, colour in _flows(comparison):
        line(figure, low["day"], own.curves["mean_mm2"], colour, name)
    return figure


def deviations(comparison: Comparison, *, relative: bool = False) -> go.Figure:
    """Figure 7b: each SD and its aleatoric bound. With `relative`, 7c: those over the mean."""
    figure = _axes("Coefficient of variation" if relative else "Standard deviation, mm²")
    for name, own, colour in _flows(comparison):
        mean = own.curves["mean_mm2"]
        size = mean.where(mean > 0).to_numpy() if relative else 1.0
        if own is comparison.flows[TRUE]:
            low, high = own.outcomes.sd_estimate.confidence_interval()
            add_band(figure, mean.index, low[AREA] / size, high[AREA] / size, colour)
        line(figure, mean.index, own.curves["sd_mm2"] / size, colour, name)
        line(figure, mean.index, own.aleatoric_sd / size, colour, name, "dash")
    return figure.update_yaxes(tickformat=".0%" if relative else "")


def distributions(comparison: Comparison) -> dict[str, go.Figure]:
    """Figures 7d to 7g: the final areas of each flow model, on equal axes."""
    areas = [own.areas.to_numpy()[:, -1] for own in comparison.flows.values()]
    edges, figures = bin_edges(*areas), {}
    for key, own, (name, _, colour) in zip(
        comparison.flows, areas, _flows(comparison), strict=True
    ):
        figures[key] = histograms(230)
        bars(figures[key], own, edges, colour, name)
    tallest = max(max(figure.data[0].y) for figure in figures.values())
    return {key: figure.update_yaxes(range=[0, 1.1 * tallest]) for key, figure in figures.items()}


def _axes(title: str) -> go.Figure:
    return over_days(title, _HEIGHT).update_layout(showlegend=True, legend_traceorder="normal")


def _flows(comparison: Comparison) -> Iterator[tuple[str, FlowRuns, str]]:
    return zip(map(words.flow_name, comparison.flows), comparison.flows.values(), cycle(COLOURS))
