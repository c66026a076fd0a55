"""Well-spread points in the unit cube."""

import numpy as np
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from scipy.stats import qmc

from tissuecast.core.errors import require_seed, require_whole

Seed = int | np.random.SeedSequence | np.random.Generator | None

_MOST_CHOSEN = 10_000
_MOST_POLISHED = 1000
_MOST_SWAPS = 300
_PARTNERS = 16


def seeded(seed: Seed) -> np.random.Generator:
    """NumPy's `default_rng`, but a bad seed is an `InputError`."""
    if not isinstance(seed, np.random.SeedSequence | np.random.Generator | None):
        require_seed(seed)
    return np.random.default_rng(seed)


def sobol(n: int, dimensions: int, seed: Seed) -> NDArray[np.float64]:
    """The first `n` points of a scrambled Sobol sequence."""
    sequence = qmc.Sobol(dimensions, rng=seeded(seed))
    # SciPy warns of a first draw that is no power of two. Any length is a valid design.
    return np.vstack([sequence.random(1), sequence.random(n - 1)]) if n > 1 else sequence.random(1)


def latin_hypercube(n: int, dimensions: int, seed: Seed) -> NDArray[np.float64]:
    """A Latin hypercube with the ranks of a Sobol design, whose close points are then parted."""
    rng = seeded(seed)
    slices = sobol(n, dimensions, rng).argsort(axis=0).argsort(axis=0)
    points = (slices + rng.random((n, dimensions))) / n
    if dimensions > 1 and 2 < n <= _MOST_POLISHED:
        _part_close_points(points, rng)
    return points


def farthest_first(points: NDArray[np.float64], n: int) -> list[int]:
    """`n` rows: the most central, then each time the one farthest from all those chosen."""
    require_whole("The number of points to choose", n, 1, _MOST_CHOSEN)
    points = np.asfortranarray(points)  # NumPy is slow along a short last axis.
    chosen = [int(np.argmin(((points - points.mean(axis=0)) ** 2).sum(axis=1)))]
    gap = np.full(len(points), np.inf)
    while len(chosen) < n:
        gap = np.minimum(gap, ((points - points[chosen[-1]]) ** 2).sum(axis=1))
        gap[chosen[-1]] = -1
        chosen.append(int(gap.argmax()))
    return chosen


def _part_close_points(points: NDArray[np.float64], rng: np.random.Generator) -> None:
    """Lower the sum over pairs of distance^-8 (Morris and Mitchell's criterion), in place.

    Swapping one coordinate between two points keeps the design Latin, and leaves the distance
    between those two as it was.
    """
    n, dimensions = points.shape
    squares = cdist(points, points, "sqeuclidean")
    np.fill_diagonal(squares, np.inf)
    energy = _energy(squares)
    crowding = energy.sum(axis=1)
    trials = np.arange(_PARTNERS)
    for _ in range(min(10 * n, _MOST_SWAPS)):
        i = int(np.argmax(crowding * rng.random(n)))
        partners = (i + rng.integers(1, n, _PARTNERS)) % n
        axes = rng.integers(dimensions, size=_PARTNERS)
        along = points.T[axes]
        change = (along - points[partners, axes, None]) ** 2 - (along - along[:, [i]]) ** 2
        change[:, i] = change[trials, partners] = 0
        moved = np.stack([squares[i] + change, squares[partners] - change])
        gain = crowding[i] + crowding[partners] - _energy(moved).sum(axis=(0, 2))
        best = gain.argmax()
        if gain[best] > 0:
            pair = [i, partners[best]]
            points[pair, axes[best]] = points[pair[::-1], axes[best]]
            squares[pair], squares[:, pair] = moved[:, best], moved[:, best].T
            fresh = _energy(moved[:, best])
            crowding += (fresh - energy[pair]).sum(axis=0)
            crowding[pair] = fresh.sum(axis=1)
            energy[pair], energy[:, pair] = fresh, fresh.T


def _energy(squared_distances: NDArray[np.float64]) -> NDArray[np.float64]:
    return 1 / np.square(np.square(squared_distances))
