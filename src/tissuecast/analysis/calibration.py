"""Narrows uncertain inputs to those that agree with measurements."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import special

from tissuecast.analysis import models, scrambles, tempering
from tissuecast.analysis import observations as measured
from tissuecast.analysis.columns import Array
from tissuecast.analysis.models import Answer, Model, Running, SurrogateLike
from tissuecast.analysis.observations import Misfit, Observation
from tissuecast.analysis.screening import Screen
from tissuecast.analysis.tempering import POPULATIONS
from tissuecast.core.errors import InputError, require_room, require_whole
from tissuecast.core.limits import tails
from tissuecast.core.progress import Progress, silent
from tissuecast.core.space import Space
from tissuecast.running.runner import check_options

_WORST_R_HAT = 1.01
_FEWEST_DISTINCT = 200
# Each try's factor on the number of particles, and its most moves in a stage.
_EFFORTS = ((1, 18), (3, 60))
_INFORMED = 0.1
_MOST_MISSES = 20_000_000


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """What `calibrate` returns.

    Attributes:
        draws: Equally likely joint draws, with one column for each input.
        shift: For each input, the largest change that the observations made to the chance of its
            lying below any value: 0 is none, and 1 the most.
        fit: A row for each observation: the model's value over the draws (`fitted`, `low`, `high`)
            and over the prior (`prior_low`, `prior_high`), and a `verdict`. That is "used", unless
            it was set aside as "impossible" for any inputs, "conflicting" with other observations,
            or "doubted" as one of a series that mostly failed.
        r_hat: How well independent populations of draws agree. At most 1.01; 1 is perfectly.
        evaluations: How many runs or predictions it took.
        notes: Sentences on whatever limits the trust that the result deserves.
    """

    draws: pd.DataFrame
    shift: pd.Series
    fit: pd.DataFrame
    r_hat: float
    evaluations: int
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return "\n".join([repr(self.table), *self.notes])

    @cached_property
    def space(self) -> Space:
        """The draws as a `Space`, to propagate or to calibrate further."""
        return Space.from_draws(self.draws)

    @property
    def mean(self) -> pd.Series:
        return self.draws.mean()

    @property
    def sd(self) -> pd.Series:
        return self.draws.std()

    def interval(self, level: float = 0.95) -> tuple[pd.Series, pd.Series]:
        """The low and high ends between which each input lies with chance `level`."""
        low, high = tails(level)
        return self.draws.quantile(low), self.draws.quantile(high)

    @property
    def uninformed(self) -> tuple[str, ...]:
        """The inputs whose own distribution the observations left much as it was."""
        return tuple(self.shift.index[self.shift < _INFORMED])

    @property
    def table(self) -> pd.DataFrame:
        """Each input's mean, SD, median and 95% interval, and whether it was informed."""
        low, high = self.interval()
        parts = {"mean": self.mean, "sd": self.sd, "median": self.draws.median()}
        return pd.DataFrame(parts | {"low": low, "high": high, "informed": self.shift >= _INFORMED})


