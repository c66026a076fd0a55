"""What the cells ask of a flow model."""

from collections.abc import Callable
from typing import Protocol

from tissuecast.core.limits import Limit
from tissuecast.stent.model.lumen import Array, Lumen

StartedFlow = Callable[[Lumen, float, int], Array]
"""(lumen, peak inlet velocity in m/s, hour) -> magnitude of the wall shear in Pa.

The shear has shape (2, columns), with the lower wall first. It may be read-only.
"""

VELOCITY_M_S = Limit(0.0, 10.0, "Give the peak velocity at the inlet, in m/s")
VISCOSITY = Limit(1e-4, 1e6, "Give the viscosity in Pa·s; that of blood is about 0.004")


class Flow(Protocol):
    """A `Submodel` that gives the wall shear."""

    def start(self) -> StartedFlow:
        """A fresh callable for one run."""
        ...
