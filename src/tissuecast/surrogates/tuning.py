"""The most probable kernel: a few scored starts, then quasi-Newton steps from the best."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tissuecast.surrogates.kernel import NUGGET, Array, Kernel, Profile
from tissuecast.surrogates.likelihood import Likelihood, solve
from tissuecast.surrogates.runs import Runs

KERNELS = ("auto", "squared_exponential")

_SEARCHED_RUNS = 200
_POLISHED_RUNS = 1000
_TUNED_COLUMNS = 6
_TUNED_MATRICES = 2
_SEARCH_STEPS, _POLISH_STEPS = 60, 12
_FEWEST_WARPED_RUNS, _WARPED_RUNS_PER_INPUT = 20, 8
# The log density that a Matérn term must add to be kept.
_MATERN_COST = 1.0


class _Parameter(NamedTuple):
    """A normal prior, the longest step, and a first guess at the curvature that one run adds."""

    centre: float
    sd: float
    longest: float
    curvature: float


# Its SD is about the other inputs' values. Their common value has the wider one that follows.
_SCALE = _Parameter(-0.5, 1.6, 1.5, 0.3)
_COMMON_SCALE_SD = 6.0
_WARP = _Parameter(0.0, 1.5, 1.5, 0.15)
_SECOND_SCALE = _Parameter(0.0, 1.5, 3.0, 0.1)
_SECOND_WEIGHT = _Parameter(-6.0, 6.0, 4.5, 0.02)
_CHEAP_SCALE = _Parameter(-1.0, 1.5, 1.5, 0.3)
_DETAIL = _Parameter(-25.0, 10.0, 4.5, 0.02)
_NOISE = _Parameter(-5.0, 10.0, 4.0, 0.02)


@dataclass(frozen=True, eq=False)
class Tuned:
    """A kernel, and the inverse Hessian of its cost there, from which a like search can start."""

    kernel: Kernel
    spread: Array


def tune(runs: Runs, name: str, nonlinear: bool) -> Tuned:
    """The kernel of the family `name` that best explains the runs."""
    n, d = runs.x.shape
    plain: Profile | None = "squared_exponential" if nonlinear else None
    warped = name == "auto" and n >= max(_WARPED_RUNS_PER_INPUT * d, _FEWEST_WARPED_RUNS)
    form = Kernel("matern" if name == "auto" else plain, nonlinear, warped, np.zeros(2 * d + 4))
    search = Search(runs.some(_SEARCHED_RUNS), nonlinear)
    tuned = search.descend(search.start(form), _SEARCH_STEPS)
    if form.second and not nonlinear:
        smooth = replace(tuned.kernel, second=None)
        if search.score(smooth) < search.score(tuned.kernel) + _MATERN_COST:
            tuned = search.descend(Tuned(smooth, tuned.spread), _SEARCH_STEPS)
    if n > _SEARCHED_RUNS:
        more = runs.some(_POLISHED_RUNS)
        start = Tuned(tuned.kernel, tuned.spread * _SEARCHED_RUNS / len(more))
        tuned = Search(more, nonlinear).descend(start, _POLISH_STEPS)
    return tuned


def retune(tuned: Tuned, runs: Runs) -> Kernel:
    """A kernel for `runs`, two steps on from one that suits nearly the same runs."""
    return Search(runs, tuned.kernel.nonlinear).descend(tuned, 2, check_last=False).kernel


def evidence(runs: Runs) -> float:
    """How many independent columns the runs' columns are worth. Those of a curve are much alike."""
    return min(runs.y.shape[1], _TUNED_COLUMNS) ** 0.5


