"""Cross-validation, which chooses how a level uses those below it and calibrates its intervals."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import special

from tissuecast.surrogates.kernel import Array
from tissuecast.surrogates.level import Level
from tissuecast.surrogates.likelihood import Solution, solve
from tissuecast.surrogates.runs import Runs
from tissuecast.surrogates.tuning import evidence, retune, tune

# NARGP keeps a matrix for each column.
MOST_NONLINEAR_ENTRIES = 50_000_000

_FOLDS = 5
# With more runs than this for each parameter, leaving a few out hardly moves the kernel.
_MOST_RETUNED_RUNS_PER_PARAMETER = 8
_MOST_RETUNED_RUNS = 200
# A more flexible method must win by a margin, since it wins more often by luck.
_HANDICAP = {"single": 1.0, "ar1": 1.1, "nargp": 1.3}
_FINALISTS_WITHIN = 1.25
_MOST_DOUBT = 0.5
# Costs in log likelihood: of fitting rho, and of doubting that the cheaper runs are exact.
_RHO_COST = 2.0
_SMOOTHING_COST = 4.0
# The mean of |z|³ for a standard normal z. Cubes weigh the tails that a 95% interval is about.
_NORMAL_CUBE = 2 * np.sqrt(2 / np.pi)
_LEAST_INFLATION = 0.5
_WIDENING = 0.8
_MOST_LENT = 10


@dataclass(frozen=True, eq=False)
class Checked:
    """A level, and how well it predicts each of its runs without having seen it.

    Attributes:
        error: (runs, columns) The run less its prediction.
        variance: The variance that the prediction claims for that error.
    """

    level: Level
    error: Array
    variance: Array


def fit_level(
    runs: Runs, cheaper: Sequence[Checked], method: str, kernel: str, *, costliest: bool
) -> Checked:
    """The level that predicts its own held-out runs best, of those that `method` allows."""
    candidates = _candidates(runs, cheaper, method, kernel)
    likeliest = min(candidate.surprise for candidate in candidates)

    def score(candidate: _Candidate) -> float:
        # A few held-out errors are a noisy guide, so the likelihood has a limited say as well.
        doubt = min(candidate.surprise - likeliest, _MOST_DOUBT)
        return candidate.rmse * _HANDICAP[candidate.level.method] * np.exp(doubt)

    # Retuning is costly, so it is spent only on the last level, on those that could still win.
    if costliest:
        limit = _FINALISTS_WITHIN * min(map(score, candidates))
        candidates = [candidate for candidate in candidates if score(candidate) <= limit]
        for candidate in candidates:
            candidate.retune_in_folds()
    return min(candidates, key=score).calibrated()


def _candidates(
    runs: Runs, cheaper: Sequence[Checked], method: str, kernel: str
) -> list["_Candidate"]:
    if not cheaper:
        return [_Candidate(runs, None, kernel)]
    if method == "nargp":
        below = _linear(runs, cheaper[-1], kernel).below if _rough(cheaper[-1]) else cheaper[-1]
        return [_Candidate(runs, below, kernel, nonlinear=True)]
    if method == "ar1":
        return [_linear(runs, cheaper[-1], kernel)]
    candidates = [_linear(runs, below, kernel) for below in cheaper]
    (n, d), m = runs.x.shape, runs.y.shape[1]
    # NARGP needs two runs for each of its parameters.
    if n >= 2 * (d + 3) and m * n**2 <= MOST_NONLINEAR_ENTRIES:
        candidates += [_Candidate(runs, c.below, kernel, nonlinear=True) for c in candidates]
    # Three runs cannot show that the cheaper level is of no use.
    return [_Candidate(runs, None, kernel), *candidates] if n > 3 else candidates


def _rough(below: Checked) -> bool:
    """Whether a level that is taken to be exact has detail that its mean smooths away."""
    level = below.level
    return not level.runs.noisy and np.mean(level.scatter_sd**2) > 0.1 * np.mean(below.error**2)


def _linear(runs: Runs, below: Checked, kernel: str) -> "_Candidate":
    """AR1. The cheap runs' detail helps if the costly simulator shares it, and harms if not."""
    smooth = _Candidate(runs, below, kernel)
    if not _rough(below):
        return smooth
    detailed = _Candidate(runs, replace(below, level=replace(below.level, recalls=True)), kernel)
    return detailed if detailed.surprise < smooth.surprise + _SMOOTHING_COST / len(runs) else smooth


