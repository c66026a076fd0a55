"""A tape laid on the outer surface of the skin, through the middle of the base."""

import numpy as np

from tissuecast.skin.model.mesh import Mesh

MARKS = 49
"""Pairs of marks for which a tape is read, evenly spaced from the middle out to the clamp."""


class Tape:
    """One line of the mesh, across the base or along it.

    Attributes:
        span_mm: The distance at rest between the outermost pair of marks.
    """

    def __init__(self, mesh: Mesh, direction: str) -> None:
        surface = mesh.skin[:, :, -1]
        middle = 0 if mesh.quarter else len(surface) // 2
        if direction == "across":
            self._nodes = surface[:, 0]
        else:
            self._nodes, middle = surface[middle], 0
        self._rest_mm = self._chords(mesh.nodes)
        places = np.append(0, self._rest_mm.cumsum())
        distances = abs(places - places[middle])
        self.span_mm = 2 * distances.max()
        reaches = np.linspace(0, distances.max(), MARKS)[:, None]
        nearer = np.minimum(distances[:-1], distances[1:])
        # The share of each chord that lies between each pair of marks, mirror image included.
        self._shares = np.clip((reaches - nearer) / self._rest_mm, 0, 1) * (1 if middle else 2)

    def lengthening_mm(self, x: np.ndarray) -> np.ndarray:
        """How much further apart than at rest each pair of marks is, with the nodes at `x`."""
        return self._shares @ (self._chords(x) - self._rest_mm)

    def _chords(self, x: np.ndarray) -> np.ndarray:
        return np.linalg.norm(np.diff(x[self._nodes], axis=0), axis=1)
