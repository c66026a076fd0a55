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
from numba import intp, uintp
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.dissection import ROWS, Indices, dissect
from tissuecast.stent.model.frontal import Factors, Singles
from tissuecast.stent.model.lumen import Array

Mask = NDArray[np.bool_]

AXIS = (ROWS - 1) / 2
"""The height of the vessel's axis, counted in rows."""
EXTRA = 2
"""Columns of the grid beyond each end of the lumen."""

_CELL_RADIUS = 1.5
_AVERAGED = 4
_NEAREST = 0.02
_STRIP_DEPTH = 7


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
        self._blood = np.zeros(self.columns * ROWS, np.bool_)
        self._shares = np.zeros((2, self.columns, 2 * _AVERAGED + 1))
        _wall_gains(self.walls, self.spans, self._gains, self._blood)
        _wall_shares(self.walls, self._shares)

    def parabolic(self) -> Array:
        """The stream function of a parabolic profile in every column."""
        lower, upper = self.walls[:, :, None]
        across = np.clip((np.arange(ROWS) - lower) / (upper - lower), 0, 1)
        return np.ravel(across**2 * (3 - 2 * across))

    def evaluate(self, psi: Array, reynolds: float, omega: Array, residual: Array) -> None:
        """Give `psi` its boundary values, and fill in its `omega` and `residual`."""
        _evaluate(self.walls, self.spans, self._gains, self._blood, psi, reynolds, omega, residual)

    def nodes(self) -> Indices:
        """The nodes at which psi is unknown."""
        unknown = self._blood[EXTRA * ROWS : -EXTRA * ROWS]
        return np.flatnonzero(unknown).astype(np.int32) + EXTRA * ROWS

    def strips(self, earlier: "Channel") -> Indices:
        """The unknown nodes near the walls, wherever those differ from the `earlier` ones."""
        nodes = np.empty(self.columns * ROWS, np.int32)
        return nodes[: _strips(self.walls != earlier.walls, self.spans, earlier.spans, nodes)]

    def linearised(self, nodes: Indices, psi: Array, omega: Array, reynolds: float) -> Factors:
        """The inverse Jacobian at `nodes`, with the rest held."""
        tree = dissect(nodes, self.columns)
        stencils = np.empty((nodes.size, 13), np.float32)
        _jacobian(tree.nodes, self._gains, self._blood, psi, omega, reynolds, stencils)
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
def _wall_gains(walls: Array, spans: Indices, gains: Array, blood: Mask) -> None:
    """The factors that turn the five-point Laplacian of psi into omega.

    At a distance d from a wall without slip, psi differs from the wall's value by omega d^2 / 2.
    The Laplacian misses that part at nodes inside the wall, where psi is constant. The gains
    restore it, which makes omega exact for uniform shear along a straight wall of any slope.
    """
    columns = walls.shape[1]
    for i in range(1, columns - EXTRA):
        for j in range(spans[0, i], spans[1, i]):
            gains[uintp(i * ROWS + j)], blood[uintp(i * ROWS + j)] = 1.0, True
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
        gains[j], blood[j] = gains[j - ROWS], blood[j - ROWS]


@kernel
def _upwinding(peclet: float) -> tuple[float, float]:
    """The diffusion that is added along one axis, and its derivative.

    There is none up to a cell Peclet number of 1, and from 3 on it amounts to upwinding, so that
    the jet from a narrow throat does not oscillate from node to node.
    """
    half = abs(peclet) / 2
    blend = min(max(half - 0.5, 0.0), 1.0)
    return blend * blend / 2 + max(half - 1.5, 0.0), blend / 2 if peclet > 0 else -blend / 2


@kernel
def _around(field: Array | Mask, node: int) -> tuple[float, float, float, float, float]:
    """The values at a node and to its west, east, south and north."""
    return (
        field[uintp(node)], field[uintp(node - ROWS)], field[uintp(node + ROWS)],
        field[uintp(node - 1)], field[uintp(node + 1)],
    )  # fmt: skip


@kernel
def _couplings(blood: Mask, node: int, u: float, v: float) -> tuple[float, float, float, float]:
    """How strongly omega passes to a node from its west, east, south and north.

    From inside a wall it only diffuses. That keeps the equations linear in the wall's omega,
    whose gain can be thousands.
    """
    _, west, east, south, north = _around(blood, node)
    along, across = _upwinding(u)[0], _upwinding(v)[0]
    return (
        1 + west * (along + u / 2), 1 + east * (along - u / 2),
        1 + south * (across + v / 2), 1 + north * (across - v / 2),
    )  # fmt: skip


@kernel
def _evaluate(
    walls: Array, spans: Indices, gains: Array, blood: Mask, psi: Array, reynolds: float,
    omega: Array, residual: Array,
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
            w, e, s, n = _couplings(blood, node, u, v)
            residual[uintp(node)] = (
                w * (west - here) + e * (east - here) + s * (south - here) + n * (north - here)
            )


@kernel
def _jacobian(
    nodes: Indices, gains: Array, blood: Mask, psi: Array, omega: Array, reynolds: float,
    stencils: Singles,
) -> None:  # fmt: skip
    """The derivatives of each node's residual by psi, in the order of `STENCIL`."""
    last = psi.size // ROWS - EXTRA - 1
    for k in range(nodes.size):
        node = intp(nodes[k])
        _, west, east, south, north = _around(psi, node)
        u, v = reynolds * (north - south) / 2, reynolds * (west - east) / 2
        here, west, east, south, north = _around(omega, node)
        _, w, e, s, n = _around(blood, node)
        w, e, s, n = w * (west - here), e * (east - here), s * (south - here), n * (north - here)
        by_u = reynolds / 2 * (_upwinding(u)[1] * (w + e) + (w - e) / 2)
        by_v = reynolds / 2 * (_upwinding(v)[1] * (s + n) + (s - n) / 2)
        # The derivatives by the Laplacian of psi at the five nodes.
        here, west, east, south, north = _around(gains, node)
        w, e, s, n = _couplings(blood, node, u, v)
        c = -here * (w + e + s + n)
        w, e, s, n = w * west, e * east, s * south, n * north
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
def _strips(moved: Mask, spans: Indices, earlier: Indices, nodes: Indices) -> int:
    count, columns = 0, spans.shape[1]
    for i in range(EXTRA, columns - EXTRA):
        below, above = 0, ROWS
        for other in range(max(i - _STRIP_DEPTH + 1, 0), min(i + _STRIP_DEPTH, columns)):
            depth = _STRIP_DEPTH - (other - i) ** 2 // _STRIP_DEPTH
            if moved[0, other]:
                below = max(below, max(spans[0, other], earlier[0, other]) + depth)
            if moved[1, other]:
                above = min(above, min(spans[1, other], earlier[1, other]) - depth)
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
