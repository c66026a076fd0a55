"""The lining that regrows over the injury."""

from dataclasses import dataclass

import numpy as np

from tissuecast.stent.model.agents import Agents
from tissuecast.stent.model.limits import require
from tissuecast.stent.model.surface import Indices

_EARLY_DAY = 3.0


@dataclass(frozen=True, kw_only=True)
class Endothelium:
    """Covers cells on the surface at random, all of them by the end of regeneration.

    Attributes:
        share_at_day_3: By default the covered share rises evenly. With this, it rises evenly to
            this share at day 3, and evenly from there. The published fast course has 0.59.
    """

    share_at_day_3: float | None = None

    def __post_init__(self) -> None:
        if self.share_at_day_3 is not None:
            require("share_at_day_3", self.share_at_day_3)

    def share(self, day: float, regeneration_days: float) -> float:
        """The share of surface cells that is covered by `day`."""
        if day >= regeneration_days:
            return 1.0
        if self.share_at_day_3 is None or regeneration_days <= _EARLY_DAY:
            return day / regeneration_days
        days = [0, _EARLY_DAY, regeneration_days]
        return float(np.interp(day, days, [0, self.share_at_day_3, 1]))


def cover(agents: Agents, exposed: Indices, share: float, rng: np.random.Generator) -> None:
    """Cover bare cells among the `exposed`, at random, until `share` of those are covered."""
    bare = exposed[~agents["covered"][exposed]]
    if (missing := round(share * len(exposed)) - (len(exposed) - len(bare))) > 0:
        agents["covered"][rng.permutation(bare)[:missing]] = True
