"""The steady Navier-Stokes equations between two walls, on a square grid.

Lengths are in grid steps, and the stream function psi runs from 0 on the lower wall to 1 on the
upper. With u = dpsi/dy, v = -dpsi/dx, omega = laplacian(psi) and Re = flow rate / kinematic
viscosity, each node in the blood satisfies

    laplacian(omega) - Re (u domega/dx + v domega/dy) = 0.

Nodes are the centres of the voxels. A wall joins its heights by straight lines, and passes
between the nodes. Two extra columns before the inlet hold a parabolic profile, and the flow is
mirrored in the outlet.
"""

import numpy as np
from numba import uintp

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.dissection import ROWS, Indices, dissect
from tissuecast.stent.model.frontal import Factors, Singles
from tissuecast.stent.model.lumen import Array

AXIS = (ROWS - 1) / 2
"""The height of the vessel's axis, counted in rows."""
EXTRA = 2
"""Columns of the grid beyond each end of the lumen."""

_CELL_RADIUS = 1.5
_AVERAGED = 4
_NEAREST = 0.02


class Channel:
    """The equations for walls at the heights `walls`, in rows, with shape (2, columns).

    Fields are flat arrays over the nodes, numbered column by column.
    """

    def __init__(self, walls: Array) -> None:
        self.columns = walls.shape[1] + 2 * EXTRA
        self.walls = walls.take(np.arange(-EXTRA, self.columns - EXTRA), axis=1, mode="clip")
        self.spans = np.array((np.floor(self.walls[0]) + 1, np.ceil(self.walls[1])), np.int32)
        """The first row of blood in each column, and the row after the last."""
        self._gains = np.zeros(self.columns * ROWS)
        self._shares = np.zeros((2, self.columns, 2 * _AVERAGED + 1))
        _wall_gains(self.walls, self.spans, self._gains)
        _wall_shares(self.walls, self._shares)

    def parabolic(self) -> Array:
        """The stream function of a parabolic profile in every column."""
        lower, upper = self.walls[:, :, None]
        across = np.clip((np.arange(ROWS) - lower) / (upper - lower), 0, 1)
        return np.ravel(across**2 * (3 - 2 * across))

    def evaluate(self, psi: Array, reynolds: float, omega: Array, residual: Array) -> None:
        """Give `psi` its boundary values, and fill in its `omega` and `residual`."""
        _evaluate(self.walls, self.spans, self._gains, psi, reynolds, omega, residual)

    def nodes(self) -> Indices:
        """The nodes at which psi is unknown."""
        return self.nodes_near(np.ones_like(self.walls, dtype=bool), ROWS)

    def nodes_near(self, marked: np.ndarray, depth: int) -> Indices:
        """The unknown nodes within about `depth` steps of the `marked` points of the walls."""
        nodes = np.empty(self.columns * ROWS, np.int32)
        return nodes[: _nodes_near(self.spans, marked, depth, nodes)]

    def linearised(
        self, nodes: Indices, psi: Array, omega: Array, reynolds: float, inertia: float = 0.0
    ) -> Factors:
        """The inverse Jacobian at `nodes`, with the rest held. `inertia` is 1 / time step."""
        tree = dissect(nodes, self.columns)
        stencils = np.empty((nodes.size, 13), np.float32)
        _jacobian(tree.nodes, self._gains, psi, omega, reynolds, inertia, stencils)
        return Factors(tree, stencils)

    def shear(self, omega: Array) -> Array:
        """|omega| on each wall, averaged over about a cell's radius along it: (2, columns)."""
        shear = np.empty((2, self.columns - 2 * EXTRA))
        _shear(self.walls, self.spans, self._shares, omega, np.zeros(self.columns + 4), shear)
        return shear


@kernel
def _distance_squared(wall: Array, i: int, j: int) -> float:
    """From node (i, j) to the two pieces of `wall` that meet in its column, at most 1."""
    least, height = 1.0, j - wall[i]
    for side in (-1, 1):
        rise = wall[i + side] - wall[i]
        along = min(max(height * rise / (1 + rise * rise), 0.0), 1.0)
        least = min(least, along**2 + (height - along * rise) ** 2)
    return max(least, _NEAREST**2)


