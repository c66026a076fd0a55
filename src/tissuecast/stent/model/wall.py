"""How the artery's wall answers to injury."""

from dataclasses import dataclass

from tissuecast.core.errors import require_whole
from tissuecast.stent.model.limits import require


@dataclass(frozen=True, kw_only=True)
class Wall:
    """The rules that no source fixes. The defaults are fitted to another simulation's results.

    Attributes:
        tear_strain: The hoop strain at which deployment tears the lamina.
        neighbours: A cell with this many neighbours or more stops growing for good.
        reach: Agents nearer than this multiple of the sum of their radii are neighbours.
    """

    tear_strain: float = 0.05
    neighbours: int = 6
    reach: float = 1.155

    def __post_init__(self) -> None:
        require("tear_strain", self.tear_strain)
        require_whole("neighbours", self.neighbours, 1, 6)
        require("reach", self.reach)
