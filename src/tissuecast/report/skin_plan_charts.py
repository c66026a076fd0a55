"""The figures of a plan of fills."""

import plotly.graph_objects as go

from tissuecast.report.page import COLOURS, MUTED, label
from tissuecast.report.skin_charts import DEFECT, over_time
from tissuecast.report.skin_words import chance
from tissuecast.skin.plans import Plan


def fills(plan: Plan) -> go.Figure:
    """The volume in each expander by day: solid so far, and dotted as planned."""
    figure = over_time("Volume, ml").update_yaxes(rangemode="tozero")
    days, planned = plan.schedule.trial.until(plan.schedule.removal)
    for number, each in enumerate(plan.schedule.placements):
        past, name = each.protocol, label(each.name)
        line = {"shape": "hv", "width": 2, "color": COLOURS[number % len(COLOURS)]}
        figure.add_scatter(x=past.days, y=past.volumes_ml, name=name, legendgroup=name, line=line)
        if plan.found:
            figure.add_scatter(
                x=[past.days[-1], *days],
                y=[past.volumes_ml[-1], *planned[each.name]],
                name=f"{name}, planned",
                legendgroup=name,
                showlegend=len(planned) == 1,
                line=line | {"dash": "dot"},
            )
    figure.add_vline(plan.goal.today, line={"color": MUTED, "width": 1})
    return figure.update_traces(mode="lines+markers", marker_size=5)


def chances(plan: Plan) -> go.Figure:
    """The chance of cover, if the expanders came out at each visit, against the one asked for."""
    schedule = plan.schedule
    shares = schedule.trial.chances[: schedule.visits]
    figure = over_time("Chance of cover").update_xaxes(title="Day of removal")
    figure.add_scatter(
        x=schedule.trial.days[: schedule.visits],
        y=shares,
        text=list(map(chance, shares)),
        hovertemplate="%{text}<extra></extra>",
        mode="lines+markers",
        cliponaxis=False,
    )
    figure.add_hline(
        plan.goal.chance,
        line={"color": DEFECT, "width": 1.5, "dash": "dash"},
        annotation={"text": "Asked for", "font_color": DEFECT},
        annotation_position="top left",
    )
    return figure.update_yaxes(range=[0, 1.02], tickformat=".0%")
