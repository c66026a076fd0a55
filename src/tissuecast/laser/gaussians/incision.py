"""The line that a moving beam keeps to, as coordinates: s along it and d across it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.laser.model.exposure import Array, Exposure

_MOST_CORNERS = 200
_SAME = 0.02
"""Places this close, as a share of the path's extent, are one."""


@dataclass(frozen=True, eq=False)
class Incision:
    """The beam's first pass: until it turns back, closes a loop, or stops.

    Attributes:
        corners: Rows of (x, y).
        pass_s: How long that took.
    """

    corners: Array
    pass_s: float

    @classmethod
    def of(cls, exposure: Exposure) -> "Incision":
        clock = np.empty(0) if exposure.path is None else exposure.path[:, 0]
        inside = clock[(clock > exposure.start_s) & (clock < exposure.end_s)]
        times = np.r_[exposure.start_s, inside, exposure.end_s]
        places = exposure.position(times)
        if not (near := _SAME * np.hypot(*np.ptp(places, axis=0))):
            raise InputError(
                'The "scan" method needs a beam that moves. Use "spot" or "diffusion".'
            )
        # Steps shorter than `near`, such as the jitter in a log, have no direction to speak of.
        travelled = np.r_[0, np.hypot(*np.diff(places, axis=0).T).cumsum()]
        kept = np.unique(travelled // near, return_index=True)[1]
        times, places = times[kept], places[kept]
        steps = np.diff(places, axis=0)
        lengths = np.hypot(*steps.T)
        turns_back = (steps[1:] * steps[:-1]).sum(axis=1) < -0.9 * lengths[1:] * lengths[:-1]
        closes = (np.hypot(*(places[1:] - places[0]).T) < near) & (lengths.cumsum() > 10 * near)
        last = 1 + int(np.argmax(closes | np.append(turns_back, True)))
        picks = np.unique(np.linspace(0, last, _MOST_CORNERS).round().astype(int))
        return cls(places[picks], float(times[last] - times[0]))

    @property
    def length(self) -> float:
        return float(self._arcs[-1])

    @cached_property
    def closed(self) -> bool:
        return bool(np.hypot(*(self.corners[-1] - self.corners[0])) < _SAME * self.length)

    @property
    def straight(self) -> bool:
        return bool(np.hypot(*(self.corners[-1] - self.corners[0])) > (1 - _SAME) * self.length)

    def locate(self, x: Array, y: Array) -> tuple[Array, Array]:
        """s and d of places. An open incision runs on straight past its ends."""
        s, d = np.zeros(np.broadcast(x, y).shape), np.full(np.broadcast(x, y).shape, np.inf)
        last = len(self.corners) - 2
        for k, (start, step) in enumerate(
            zip(self.corners, np.diff(self.corners, axis=0), strict=False)
        ):
            length = self._arcs[k + 1] - self._arcs[k]
            (along_x, along_y), dx, dy = step / length, x - start[0], y - start[1]
            low = -np.inf if k == 0 and not self.closed else 0
            high = np.inf if k == last and not self.closed else length
            along = np.clip(dx * along_x + dy * along_y, low, high)
            distance = np.hypot(dx - along * along_x, dy - along * along_y)
            s, d = np.where(distance < d, self._arcs[k] + along, s), np.minimum(distance, d)
        return s, d

    def progress(self, exposure: Exposure, times: Array) -> tuple[Array, Array]:
        """How far along the beam is at `times`, as a share, and +1 or -1 for the way it came."""
        now, before = (
            self.locate(*exposure.position(each).T)[0] / self.length
            for each in (times - 1e-6 * self.pass_s, times - 1e-3 * self.pass_s)
        )
        return now, np.where(self.closed | (now >= before), 1.0, -1.0)

    @cached_property
    def _arcs(self) -> Array:
        return np.r_[0, np.hypot(*np.diff(self.corners, axis=0).T).cumsum()]
