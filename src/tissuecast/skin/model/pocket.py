"""The rigid pocket round the expander, as penalties on nodes.

The balloon cannot sink below its base, nor skin below where it began. Under stiff skin a full
balloon would squeeze out beneath the clamp, so the pocket has a side there too.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.skin.model.mesh import Mesh


class Pocket(NamedTuple):
    cells: np.ndarray  # (node, 1) the balloon's nodes, then those of the skin's underside
    levels: np.ndarray  # (node,) the z below which the floor pushes each
    balloon_nodes: int
    side: np.ndarray  # (point, 2) the clamp's outline, clockwise
    rim: float  # The z at which the side ends.
    spring: float  # N/mm


def make_pocket(mesh: Mesh, spring: float) -> Pocket:
    underside, balloon = mesh.skin[:, :, 0], mesh.balloon.ravel()
    left = underside[0, : 0 if mesh.quarter else -1]
    clamp = np.concatenate([left, underside[:, -1], underside[-1, -2::-1]])
    return Pocket(
        np.append(balloon, underside)[:, None],
        np.append(np.zeros(len(balloon)), mesh.nodes[underside, 2]),
        len(balloon),
        np.ascontiguousarray(mesh.nodes[clamp, :2]),
        float(mesh.nodes[:, 2].max()),
        float(spring),
    )


@kernel
def _beyond(side: np.ndarray, x: float, y: float) -> tuple[float, float, float]:
    """How far (x, y) lies outside the nearest piece of the side, and that piece's normal."""
    least = math.inf
    outside = nx = ny = 0.0
    for piece in range(len(side) - 1):
        tx, ty = side[piece + 1, 0] - side[piece, 0], side[piece + 1, 1] - side[piece, 1]
        dx, dy = x - side[piece, 0], y - side[piece, 1]
        along = min(max((dx * tx + dy * ty) / (tx**2 + ty**2), 0.0), 1.0)
        squared = (dx - along * tx) ** 2 + (dy - along * ty) ** 2
        if squared < least:
            least = squared
            length = math.sqrt(tx**2 + ty**2)
            nx, ny = -ty / length, tx / length
            outside = dx * nx + dy * ny
    return outside, nx, ny


@kernel
def pocket_energy(
    pocket: Pocket, x: np.ndarray, gradient: np.ndarray, tangent: np.ndarray
) -> float:
    """Adds the energy's gradient, and sets `tangent`, (node, 3, 1, 3, 1), unless it is empty.

    At s beyond the side and t below its rim the squared depth is s²t²/(s² + t²), which rounds the
    corner between them.
    """
    energy, k = 0.0, pocket.spring
    tangent[:] = 0
    for index in range(len(pocket.cells)):
        node = pocket.cells[index, 0]
        depth = pocket.levels[index] - x[node, 2]
        if depth > 0:
            energy += k * depth**2 / 2
            gradient[node, 2] -= k * depth
            if len(tangent):
                tangent[index, 2, 0, 2, 0] = k
        t = pocket.rim - x[node, 2]
        if index >= pocket.balloon_nodes or t <= 0:
            continue
        s, nx, ny = _beyond(pocket.side, x[node, 0], x[node, 1])
        if s <= 0:
            continue
        q, out, down = s**2 + t**2, (nx, ny, 0.0), (0.0, 0.0, -1.0)
        energy += k * (s * t) ** 2 / (2 * q)
        for i in range(3):
            gradient[node, i] += k * s * t * (t**3 * out[i] + s**3 * down[i]) / q**2
            for j in range(3 if len(tangent) else 0):
                tangent[index, i, 0, j, 0] += (k / q**3) * (
                    t**4 * (t**2 - 3 * s**2) * out[i] * out[j]
                    + s**4 * (s**2 - 3 * t**2) * down[i] * down[j]
                    + 4 * (s * t) ** 3 * (out[i] * down[j] + down[i] * out[j])
                )
    return energy