@kernel
def _wall_gains(walls: Array, spans: Indices, gains: Array) -> None:
    """The factors that turn the five-point Laplacian of psi into omega.

    At a distance d from a wall without slip, psi differs from the wall's value by omega d^2 / 2.
    The Laplacian misses that part at nodes inside the wall, where psi is constant. The gains
    restore it, which makes omega exact for uniform shear along a straight wall of any slope.
    """
    columns = walls.shape[1]
    for i in range(1, columns - EXTRA):
        for j in range(spans[0, i], spans[1, i]):
            gains[uintp(i * ROWS + j)] = 1.0
        for side in range(2):
            wall, inward = walls[side], 1 - 2 * side
            low = min(spans[side, i - 1], spans[side, i], spans[side, i + 1]) - 1
            high = max(spans[side, i - 1], spans[side, i], spans[side, i + 1]) + 1
            for j in range(low, high):
                in_blood = inward * (j - wall[i]) > 0
                across = 0.0
                for di, dj in ((-1, 0), (1, 0), (0, -1), (0, 1)):
                    if (inward * (j + dj - wall[i + di]) > 0) != in_blood:
                        across += _distance_squared(wall, i + di, j + dj) / 2
                if across > 0 and not in_blood:
                    gains[i * ROWS + j] = max(1 / across, 1.0)
                elif across > 0 and spans[0, i] <= j < spans[1, i]:
                    gains[i * ROWS + j] = 1 / (1 - min(across, 0.5))
    for j in range((columns - EXTRA) * ROWS, (columns - EXTRA + 1) * ROWS):
        gains[j] = gains[j - ROWS]


@kernel
def _diffusion(peclet: float) -> tuple[float, float]:
    """The factor on diffusion along one axis, and its derivative.

    It is 1 up to a cell Peclet number of 1, and passes smoothly to upwinding from 3 on, so that
    the jet from a narrow throat does not oscillate from node to node.
    """
    half = abs(peclet) / 2
    blend = min(max(half - 0.5, 0.0), 1.0)
    return 1 + blend * blend / 2 + max(half - 1.5, 0.0), blend / 2 if peclet > 0 else -blend / 2


@kernel
def _around(field: Array, node: int) -> tuple[float, float, float, float, float]:
    """The values at a node and to its west, east, south and north."""
    return (
        field[uintp(node)], field[uintp(node - ROWS)], field[uintp(node + ROWS)],
        field[uintp(node - 1)], field[uintp(node + 1)],
    )  # fmt: skip


@kernel
def _evaluate(
    walls: Array, spans: Indices, gains: Array, psi: Array, reynolds: float, omega: Array,
    residual: Array,
) -> None:  # fmt: skip
    outlet = walls.shape[1] - EXTRA
    for i in range(outlet):
        for node in range(i * ROWS, i * ROWS + spans[0, i]):
            psi[uintp(node)] = residual[uintp(node)] = 0.0
        for node in range(i * ROWS + spans[1, i], (i + 1) * ROWS):
            psi[uintp(node)], residual[uintp(node)] = 1.0, 0.0
    for j in range(spans[0, 0], spans[1, 0]):
        across = (j - walls[0, 0]) / (walls[1, 0] - walls[0, 0])
        psi[j] = psi[ROWS + j] = across**2 * (3 - 2 * across)
    for node in range(outlet * ROWS, (outlet + 1) * ROWS):
        psi[node] = psi[node - ROWS]
    for i in range(1, outlet):
        low = min(spans[0, i - 1], spans[0, i] - 1, spans[0, i + 1])
        high = max(spans[1, i - 1], spans[1, i] + 1, spans[1, i + 1])
        for node in range(i * ROWS + low, i * ROWS + high):
            here, west, east, south, north = _around(psi, node)
            omega[uintp(node)] = gains[uintp(node)] * (west + east + south + north - 4 * here)
    for node in range(outlet * ROWS, (outlet + 1) * ROWS):
        omega[node] = omega[node - ROWS]
    for i in range(EXTRA, outlet):
        for node in range(i * ROWS + spans[0, i], i * ROWS + spans[1, i]):
            _, west, east, south, north = _around(psi, node)
            u, v = reynolds * (north - south) / 2, reynolds * (west - east) / 2
            here, west, east, south, north = _around(omega, node)
            residual[uintp(node)] = (
                _diffusion(u)[0] * (west + east - 2 * here) - u * (east - west) / 2
                + _diffusion(v)[0] * (south + north - 2 * here) - v * (north - south) / 2
            )  # fmt: skip


