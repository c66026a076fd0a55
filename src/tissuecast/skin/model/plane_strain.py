"""The cheap model: a cross-section of skin and expander made of circular arcs and straight lines.

From the middle outwards, skin and balloon share an arc of radius Rc through the angle φ. There
they part. The skin runs straight to its clamp. The balloon turns down to the floor with radius
Rb = ρ·Rc. Each is a frictionless membrane, so each has one stretch.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.tissue import Skin

_LEAST_RATIO = 1e-3
_WIDEST_ANGLE = 2.6


class Section(NamedTuple):
    """Half of the cross-section at rest, in mm and N/mm."""

    base: float  # ab
    span: float  # as
    height: float  # d
    wall: float  # μb·hb
    skin: float  # μs·hs


class Arcs(NamedTuple):
    """Half of the inflated cross-section, in mm."""

    angle: float  # φ
    crown_radius: float  # Rc
    edge_radius: float  # Rb
    on_floor: float  # cb
    skin_stretch: float  # λs
    wall_stretch: float  # λb
    area: float  # Of the whole cavity.


@njit(cache=True, error_model="numpy")
def _arcs(section: Section, angle: float, ratio: float) -> Arcs:
    sin, cos = math.sin(angle), math.cos(angle)
    # 1 − (1 − ρ)·cos φ, in a form that keeps its digits at small angles.
    opening = 2 * math.sin(angle / 2) ** 2 + ratio * cos
    crown = (section.height * cos + section.span * sin) / ((1 + cos) * opening)
    edge = ratio * crown
    reach = crown * sin
    on_floor = reach - edge * sin
    straight = (edge * (1 + cos) - section.height) / sin
    return Arcs(
        angle,
        crown,
        edge,
        on_floor,
        (straight + crown * angle) / section.span,
        (crown * angle + edge * (math.pi - angle) + on_floor) / (2 * section.base + section.height),
        edge**2 * (math.pi - angle)
        + 2 * edge * on_floor
        + (reach + on_floor) * edge * cos
        + crown**2 * (angle - sin * cos),
    )


@njit(cache=True)
def _tension(stretch: float) -> float:
    """Of an incompressible neo-Hookean strip that cannot push, over its μ·h."""
    return max(stretch - stretch**-3, 0.0)


@njit(cache=True, error_model="numpy")
def _narrow(bracket: np.ndarray, value: float) -> None:
    """One step of the Illinois method on (kept, its value, latest, its value, next trial)."""
    if value * bracket[3] < 0:
        bracket[0], bracket[1] = bracket[2], bracket[3]
    else:
        bracket[1] /= 2
    bracket[2], bracket[3] = bracket[4], value
    bracket[4] = (bracket[0] * value - bracket[2] * bracket[1]) / (value - bracket[1])


@njit(cache=True, error_model="numpy")
def _bracket(low: float, at_low: float, high: float, at_high: float) -> np.ndarray:
    return np.array([low, at_low, high, at_high, (low + high) / 2])


@njit(cache=True, error_model="numpy")
def _holding(section: Section, area: float, ratio: float) -> Arcs:
    """The inner root: the angle at which the cavity has this area."""
    arcs = _arcs(section, 1e-9, ratio)
    if arcs.area >= area:
        return arcs
    widest = _arcs(section, _WIDEST_ANGLE, ratio)
    if widest.area <= area:
        return widest
    root = _bracket(1e-9, math.log(arcs.area / area), widest.angle, math.log(widest.area / area))
    for _ in range(200):
        arcs = _arcs(section, root[4], ratio)
        if abs(arcs.area / area - 1) < 1e-13:
            break
        _narrow(root, math.log(arcs.area / area))
    return arcs


@njit(cache=True, error_model="numpy")
def _imbalance(section: Section, arcs: Arcs, growth: float) -> float:
    """(1 − ρ)·Tb − ρ·Ts, which is zero when one pressure holds both arcs."""
    ratio = arcs.edge_radius / arcs.crown_radius
    wall = section.wall * _tension(arcs.wall_stretch)
    return (1 - ratio) * wall - ratio * section.skin * _tension(arcs.skin_stretch / growth)


@njit(cache=True, error_model="numpy")
def inflate(section: Section, area: float, growth: float) -> tuple[Arcs, float]:
    """The outer root: the equilibrium with this cavity area, and its pressure in MPa."""
    arcs = _holding(section, area, _LEAST_RATIO)
    flattest = _imbalance(section, arcs, growth)
    if area <= 2 * section.base * section.height or flattest <= 0:
        return arcs, 0.0
    arcs = _holding(section, area, 1.0)
    roundest = _imbalance(section, arcs, growth)
    if roundest < 0:
        root = _bracket(_LEAST_RATIO, flattest, 1.0, roundest)
        for _ in range(200):
            arcs = _holding(section, area, root[4])
            imbalance = _imbalance(section, arcs, growth)
            if abs(imbalance) < 1e-11 * section.wall:
                break
            _narrow(root, imbalance)
    return arcs, section.wall * _tension(arcs.wall_stretch) / arcs.edge_radius


class PlaneStrain:
    """The cross-section as `growth.Mechanics`, extruded to the depth that keeps the base's area."""

    points = 1

    def __init__(self, expander: Expander, tissue: Skin) -> None:
        half = expander.across_mm / 2
        self._section = Section(
            half,
            half + tissue.margins_mm[0],
            float(expander.empty_height_mm),
            float(expander.wall_n_per_mm),
            float(tissue.shear_modulus_mpa * tissue.thickness_mm),
        )
        self._depth_mm = 100 * expander.base_cm2 / expander.across_mm
        self._empty_ml = expander.empty_ml
        self.balance(0.0, np.ones(1))

    def balance(self, volume_ml: float, growth: np.ndarray) -> np.ndarray:
        area = 1000 * volume_ml / self._depth_mm
        self._arcs, self._pressure_mpa = inflate(self._section, area, growth[0])
        self._empty = volume_ml <= self._empty_ml
        return np.maximum(growth, 1.0 if self._empty else self._arcs.skin_stretch)

    def measure(self, stretch: np.ndarray, growth: np.ndarray) -> dict[str, float]:
        """What can be read off the present state."""
        arcs, section = self._arcs, self._section
        top = arcs.crown_radius - (arcs.crown_radius - arcs.edge_radius) * math.cos(arcs.angle)
        return {
            "stretch_max": stretch[0],
            "stretch_avg": stretch[0],
            "growth_max": growth[0],
            "growth_avg": growth[0],
            "new_skin_cm2": 2 * section.span * self._depth_mm * (growth[0] - 1) / 100,
            "arc_mm": 2 * section.base * stretch[0],
            "height_mm": 0.0 if self._empty else max(top + arcs.edge_radius - section.height, 0.0),
            "pressure_mpa": self._pressure_mpa,
            "wall_stretch": 1.0 if self._empty else arcs.wall_stretch,
            "contact_angle_rad": 0.0 if self._empty else arcs.angle,
        }

    def fields(self, stretch: np.ndarray, growth: np.ndarray) -> dict[str, tuple]:
        """The outlines of skin and expander, as (x, z) from one side to the other."""
        arcs, section, count = self._arcs, self._section, 24
        if self._empty:
            crown = np.linspace([0, section.height], [section.base, section.height], count)
            edge = np.linspace(crown[-1], [section.base, 0], count)
        else:
            turn = np.linspace(0, arcs.angle, count), np.linspace(arcs.angle, math.pi, count)
            ray = [np.column_stack([np.sin(angles), np.cos(angles)]) for angles in turn]
            edge = np.array([arcs.on_floor, arcs.edge_radius]) + arcs.edge_radius * ray[1]
            crown = edge[0] + arcs.crown_radius * (ray[0] - ray[0][-1])
        halves = {
            "skin": np.vstack([crown, [section.span, section.height]]),
            "expander": np.vstack([crown, edge, [0, 0]]),
        }
        return {
            f"{name}_outline_mm": ((f"{name}_point", "xz"), np.vstack([half[::-1] * [-1, 1], half]))
            for name, half in halves.items()
        }

    def topology(self) -> dict[str, tuple]:
        """The part of the fields that does not change."""
        return {"xz": (("xz",), np.array(["x", "z"]))}
