"""The expanded skin in three dimensions, coloured by its growth."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
import plotly.graph_objects as go
import xarray as xr

from tissuecast.report.page import label, new_figure

_SCALE = ["#f3e7d8", "#f5c58a", "#ec8f5a", "#cf4f4f", "#8f2a5e", "#45175c"]
_GAP_MM = 26
_EYE = np.array([0.35, -1.6, 1.15])


def domes(states: Mapping[str, xr.Dataset], height: int = 480) -> go.Figure:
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
            lighting={"ambient": 0.68, "diffuse": 0.4, "specular": 0.1, "fresnel": 0},
            lightposition={"x": -3e4, "y": 1e5, "z": 0},
            hovertemplate="Growth %{intensity:.2f}<extra></extra>",
        )
        front = {"x": points[:, 0].mean(), "y": corner[1], "z": 0}
        names.append({**front, "text": label(name), "showarrow": False, "yanchor": "top"})
    sides = _fitting(np.vstack([points for points, _, _ in surfaces]))
    most = max(1.05, *(growth.max() for _, _, growth in surfaces))
    # Equal ratios get equal steps of colour, so that one tall dome does not bleach the others.
    stops = (np.geomspace(1, most, len(_SCALE)) - 1) / (most - 1)
    return figure.update_layout(
        coloraxis={
            "colorscale": list(zip(stops, _SCALE, strict=True)),
            "cmin": 1,
            "cmax": most,
            "colorbar": {"title": "Area<br>growth", "len": 0.7, "thickness": 14, "outlinewidth": 0},
        },
        scene={
            **{f"{axis}axis": {"visible": False} for axis in "xyz"},
            "aspectratio": dict(zip("xyz", sides, strict=True)),
            "camera": {
                "eye": dict(zip("xyz", _EYE, strict=True)),
                "projection": {"type": "orthographic"},
            },
            "annotations": names,
        },
    )


def _fitting(points: np.ndarray) -> np.ndarray:
    """The scene's sides, in half heights of the figure, with which the points fill the view."""
    right = np.cross([0, 0, 1], _EYE)
    screen = np.array([axis / np.linalg.norm(axis) for axis in (right, np.cross(_EYE, right))])
    low, high = points.min(axis=0), points.max(axis=0)
    reach = np.abs((points - (low + high) / 2) @ screen.T).max(axis=0)
    return (high - low).clip(1) / (reach / [1.25, 0.92]).max()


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
