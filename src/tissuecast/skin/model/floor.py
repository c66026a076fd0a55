"""What lies underneath. The balloon cannot sink below its base, nor skin below where it began."""

from typing import NamedTuple

import numpy as np
from numba import njit

from tissuecast.skin.model.mesh import Mesh


class Floor(NamedTuple):
    cells: np.ndarray  # (node, 1) the nodes that it holds up
    levels: np.ndarray  # (node,) the z below which it pushes each
    spring: float  # N/mm


def make_floor(mesh: Mesh, spring: float) -> Floor:
    underside, balloon = mesh.skin[:, :, 0].ravel(), mesh.balloon.ravel()
    levels = np.append(mesh.nodes[underside, 2], np.zeros(len(balloon)))
    return Floor(np.append(underside, balloon)[:, None], levels, float(spring))


@njit(cache=True)
def floor_energy(floor: Floor, x: np.ndarray, gradient: np.ndarray, tangent: np.ndarray) -> float:
    """Adds the energy's gradient, and sets `tangent`, (node, 3, 1, 3, 1), unless it is empty."""
    energy = 0.0
    tangent[:] = 0
    for index in range(len(floor.cells)):
        node = floor.cells[index, 0]
        depth = floor.levels[index] - x[node, 2]
        if depth > 0:
            energy += floor.spring * depth**2 / 2
            gradient[node, 2] -= floor.spring * depth
            if len(tangent):
                tangent[index, 2, 0, 2, 0] = floor.spring
    return energy
