"""Sobol points in independent scrambles, whose disagreement measures an estimate's error."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special
from scipy.stats import qmc

from tissuecast.analysis.columns import Array, Rows
from tissuecast.core.errors import require_seed
from tissuecast.core.space import Space, require_points

SCRAMBLES = 8
FEWEST_POINTS = 2 * SCRAMBLES
_ROUNDS = 6
_REVERSED_BYTE = np.array([int(f"{byte:08b}"[::-1], 2) for byte in range(256)], np.uint8)


def unit_points(n: int, dimensions: int, seed: int) -> Array:
    """`n` points of the unit cube, row i from scramble i mod 8. More points start with these."""
    each = -(-n // SCRAMBLES)
    sequence = qmc.Sobol(dimensions, scramble=False, bits=32)
    plain = sequence.random_base2(int(each - 1).bit_length())[:each]
    digits = np.repeat(_reversed((plain * 2.0**32).astype(np.uint32))[:, None], SCRAMBLES, axis=1)
    # Owen's nested scramble by hashing: with the digits reversed, sums and products let each one
    # flip according to those before it. SciPy's linear scrambles often agree exactly on a smooth
    # model while all being wrong, which gives intervals of no width.
    keys = stream(seed, 0).integers(2**32, size=(_ROUNDS, 2, *digits.shape[1:]), dtype=np.uint32)
    for shift, factor in keys:
        digits += shift
        digits ^= digits * (factor << 1)
    return (_reversed(digits).reshape(each * SCRAMBLES, dimensions)[:n] + 0.5) / 2.0**32


def _reversed(digits: NDArray[np.uint32]) -> NDArray[np.uint32]:
    return _REVERSED_BYTE[digits.byteswap().view(np.uint8)].view(np.uint32)


def points(space: Space, n: int, seed: int) -> pd.DataFrame:
    """`unit_points` in `space`, indexed by `run`."""
    require_points(n, len(space))
    return space.from_unit(unit_points(n, len(space), seed)).rename_axis("run")


def scramble_means(values: NDArray[Any], scramble: Rows) -> Array:
    """The mean of each scramble's rows of `values`."""
    return np.stack([values[scramble == each].mean(axis=0) for each in range(SCRAMBLES)])


def standard_error(pooled: Array, each: Sequence[Array] | Array) -> Array:
    """Of a statistic of all points, from the same statistic of each scramble.

    Deviations are taken from the pooled value, so a bias of small samples widens the error. So
    does their skewness, by the Edgeworth term of Student's t at 95%: outputs have long tails.
    """
    count = len(each)
    deviations = np.subtract(each, pooled)
    spread = np.sqrt(np.square(deviations).mean(axis=0))
    scores = deviations / np.where(spread > 0, spread, 1)
    skewness = (scores * scores * scores).mean(axis=0) * np.sqrt(count * (count - 1)) / (count - 2)
    t = special.stdtrit(count - 1, 0.975)
    return (
        spread / np.sqrt(count - 1) * (1 + abs(skewness) * (2 * t + 1 / t) / (6 * np.sqrt(count)))
    )


def stream(seed: int, *key: int) -> np.random.Generator:
    """One of a seed's independent generators. None is the generator of a simulator's run."""
    require_seed(seed)
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(0, 0, 0, *key)))


def derived_seed(seed: int, *key: int) -> int:
    """`stream`, for a callee that takes a whole number."""
    return int(stream(seed, *key).integers(2**63))
