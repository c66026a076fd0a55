"""Do the surrogates' 95% intervals hold on cases that played no part in choosing their defaults?

python -m validation.surrogate_intervals
"""

from dataclasses import replace

import numpy as np
import pandas as pd

import tissuecast as tc
from benchmarks.surrogate_cases import CASES, Case, scores

DESIGNS = 20


def branin(x):
    a, b = 15 * x[:, 0] - 5, 15 * x[:, 1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def branin_cheap(x):
    return 10 * np.sqrt(branin(x)) + 20 * x[:, 0]


def ishigami(x):
    a, b, c = np.pi * (2 * x.T - 1)
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def friedman(x):
    a, b, c, d, e = x.T[:5]
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def kink(x):
    return np.maximum(x[:, 0] + x[:, 1] ** 2 - 0.7, 0) * (1 + x[:, 2])


def step(x):
    return np.sin(2 * x[:, 1]) + (x[:, 0] > 0.6)


def first(x):
    return np.sin(25 * x[:, 0])


def second(x):
    return 2 * first(x) + np.cos(9 * x[:, 0])


def third(x):
    return 1.5 * second(x) + x[:, 0]


OTHER_CASES = {
    "branin": Case(2, (branin_cheap, branin), (60, 16)),
    "ishigami": Case(3, (ishigami,), (100,)),
    "friedman, 5 idle inputs": Case(10, (friedman,), (60,)),
    "kink": Case(3, (kink,), (40,)),
    "step": Case(2, (step,), (40,)),
    "currin, not nested": replace(CASES["currin"], nested=False),
    "park, not nested": replace(CASES["park"], nested=False),
    "three levels": Case(1, (first, second, third), (40, 14, 6), nested=False),
}


def main():
    rows = []
    for name, case in OTHER_CASES.items():
        for seed in range(DESIGNS):
            surrogate = tc.fit_multifidelity(case.levels(seed))
            points, truth = case.test_set(seed, 2000)
            prediction, checked = surrogate.predict(points), surrogate.check.table.rmse_over_sd
            result = scores(truth, prediction.mean, prediction.sd)
            rows.append({"case": name, "checked error": checked.item(), **result})
    summary = {"error": "mean", "checked error": "mean", "coverage": ["mean", "min"]}
    table = pd.DataFrame(rows).groupby("case", sort=False).agg(summary)
    print(table.to_string(float_format="{:.3g}".format))


if __name__ == "__main__":
    main()
