"""The paper's data-driven flow models (§3b): the shear that the most similar recorded wall had.

A wall's column x is described by the velocity v in m/s and, in mm, by its distance from the axis
r(x) and its shape S(x) = r(x + k) - r(x) for k = ±1 ... ±m. It takes the shear of the column that
is nearest in these numbers, among the columns x - n ... x + n of the same wall in each training run
at the same hour. Distances from the axis are whole voxels (Eq 2.1).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.kernel import kernel
from tissuecast.running.recording import Calls
from tissuecast.stent.model.flow import VELOCITY_M_S, StartedFlow
from tissuecast.stent.model.lumen import GRID_MM, Array, Lumen

_OUTWARDS = np.array([[-1], [1]]) / GRID_MM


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
        m, columns = self.settings.shape_columns, radii.shape[1]
        # Past the ends of the vessel a wall keeps its last height.
        padded = np.arange(-m, columns + m).clip(0, columns - 1)
        shear = _look_up(
            radii.take(padded, axis=1).astype(np.int32),
            self.radii[rows].take(padded, axis=2).astype(np.int32),
            np.square((self.velocities_m_s - velocity_m_s) / GRID_MM),
            self.shear_pa[rows],
            self.settings.pooled_columns,
        )
        shear.flags.writeable = False
        return shear


def _radii(lumen: Lumen) -> Array:
    return np.rint(lumen.walls_mm * _OUTWARDS)


@kernel
def _look_up(
    own: NDArray[np.int32],
    recorded: NDArray[np.int32],
    velocity_gaps: Array,
    shear: NDArray[np.float32],
    n: int,
) -> Array:
    """With e = own - recorded radii, a squared distance is e(x)² + Σₖ (e(x + k) - e(x))².

    That needs only the sums of e and e² over a window, which slide along the wall. Among equally
    near columns, the one closest to x wins.
    """
    columns = shear.shape[2]
    m = (own.shape[1] - columns) // 2
    found, least = np.empty((2, columns)), np.full((2, columns), np.inf)
    for turn in range(2 * min(n, columns - 1) + 1):
        shift = (turn + 1) // 2 * (1 if turn % 2 else -1)
        first, count = max(0, -shift), columns - abs(shift)
        for run in range(len(recorded)):
            for wall in range(2):
                a, b = own[wall, first:], recorded[run, wall, first + shift :]
                best, answer = least[wall, first:], found[wall, first:]
                theirs, gap = shear[run, wall, first + shift :], velocity_gaps[run]
                total = squares = 0
                for j in range(2 * m):
                    total += a[j] - b[j]
                    squares += (a[j] - b[j]) ** 2
                for x in range(count):
                    ahead, here, behind = (
                        a[x + 2 * m] - b[x + 2 * m],
                        a[x + m] - b[x + m],
                        a[x] - b[x],
                    )
                    total, squares = total + ahead, squares + ahead * ahead
                    distance = gap + (squares + here * ((2 * m + 2) * here - 2 * total))
                    if distance < best[x]:
                        best[x], answer[x] = distance, theirs[x]
                    total, squares = total - behind, squares - behind * behind
    return found
