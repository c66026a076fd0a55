"""Flow models that solve the flow less often than they are asked, or never."""

from dataclasses import dataclass, field

import numpy as np

from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.limits import Limit
from tissuecast.stent.model.flow import VELOCITY_M_S, Flow, StartedFlow
from tissuecast.stent.model.lumen import GRID_MM, VISCOSITY_PA_S, Array, Lumen
from tissuecast.stent.model.navier_stokes import NavierStokes

_MOVED_MM = Limit(0.0, 1.5, "Give the distance in mm that a wall may move between solves")


@dataclass(frozen=True)
class Poiseuille:
    """Shear 2 mu v / r, with v the inlet's peak velocity and r the wall's distance from the axis.

    A wall that comes within half a column's width of the axis counts as that far from it.
    """

    def start(self) -> StartedFlow:
        return _poiseuille


def _poiseuille(lumen: Lumen, velocity_m_s: float, hour: int) -> Array:
    VELOCITY_M_S.require("velocity_m_s", velocity_m_s)
    radius_mm = np.maximum(np.abs(lumen.walls_mm), GRID_MM / 2)
    return 2e3 * VISCOSITY_PA_S * velocity_m_s / radius_mm


@dataclass(frozen=True)
class Scheduled:
    """Solves `flow` once in `every_hours`, and holds its shear in between."""

    flow: Flow = field(default_factory=NavierStokes)
    every_hours: int = 12

    def __post_init__(self) -> None:
        _require_flow(self.flow)
        require_whole("every_hours", self.every_hours, 1, 100_000)

    def start(self) -> StartedFlow:
        return _Held(self.flow.start(), hours=self.every_hours, moved_mm=np.inf)


@dataclass(frozen=True)
class OnDemand:
    """Solves `flow` again once the walls have moved by more than `moved_mm` since the last solve.

    The distance is the root mean square over both walls. The largest move would not do: one
    dividing cell shifts a column by a cell's width nearly every hour.
    """

    flow: Flow = field(default_factory=NavierStokes)
    moved_mm: float = 0.01

    def __post_init__(self) -> None:
        _require_flow(self.flow)
        _MOVED_MM.require("moved_mm", self.moved_mm)

    def start(self) -> StartedFlow:
        return _Held(self.flow.start(), hours=np.inf, moved_mm=self.moved_mm)


def _require_flow(flow: object) -> None:
    if isinstance(flow, type) or not hasattr(flow, "start"):
        raise InputError(f"flow is {flow!r}; expected one such as stent.NavierStokes().")


class _Held:
    """Repeats the last shear until it is too old, the walls have moved or the velocity changes."""

    def __init__(self, flow: StartedFlow, hours: float, moved_mm: float) -> None:
        self._flow, self._hours, self._moved_mm = flow, hours, moved_mm
        self._walls = self._shear = np.empty((2, 0))
        self._velocity, self._hour = np.nan, 0

    def __call__(self, lumen: Lumen, velocity_m_s: float, hour: int) -> Array:
        if self._due(lumen.walls_mm, velocity_m_s, hour):
            self._shear = self._flow(lumen, velocity_m_s, hour)
            self._walls, self._velocity, self._hour = lumen.walls_mm, velocity_m_s, hour
        return self._shear

    def _due(self, walls: Array, velocity_m_s: float, hour: int) -> bool:
        if velocity_m_s != self._velocity or walls.shape != self._walls.shape:
            return True
        moved = (walls - self._walls).ravel()
        recent = 0 <= hour - self._hour < self._hours
        return not recent or bool(moved @ moved > moved.size * self._moved_mm**2)
