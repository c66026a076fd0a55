"""Turns a budget into numbers of cheap and costly runs, from a few runs of each."""

from collections.abc import Sequence

import numpy as np

from tissuecast.analysis import models
from tissuecast.analysis.columns import Array
from tissuecast.analysis.control_variates import slope
from tissuecast.analysis.ledger import Ledger
from tissuecast.analysis.scrambles import FEWEST_POINTS, SCRAMBLES
from tissuecast.core.errors import InputError

REPEATS = 8
MOST_RUNS = 2**17
_PRICING_RUNS = 4
# The pilot's figures are rough, and the costly model alone is the simpler estimator.
_WORTHWHILE = 0.8


def split(
    cheap: Ledger, costly: Ledger, inputs: int, budget: float, costs: Sequence[float] | None
) -> tuple[int, int]:
    """The cheap and costly runs that give the means their least error. No cheap runs is an option.

    The budget pays for the pilot too, whose runs are the first of those counted here.
    """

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
    low, high = prices(paired)
    c, y = cheap.first(paired).values, costly.first(paired).values
    c_gaps, y_gaps = (model.gaps(REPEATS, unless_exact=True) for model in (cheap, costly))
    left = budget - low * len(c_gaps) - high * len(y_gaps)
    alone = _rounded((left - low * paired) / high, paired)

    both = ~np.isnan(c[:, 0] + y[:, 0])
    if both.sum() < SCRAMBLES or not (varies := np.ptp(y[both], axis=0) > 0).any():
        return 0, int(alone)
    c, y = c[both], y[both]
    rise = slope(c, y)
    c_gaps, y_gaps = (np.pad(g, ((0, REPEATS - len(g)), (0, 0))) for g in (c_gaps, y_gaps))

    def error(values: Array, gaps: Array, n: Array) -> Array:
        """The variance of a mean over `n` points, as a share of the costly variance.

        Sobol points thin out what depends smoothly on the inputs, the more so the fewer those
        are. They do nothing for a simulator's own randomness.
        """
        total = values.var(axis=0)
        own = np.fmin(models.own_variance(gaps), total)
        total, own = (np.mean(part[varies] / y.var(axis=0)[varies]) for part in (total, own))
        return (own + (total - own) * (n / SCRAMBLES) ** -min(1, 2 / inputs)) / n

    n = _rounded(np.geomspace(paired, max(paired, left / (low + high)), 200), paired)
    many = _rounded((left - high * n) / low, n)
    errors = error(y - rise * c, y_gaps - rise * c_gaps, n) + error(rise * c, rise * c_gaps, many)
    best = errors.argmin()
    if errors[best] < _WORTHWHILE * error(y, y_gaps, alone):
        return int(many[best]), int(n[best])
    return 0, int(alone)


def _rounded(runs: float | Array, least: int | Array) -> Array:
    return np.clip(np.floor(np.divide(runs, SCRAMBLES)) * SCRAMBLES, least, MOST_RUNS)