class Search:
    """The posterior of a kernel's parameters, under weak normal priors."""

    def __init__(self, runs: Runs, nonlinear: bool) -> None:
        (n, m), d = runs.y.shape, runs.x.shape[1]
        worth = evidence(runs)
        most = _TUNED_MATRICES if nonlinear else _TUNED_COLUMNS
        if m > most:
            runs = runs.columns(((np.arange(most) + 0.5) * m / most).astype(np.intp))
        self.parts = runs.by_matrix(nonlinear)
        self.weight = worth / len(self.parts)
        self.tolerance = worth * (0.06 + 0.006 * n)
        others = [_SECOND_SCALE, _SECOND_WEIGHT, _CHEAP_SCALE, _NOISE if runs.noisy else _DETAIL]
        self.centre, sd, self.longest, curvature = np.array([_SCALE] * d + [_WARP] * d + others).T
        self.precision = np.diag(sd**-2)
        self.precision[:d, :d] -= _SCALE.sd**-2 / (d + (_SCALE.sd / _COMMON_SCALE_SD) ** 2)
        self.guess = 1 / (sd**-2 + worth * n * curvature)

    def score(self, kernel: Kernel) -> float:
        """-log of the posterior density."""
        return self._cost(kernel.theta, sum(solve(kernel, part).cost for part in self.parts))

    def start(self, form: Kernel) -> Tuned:
        """The best of a few kernels with the same length along every input."""
        runs = self.parts[0]
        n, d = runs.x.shape
        # From lengths beyond the box to the spacing of the runs.
        longest, shortest = np.log(0.4), np.log(n ** (1 / d) + 1)
        starts = [(longest + (shortest - longest) * i / 3, self.centre[NUGGET]) for i in range(4)]
        starts += [(0.4, -4)] + [(0, -12), (0, 0), (shortest - 1, -4)] * runs.noisy
        if runs.cheap is not None:
            # What the cheaper level leaves over is often nearly a straight line.
            starts.append((-4, self.centre[NUGGET]))
        kernels = []
        for scale, nugget in starts:
            theta = self.centre.copy()
            theta[:d], theta[NUGGET] = scale, nugget
            kernels.append(form.at(theta))
        return Tuned(min(kernels, key=self.score), np.diag(self.guess))

    def descend(self, start: Tuned, most_steps: int, *, check_last: bool = True) -> Tuned:
        """BFGS, until little is gained and little is promised.

        Unlike SciPy's, it can start from a known Hessian and stop on a gain in log density.
        """
        kernel, spread = start.kernel, start.spread
        cost, terms = self._evaluate(kernel)
        gradient = self._gradient(terms)
        length, gained = 1.0, 0.0
        for remaining in reversed(range(most_steps)):
            direction = -(spread @ gradient)
            length = min(length, 1 / float(np.abs(direction / self.longest).max(initial=1)))
            step = length * direction
            promised = -float(step @ gradient)
            if not promised + gained > self.tolerance:
                break
            trial = kernel.at(kernel.theta + step)
            if not (remaining or check_last):
                return Tuned(trial, spread)
            trial_cost, terms = self._evaluate(trial)
            gained = cost - trial_cost
            if not gained > 0:
                # Back to the lowest point of the parabola through what is known.
                length *= max(0.1, 0.5 * promised / (promised - gained))
                gained = 0
                continue
            change = self._gradient(terms) - gradient
            spread = _updated(spread, step, change, -length * gradient)
            kernel, cost, gradient, length = trial, trial_cost, gradient + change, 1.0
        return Tuned(kernel, spread)

    def _cost(self, theta: Array, likelihood: float) -> float:
        offset = theta - self.centre
        return self.weight * likelihood + 0.5 * (offset @ self.precision @ offset)

    def _evaluate(self, kernel: Kernel) -> tuple[float, list[Likelihood]]:
        terms = [Likelihood(kernel, part) for part in self.parts]
        return self._cost(kernel.theta, sum(term.solution.cost for term in terms)), terms

    def _gradient(self, terms: list[Likelihood]) -> Array:
        prior = self.precision @ (terms[0].kernel.theta - self.centre)
        return sum((self.weight * term.gradient() for term in terms), prior)


def _updated(spread: Array, step: Array, change: Array, foreseen: Array) -> Array:
    """The inverse Hessian after a step that changed the gradient by `change`, not `foreseen`."""
    expected, seen = step @ foreseen, step @ change
    # Powell's damping keeps it positive where the cost is flat or concave.
    if seen < 0.2 * expected:
        mix = 0.8 * expected / (expected - seen)
        change, seen = mix * change + (1 - mix) * foreseen, 0.2 * expected
    turn = np.eye(len(step)) - step[:, None] * (change / seen)
    return turn @ spread @ turn.T + step[:, None] * (step / seen)
