"""What `refine` pays for a target error, against the best fixed design on the costly level alone.

The fixed design is the smallest well-spread Latin hypercube whose median true error meets the
target, which its user could not know beforehand. `refine` has to stop by its own estimate.

    python -m validation.refinement
"""

import numpy as np
import pandas as pd

import tissuecast as tc
from benchmarks.surrogate_cases import CASES, scores
from validation.formula import on_cube
from validation.refinement_targets import PRICE_OF_A_COSTLY_RUN, TARGETS
from validation.trials import repeat

# The method was tuned on seeds below 30.
SEEDS = range(100, 120)


def _true_error(surrogate, pair):
    x, truth = CASES[pair].test_set(0)
    prediction = surrogate.predict(x)
    return scores(truth, prediction.mean_table, prediction.sd_table)["error"]


def refined(pair, seed):
    case = CASES[pair]
    (cheap, space), (costly, _) = (on_cube(function, case.inputs) for function in case.functions)
    costs = 1, PRICE_OF_A_COSTLY_RUN
    result = tc.refine(
        [cheap, costly], space, target=TARGETS[pair], costs=costs, seed=seed, workers=1
    )
    return {
        "cheap runs": len(result.levels[0]),
        "costly runs": len(result.levels[1]),
        "cost": result.cost,
        "true error": _true_error(result.surrogate, pair),
    }


def fixed(pair, runs, seed):
    simulator, space = on_cube(CASES[pair].functions[1], CASES[pair].inputs)
    ensemble = tc.run(simulator, space.latin_hypercube(runs, seed=seed), workers=1)
    return {"true error": _true_error(tc.fit_gp(ensemble), pair)}


def fewest_fixed_runs(pair):
    """Every size is tried, from the last of a coarse ladder that missed by half again or more."""

    def error(runs):
        return repeat(fixed, SEEDS, pair, runs)["true error"].median()

    runs = 4
    while error(larger := int(np.ceil(1.25 * runs))) > 1.5 * TARGETS[pair]:
        runs = larger
    while error(runs) > TARGETS[pair]:
        runs += 1
    return runs


if __name__ == "__main__":
    rows = {}
    for pair, target in TARGETS.items():
        table = repeat(refined, SEEDS, pair)
        rows[pair] = row = table.median()
        row["worst error"] = table["true error"].max()
        row["share on target"] = (table["true error"] <= target).mean()
        row["fixed cost"] = PRICE_OF_A_COSTLY_RUN * fewest_fixed_runs(pair)
        row["cost ratio"] = row["cost"] / row["fixed cost"]
    print(f"Medians over {len(SEEDS)} seeds")
    print(pd.DataFrame(rows).T.round(4).to_string())
