"""The paper's data-driven flow models (§3b): the shear that the most similar recorded wall had.

A wall's column x is described by the velocity v in m/s and, in mm, by its distance from the axis
r(x) and its shape S(x) = r(x + k) - r(x) for k = ±1 ... ±m. It takes the shear of the column that
is nearest in these numbers, among the columns x - n ... x + n of the same wall in each training run
at the same hour. Distances from the axis are whole voxels (Eq 2.1).
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.kernel import kernel
from tissuecast.running.recording import Calls
from tissuecast.stent.model.flow import VELOCITY_M_S, StartedFlow
from tissuecast.stent.model.lumen import GRID_MM, Array, Lumen

Whole = NDArray[np.int64]

_OUTWARDS = np.array([[-1], [1]]) / GRID_MM
_RANKS = 2**16  # More than the candidates of any settings.


def features(lumen: Lumen, velocity_m_s: float, hour: int) -> list[Array | float]:
    """What is recorded of a call to the true flow. Its hour is its number within the run."""
    return [velocity_m_s, _radii(lumen)]


@dataclass(frozen=True, kw_only=True)
class NearestNeighbour:
    """The settings of a flow model that has yet to be trained. The stent's studies train it.

    Attributes:
        shape_columns: m, the columns on each side that describe a wall's shape.
        training_runs: N_train.
        pooled_columns: n, the columns on each side whose records are searched too.
    """

    shape_columns: int
    training_runs: int
    pooled_columns: int

    def __post_init__(self) -> None:
        require_whole("shape_columns", self.shape_columns, 0, 150)
        require_whole("training_runs", self.training_runs, 1, 100)
        require_whole("pooled_columns", self.pooled_columns, 0, 150)

    def trained(self, calls: Calls) -> "TrainedNeighbour":
        """From the hourly calls to the true flow in `training_runs` runs, as `features`."""
        starts = np.flatnonzero(calls.number == 0)
        hours = np.arange(calls.number.max() + 1)
        rows = [
            start + np.searchsorted(numbers, hours, side="right") - 1
            for start, numbers in zip(starts, np.split(calls.number, starts[1:]), strict=True)
        ]
        return TrainedNeighbour(
            self,
            calls.features[starts, 0],
            np.column_stack(rows),
            calls.features[:, 1:].reshape(calls.results.shape).astype(np.int8),
            calls.results.astype(np.float32),
        )


NEAREST_I = NearestNeighbour(shape_columns=10, training_runs=10, pooled_columns=15)
NEAREST_II = NearestNeighbour(shape_columns=5, training_runs=5, pooled_columns=5)


@dataclass(frozen=True, eq=False, repr=False)
class TrainedNeighbour:
    """A flow model that looks its shear up.

    Attributes:
        velocities_m_s: Of each training run.
        rows: (hour, training run) The record in force. The last hour's stays so ever after.
        radii, shear_pa: (record, wall, column).
    """

    settings: NearestNeighbour
    velocities_m_s: Array
    rows: NDArray[np.intp]
    radii: NDArray[np.int8]
    shear_pa: NDArray[np.float32]

    def __repr__(self) -> str:
        return f"TrainedNeighbour({self.settings})"

    def start(self) -> StartedFlow:
        last: dict[tuple[bytes, bytes, float], Array] = {}

        def flow(lumen: Lumen, velocity_m_s: float, hour: int) -> Array:
            radii, rows = _radii(lumen), self.rows[min(hour, len(self.rows) - 1)]
            question = radii.tobytes(), rows.tobytes(), velocity_m_s
            if question not in last:
                last.clear()
                last[question] = self._shear(radii, velocity_m_s, rows)
            return last[question]

        return flow

    def _shear(self, radii: Array, velocity_m_s: float, rows: NDArray[np.intp]) -> Array:
        VELOCITY_M_S.require("velocity_m_s", velocity_m_s)
        if radii.shape != self.radii.shape[1:]:
            raise InputError(
                f"The lumen has {radii.shape[1]} columns, but the flow model was trained on "
                f"{self.radii.shape[2]}."
            )
        m, n, columns = self.settings.shape_columns, self.settings.pooled_columns, radii.shape[1]
        shifts, runs, order, costs = _candidates(n, tuple(self.velocities_m_s - velocity_m_s))
        # Past the ends of the vessel a wall keeps its last height.
        own = radii.take(np.arange(-m, columns + m), axis=1, mode="clip")
        recorded = self.radii[rows].take(np.arange(-m - n, columns + m + n), axis=2, mode="clip")
        by_column = recorded.transpose(1, 2, 0).astype(np.int32, order="C").reshape(2, -1)
        best = order[_least(own.astype(np.int32), by_column, costs, m, n) % _RANKS]
        place = np.arange(columns) + shifts[best]
        shear = self.shear_pa[rows[runs[best]], [[0], [1]], place].astype(float)
        shear.flags.writeable = False
        return shear


def _radii(lumen: Lumen) -> Array:
    return np.rint(lumen.walls_mm * _OUTWARDS)


@lru_cache(maxsize=8)
def _candidates(n: int, velocity_gaps: tuple[float, ...]) -> tuple[Whole, Whole, Whole, Whole]:
    """Each candidate's shift from x and its run, the candidates by rank, and each one's cost.

    In voxels, all of a squared distance is whole but the velocity's part. A cost holds that part's
    whole number, and below it the rank of its fraction, so whole numbers compare distances exactly.
    Among equals, the column closest to x ranks first.
    """
    places, runs = np.divmod(np.arange((2 * n + 1) * len(velocity_gaps)), len(velocity_gaps))
    fraction, whole = np.modf(np.square(np.divide(velocity_gaps, GRID_MM))[runs])
    order = np.lexsort((abs(places - n), fraction))
    return places - n, runs, order, whole.astype(np.int64) * _RANKS + order.argsort()


@kernel
def _least(
    own: NDArray[np.int32], recorded: NDArray[np.int32], costs: Whole, m: int, n: int
) -> Whole:
    """For each wall and column, the least over the candidates of distance² × `_RANKS` + cost.

    With e = own - recorded radii, distance² is e(x)² + Σₖ (e(x + k) - e(x))². That needs only the
    sums of e and e² over a window, which slide along the wall for all candidates at once.
    """
    count, columns = len(costs), own.shape[1] - 2 * m
    runs, least = count // (2 * n + 1), np.empty((2, columns), np.int64)
    distances = np.empty(count, np.int32)
    for wall in range(2):
        sums, squares = np.zeros(count, np.int32), np.zeros(count, np.int32)
        for ahead in range(columns + 2 * m):
            _slide(sums, squares, own[wall, ahead], recorded[wall, ahead * runs :], 1)
            x = ahead - 2 * m
            if x < 0:
                continue
            here, theirs = own[wall, x + m], recorded[wall, (x + m) * runs :]
            for k in range(count):
                e = here - theirs[k]
                distances[k] = squares[k] + e * ((2 * m + 2) * e - 2 * sums[k])
            first, last = max(0, n - x) * runs, min(2 * n + 1, columns - x + n) * runs
            inside, prices, best = distances[first:last], costs[first:last], 2**62
            for k in range(len(inside)):
                best = min(best, inside[k] * _RANKS + prices[k])
            least[wall, x] = best
            _slide(sums, squares, own[wall, x], recorded[wall, x * runs :], -1)
    return least


@kernel
def _slide(
    sums: NDArray[np.int32],
    squares: NDArray[np.int32],
    own: int,
    theirs: NDArray[np.int32],
    sign: int,
) -> None:
    for k in range(len(sums)):
        e = own - theirs[k]
        sums[k] += sign * e
        squares[k] += sign * e * e