@kernel
def _jacobian(
    nodes: Indices, gains: Array, psi: Array, omega: Array, reynolds: float, inertia: float,
    stencils: Singles,
) -> None:  # fmt: skip
    """The derivatives of each node's residual by psi, in the order of `STENCIL`."""
    last = psi.size // ROWS - EXTRA - 1
    for k in range(nodes.size):
        node = np.intp(nodes[k])
        _, west, east, south, north = _around(psi, node)
        u, v = reynolds * (north - south) / 2, reynolds * (west - east) / 2
        (along, along_slope), (across, across_slope) = _diffusion(u), _diffusion(v)
        here, west, east, south, north = _around(omega, node)
        by_u = reynolds / 2 * (along_slope * (west + east - 2 * here) - (east - west) / 2)
        by_v = reynolds / 2 * (across_slope * (south + north - 2 * here) - (north - south) / 2)
        # The derivatives by the Laplacian of psi at the five nodes.
        c, w, e, s, n = _around(gains, node)
        c *= -2 * (along + across) - inertia
        w, e = w * (along + u / 2), e * (along - u / 2)
        s, n = s * (across + v / 2), n * (across - v / 2)
        row = (
            w,
            w + s, c - 4 * w + by_v, w + n,
            s, c - 4 * s - by_u, w + e + s + n - 4 * c, c - 4 * n + by_u, n,
            e + s, c - 4 * e - by_v, e + n,
            e,
        )  # fmt: skip
        for entry in range(13):
            stencils[k, entry] = row[entry]
        # Nodes beyond the outlet stand for their mirror images.
        if node // ROWS == last - 1:
            stencils[k, 10] += e
        elif node // ROWS == last:
            stencils[k, 2] += e
            for entry in range(5, 8):
                stencils[k, entry] += row[entry + 4]


@kernel
def _nodes_near(spans: Indices, marked: np.ndarray, depth: int, nodes: Indices) -> int:
    count, columns, reach = 0, spans.shape[1], min(depth, 8) - 1
    for i in range(EXTRA, columns - EXTRA):
        below, above = 0, ROWS
        for other in range(max(i - reach, 0), min(i + reach + 1, columns)):
            deep = depth - (other - i) ** 2 // depth
            if marked[0, other]:
                below = max(below, spans[0, other] + deep)
            if marked[1, other]:
                above = min(above, spans[1, other] - deep)
        for j in range(spans[0, i], spans[1, i]):
            nodes[uintp(count)] = i * ROWS + j
            count += (j < below) | (j >= above)
    return count


@kernel
def _wall_shares(walls: Array, shares: Array) -> None:
    """Gaussian weights by distance, so that a strut's top does not count at its foot."""
    outlet = walls.shape[1] - EXTRA
    for side in range(2):
        for i in range(EXTRA, outlet):
            shares[side, i, _AVERAGED] = 1.0
            for k in range(1, min(_AVERAGED + 1, outlet - i)):
                apart = k**2 + (walls[side, i + k] - walls[side, i]) ** 2
                share = np.exp(-apart / (2 * _CELL_RADIUS**2))
                shares[side, i, _AVERAGED + k] = shares[side, i + k, _AVERAGED - k] = share


@kernel
def _shear(
    walls: Array, spans: Indices, shares: Array, omega: Array, on_wall: Array, shear: Array
) -> None:
    for side in range(2):
        for i in range(EXTRA, EXTRA + shear.shape[1]):
            below = spans[side, i] - 1
            under, over = omega[i * ROWS + below], omega[i * ROWS + below + 1]
            on_wall[i - EXTRA + _AVERAGED] = abs(under + (walls[side, i] - below) * (over - under))
        for i in range(shear.shape[1]):
            total, weight = 0.0, 0.0
            for k in range(2 * _AVERAGED + 1):
                total += shares[side, i + EXTRA, k] * on_wall[i + k]
                weight += shares[side, i + EXTRA, k]
            shear[side, i] = total / weight
