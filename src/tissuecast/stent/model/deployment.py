"""Pressing the stent into the wall, and the injury that this does."""

from dataclasses import dataclass

import numpy as np

from tissuecast.core.errors import InputError, require_whole
from tissuecast.stent.model.agents import (
    LAMINA,
    LENGTH_MM,
    LUMEN_MM,
    Agents,
    joined,
    mirrored,
    upper_wall,
)
from tissuecast.stent.model.limits import require
from tissuecast.stent.model.lumen import Array
from tissuecast.stent.model.mechanics import TOLERANCE, relax
from tissuecast.stent.model.wall import Wall

_CLEAR_END_MM = 0.15
_INCREMENT_MM = 0.003
# The hoop force is feeble beside contact, so the wall's shape needs a finer balance than growth.
_SHAPE_TOLERANCE = TOLERANCE / 100


@dataclass(frozen=True, kw_only=True)
class Struts:
    """A bare-metal stent in section: the same row of rectangular struts in each wall.

    Attributes:
        thickness_mm: Across the vessel.
        width_mm: Along it.
        count: In each wall, centred on the vessel's middle.
        spacing_mm: From one strut's centre to the next.
    """

    thickness_mm: float = 0.09
    width_mm: float = 0.09
    count: int = 1
    spacing_mm: float = 0.3

    def __post_init__(self) -> None:
        for name in ("thickness_mm", "width_mm", "spacing_mm"):
            require(name, getattr(self, name))
        require_whole("The count of struts", self.count, 1, 20)
        if self.count > 1 and self.spacing_mm < self.width_mm:
            raise InputError(
                f"Struts {self.width_mm:g} mm wide would overlap at a spacing of "
                f"{self.spacing_mm:g} mm, which is from centre to centre. Raise spacing_mm."
            )
        length, room = (
            self.width_mm + (self.count - 1) * self.spacing_mm,
            LENGTH_MM - 2 * _CLEAR_END_MM,
        )
        if length > room + 1e-9:
            raise InputError(
                f"{self.count} struts {self.spacing_mm:g} mm apart span {length:g} mm, but the "
                f"vessel has room for {room:g}. Lower the count or the spacing."
            )

    def placed(self, depth_mm: float) -> Array:
        """A row per strut, the lower wall's first: centre x and y, half width, half thickness."""
        along = LENGTH_MM / 2 + (np.arange(self.count) - (self.count - 1) / 2) * self.spacing_mm
        height = LUMEN_MM / 2 + depth_mm - self.thickness_mm / 2
        halves = self.width_mm / 2, self.thickness_mm / 2
        return np.array([(x, y, *halves) for y in (-height, height) for x in along])


def deploy(struts: Struts, depth_mm: float, wall: Wall) -> tuple[Agents, float]:
    """Both walls just after stenting, and the length of lamina torn from each, in mm.

    The lamina tears where its hoop strain, (y − y0)/y0, passes the wall's `tear_strain`. A deeper
    strut lifts a longer stretch of wall that far. The outer row is held from then on, standing for
    the tissue round the vessel.
    """
    agents = upper_wall()
    for depth in np.linspace(0, depth_mm, 2 + int(depth_mm / _INCREMENT_MM)):
        relax(agents, struts.placed(depth), wall.reach, TOLERANCE / 4)
    placed = struts.placed(depth_mm)
    relax(agents, placed, wall.reach, _SHAPE_TOLERANCE)

    lamina = agents["state"] == LAMINA
    torn = lamina & (agents["y"] / agents["home_y"] - 1 > wall.tear_strain)
    agents = agents[~torn]
    relax(agents, placed, wall.reach, _SHAPE_TOLERANCE)
    outer = agents["home_y"] == agents["home_y"].max()
    agents["held_x"] |= outer
    agents["held_y"] |= outer
    return joined(mirrored(agents), agents), float(LENGTH_MM * torn.sum() / lamina.sum())
