"""The most probable kernel: a few scored starts, then quasi-Newton steps from the best."""

from dataclasses import dataclass

import numpy as np

from tissuecast.surrogates.kernel import (
    CHEAP_SCALE,
    NUGGET,
    SECOND_SCALE,
    SECOND_WEIGHT,
    Array,
    Kernel,
)
from tissuecast.surrogates.likelihood import Likelihood, solve
from tissuecast.surrogates.runs import Runs

# The profiles of the two terms, under each name that `kernel=` takes.
KERNELS = {
    "auto": ("squared_exponential", "matern"),
    "squared_exponential": ("squared_exponential", None),
    "matern": ("matern", None),
}
T = dict(sd=2.0, mu=-0.5, warp=8, wsd=1.5, w_mu=-6.0, w_sd=6.0, c_mu=0.0, c_sd=1.5, n_sd=10.0, n_mu=-25.0,
         tol=0.03, toln=0.002, f_sd=1.5, f_mu=-1.0, steps=60, w0=-6.0, h=0.3, hw=0.15, hn=0.02, hc=0.1, long=1.5,search=200, fsteps=3, pol=12)
_POLISHED_RUNS = 1000
_TUNED_COLUMNS = 6
_TUNED_MATRICES = 2


@dataclass(frozen=True, eq=False)
class Tuned:
    """A kernel, and the inverse Hessian of its cost there, from which a like search can start."""

    kernel: Kernel
    spread: Array


def tune(runs: Runs, name: str, nonlinear: bool) -> Tuned:
    """The kernel of the family `name` that best explains the runs."""
    n, d = runs.x.shape
    first, second = KERNELS[name]
    second = second or (first if nonlinear else None)
    warped = name == "auto" and n >= T["warp"] * d
    form = Kernel(first, second, nonlinear, warped, np.zeros(2 * d + 4))
    search = Search(form, _some(runs, T["search"]))
    tuned = search.descend(search.start(), T["steps"])
    if n > T["search"]:
        more = _some(runs, _POLISHED_RUNS)
        start = Tuned(tuned.kernel, tuned.spread * T["search"] / len(more))
        tuned = Search(form, more).descend(start, T["pol"])
    return tuned


def retune(tuned: Tuned, runs: Runs) -> Kernel:
    """The best kernel for `runs`, sought from one that suits nearly the same runs."""
    return Search(tuned.kernel, runs).descend(tuned, T["fsteps"]).kernel


def _some(runs: Runs, most: int) -> Runs:
    if len(runs) <= most:
        return runs
    return runs.rows(np.random.default_rng(0).permutation(len(runs))[:most])


class Search:
    """The posterior of a kernel's parameters, under weak normal priors."""

    def __init__(self, form: Kernel, runs: Runs) -> None:
        self.form = form
        (n, m), d = runs.y.shape, runs.x.shape[1]
        most = _TUNED_MATRICES if form.nonlinear else _TUNED_COLUMNS
        if m > most:
            runs = runs.columns(((np.arange(most) + 0.5) * m / most).astype(np.intp))
        self.parts = runs.by_matrix(form.nonlinear)
        # The columns of a curve are far from independent, so together they count for little more
        # than one.
        evidence = min(m, _TUNED_COLUMNS) ** 0.5
        self.weight = evidence / len(self.parts)
        self.tolerance = evidence * (T["tol"] + T["toln"] * n)
        # For each kind of parameter: the prior's centre and SD, the longest step, and a first
        # guess at the curvature that one run adds.
        table = np.empty((2 * d + 4, 4))
        table[:d] = T["mu"], T["sd"], T["long"], T["h"]
        table[d : 2 * d] = 0, T["wsd"], T["long"], T["hw"]
        table[SECOND_SCALE] = T["c_mu"], T["c_sd"], 2*T["long"], T["hc"]
        table[SECOND_WEIGHT] = T["w_mu"], T["w_sd"], 3*T["long"], T["hn"]
        table[CHEAP_SCALE] = T["f_mu"], T["f_sd"], T["long"], T["h"]
        table[NUGGET] = (-5, 10, 4, T["hn"]) if runs.noisy else (T["n_mu"], T["n_sd"], 3*T["long"], T["hn"])
        self.centre, sd, self.longest, curvature = table.T.copy()
        self.precision = sd**-2
        self.guess = 1 / (self.precision + evidence * n * curvature)

    def _cost(self, theta: Array, likelihood: float) -> float:
        return self.weight * likelihood + 0.5 * self.precision @ (theta - self.centre) ** 2

    def start(self) -> Tuned:
        """The best of a few kernels with the same length along every input."""
        runs = self.parts[0]
        d = runs.x.shape[1]
        reach = len(runs) ** (1 / d)
        quiet = [(scale, self.centre[NUGGET]) for scale in np.geomspace(0.4, reach + 1, 4)]
        noisy = [(1.5, -4)] + [(1, -12), (1, 0), (reach, -4)] * runs.noisy
        kernels = []
        for scale, nugget in quiet + noisy:
            theta = self.centre.copy()
            theta[:d], theta[NUGGET] = np.log(scale), nugget
            theta[SECOND_WEIGHT] = T["w0"]
            kernels.append(self.form.at(theta))
        best = min(
            kernels,
            key=lambda k: self._cost(k.theta, sum(solve(k, part).cost for part in self.parts)),
        )
        return Tuned(best, np.diag(self.guess))

    def _evaluate(self, kernel: Kernel) -> tuple[float, list[Likelihood]]:
        T["evals"] = T.get("evals", 0) + 1
        terms = [Likelihood(kernel, part) for part in self.parts]
        return self._cost(kernel.theta, sum(term.solution.cost for term in terms)), terms

    def _gradient(self, terms: list[Likelihood]) -> Array:
        prior = self.precision * (terms[0].kernel.theta - self.centre)
        return sum((self.weight * term.gradient() for term in terms), prior)

    def descend(self, start: Tuned, most_steps: int) -> Tuned:
        """BFGS, until a step promises little.

        SciPy's version cannot stop on a gain in log density, and takes several times as many
        evaluations to polish digits that change no prediction.
        """
        kernel, spread = start.kernel, start.spread
        cost, terms = self._evaluate(kernel)
        gradient, length, gained = self._gradient(terms), 1.0, 0.0
        for remaining in reversed(range(most_steps)):
            direction = -(spread @ gradient)
            length = min(length, 1 / max(np.abs(direction / self.longest).max(), 1))
            step = length * direction
            promised = -step @ gradient
            trial = kernel.at(kernel.theta + step)
            if not promised + gained > 2 * self.tolerance:
                break
            if not remaining:
                kernel = trial if most_steps == 1 else kernel
                break
            trial_cost, terms = self._evaluate(trial)
            gained = cost - trial_cost
            if not gained > 0:
                # Back to the lowest point of the parabola through what is known.
                length *= max(0.1, 0.5 * promised / (promised - gained))
                gained = 0
                continue
            change = self._gradient(terms) - gradient
            kernel, cost, gradient = trial, trial_cost, gradient + change
            # Powell's damping keeps the update positive where the cost is flat or concave.
            expected, seen = length * promised, step @ change
            if seen < 0.2 * expected:
                mix = 0.8 * expected / (expected - seen)
                change = mix * change - (1 - mix) * length * (gradient - change)
                seen = 0.2 * expected
            turn = np.eye(len(step)) - step[:, None] * (change / seen)
            spread = turn @ spread @ turn.T + step[:, None] * (step / seen)
            length = 1.0
        T["cost"] = T.get("cost", 0) + cost
        return Tuned(kernel, spread)
