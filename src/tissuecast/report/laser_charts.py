"""The figures of temperature and damage: curves over time, and maps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from tissuecast.laser.model.exposure import Exposure
from tissuecast.report.page import COLOURS, INK, MUTED, add_band, new_figure, tint

MEASURED, MODEL, OTHER = INK, COLOURS[1], COLOURS[0]
_MOST_POINTS = 20_000
_MOST_PIXELS = 200
_MOST_SHADES = 40
_DAMAGE = [(0, "#ffffff"), (0.33, "#f6dfa4"), (0.34, "#e8853a"), (0.65, "#b3261e"), (1, "#4d0f1c")]
_STATUSES = {"stale": MUTED, "saturated": COLOURS[3], "ablating": COLOURS[5]}


def over_time(title: str, exposure: Exposure | None, height: int = 300) -> go.Figure:
    """Axes of time, shaded while the laser is on. Many pulses are shaded as one."""
    figure = new_figure(height, xaxis_title="Time, s", yaxis_title=title)
    if exposure:
        spans = list(zip(exposure.starts_s, exposure.starts_s + exposure.lengths_s, strict=True))
        shade = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
        figure.layout.shapes = [
            shade | {"x0": start, "x1": end, "fillcolor": tint(COLOURS[4], 0.1), "line_width": 0}
            for start, end in (
                spans if len(spans) <= _MOST_SHADES else [(exposure.start_s, exposure.end_s)]
            )
        ]
    return figure.update_yaxes(hoverformat=".4g")


def curve(
    figure: go.Figure, values: xr.DataArray, name: str, colour: str, dots: bool = False, **more: Any
) -> go.Figure:
    """Draw `values` along their one coordinate, as a line or, for measurements, as dots."""
    values = _thinned(values)
    style = {"mode": "lines", "line": {"color": colour, "width": 2}}
    if dots:
        style = {"mode": "markers", "marker": {"color": colour, "size": 4 + 2 * (len(values) < 40)}}
    along = values[values.dims[0]].values
    return figure.add_scatter(x=along, y=values.values, name=name, **style | more)


def _thinned(values: xr.DataArray) -> xr.DataArray:
    return values[:: len(values) // _MOST_POINTS + 1]


def banded(
    figure: go.Figure, curves: xr.Dataset, name: str, colour: str, middle: str = "mean"
) -> go.Figure:
    low, high = _thinned(curves["low"]), _thinned(curves["high"])
    add_band(figure, low["time"], low, high, colour, name)
    return curve(figure, curves[middle], name, colour, legendgroup=name, showlegend=True)


def peak(curves: xr.Dataset, exposure: Exposure, name: str) -> go.Figure:
    """The hottest point within its band, the camera's if there is one, and any doubtful frames."""
    figure = banded(over_time("Hottest point, °C", exposure, 340), curves, name, MODEL)
    if "measured" in curves:
        curve(figure, curves["measured"], "Measured", MEASURED, dots=True)
    for status, colour in _STATUSES.items() if "status" in curves else ():
        if (own := curves["status"].values == status).any():
            marker = {"color": colour, "symbol": "circle-open", "size": 8}
            curve(figure, curves["mean"][own], status.capitalize(), colour, True, marker=marker)
    return _spanning(figure, curves["time"].values)


def error(rmse: xr.DataArray, exposure: Exposure | None) -> go.Figure:
    figure = curve(over_time("RMSE, K", exposure, 220), rmse, "RMSE", OTHER)
    return _spanning(figure, rmse["time"].values).update_yaxes(rangemode="tozero")


def _spanning(figure: go.Figure, times: np.ndarray) -> go.Figure:
    """One range of time, for figures that stand above one another."""
    margin = 0.02 * np.ptp(times)
    return figure.update_xaxes(range=[times[0] - margin, times[-1] + margin])


def depths(below: xr.Dataset | xr.DataArray, exposure: Exposure) -> go.Figure:
    """The hottest point at each depth, with a band if `below` is a Dataset that holds one."""
    figure = over_time("Hottest point, °C", exposure, 340).update_layout(showlegend=True)
    for k, depth in enumerate(below["depth"].values):
        draw: Any = banded if isinstance(below, xr.Dataset) else curve
        name = f"{depth:g} mm down" if depth else "Surface"
        draw(figure, below.isel(depth=k), name, COLOURS[k % len(COLOURS)])
    return figure


def planned(history: xr.Dataset, exposure: Exposure, summary: Mapping[str, Any]) -> go.Figure:
    figure = over_time("Temperature of the point, °C", exposure, 380)
    banded(figure, history, "Median", MODEL, "median")
    if summary["limit_c"]:
        line = {"color": INK, "width": 1, "dash": "dash"}
        figure.add_hline(summary["limit_c"], line=line, annotation_text="Limit")
    start = exposure.start_s
    shown = 3 * (max(summary["peak_s"], exposure.end_s) - start)
    return figure.update_xaxes(range=[start, min(start + shown, float(history["time"][-1]))])


