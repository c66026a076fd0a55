"""The channel that the blood flows through."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError

Array = NDArray[np.float64]

GRID_MM = 0.01
REACH_MM = 0.75
"""The grid extends this far on each side of the axis."""
MOST_COLUMNS = 5000
VISCOSITY_PA_S = 0.004
DENSITY_KG_M3 = 1000.0


@dataclass(frozen=True, eq=False, init=False)
class Lumen:
    """The heights of the two walls above the axis, one per 0.01 mm column from the inlet.

    A lumen keeps its own, read-only copy of the heights. `walls_mm` holds both walls, with shape
    (2, columns) and the lower wall first.
    """

    lower_mm: Array
    upper_mm: Array
    walls_mm: Array = field(repr=False)

    def __init__(self, lower_mm: ArrayLike, upper_mm: ArrayLike) -> None:
        try:
            walls = np.array((lower_mm, upper_mm), dtype=np.float64)
        except (TypeError, ValueError):
            raise InputError(
                "lower_mm and upper_mm are not two equally long lists of numbers; give each "
                f"wall one height per {GRID_MM} mm column."
            ) from None
        _require_channel(walls)
        walls.flags.writeable = False
        vars(self).update(lower_mm=walls[0], upper_mm=walls[1], walls_mm=walls)

    @property
    def narrowest_mm(self) -> float:
        """The smallest opening that two neighbouring columns share: zero or less if blocked."""
        floor = np.maximum(self.lower_mm[1:], self.lower_mm[:-1])
        return float((np.minimum(self.upper_mm[1:], self.upper_mm[:-1]) - floor).min())


def _require_channel(walls: Array) -> None:
    if walls.ndim != 2 or not 2 <= walls.shape[1] <= MOST_COLUMNS:
        raise InputError(
            f"Each wall has shape {walls.shape[1:]}; expected a list of 2 to {MOST_COLUMNS:,} "
            f"heights, one per {GRID_MM} mm column."
        )
    inside = np.abs(walls) <= REACH_MM + 1e-9
    if not inside.all():
        wall, column = np.argwhere(~inside)[0]
        raise InputError(
            f"{('lower_mm', 'upper_mm')[wall]}[{column}] is {walls[wall, column]:g}; expected a "
            f"height from {-REACH_MM} to {REACH_MM}, in mm from the vessel's axis."
        )
    crossed = walls[1] < walls[0]
    if crossed.any():
        column = crossed.argmax()
        raise InputError(
            f"The walls cross in column {column}: lower_mm is {walls[0, column]:g} and "
            f"upper_mm is {walls[1, column]:g}. The upper wall cannot lie below the lower one."
        )
