"""The stiffness matrix as a band: numbering the unknowns, assembling, and Cholesky's method."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.linalg.lapack import dpbtrf, dpbtrs

Blocks = Sequence[tuple[np.ndarray, np.ndarray]]
"""For each kind of element: its (element, n) nodes and its (element, 3, n, 3, n) tangents."""


class Factor(NamedTuple):
    band: np.ndarray
    unknowns: np.ndarray  # Where each unknown lies in the flattened (node, 3) coordinates.

    def solve(self, forces: np.ndarray) -> np.ndarray:
        """K⁻¹·forces, which is zero wherever the displacement is fixed."""
        solution, _ = dpbtrs(self.band, forces.ravel()[self.unknowns], lower=1, overwrite_b=1)
        displacements = np.zeros(forces.size)
        displacements[self.unknowns] = solution
        return displacements.reshape(forces.shape)


def factorise(blocks: Blocks, fixed: np.ndarray, places: np.ndarray) -> Factor | None:
    """Factorise the sum of `blocks`, or return None if it is not positive definite.

    Nodes are numbered in the order of their `places`, which should keep neighbours close.
    """
    coordinates = (3 * np.argsort(places, kind="stable")[:, None] + np.arange(3)).ravel()
    unknowns = coordinates[~fixed.ravel()[coordinates]]
    numbers = np.full(fixed.shape, -1)
    numbers.ravel()[unknowns] = np.arange(len(unknowns))
    band = np.zeros((len(unknowns), 1 + max(_reach(cells, numbers) for cells, _ in blocks)))
    for cells, tangents in blocks:
        _add(cells, tangents, numbers, band)
    factor, failed = dpbtrf(band.T, lower=1, overwrite_ab=1)
    return None if failed else Factor(factor, unknowns)


@njit(cache=True)
def centre_places(cells: np.ndarray, places: np.ndarray, first: int) -> None:
    """Move each node from `first` on to midway between its farthest neighbours in `cells`.

    This keeps the band narrow as the balloon's nodes slide under the skin's.
    """
    for _ in range(4):
        low, high = np.full(len(places), np.inf), np.full(len(places), -np.inf)
        for cell in range(len(cells)):
            least, most = np.inf, -np.inf
            for node in cells[cell]:
                least, most = min(least, places[node]), max(most, places[node])
            for node in cells[cell]:
                low[node], high[node] = min(low[node], least), max(high[node], most)
        for node in range(first, len(places)):
            places[node] = (low[node] + high[node]) / 2


@njit(cache=True)
def _reach(cells: np.ndarray, numbers: np.ndarray) -> int:
    reach = 0
    for cell in range(len(cells)):
        least, most = numbers.size, 0
        for a in range(cells.shape[1]):
            for i in range(3):
                number = numbers[cells[cell, a], i]
                if number >= 0:
                    least, most = min(least, number), max(most, number)
        reach = max(reach, most - least)
    return reach


@njit(cache=True)
def _add(cells: np.ndarray, tangents: np.ndarray, numbers: np.ndarray, band: np.ndarray) -> None:
    count = cells.shape[1]
    rows = np.empty((3, count), np.int64)
    for cell in range(len(cells)):
        for i in range(3):
            for a in range(count):
                rows[i, a] = numbers[cells[cell, a], i]
        for i in range(3):
            for a in range(count):
                column = rows[i, a]
                if column < 0:
                    continue
                for j in range(3):
                    for b in range(count):
                        if rows[j, b] >= column:
                            band[column, rows[j, b] - column] += tangents[cell, i, a, j, b]
