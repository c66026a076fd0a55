"""The figures of the Gaussians fitted to a spot and along a scan."""

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from tissuecast.laser.gaussians.profiles import bells
from tissuecast.laser.model.exposure import Exposure
from tissuecast.report.laser_charts import MEASURED, MODEL, OTHER, curve, over_time
from tissuecast.report.page import MUTED, new_figure, tint

_SMALL = 240
_PHASES = {"heating": MODEL, "cooling": OTHER}
_WAYS = {"alpha": ("Rolled in α", MODEL), "theta": ("Rolled in θ", OTHER)}
_MOST_COLUMNS = 600


def spot_curves(spots: xr.Dataset, exposure: Exposure | None, unit: str) -> list[go.Figure]:
    """The robust fit's height, widths, place and error over time."""
    top = curve(over_time("°C", exposure), spots["peak"], "Hottest pixel", MEASURED, dots=True)
    if not spots["found"].any():
        return [top.update_layout(showlegend=True)]
    curve(top, spots["ambient"] + spots["amplitude"], "Top of the Gaussian", MODEL)
    curve(top, spots["ambient"], "Ambient", OTHER)
    figures = [top]
    for title, names in (
        (f"Standard deviation, {unit}", {"sigma_major": "Major", "sigma_minor": "Minor"}),
        (f"Centre, {unit}", {"x": "x", "y": "y"}),
        ("RMSE of fit, K", {"rmse": "RMSE"}),
    ):
        figures.append(over_time(title, exposure))
        for (name, label), colour in zip(names.items(), (OTHER, MODEL), strict=False):
            curve(figures[-1], spots[name], label, colour, dots=True)
    return figures


def frame_errors(fits: xr.Dataset, exposure: Exposure | None) -> list[go.Figure]:
    """The error of each frame's log-linear fit, and of those rolled forward."""
    figures = []
    for name, title in (("rmse", "RMSE, K"), ("nmse", "nMSE")):
        figure = curve(over_time(title, exposure), fits[name], "Fitted", MEASURED, dots=True)
        for way, (label, colour) in _WAYS.items():
            if f"{way}_rolled" in fits:
                curve(figure, fits[f"{way}_rolled_{name}"], label, colour)
        figures.append(
            figure.update_yaxes(type="log", dtick="D2", minorloglabels="complete", hoverformat=None)
        )
    return figures


def parameters(fits: xr.Dataset, way: str, exposure: Exposure | None) -> list[go.Figure]:
    """Each parameter of `way`, "alpha" or "theta", as fitted and as rolled forward."""
    figures = []
    for k, name in enumerate(fits[fits[way].dims[1]].values):
        figure = over_time(str(name), exposure, _SMALL).update_layout(showlegend=not k)
        curve(figure, fits[way][:, k], "Fitted", MEASURED, dots=True)
        if f"{way}_rolled" in fits:
            curve(figure, fits[f"{way}_rolled"][:, k], *_WAYS[way])
        figures.append(figure)
    return figures


def steps(fits: xr.Dataset, way: str) -> list[go.Figure]:
    """Each parameter against its value a frame earlier, with the line learned for each phase."""
    figures = []
    for k, name in enumerate(fits[fits[way].dims[1]].values):
        figure = new_figure(_SMALL, xaxis_title=f"{name}(k)", yaxis_title=f"{name}(k+1)")
        values = fits[way].values[:, k]
        for phase, colour in _PHASES.items():
            if not len(own := np.flatnonzero(fits["step"].values == phase)):
                continue
            c1, c0 = (fits[f"{way}_{c}"].sel(phase=phase).values[k] for c in ("c1", "c0"))
            ends = np.array([values[own].min(), values[own].max()])
            style = {"name": phase.capitalize(), "marker": {"color": tint(colour, 0.6), "size": 5}}
            figure.add_scatter(x=values[own], y=values[own + 1], mode="markers", **style)
            line = {"color": colour, "width": 1.5}
            figure.add_scatter(x=ends, y=c1 * ends + c0, mode="lines", line=line, showlegend=False)
        figures.append(figure.update_layout(showlegend=not k))
    return figures


def stages(scan: xr.Dataset) -> dict[str, xr.Dataset]:
    """Three frames while the beam scans, by their captions."""
    last = max(int((scan["time"] <= scan.attrs["end_s"]).sum()) - 1, 0)
    picks = np.unique((last * np.array([0.15, 0.55, 0.93])).astype(int))
    return {f"At {float(scan['time'][k]):.4g} s": scan.isel(time=k) for k in picks}


def profile(frame: xr.Dataset, unit: str) -> go.Figure:
    """The rise along the incision, its fit, and the Gaussians that make that up."""
    figure = _along("Rise, K", unit)
    shapes = bells(frame["s"].values, frame["centre"].values, frame["sigma"].values)
    thin = {"color": tint(MUTED, 0.6), "width": 1}
    for values in frame["amplitude"].values[:, None] * shapes:
        part = frame["fitted"].copy(data=values)
        curve(figure, part, "A Gaussian", MUTED, line=thin, showlegend=False)
    curve(figure, frame["fitted"], "Sum", MODEL)
    return curve(figure, frame["measured"], "Measured", MEASURED, dots=True)


def increment(frame: xr.Dataset, unit: str) -> go.Figure:
    figure = _along("To the next frame, K", unit).update_layout(height=200)
    return curve(figure, frame["increment"], "Change", OTHER)


def waterfall(scan: xr.Dataset, unit: str) -> go.Figure:
    """The rise along the incision in every frame."""
    rise = scan["measured"][:: scan.sizes["time"] // _MOST_COLUMNS + 1]
    figure = new_figure(300, xaxis_title="Time, s", yaxis_title=f"Along the incision, {unit}")
    return figure.add_heatmap(
        x=rise["time"].values,
        y=rise["s"].values,
        z=rise.values.T.astype(np.float32),
        colorscale="Inferno",
        colorbar={"title": "Rise, K", "thickness": 10, "outlinewidth": 0},
    )


def predicted_profile(frame: xr.Dataset, unit: str) -> go.Figure:
    figure = curve(_along("°C", unit), frame["predicted"], "Predicted", MODEL)
    return curve(figure, frame["measured"], "Measured", MEASURED, dots=True)


def peak_and_area(validation: xr.Dataset, exposure: Exposure, unit: str) -> list[go.Figure]:
    figures = []
    for name, title in (("peak", "Peak, °C"), ("area", f"Area under the rise, K·{unit}")):
        figure = over_time(title, exposure)
        curve(figure, validation[f"predicted_{name}"], "Predicted", MODEL)
        figures.append(curve(figure, validation[f"measured_{name}"], "Measured", MEASURED, True))
    return figures


def _along(title: str, unit: str) -> go.Figure:
    return new_figure(260, xaxis_title=f"Along the incision, {unit}", yaxis_title=title)
