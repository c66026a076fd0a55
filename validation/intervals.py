"""How often the 95% confidence intervals of propagation and of Sobol indices hold the truth.

python -m validation.intervals
"""

from functools import cache

import numpy as np
from scipy import stats

import tissuecast as tc
from benchmarks.surrogate_cases import CASES
from validation.formula import (
    ISHIGAMI_FIRST,
    ISHIGAMI_SPACE,
    ISHIGAMI_TOTAL,
    Formula,
    holds,
    ishigami,
    on_cube,
)
from validation.trials import repeat

NORMALS = tc.Space(a=stats.norm(), b=stats.norm())
LOGNORMAL = stats.lognorm(0.5)


def _statistics(out, truth):
    """`truth` is a frozen SciPy distribution. The threshold is passed with chance 0.1."""
    threshold = truth.ppf(0.9)
    return {
        "mean": holds(out.mean_estimate, truth.mean()),
        "sd": holds(out.sd_estimate, truth.std()),
        "quantile": holds(out.quantile(0.9), threshold),
        "chance": holds(out.chance("y", above=threshold), 0.1),
        "mean's error / SD": (float(out.mean["y"]) - truth.mean()) / truth.std(),
    }


def _indices(s):
    first, total = holds(s.first_estimate, ISHIGAMI_FIRST), holds(s.total_estimate, ISHIGAMI_TOTAL)
    errors = np.r_[s.first["y"] - ISHIGAMI_FIRST, s.total["y"] - ISHIGAMI_TOTAL]
    names = [f"{kind} {name}" for kind in ("first", "total") for name in "abc"]
    worst = abs(errors).max()
    return dict(zip(names, [*first, *total], strict=True)) | {
        "worst error": worst,
        "all within 0.01": worst <= 0.01,
    }


def sobol(seed):
    return _indices(tc.sobol_indices(Formula(ishigami), ISHIGAMI_SPACE, seed=seed))


def sobol_of_surrogate(runs, seed):
    design = ISHIGAMI_SPACE.latin_hypercube(runs, seed=seed)
    surrogate = tc.fit_gp(design, ishigami(design).to_numpy())
    return _indices(tc.sobol_indices(surrogate, ISHIGAMI_SPACE, seed=seed))


def lognormal(n, seed):
    model = Formula(lambda x: np.exp(0.3 * x["a"] + 0.4 * x["b"]))
    return _statistics(tc.propagate(model, NORMALS, n, seed=seed), LOGNORMAL)


def random_costly(x, rng):
    """Lognormal with shape 0.5. A sixth of its logarithm's variance is its own randomness."""
    return {"y": np.exp(0.35 * x["a"] + np.sqrt(0.0875) * x["b"] + 0.2 * rng.normal())}


BIASED_CHEAP = Formula(lambda x: 0.8 * np.exp(0.4 * x["a"] + 0.25 * x["b"]))


def multifidelity_random(seed):
    pair = [BIASED_CHEAP, random_costly]
    out = tc.propagate(pair, NORMALS, runs=(2000, 100), seed=seed, workers=1)
    return _statistics(out, LOGNORMAL)


def multifidelity_budget(seed):
    pair = [BIASED_CHEAP, random_costly]
    out = tc.propagate(pair, NORMALS, budget=120, costs=(0.01, 1), seed=seed, workers=1)
    return _statistics(out, LOGNORMAL) | {"cheap runs": out.runs[0], "costly runs": out.runs[1]}


def costly_alone(seed):
    return _statistics(tc.propagate(random_costly, NORMALS, 120, seed=seed, workers=1), LOGNORMAL)


@cache
def _borehole_truth():
    points = stats.qmc.Sobol(8, rng=0).random(2**21)
    flows = CASES["borehole"].functions[1](points)
    return stats.rv_histogram(np.histogram(flows, 20_000), density=False)


def multifidelity_borehole(seed):
    cheap, costly = CASES["borehole"].functions
    simulator, space = on_cube(costly, 8)
    pair = [Formula(lambda x: cheap(np.column_stack(list(x.values())))), simulator]
    out = tc.propagate(pair, space, runs=(2000, 100), seed=seed, workers=1)
    return _statistics(out, _borehole_truth())


def borehole_surrogate(runs, seed):
    simulator, space = on_cube(CASES["borehole"].functions[1], 8)
    surrogate = tc.fit_gp(tc.run(simulator, space.latin_hypercube(runs, seed=seed), workers=1))
    return _statistics(tc.propagate(surrogate, space, seed=seed), _borehole_truth())


STUDIES = [
    (sobol, (), 1000),
    (sobol_of_surrogate, (100,), 200),
    (lognormal, (4096,), 1000),
    (borehole_surrogate, (30,), 200),
    (multifidelity_borehole, (), 1000),
    (multifidelity_random, (), 1000),
    (multifidelity_budget, (), 1000),
    (costly_alone, (), 1000),
]

if __name__ == "__main__":
    for trial, arguments, repeats in STUDIES:
        table = repeat(trial, range(repeats), *arguments)
        print(f"\n{trial.__name__}{arguments or ''}, {repeats} repeats")
        for name, column in table.items():
            if name == "mean's error / SD":
                print(f"  {name}: bias {column.mean():.2g}, RMS {np.sqrt((column**2).mean()):.2g}")
            else:
                print(f"  {name}: {column.mean():.4g}")