def picture(frame: xr.DataArray, unit: str, title: str = "°C", **colours: Any) -> go.Figure:
    """A frame as the camera shows it, with y running down."""
    step = max(frame.shape) // _MOST_PIXELS + 1
    frame = frame[::step, ::step]
    figure = new_figure(250, xaxis_title=f"x, {unit}", yaxis_title=f"y, {unit}", margin_t=8)
    figure.add_heatmap(
        x=frame["x"].values,
        y=frame["y"].values,
        z=frame.values.astype(np.float32),
        colorbar={"title": title, "thickness": 10, "outlinewidth": 0, "xpad": 4},
        hovertemplate="%{x:.3g}, %{y:.3g}: %{z:.2f}<extra></extra>",
        **{"colorscale": "Inferno"} | colours,
    )
    plain = {"showgrid": False, "constrain": "domain"}
    return figure.update_xaxes(**plain).update_yaxes(autorange="reversed", scaleanchor="x", **plain)


def side_by_side(frame: xr.Dataset, model: str, unit: str) -> dict[str, go.Figure]:
    """One time's `measured` and `model` on one scale, and their `residual`."""
    both = frame[["measured", model]].to_dataarray()
    scale: dict[str, Any] = {"zmin": float(both.min()), "zmax": float(both.max())}
    return {
        "Measured": picture(frame["measured"], unit, **scale),
        model.capitalize(): picture(frame[model], unit, **scale),
        "Residual": picture(frame["residual"], unit, "K", colorscale="RdBu_r", zmid=0),
    }


def telling_frames(frames: xr.Dataset, curves: xr.Dataset) -> dict[str, xr.Dataset]:
    """The hottest frame, and the one that the model fits worst, by their captions."""
    picks = {curves["rmse"].idxmax().item(): "the largest error"}
    picks[curves["measured"].idxmax().item()] = "the hottest frame"
    return {f"At {t:.4g} s, {why}": frames.sel(time=t) for t, why in sorted(picks.items())}


def warm_part(maps: xr.Dataset) -> xr.Dataset:
    """`maps` without the far field, in which the `peak` has barely risen."""
    rise = maps["peak"] - maps["peak"].min()
    warm = rise >= 0.08 * rise.max()
    window = {}
    for name in map(str, warm.dims):
        inside = np.flatnonzero(warm.any([each for each in warm.dims if each != name]))
        window[name] = slice(max(inside[0] - 2, 0), inside[-1] + 3)
    return maps.isel(window)


def damage_maps(maps: xr.Dataset) -> dict[str, go.Figure]:
    """Ω from above, at its worst depth, and in the section through the deepest damage."""
    maps = warm_part(maps)
    harmed = np.flatnonzero(maps["damage_high"].max(["y", "x"]) > 0.01)
    maps = maps.isel(z=slice(max(harmed.max(initial=0) + 3, 8)))
    row = int(xr.apply_ufunc(np.log1p, maps["damage_high"]).sum("z").max("x").values.argmax())
    above = _damage(maps[["damage", "damage_high"]].max("z"), "y", "y, mm")
    section = _damage(maps.isel(y=row), "z", "Depth, mm")
    if "crater_mm" in maps and maps["crater_mm"].any():
        curve(section, maps["crater_mm"][row], "Crater", MUTED, showlegend=True)
        section.data[-1].update(fill="tozeroy", fillcolor="#dfe5ea", line_width=1)
    return {
        "From above": above.update_xaxes(constrain="domain").update_yaxes(scaleanchor="x"),
        f"In section, at y = {float(maps['y'][row]):.2f} mm": section,
    }


def _damage(maps: xr.Dataset, down: str, title: str) -> go.Figure:
    figure = new_figure(360, xaxis_title="x, mm", yaxis_title=title, showlegend=True)
    x, y = maps["x"].values, maps[down].values
    logs = {
        name: np.log10(maps[name].values.clip(1e-9, 1e30)) for name in ("damage", "damage_high")
    }
    ticks = {"tickvals": [-2, 0, 2, 4], "ticktext": ["0.01", "1", "100", "10,000"]}
    figure.add_contour(
        x=x,
        y=y,
        z=logs["damage"],
        contours={"start": -2, "end": 4, "size": 0.5, "showlines": False},
        colorscale=_DAMAGE,
        colorbar={"title": "Ω", "thickness": 10, "outlinewidth": 0, **ticks},
        hovertemplate="%{x:.3g}, %{y:.3g}: log₁₀ Ω = %{z:.1f}<extra></extra>",
    )
    for name, label, dash in (
        ("damage", "Ω = 1", "solid"),
        ("damage_high", "Upper estimate", "dash"),
    ):
        figure.add_contour(
            x=x,
            y=y,
            z=logs[name],
            name=label,
            contours={"start": 0, "end": 0, "size": 1, "coloring": "none"},
            line={"color": INK, "width": 1.5, "dash": dash},
            hoverinfo="skip",
        )
    figure.update_xaxes(showgrid=False, range=[x[0], x[-1]])
    return figure.update_yaxes(showgrid=False, range=[y[-1], y[0]], constrain="domain")
