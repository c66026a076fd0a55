"""The expanded skin in three dimensions, coloured by its growth."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from tissuecast.report.page import label, new_figure

_SCALE = ["#f3e7d8", "#f5c58a", "#ec8f5a", "#cf4f4f", "#8f2a5e", "#45175c"]
_GAP_MM = 18


def domes(states: Mapping[str, xr.Dataset], height: int = 520) -> go.Figure:
    """Named states, each one day of `simulate(..., fields=True)`, side by side at one scale.

    They share one scene, since a browser allows a page only a few.
    """
    figure, names = new_figure(height, margin={"l": 0, "r": 0, "t": 0, "b": 0}), []
    surfaces = [_surface(state) for state in states.values()]
    corners = _arrange([np.ptp(points, axis=0) for points, _, _ in surfaces])
    for name, (points, faces, growth), corner in zip(states, surfaces, corners, strict=True):
        points[:, :2] += corner - points[:, :2].min(axis=0)
        i, j, k = np.vstack([faces[:, [0, 1, 2]], faces[:, [0, 2, 3]]]).T
        figure.add_mesh3d(
            **dict(zip("xyz", points.T.astype(np.float32), strict=True)),
            i=i,
            j=j,
            k=k,
            intensity=growth.astype(np.float32),
            coloraxis="coloraxis",
            lighting={"ambient": 0.72, "diffuse": 0.42, "specular": 0.08, "roughness": 0.7},
            lightposition={"x": -1e4, "y": -1e4, "z": 3e4},
            hovertemplate="Growth %{intensity:.2f}<extra></extra>",
        )
        front = {"x": points[:, 0].mean(), "y": corner[1], "z": 0}
        names.append({**front, "text": label(name), "showarrow": False, "yanchor": "top"})
    size = np.ptp(np.vstack([points for points, _, _ in surfaces]), axis=0).clip(1)
    return figure.update_layout(
        coloraxis={
            "colorscale": _SCALE,
            "cmin": 1,
            "cmax": max(1.05, *(growth.max() for _, _, growth in surfaces)),
            "colorbar": {"title": "Area<br>growth", "len": 0.7, "thickness": 14, "outlinewidth": 0},
        },
        scene={
            **{f"{axis}axis": {"visible": False} for axis in "xyz"},
            "aspectratio": dict(zip("xyz", size / max(size[0] / 1.9, size[1] / 1.7), strict=True)),
            "camera": {
                "eye": {"x": 0.35, "y": -1.6, "z": 1.15},
                "projection": {"type": "orthographic"},
            },
            "annotations": names,
        },
    )


def _surface(state: xr.Dataset) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The outer surface's points and quadrilaterals, and the mean growth of each point's faces."""
    nodes, faces = np.unique(state["surface"].values.ravel(), return_inverse=True)
    growth = np.bincount(faces, state["surface_growth"].values.repeat(4)) / np.bincount(faces)
    return state["position_mm"].values[nodes], faces.reshape(-1, 4), growth


def _arrange(sizes: Sequence[np.ndarray]) -> list[np.ndarray]:
    """The near left corner of each patch, in centred rows from the front to the back."""
    count = len(sizes) if len(sizes) <= 3 else math.ceil(math.sqrt(1.5 * len(sizes)))
    corners, y = [], 0.0
    for start in range(0, len(sizes), count):
        row = np.array(sizes[start : start + count]) + _GAP_MM
        lefts = row[:, 0].cumsum() - row[:, 0] - row[:, 0].sum() / 2
        corners += [np.array([x, y]) for x in lefts]
        y += row[:, 1].max() + _GAP_MM
    return corners