class _Candidate:
    """One way to fit a level, with its leave-one-out errors."""

    def __init__(
        self, runs: Runs, below: Checked | None, kernel: str, *, nonlinear: bool = False
    ) -> None:
        if below is not None:
            runs = replace(runs, cheap=below.level.predict(runs.x).mean)
        self.runs, self.below = runs, below
        self.tuned = tune(runs, kernel, nonlinear)
        self.level = Level.conditioned(self.tuned.kernel, runs, below.level if below else None)
        self.error, self.variance = _leave_one_out(p.solution for p in self.level.processes)
        self.inherited, self.inherited_variance = np.zeros((2, *runs.y.shape))
        if below is not None and runs.cheap is not None:
            # A new point has no cheap run. So where a costly run has one, that is held out too.
            lower = below.level.runs
            shared, there = lower.find(runs.x)
            slope = self.level.slope_at_runs()[shared]
            unseen = lower.y[there] - below.error[there]
            self.inherited[shared] = slope * (runs.cheap[shared] - unseen)
            self.inherited_variance[shared] = slope**2 * below.variance[there]

    @cached_property
    def surprise(self) -> float:
        """-log L for each run, with the terms that differ between models with and without rho."""
        fits = [process.solution for process in self.level.processes]
        cost = np.mean([fit.cost for fit in fits]) + _RHO_COST * (self.below is not None)
        freedom = fits[0].freedom
        return float(cost + freedom / 2 * np.log(2 * np.pi * np.e / freedom)) / len(self.runs)

    @property
    def rmse(self) -> float:
        return float(np.sqrt(np.mean((self.error + self.inherited) ** 2)))

    def retune_in_folds(self) -> None:
        """Predict each run with a kernel that was retuned without it, where that can matter."""
        n, d = self.runs.x.shape
        most = min(_MOST_RETUNED_RUNS_PER_PARAMETER * (d + 3), _MOST_RETUNED_RUNS)
        if n > most or self.runs.freedom < 3:
            return
        folds = np.random.default_rng(0).permutation(n) % _FOLDS
        parts = self.runs.by_matrix(self.level.kernel.nonlinear)
        for fold in range(min(_FOLDS, n)):
            held = folds == fold
            kernel = retune(self.tuned, self.runs.rows(np.flatnonzero(~held)))
            error, variance = _leave_one_out(solve(kernel, part) for part in parts)
            self.error[held] = error[held]
            # If the retuned kernel claims less than the final one does, it is only half believed.
            claimed = np.sqrt(variance * np.minimum(variance, self.variance))
            self.variance[held] = claimed[held]

    def calibrated(self) -> Checked:
        """Scale the variance to the held-out errors, and widen it for what they cannot show."""
        kernel, (n, d) = self.level.kernel, self.runs.x.shape
        cubes = (self.error**2 / self.variance) ** 1.5 / _NORMAL_CUBE
        # The columns of a curve lend each other evidence. One where a lone run stands out, as when
        # growth first starts, errs without bound, and must not widen the rest by as much.
        sizes = cubes.mean(axis=0)
        most = _MOST_LENT * np.median(sizes)
        lent = cubes * np.divide(most, sizes, out=np.ones_like(sizes), where=sizes > most)
        cubes = (cubes + lent.mean(axis=1, keepdims=True)) / 2
        parameters = d * (1 + kernel.warped) + 2 * bool(kernel.second) + kernel.nonlinear
        student = special.stdtrit(self.runs.freedom, 0.975) / special.ndtri(0.975)
        widening = max(1 + _WIDENING * np.sqrt(parameters / (n * evidence(self.runs))), student)
        # Three small errors are too little to narrow an interval on.
        least = _LEAST_INFLATION if n > 3 else 2

        def inflation(mean_cube: Array) -> Array:
            return widening**2 * np.maximum(np.cbrt(mean_cube) ** 2, least)

        # A run's own error has no say in the interval that it is checked against.
        variance = self.variance * inflation((cubes.sum(axis=0) - cubes) / (n - 1))
        level = replace(self.level, inflation=inflation(cubes.mean(axis=0)))
        return Checked(level, self.error + self.inherited, variance + self.inherited_variance)


def _leave_one_out(fits: Iterable[Solution]) -> tuple[Array, Array]:
    errors, variances = zip(*(fit.leave_one_out() for fit in fits), strict=True)
    return np.hstack(errors), np.hstack(variances)
