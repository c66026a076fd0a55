"""The outline of each shape of base, and the curves that run round it at a distance.

Only the part with y ≥ 0 is described, and of that only x ≥ 0 where the shape has that symmetry
too. A mesh is a rectangle of nodes bent to fit, so an outline is cut into that rectangle's sides.
"""

import math
from functools import singledispatch
from typing import NamedTuple

import numpy as np

from tissuecast.skin.model.expanders import Crescent, Expander, Rectangle, Round

_SAMPLES = 400


class Sides(NamedTuple):
    """Polylines of (x, y) in mm. `left` and `right` rise from y = 0; `top` runs left to right."""

    left: np.ndarray | None  # None where the plane x = 0 is a mirror.
    top: np.ndarray
    right: np.ndarray


@singledispatch
def outline(expander: Expander, offset: np.ndarray) -> Sides:
    """The curve that lies `offset` (across, along) outside the expander's base."""
    raise NotImplementedError(f"No outline is registered for {type(expander).__name__}.")


@outline.register
def _rectangle(expander: Rectangle, offset: np.ndarray) -> Sides:
    x, y = np.array([expander.across_mm, expander.along_mm]) / 2 + offset
    return Sides(None, np.array([[0, y], [x, y]]), np.array([[x, 0], [x, y]]))


@outline.register
def _round(expander: Round, offset: np.ndarray) -> Sides:
    radii = expander.diameter_mm / 2 + offset
    return Sides(None, radii * _rays(math.pi / 2, math.pi / 4), radii * _rays(0, math.pi / 4))


@outline.register
def _crescent(expander: Crescent, offset: np.ndarray) -> Sides:
    """The tips lie on x = 0. One corner of the mesh is a tip, the other is on the outer arc."""
    half, rise = expander.length_mm / 2, expander.inner_rise_mm
    tip = np.array([0, half])
    outer_rise = rise + expander.width_mm
    outer_angle, inner_angle = (2 * math.atan(r / half) for r in (outer_rise, rise))
    if rise > 0:
        # A parallel to a concave arc would fold over at its centre, so a far one is kept flatter.
        radius = half / math.sin(inner_angle)
        inner_angle /= max(1, 2 * offset.max() / radius)
    outer = _arc(outer_rise, tip) + offset * _rays(0, outer_angle)
    inner_end = tip + offset * _rays(math.pi + inner_angle, 0)[0]
    inner = _arc(rise - offset[0], inner_end)
    cap = tip + offset * _rays(outer_angle, math.pi + inner_angle)
    split = round(_SAMPLES * half / (half + expander.width_mm))
    middle = _SAMPLES // 2
    return Sides(
        np.vstack([inner, cap[: middle - 1 : -1]]),
        np.vstack([cap[middle::-1], outer[: split - 1 : -1]]),
        outer[: split + 1],
    )


def _rays(start: float, end: float) -> np.ndarray:
    angles = np.linspace(start, end, _SAMPLES)
    return np.column_stack([np.cos(angles), np.sin(angles)])


def _arc(middle_x: float, end: np.ndarray) -> np.ndarray:
    """The circular arc, symmetric about y = 0, from (middle_x, 0) to `end`."""
    angle = 2 * math.atan((middle_x - end[0]) / end[1])
    if abs(angle) < 1e-6:
        return np.linspace([middle_x, 0], end, _SAMPLES)
    return [middle_x, 0] + end[1] / math.sin(angle) * (_rays(0, angle) - [1, 0])
