"""Sobol points in independent scrambles, whose disagreement measures an estimate's error."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from tissuecast.analysis.columns import Array
from tissuecast.core import designs
from tissuecast.core.errors import InputError
from tissuecast.core.space import MOST_POINTS, Space

SCRAMBLES = 8
FEWEST_POINTS = 2 * SCRAMBLES


def unit_points(n: int, dimensions: int, seed: int) -> Array:
    """`n` points of the unit cube, row i from scramble i mod 8. More points start with these."""
    whole("The number of points", n, FEWEST_POINTS, MOST_POINTS)
    each = -(-n // SCRAMBLES)
    scrambles = [designs.sobol(each, dimensions, stream(seed, 0, r)) for r in range(SCRAMBLES)]
    return np.stack(scrambles, axis=1).reshape(-1, dimensions)[:n]


def points(space: Space, n: int, seed: int) -> pd.DataFrame:
    """`unit_points` in `space`, indexed by `run`."""
    return space.from_unit(unit_points(n, len(space), seed)).rename_axis("run")


def standard_error(pooled: Array, each: Sequence[Array] | Array) -> Array:
    """Of a statistic of all points, from the same statistic of each scramble.

    Deviations are taken from the pooled value, so a bias of small samples widens the error.
    """
    return np.sqrt(np.square(np.subtract(each, pooled)).mean(axis=0) / (len(each) - 1))


def stream(seed: int, *key: int) -> np.random.Generator:
    """One of a seed's independent generators. None is the generator of a simulator's run."""
    whole("seed", seed, 0, 2**128)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0, 0, 0, *key)))


def derived_seed(seed: int, *key: int) -> int:
    """`stream`, for a callee that takes a whole number."""
    return int(stream(seed, *key).integers(2**63))


def whole(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise InputError(f"{name} is {value!r}; expected a whole number from {least} to {most:,}.")
