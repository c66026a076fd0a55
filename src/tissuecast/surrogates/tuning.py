"""The most probable kernel: a few scored starts, then Newton steps on the average information."""

import numpy as np
from scipy.linalg import lapack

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
T = dict(
    sd=2.0,
    mu=-0.5,
    warp=8,
    wsd=1.0,
    w_mu=-6.0,
    w_sd=6.0,
    c_mu=0.0,
    c_sd=1.5,
    n_sd=10.0,
    n_mu=-25.0,
    tol=0.05,
    tol2=0.1,
    f_sd=1.5,
    f_mu=-1.0,
    steps=40,
    w0=-6.0,
)
_SEARCHED_RUNS = 200
_POLISHED_RUNS = 1000
_TUNED_COLUMNS = 6
_TUNED_MATRICES = 2
_LONGEST_STEP = 1.5


def tune(runs: Runs, name: str, nonlinear: bool) -> Kernel:
    """The kernel of the family `name` that best explains the runs."""
    n, d = runs.x.shape
    first, second = KERNELS[name]
    warped = name == "auto" and n >= T["warp"] * d
    form = Kernel(
        first, second or (first if nonlinear else None), nonlinear, warped, np.zeros(2 * d + 4)
    )
    search = Search(form, _some(runs, _SEARCHED_RUNS))
    kernel = search.descend(search.start(), T["steps"], T["tol"])
    if n > _SEARCHED_RUNS:
        kernel = Search(form, _some(runs, _POLISHED_RUNS)).descend(kernel, 4, 0.01 * n)
    return kernel


def retune(kernel: Kernel, runs: Runs) -> Kernel:
    """The best kernel for `runs`, sought from one that suits similar runs."""
    return Search(kernel, runs).descend(kernel, T["steps"], T["tol2"])


def _some(runs: Runs, most: int) -> Runs:
    if len(runs) <= most:
        return runs
    return runs.rows(np.random.default_rng(0).permutation(len(runs))[:most])


class Search:
    """The posterior of a kernel's parameters, under weak normal priors."""

    def __init__(self, form: Kernel, runs: Runs) -> None:
        self.form, self.noisy = form, runs.noisy
        m, d = runs.y.shape[1], runs.x.shape[1]
        most = _TUNED_MATRICES if form.nonlinear else _TUNED_COLUMNS
        if m > most:
            runs = runs.columns(((np.arange(most) + 0.5) * m / most).astype(np.intp))
        self.parts = runs.by_matrix(form.nonlinear)
        # The columns of a curve are far from independent, so together they count for little more
        # than one.
        self.weight = min(m, _TUNED_COLUMNS) ** 0.5 / len(self.parts)
        self.centre, self.precision = np.zeros(2 * d + 4), np.ones(2 * d + 4)
        self._prior(slice(d), T["mu"], T["sd"])
        self._prior(slice(d, 2 * d), 0, T["wsd"])
        self._prior(SECOND_SCALE, T["c_mu"], T["c_sd"])
        self._prior(SECOND_WEIGHT, T["w_mu"], T["w_sd"])
        self._prior(CHEAP_SCALE, T["f_mu"], T["f_sd"])
        self._prior(NUGGET, *((-5, 10) if runs.noisy else (T["n_mu"], T["n_sd"])))
        # A step is measured in these units, which are larger where a parameter is a log variance.
        self.stride = np.ones(2 * d + 4)
        self.stride[[SECOND_SCALE, SECOND_WEIGHT, NUGGET]] = 2, 3, 3
        self.inputs = d

    def _prior(self, index: int | slice, centre: float, sd: float) -> None:
        self.centre[index], self.precision[index] = centre, sd**-2

    def _cost(self, theta: Array, likelihood: float) -> float:
        return self.weight * likelihood + 0.5 * self.precision @ (theta - self.centre) ** 2

    def start(self) -> Kernel:
        """The best of a few kernels with the same length along every input."""
        reach = len(self.parts[0]) ** (1 / max(self.inputs, 1))
        quiet = [(scale, self.centre[NUGGET]) for scale in (0.3, 1, (1 + reach) / 2, reach + 1)]
        noisy = [(1, -3), (2, -7)] + [(1, -12), (1, 0)] * self.noisy
        kernels = []
        for scale, nugget in quiet + noisy:
            theta = self.centre.copy()
            theta[: self.inputs], theta[NUGGET] = np.log(scale), nugget
            theta[SECOND_WEIGHT] = T["w0"]
            kernels.append(self.form.at(theta))
        return min(
            kernels,
            key=lambda k: self._cost(k.theta, sum(solve(k, part).cost for part in self.parts)),
        )

    def _evaluate(self, kernel: Kernel) -> tuple[float, list[Likelihood]]:
        T["evals"] = T.get("evals", 0) + 1
        terms = [Likelihood(kernel, part) for part in self.parts]
        return self._cost(kernel.theta, sum(term.solution.cost for term in terms)), terms

    def descend(self, kernel: Kernel, most_steps: int, tolerance: float) -> Kernel:
        """Damped Newton steps, until one promises to gain less than `tolerance` in log density."""
        cost, terms = self._evaluate(kernel)
        damping, moved = 0.0, True
        for _ in range(most_steps):
            if moved:
                gradient = self.precision * (kernel.theta - self.centre)
                curvature = np.diag(self.precision)
                for slope, information in (term.derivatives() for term in terms):
                    gradient += self.weight * slope
                    curvature += self.weight * information
            step, damping = self._step(gradient, curvature, damping)
            promised = -step @ (gradient + 0.5 * curvature @ step)
            trial = kernel.at(kernel.theta + step)
            if promised < tolerance:
                return trial if moved else kernel
            trial_cost, trial_terms = self._evaluate(trial)
            gained = cost - trial_cost
            if moved := gained > 0:
                kernel, cost, terms = trial, trial_cost, trial_terms
            if gained > 0.6 * promised:
                damping /= 4
            elif not gained > 0.2 * promised:
                damping = max(3 * damping, promised / np.sum((step / self.stride) ** 2))
        return kernel

    def _step(self, gradient: Array, curvature: Array, damping: float) -> tuple[Array, float]:
        while True:
            *_, step, failed = lapack.dposv(
                curvature + np.diag(damping / self.stride**2), -gradient
            )
            if not failed and np.abs(step / self.stride).max() <= _LONGEST_STEP:
                return step, damping
            if not damping < 1e12:
                return np.zeros_like(step), damping
            damping = max(3 * damping, 0.1)
