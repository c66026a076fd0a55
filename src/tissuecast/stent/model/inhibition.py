"""What stops a cell from growing, other than being crowded."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from tissuecast.stent.model.agents import Agents
from tissuecast.stent.model.limits import require
from tissuecast.stent.model.lumen import Array


class Inhibition(Protocol):
    def stops(self, agents: Agents, shear_pa: Array, hour: int, /) -> NDArray[np.bool_]:
        """Which agents may not grow in this hour, given the wall shear in each one's column."""
        ...


@dataclass(frozen=True, kw_only=True)
class NitricOxide:
    """Endothelium under enough shear makes nitric oxide, which stops the cells that it covers."""

    threshold_pa: float = 0.273

    def __post_init__(self) -> None:
        require("threshold_pa", self.threshold_pa)

    def stops(self, agents: Agents, shear_pa: Array, hour: int, /) -> NDArray[np.bool_]:
        return agents["covered"] & (shear_pa >= self.threshold_pa)
