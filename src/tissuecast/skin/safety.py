"""The limits that a plan of fills keeps to."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tissuecast.core.limits import Limit
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.model.expanders import DEEPEST_FILL, Expander, Rectangle
from tissuecast.skin.model.protocol import Protocol

LEAST_SAFE_SHARE = 0.9
"""Of possible patients, who must stay within the limit on stretch whatever chance is asked for."""

REFERENCE_EXPANDER = Rectangle(width_mm=30, length_mm=60)
REFERENCE_FILLS = Protocol(
    days=[0, 7, 14, 21, 28, 35, 42, 49, 56, 63, 70],
    volumes_ml=[15, 20, 23, 26, 28, 29, 30, 32, 34, 36, 38],
)
"""The paper's lower face. Its peak elastic stretch, in the same tissue, is a plan's limit."""

_LIMITS = {
    "wait_days": Limit(0, 100, "Give it in days"),
    "gap_days": Limit(1, 60, "Give it in days"),
    "step_share": Limit(0.02, 0.5, "It is a share of the nominal volume: 10% is 0.1"),
    "fill_share": Limit(0.1, 3, "It is a share of the nominal volume: 120% is 1.2"),
}


@dataclass(frozen=True, kw_only=True)
class Safety:
    """How fast and how far a plan may fill. The limit on stretch always holds as well.

    Attributes:
        wait_days: From insertion, which is the first listed day, to the first planned visit.
        gap_days: The least from one fill to the next, and from the last to removal.
        step_share: The most that one visit adds, over the nominal volume.
        fill_share: The most that the expander is filled to, over the nominal volume.
    """

    wait_days: float = 10
    gap_days: float = 7
    step_share: float = 0.1
    fill_share: float = 1.0

    def __post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            limit.require(name, getattr(self, name))

    @property
    def loosened(self) -> tuple[str, ...]:
        """The fields that allow more than their defaults do."""
        signs = {"wait_days": -1, "gap_days": -1, "step_share": 1, "fill_share": 1}
        return tuple(n for n, s in signs.items() if s * (vars(self)[n] - getattr(Safety, n)) > 0)

    def most_step_ml(self, expander: Expander) -> float:
        return tenths(self.step_share * (expander.nominal_ml or 0))

    def most_ml(self, expander: Expander) -> float:
        deepest_ml = DEEPEST_FILL * expander.across_mm * expander.base_cm2 / 10
        return tenths(min(self.fill_share * (expander.nominal_ml or 0), deepest_ml))

    def visit_days(
        self, so_far: Sequence[Protocol], today: float, possible: Sequence[float] | None
    ) -> Iterator[float]:
        """The earliest days after `today` that keep the gaps, and after the `possible` ones more.

        No other choice has its n-th visit sooner, for any n.
        """
        earliest = max(
            max(each.days[0] + self.wait_days, _last_fill(each) + self.gap_days) for each in so_far
        )
        if possible is None:
            earliest = max(earliest, max(each.days[-1] for each in so_far) + self.gap_days)
        for day in sorted(possible or ()):
            if day >= earliest and day > today:
                yield day
                earliest = day + self.gap_days
        earliest = max(earliest, max([today, *(possible or ())]) + 1)
        while True:
            yield earliest
            earliest += self.gap_days


def reference(expansion: Expansion) -> Expansion:
    """The run whose peak elastic stretch limits `expansion`. It has the same parameters."""
    return replace(expansion, expander=REFERENCE_EXPANDER, protocol=REFERENCE_FILLS)


def tenths(volume_ml: float) -> float:
    """Rounded down to what a syringe can measure."""
    return math.floor(10 * volume_ml + 1e-9) / 10


def _last_fill(protocol: Protocol) -> float:
    rises = zip(protocol.days, protocol.volumes_ml, (-1, *protocol.volumes_ml), strict=False)
    return max(day for day, volume, before in rises if volume > before)
