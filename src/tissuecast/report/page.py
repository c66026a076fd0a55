"""One self-contained HTML page, which loads nothing from the network.

A report is a template in `templates/` that extends "page.html" and fills its block "body". There
`{{ figure | plot }}` draws a plotly figure, and all other values are escaped.
"""

import html
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import plotly.graph_objects as go
from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from numpy.typing import ArrayLike
from plotly.offline import get_plotlyjs

INK, MUTED, RULE = "#1c2733", "#5a6875", "#e3e8ec"
COLOURS = ("#0b6e8a", "#d1652b", "#4b8f3f", "#8a56a8", "#b8901a", "#c2456b", "#5a6875")

_AXIS = {
    "gridcolor": RULE,
    "linecolor": "#aab4bd",
    "zeroline": False,
    "ticklabelstandoff": 4,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 13, "color": MUTED}},
}
_STYLE = go.layout.Template(
    layout={
        "font": {"family": "system-ui, 'Segoe UI', Arial, sans-serif", "size": 13, "color": INK},
        "colorway": COLOURS,
        "paper_bgcolor": "white",
        "plot_bgcolor": "white",
        "margin": {"l": 10, "r": 14, "t": 30, "b": 10},
        "legend": {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom"},
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
)


def new_figure(height: int = 340, **layout: Any) -> go.Figure:
    """An empty figure in the reports' style. It takes its width from the page."""
    return go.Figure(layout={"template": _STYLE, "height": height, **layout})


def label(text: object) -> str:
    """A user's text for use in a figure, where plotly would read tags and %{fields} in it."""
    return html.escape(str(text), quote=False).replace("%{", "&#37;{")


def tint(colour: str, opacity: float) -> str:
    """A see-through version of a colour such as "#0b6e8a", for bands."""
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def add_band(
    figure: go.Figure, x: ArrayLike, low: ArrayLike, high: ArrayLike, colour: str, name: str = ""
) -> go.Figure:
    """Shade from `low` to `high`. The legend hides it together with the line of that `name`."""
    x, low, high = map(np.asarray, (x, low, high))
    return figure.add_scatter(
        x=np.concatenate([x, x[::-1]]),
        y=np.concatenate([low, high[::-1]]),
        mode="none",
        fill="toself",
        fillcolor=tint(colour, 0.18),
        legendgroup=name,
        showlegend=False,
        hoverinfo="skip",
    )


def templates(*packages: str) -> Environment:
    """The reports' templates, and those of other `packages`, which may include them."""
    environment = Environment(
        loader=ChoiceLoader([PackageLoader(each) for each in (*packages, "tissuecast.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["plot"] = _plot
    return environment


def render(template: str | Path, *, title: str, **values: Any) -> str:
    """The page that a template, named or in a script's own file, makes of `values`."""
    environment = templates()
    if isinstance(template, Path):
        page = environment.from_string(template.read_text(encoding="utf-8"))
    else:
        page = environment.get_template(template)
    return page.render(
        title=title, version=version("tissuecast"), plotly_js=Markup(get_plotlyjs()), **values
    )


def _plot(figure: go.Figure) -> Markup:
    # plotly writes "<" and "/" as escapes, so no text in a figure can end the script element.
    return Markup(
        '<div class="plot" style="height:{}px"><script type="application/json">{}</script></div>'
    ).format(figure.layout.height or 340, Markup(figure.to_json()))
