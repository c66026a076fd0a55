"""Rows of finite volumes that are fine near the beam and grow away from it."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.linalg import eigh_tridiagonal
from scipy.special import ndtr

from tissuecast.core.errors import InputError
from tissuecast.laser.model.exposure import Array

MOST_CELLS = 1500


@dataclass(frozen=True, eq=False)
class Axis:
    """Cells between `edges`, whose temperatures stand at `nodes`. Both ends are insulated."""

    nodes: Array
    edges: Array

    @classmethod
    def across(cls, low: float, high: float, cell: float, reach: float, growth: float) -> "Axis":
        """Even cells from `low` to `high`, then growing ones for `reach` further on each side."""
        core = (high - low) / 2
        half = _half_steps(lambda x: cell + growth * max(x - core, 0), core + reach)
        points = (low + high) / 2 + np.concatenate([-half[:0:-1], half])
        return cls(points[1::2], points[::2])

    @classmethod
    def down(cls, spacing: Callable[[float], float], depth: float) -> "Axis":
        """Cells from the surface, where the first node lies, to `depth` or just beyond."""
        points = _half_steps(spacing, depth)
        return cls(points[::2], np.append(0, points[1::2]))

    @classmethod
    def even(cls, nodes: Array) -> "Axis":
        half = (nodes[1] - nodes[0]) / 2
        return cls(nodes, np.append(nodes - half, nodes[-1] + half))

    def __len__(self) -> int:
        return len(self.nodes)

    @cached_property
    def widths(self) -> Array:
        return np.diff(self.edges)

    @cached_property
    def finest(self) -> float:
        return float(self.widths.min())

    def modes(self, loss: float = 0.0) -> tuple[Array, Array]:
        """The eigenvalues of −d²/dx², and its eigenvectors as columns with ∫φ² = 1.

        `loss` is H in du/dx = H u at the first edge.
        """
        conductance = 1 / np.diff(self.nodes)
        diagonal = np.append(loss, conductance) + np.append(conductance, 0)
        root = np.sqrt(self.widths)
        values, vectors = eigh_tridiagonal(
            diagonal / self.widths, -conductance / (root[1:] * root[:-1])
        )
        return np.maximum(values, 0), np.ascontiguousarray(vectors / root[:, None])

    @cached_property
    def cosines(self) -> tuple[Array, Array]:
        """`modes`, with each eigenvalue raised to the k² of the cosine that even cells sample."""
        values, vectors = self.modes()
        cell = self.finest
        return (2 / cell * np.arcsin(np.minimum(cell * np.sqrt(values) / 2, 1))) ** 2, vectors

    def interpolation(self, points: ArrayLike) -> Array:
        """The matrix from values at the nodes to values at `points`, held level past the ends."""
        return self._spline(np.minimum(np.maximum(points, self.nodes[0]), self.nodes[-1]))

    def view(self, points: ArrayLike, blur_variance: float) -> Array:
        """The matrix from amplitudes of `cosines` to values at `points` under a Gaussian blur."""
        values, vectors = self.cosines
        return self.interpolation(points) @ (vectors * np.exp(-values * blur_variance / 2))

    def shares(self, centres: Array, variance: float) -> Array:
        """The share of a Gaussian beam at each of `centres` that falls in each cell."""
        # A cell's own width spreads the beam by cell²/12, so that much is taken off first.
        spread = min(self.finest**2 / 12, variance)
        narrowed = math.hypot(variance - spread, spread / 50)
        below = ndtr((self.edges - centres[:, None]) / math.sqrt(narrowed))
        return below[:, 1:] - below[:, :-1]

    def absorbed(self, absorption: float) -> Array:
        """The share of the light that each layer takes. The last takes all that is left."""
        return -np.diff(np.exp(-absorption * self.edges[:-1]), append=0)

    @cached_property
    def _spline(self) -> CubicSpline:
        return CubicSpline(self.nodes, np.eye(len(self)))


def _half_steps(spacing: Callable[[float], float], length: float) -> Array:
    """A node at 0, then an edge and a node in turn, ending with an edge at or past `length`."""
    points = [0.0]
    while points[-1] < length or len(points) % 2 or len(points) < 8:
        points.append(points[-1] + spacing(points[-1]) / 2)
        if len(points) > MOST_CELLS:
            raise InputError(
                f"The heated region is {length / spacing(0):,.0f} cells long, too large "
                f"for the limit of {MOST_CELLS:,}. Shorten the path, or check its units."
            )
    return np.array(points)
