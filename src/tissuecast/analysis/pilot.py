"""Turns a budget into numbers of cheap and costly runs, from a few runs of each."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tissuecast.analysis import models
from tissuecast.analysis.columns import Array, Rows
from tissuecast.analysis.control_variates import slope
from tissuecast.analysis.ledger import Ledger
from tissuecast.analysis.scrambles import FEWEST_POINTS, SCRAMBLES
from tissuecast.core.errors import InputError, require_whole

REPEATS = 8
MOST_RUNS = 2**17
_PRICING_RUNS = 4
_HALVINGS = 24
# The pilot's figures are rough, and the costly model alone is the simpler estimator.
_WORTHWHILE = 0.8


@dataclass(frozen=True, eq=False)
class Trial:
    """A model's runs at the first points.

    Attributes:
        values: (point, column). The row of a failed run is NaN.
        gaps: How second runs differed from them, in as many rows as were repeated.
        price: Of one run.
    """

    values: Array
    gaps: Array
    price: float


def checked_counts(runs: object, most: int, costly: str = "costly") -> tuple[int, int]:
    """The two numbers of runs that a user gives. `costly` is what messages call the second."""
    if not (isinstance(runs, Sequence) and len(runs) == 2):
        raise InputError(f"runs is {runs!r}; expected (cheap, {costly}), such as (2000, 100).")
    many, few = runs
    require_whole(f"The number of {costly} runs", few, FEWEST_POINTS, most)
    if many != 0:
        require_whole("The number of cheap runs", many, few, most)
    return int(many), int(few)


def split(
    cheap: Ledger, costly: Ledger, budget: float, costs: Sequence[float] | None
) -> tuple[int, int]:
    """`choose`, after a pilot that the budget pays for. Its runs are the first of those counted."""

    def prices(n: int) -> tuple[float, float]:
        dear = costly.first(n)
        measured = cheap.first(n, dear.columns).seconds, dear.seconds
        return measured if costs is None else (costs[0], costs[1])

    pair = sum(prices(_PRICING_RUNS) if costs is None else costs)
    if budget < (least := (FEWEST_POINTS + REPEATS) * pair):
        raise InputError(
            f"The budget is {budget:g}, but the pilot alone takes about {least:.3g}. Raise it, or "
            "fit a surrogate, which needs fewer runs."
        )
    paired = 2 * FEWEST_POINTS if budget > 5 * least else FEWEST_POINTS
    trials = []
    for ledger, price in zip((costly, cheap), reversed(prices(paired)), strict=True):
        gaps = ledger.gaps(REPEATS, unless_exact=True)
        budget -= price * len(gaps)
        gaps = np.pad(gaps, ((0, REPEATS - len(gaps)), (0, 0)))
        trials.append(Trial(ledger.first(paired).values, gaps, price))
    return choose(costly.points(paired).to_numpy(), budget, *trials)


def choose(
    points: Array, budget: float, costly: Trial, cheap: Trial | None = None, *, both: bool = False
) -> tuple[int, int]:
    """The cheap and costly runs, the trials' included, that give the means their least error.

    There are no cheap runs where the costly model alone does about as well, unless `both`.
    """
    paired = len(points)
    known = ~np.isnan(costly.values.sum(axis=1))
    if cheap is not None:
        known &= ~np.isnan(cheap.values.sum(axis=1))
    points, y = points[known], costly.values[known]
    alone = _counts(paired, (budget - (cheap.price * paired if cheap else 0)) / costly.price)
    if len(y) < SCRAMBLES or not (varies := np.ptp(y, axis=0) > 0).any():
        return int(paired * both), paired if both else int(alone[-1])

    def error(values: Array, gaps: Array, n: Rows) -> Array:
        shares = _parts(points, values, gaps)[:, varies] / y.var(axis=0)[varies]
        return shares.mean(axis=1) @ _left_by_sobol(n, points.shape[1]) / n

    errors_alone = error(y, costly.gaps, alone)
    if cheap is not None:
        rise = slope(cheap.values[known], y)
        guess, guess_gaps = rise * cheap.values[known], rise * cheap.gaps
        n = _counts(paired, budget / (cheap.price + costly.price))
        many = _rounded((budget - costly.price * n) / cheap.price, n)
        errors = error(y - guess, costly.gaps - guess_gaps, n) + error(guess, guess_gaps, many)
        best = errors.argmin()
        if both or errors[best] < _WORTHWHILE * errors_alone.min():
            return int(many[best]), int(n[best])
    return 0, int(alone[errors_alone.argmin()])


def _parts(points: Array, values: Array, gaps: Array) -> Array:
    """Each column's variance in three rows: linear in the inputs, otherwise due to them, its own.

    Without `gaps`, all that is not linear is taken to be the simulator's own.
    """
    rest = total = values.var(axis=0, ddof=1)
    n, inputs = points.shape
    if n >= 3 * (inputs + 1):
        spread = points.std(axis=0)
        x = (points - points.mean(axis=0)) / np.where(spread > 0, spread, 1)
        x = np.column_stack([np.ones(n), x])
        slopes, _, rank, _ = np.linalg.lstsq(x, values)
        rest = np.minimum(np.square(values - x @ slopes).sum(axis=0) / (n - rank), total)
    own = np.fmin(models.own_variance(gaps), rest)
    return np.stack([total - rest, rest - own, own])


def _left_by_sobol(n: Rows, inputs: int) -> Array:
    """What `n` Sobol points leave of each of `_parts` in a mean, where random points leave 1.

    Halve an input's range k times. Where a cell holds an odd number of a scramble's points, one has
    no partner in the cell's other half, and leaves 3 / 4^(k + 1) of a trend's variance. So a few
    more points can be worse than a round number.
    """
    each, cells = n // SCRAMBLES, 2 ** np.arange(_HALVINGS)[:, None]
    unpaired = cells - abs(each % (2 * cells) - cells)
    linear = (0.75 * unpaired / cells**2).sum(axis=0) / each
    return np.stack([linear, each ** -min(1.0, 2 / inputs), np.ones(len(n))])


def _counts(least: int, most: float) -> Rows:
    return np.arange(least, int(_rounded(most, least)) + 1, SCRAMBLES)


def _rounded(runs: float | Array, least: int | Rows) -> Rows:
    return np.clip(np.floor(np.divide(runs, SCRAMBLES)) * SCRAMBLES, least, MOST_RUNS).astype(int)