def calibrate(
    model: Model,
    space: Space,
    observations: Sequence[Observation],
    *,
    discrepancy: Mapping[str, float] | None = None,
    reject_outliers: bool = False,
    n: int = 2048,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    progress: Progress = silent,
) -> Posterior:
    """The distribution of the inputs, given the prior `space` and the `observations`.

    It takes tens of thousands of evaluations, so a simulator that is not quick needs a surrogate.

    Args:
        discrepancy: For an output, the SD of the simulator's own error against reality. Unlike
            the errors of measurements, it does not average out over many of them.
        reject_outliers: Leave out the observations that the model cannot explain. With none left,
            the result is the prior.
        n: The fewest draws to return.

    Raises:
        InputError: Also if the sampler does not converge.
    """
    models.check(model, space)
    measured.check(observations)
    require_whole("n", n, 1, 100_000)
    require_room(_MOST_MISSES, "Lower n", draws=n, observations=len(observations))
    check_options(workers, executor, None, progress)
    target = _Target(
        model, space, observations, discrepancy or {}, seed, Running(workers, executor)
    )
    whole, prior = target.misfit, scrambles.points(space, max(n, 4096), seed)
    expected = whole.misses(target.ask(prior) if reject_outliers else target.typical)
    errors = np.sqrt(whole.covariance.diagonal())
    screen = Screen([o.output for o in observations], expected, errors) if reject_outliers else None
    size = 2 * max(256, 32 * len(space), -(-n // (2 * POPULATIONS)))
    draws, answer, r_hat = _settle(target, screen, prior, size, progress)
    used = screen.used if screen else np.ones(len(observations), bool)

    notes = models.cautions(answer.failures[:0], answer.extrapolated, len(draws))
    if target.failed:
        notes += (
            f"{target.failed:,} of {target.evaluations:,} runs failed, and their inputs are taken "
            f"to be impossible. The first: {target.first_reason}.",
        )
    if not used.all():
        notes += (
            f"The model cannot explain {(~used).sum()} of the {len(used)} observations, which "
            "were left out: see `fit`. Check them, or widen the space.",
        )
    elif miss := whole.excess(answer):
        notes += (
            f"Even the best inputs miss the observations by {miss:.1f} standard errors, so this "
            "posterior is too narrow or wrong. Check the observations' units, widen the space, or "
            "allow a discrepancy.",
        )
    fit = _fit(observations, whole.misses(answer), expected)
    fit["verdict"] = screen.verdicts if screen else "used"
    return Posterior(draws, _shift(draws, prior), fit, r_hat, target.evaluations, notes)


class _Target:
    """The likelihood as the sampler wants it, and a count of what it cost."""

    def __init__(
        self,
        model: Model,
        space: Space,
        observations: Sequence[Observation],
        discrepancy: Mapping[str, float],
        seed: int,
        running: Running,
    ) -> None:
        self._model, self._space, self._seed, self._running = model, space, seed, running
        self.evaluations, self.failed, self.first_reason = 0, 0, ""
        points = scrambles.points(space, 128, seed)
        self.typical = typical = models.ask(model, points, seed, running)
        self._columns, functions = typical.columns, None
        if isinstance(model, SurrogateLike):
            functions = models.realise(model, points, 32, seed, typical.columns)
        self.misfit = Misfit(observations, discrepancy, typical, functions)

    def ask(self, points: pd.DataFrame) -> Answer:
        # A random simulator needs new random numbers in every call, which keeps the moves exact.
        seed = scrambles.derived_seed(self._seed, 6, self.evaluations)
        answer = models.ask(self._model, points, seed, self._running, self._columns)
        self.evaluations += len(points)
        if len(answer.failures):
            self.failed += len(answer.failures)
            self.first_reason = self.first_reason or models.reason(answer.failures)
        return answer

    def sample(
        self, factor: int, size: int, moves: int, progress: Progress
    ) -> tuple[pd.DataFrame, float, str | None]:
        """Draws, their R-hat, and what is wrong with them if they have not converged."""
        space, rng = self._space, scrambles.stream(self._seed, 5, factor)
        shape = factor * size, len(space)
        particles = tempering.sample(self._log_likelihood, shape, moves, rng, progress)
        draws = space.from_unit(special.ndtr(particles.z.reshape(-1, len(space))))
        return draws, particles.r_hat, _fault(particles, draws, space)

    def _log_likelihood(self, z: Array) -> Array:
        return self.misfit(self.ask(self._space.from_unit(special.ndtr(z))))[1]


def _settle(
    target: _Target, screen: Screen | None, prior: pd.DataFrame, size: int, progress: Progress
) -> tuple[pd.DataFrame, Answer, float]:
    """Draws that have converged on observations that pass the screen, their answer, and R-hat."""
    whole, efforts = target.misfit, list(_EFFORTS)
    while not screen or screen.used.any():
        target.misfit = misfit = whole.only(screen.used) if screen else whole
        factor, moves = efforts[0]
        draws, r_hat, fault = prior, 1.0, None
        if len(prior.columns):
            draws, r_hat, fault = target.sample(factor, size, moves, progress)
        answer = target.ask(draws)
        scattered = bool(misfit.excess(answer))
        if screen and screen.reject(misfit.misses(answer), misfit.covariance, scattered):
            continue
        if not fault:
            return draws, answer, r_hat
        if not (efforts := efforts[1:]):
            raise InputError(
                f"The calibration did not converge: {fault}. The observations pin the inputs more "
                "tightly than it can follow. Check each sd and its unit, allow a discrepancy, or "
                "calibrate fewer inputs."
            )
    return prior, target.ask(prior), 1.0


def _fault(particles: tempering.Particles, draws: pd.DataFrame, space: Space) -> str | None:
    if not particles.finished:
        return "the draws never reached the observations"
    # Independent inputs may be discrete, and then many equal draws are no fault.
    rows = particles.z.reshape(len(draws), -1) if space.independent else draws.to_numpy()
    if (distinct := len(pd.DataFrame(rows).drop_duplicates())) < _FEWEST_DISTINCT:
        return f"only {distinct} draws differ from one another"
    if not particles.r_hat <= _WORST_R_HAT:
        return f"independent populations disagree, with R-hat {particles.r_hat:.3f} above 1.01"
    return None


def _fit(observations: Sequence[Observation], after: Array, before: Array) -> pd.DataFrame:
    """The model's values of the observations, from its misses after calibrating and before."""
    observed = np.array([o.value for o in observations], float)
    low, high = np.quantile(observed - after, tails(0.95), axis=0)
    prior_low, prior_high = np.quantile(observed - before, tails(0.95), axis=0)
    fitted = {"fitted": observed - after.mean(axis=0), "low": low, "high": high}
    return pd.DataFrame(fitted | {"prior_low": prior_low, "prior_high": prior_high})


def _shift(posterior: pd.DataFrame, prior: pd.DataFrame) -> pd.Series:
    """The Kolmogorov-Smirnov distance between each input's draws."""
    shifts = {}
    for name in posterior:
        one, other = np.sort(posterior[name]), np.sort(prior[name])
        both = np.concatenate([one, other])
        below = [np.searchsorted(draws, both, "right") / len(draws) for draws in (one, other)]
        shifts[name] = abs(below[0] - below[1]).max()
    return pd.Series(shifts, name="shift", dtype=float)
