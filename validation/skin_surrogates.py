"""How accurate are the forecast's surrogates, against fresh finite-element runs?

    python -m validation.skin_surrogates [--fresh 50] [--seed 0]

For each prior and each of the six protocols, the surrogate that a forecast would build predicts
every day of runs at independent random points. The fresh runs are stored, so the script resumes.
"""

import argparse

import numpy as np
import pandas as pd
from scipy import special

import tissuecast as tc
from tissuecast.cli.progress import show_progress
from tissuecast.skin.simulations import RunCache, Simulations
from validation.skin_cases import RATIOS, expansions, relative_l2, stored

CHECKED = [*RATIOS, "new_skin_cm2"]


def fresh_runs(expansion, count, **running):
    space = tc.Space(expansion.ranges)
    points = space.from_unit(np.random.default_rng(2027).random((count, len(space))))
    runs = tc.run(expansion, points, **running)
    if len(runs.failures):
        raise SystemExit(runs.failures.to_string())
    return runs


def scores(emulator, fresh):
    """One row an output. Coverage counts only days on which the output varies between runs."""
    guess, rows = emulator.predict(fresh.inputs), {}
    for name in CHECKED:
        truth, mean, sd = (each[name].values for each in (fresh.outputs, guess.mean, guess.sd))
        varies = truth.std(axis=0) > 1e-9
        inside = abs(truth - mean) <= special.ndtri(0.975) * sd
        rows[name] = {
            "l2_percent": 100 * relative_l2(mean, truth),
            "rmse_percent_of_sd": 100 * np.sqrt(np.mean((mean - truth) ** 2) / truth.var(0).mean()),
            "inside": inside[:, varies].sum(),
            "values": inside[:, varies].size,
        }
    return pd.DataFrame(rows).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--fresh", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for prior in ("published", "wide"):
        found = {}
        with show_progress() as progress:
            for name, expansion in expansions(prior).items():
                running = {"workers": options.workers, "progress": progress}
                fresh = fresh_runs(expansion, options.fresh, **running, **stored(prior, name))
                work = Simulations(None, options.seed, cache=RunCache(), **running)
                emulator = work.curves(name, expansion)
                found[name] = scores(emulator, fresh)
        table = pd.concat(found)
        for score in ("l2_percent", "rmse_percent_of_sd"):
            by_output = table[score].unstack()[CHECKED]
            print(f"\n{prior} prior, {score}\n{by_output.round(3).to_string()}")
        print(f"95% intervals cover {table['inside'].sum() / table['values'].sum():.1%}")
