"""Cross-validation, which chooses how a level uses those below it and calibrates its intervals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import special

from tissuecast.surrogates.kernel import Array, Kernel
from tissuecast.surrogates.level import Level
from tissuecast.surrogates.likelihood import solve
from tissuecast.surrogates.process import leave_one_out
from tissuecast.surrogates.runs import Runs
from tissuecast.surrogates.tuning import T, retune, tune

T.update(folds=5, refit=12, reach=1.5, power=3, gain=1.0, floor=1.0, nl=1.3, ar=1.0)
# NARGP keeps a matrix for each column.
MOST_NONLINEAR_ENTRIES = 50_000_000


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


def fit_level(runs: Runs, cheaper: Sequence[Checked], method: str, kernel: str) -> Checked:
    """The level that predicts its own held-out runs best, of those that `method` allows."""
    n, m = runs.y.shape
    candidates = []
    if method == "auto" or not cheaper:
        candidates.append(_Candidate(runs, None, kernel, nonlinear=False))
    for below in cheaper if method == "auto" else cheaper[-1:]:
        if method != "nargp":
            views = _views(below)
            linear = [_Candidate(runs, view, kernel, nonlinear=False) for view in views]
            chosen = np.argmin([np.mean(candidate.error**2) for candidate in linear])
            below = views[chosen]
            candidates.append(linear[chosen])
        if method == "nargp" or (
            method == "auto" and n >= 6 and m * n**2 <= MOST_NONLINEAR_ENTRIES
        ):
            candidates.append(_Candidate(runs, below, kernel, nonlinear=True))
    # Retuning is most of the work, so it is spent only on those that could still win.
    best = min(candidate.score() for candidate in candidates)
    finalists = [candidate for candidate in candidates if candidate.score() <= T["reach"] * best]
    for candidate in finalists:
        candidate.retune_in_folds()
    return min(finalists, key=_Candidate.score).calibrated()


def _views(below: Checked) -> list[Checked]:
    """The cheaper level smoothed and, if that loses much, also with the detail of its runs.

    The detail helps if the costly simulator shares it, and harms if it is undeclared noise.
    """
    level = below.level
    detail = np.mean([process.noise_variance for process in level.processes])
    if level.runs.noisy or detail * level.runs.pattern.mean() < 0.1 * np.mean(below.error**2):
        return [below]
    return [below, replace(below, level=replace(level, recalls=True))]


class _Candidate:
    def __init__(self, runs: Runs, below: Checked | None, kernel: str, *, nonlinear: bool) -> None:
        self.runs, self.below = runs, None if below is None else below.level
        if below is not None:
            cheap = below.level.predict(runs.x)
            self.runs = replace(runs, cheap=cheap.mean)
        self.tuned = tune(self.runs, kernel, nonlinear)
        self.level = Level.conditioned(self.tuned.kernel, self.runs, self.below)
        parts = [leave_one_out(process.solution) for process in self.level.processes]
        self.error, self.variance = (np.hstack(part) for part in zip(*parts, strict=True))
        self.inherited, self.inherited_variance = np.zeros((2, *runs.y.shape))
        if below is not None:
            self._inherit(below, cheap.mean)

    def _inherit(self, below: Checked, cheap: Array) -> None:
        """Count the cheaper level's error at the runs that it shares, as a new point would."""
        lower = below.level.runs
        shared, there = lower.find(self.runs.x)
        slope = self.level.slope_at_runs()[shared]
        self.inherited[shared] = slope * (cheap[shared] - lower.y[there] + below.error[there])
        self.inherited_variance[shared] = slope**2 * below.variance[there]

    def score(self) -> float:
        kernel = self.level.kernel
        handicap = T["nl"] if kernel.nonlinear else T["ar"] if self.below else 1
        return handicap * float(np.sqrt(np.mean((self.error + self.inherited) ** 2)))

    def retune_in_folds(self) -> None:
        """Predict each run with a kernel that was tuned without it, where that can matter."""
        n, d = self.runs.x.shape
        if n > min(T["refit"] * (d + 3), 200) or self.runs.freedom < 3:
            return
        folds = np.random.default_rng(0).permutation(n) % T["folds"]
        for fold in range(min(T["folds"], n)):
            held = folds == fold
            kernel = retune(self.tuned, self.runs.rows(np.flatnonzero(~held)))
            error, variance = _held_out(kernel, self.runs)
            self.error[held], self.variance[held] = error[held], variance[held]

    def calibrated(self) -> Checked:
        n = len(self.runs)
        p = T["power"]
        normal = 2 ** (p / 2) * special.gamma((p + 1) / 2) / np.sqrt(np.pi)
        size = (self.error**2 / self.variance) ** (p / 2) / normal
        size = (size + size.mean(axis=1, keepdims=True)) / 2
        few = (T["gain"] * special.stdtrit(self.runs.freedom, 0.975) / special.ndtri(0.975)) ** 2
        inflation = few * np.maximum(size.mean(axis=0) ** (2 / p), T["floor"])
        # A run's own error has no say in the interval that it is checked against.
        others = few * np.maximum((size.sum(axis=0) - size) / (n - 1), T["floor"]) ** (2 / p)
        level = replace(self.level, inflation=inflation)
        variance = self.variance * others + self.inherited_variance
        return Checked(level, self.error + self.inherited, variance)


def _held_out(kernel: Kernel, runs: Runs) -> tuple[Array, Array]:
    parts = [leave_one_out(solve(kernel, part)) for part in runs.by_matrix(kernel.nonlinear)]
    error, variance = (np.hstack(part) for part in zip(*parts, strict=True))
    return error, variance
