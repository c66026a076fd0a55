"""The true flow model: steady, incompressible Navier-Stokes flow on the 0.01 mm grid."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tissuecast.core.errors import RunFailed
from tissuecast.core.limits import Limit
from tissuecast.stent.model.channel import AXIS, EXTRA, Channel
from tissuecast.stent.model.dissection import ROWS
from tissuecast.stent.model.flow import VELOCITY_M_S, VISCOSITY
from tissuecast.stent.model.lumen import (
    DENSITY_KG_M3,
    GRID_MM,
    REACH_MM,
    VISCOSITY_PA_S,
    Array,
    Lumen,
)
from tissuecast.stent.model.steady import SteadyFlow

_TOLERANCE = Limit(1e-6, 0.1, "Give the relative error allowed in the wall shear, such as 0.01")
_GRID_M = GRID_MM / 1e3
_LEVELS = 32
"""Wall heights are rounded to this many levels per grid step; a smaller move changes nothing."""
_LEAST_GAP_MM = 2 * GRID_MM
_FAR = 3.0
"""After the walls move by this many grid steps on average, the last flow is a poor start."""


class FlowField(NamedTuple):
    """The flow at the centres of the voxels. Fields have shape (len(y_mm), len(x_mm)).

    Velocities are zero in the walls. The stream function is the flow rate per depth that passes
    below a point, so its contours are streamlines.
    """

    x_mm: Array
    y_mm: Array
    u_m_s: Array
    v_m_s: Array
    stream_m2_s: Array
    shear_pa: Array
    """The wall shear, with shape (2, len(x_mm))."""


@dataclass(frozen=True)
class NavierStokes:
    """Solves the flow whenever the lumen or the velocity has changed, from the last solution.

    `tolerance` is the relative error that iteration may leave in the shear of any one column.
    """

    tolerance: float = 0.01
    viscosity_pa_s: float = VISCOSITY_PA_S

    def __post_init__(self) -> None:
        _TOLERANCE.require("tolerance", self.tolerance)
        VISCOSITY.require("viscosity_pa_s", self.viscosity_pa_s)

    def start(self) -> "StartedNavierStokes":
        return StartedNavierStokes(self)

    def field(self, lumen: Lumen, velocity_m_s: float) -> FlowField:
        """The whole flow in one lumen. For a series of lumens, `start().field` is quicker."""
        return self.start().field(lumen, velocity_m_s)


class StartedNavierStokes:
    """The solver of one run."""

    def __init__(self, settings: NavierStokes) -> None:
        self._settings = settings
        self._levels = np.empty((2, 0))
        self._velocity = np.nan

    def __call__(self, lumen: Lumen, velocity_m_s: float, hour: int = 0) -> Array:
        levels = np.rint(lumen.walls_mm * (_LEVELS / GRID_MM))
        if velocity_m_s != self._velocity or not np.array_equal(levels, self._levels):
            VELOCITY_M_S.require("velocity_m_s", velocity_m_s)
            _require_open(lumen)
            self._solve(levels, float(velocity_m_s))
        return self._shear

    def field(self, lumen: Lumen, velocity_m_s: float) -> FlowField:
        """The whole flow in `lumen`."""
        shear = self(lumen, velocity_m_s)
        y_mm = (np.arange(ROWS) - AXIS) * GRID_MM
        stream = self._rate_m2_s * self._flow.psi.reshape(-1, ROWS).T
        by_y, by_x = (np.gradient(stream, _GRID_M, axis=axis) for axis in (0, 1))
        window = np.abs(y_mm) < REACH_MM, slice(EXTRA, -EXTRA)
        y_mm = y_mm[window[0]]
        blood = (lumen.lower_mm < y_mm[:, None]) & (y_mm[:, None] < lumen.upper_mm)
        x_mm = (np.arange(shear.shape[1]) + 0.5) * GRID_MM
        u, v = by_y[window] * blood, -by_x[window] * blood
        return FlowField(x_mm, y_mm, u, v, stream[window], shear)

    def _solve(self, levels: Array, velocity_m_s: float) -> None:
        # Forget the last flow first, so that a failure leaves nothing half-solved to start from.
        last, self._levels = self._levels, np.empty((2, 0))
        walls = levels / _LEVELS + AXIS
        viscosity = self._settings.viscosity_pa_s
        self._rate_m2_s = 2 / 3 * velocity_m_s * float(walls[1, 0] - walls[0, 0]) * _GRID_M
        reynolds = self._rate_m2_s * DENSITY_KG_M3 / viscosity
        with np.errstate(invalid="ignore", over="ignore"):  # A step that diverges is taken back.
            if last.shape == levels.shape and np.abs(levels - last).mean() < _FAR * _LEVELS:
                self._flow.follow(Channel(walls), reynolds)
            else:
                self._flow: SteadyFlow = SteadyFlow(
                    Channel(walls), reynolds, self._settings.tolerance
                )
        self._shear: Array = viscosity * self._rate_m2_s / _GRID_M**2 * self._flow.shear
        self._shear.flags.writeable = False
        self._levels, self._velocity = levels, velocity_m_s


def _require_open(lumen: Lumen) -> None:
    gaps = lumen.upper_mm - lumen.lower_mm
    if gaps.min() < _LEAST_GAP_MM:
        raise RunFailed(
            f"The lumen is closed in column {gaps.argmin()}: its walls are {gaps.min():g} mm "
            f"apart, and the grid needs {_LEAST_GAP_MM:g} mm to carry a flow."
        )
    if lumen.narrowest_mm <= 0:
        raise RunFailed(
            "The lumen is closed: the openings of two neighbouring columns do not meet."
        )
