"""The channel that the blood flows through."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

GRID_MM = 0.01
VISCOSITY_PA_S = 0.004
DENSITY_KG_M3 = 1000.0


@dataclass(frozen=True, eq=False)
class Lumen:
    """The heights of the two walls above the axis, one per 0.01 mm column from the inlet."""

    lower_mm: Array
    upper_mm: Array
