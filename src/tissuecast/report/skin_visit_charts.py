"""The figures of a fit to a patient's visits."""

import numpy as np
import plotly.graph_objects as go

from tissuecast.report.page import MUTED, new_figure, tint
from tissuecast.report.skin_charts import AREAS, add_curve, over_time
from tissuecast.skin.results import Calibration
from tissuecast.skin.visit_fit import VisitFit


def narrowing(calibration: Calibration, expander: int, output: str) -> go.Figure:
    """One expander's area by day, with its 95% band, without the visits and with them."""
    name, colour = AREAS[output]
    figure = over_time(f"{name}, cm²").update_yaxes(rangemode="tozero")
    for forecast, title, shade in (
        (calibration.before, "Without the visits", MUTED),
        (calibration.forecast, "With the visits", colour),
    ):
        outcomes = forecast.expanders[expander].outcomes
        low, high = (end[output] for end in outcomes.interval(0.95))
        add_curve(figure, outcomes.mean["day"], outcomes.mean[output], title, shade, (low, high))
    figure.data[1].update(line={"dash": "dot", "width": 1.5})
    figure.data[2].update(fillcolor=tint(colour, 0.28))
    return figure


def misses(fit: VisitFit) -> go.Figure:
    """How far each measurement lies from the fitted model, in its own errors."""
    rows, most = fit.measurements, 6
    scores = ((rows["value"] - rows["fitted"]) / rows["error"]).to_numpy()
    used = (rows["verdict"] == "used").to_numpy()
    figure = new_figure(280, xaxis_title="Day", yaxis_title="Miss, in errors")
    figure.add_hrect(-2, 2, fillcolor=tint(MUTED, 0.1), line_width=0)
    for chosen, name, marker in (
        (used, "Used", {"color": AREAS["new_skin_cm2"][1]}),
        (~used, "Flagged", {"color": "#b3261e", "symbol": "x"}),
    ):
        figure.add_scatter(
            x=rows["day"][chosen].tolist(),
            y=np.clip(scores[chosen], -most, most),
            customdata=scores[chosen],
            hovertemplate="%{customdata:.1f} errors",
            name=name,
            mode="markers",
            marker=marker | {"size": 9},
            showlegend=True,
        )
    ticks = {-most: f"≤ −{most}", -2: "−2", 0: "0", 2: "2", most: f"≥ {most}"}
    return figure.update_yaxes(
        range=[-most - 0.6, most + 0.6], tickvals=list(ticks), ticktext=list(ticks.values())
    )
