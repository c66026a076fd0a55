"""The whole forecast of patient 1, beside the paper's recipe given our own solver.

    python -m benchmarks.skin_forecast            # both parts
    python -m benchmarks.skin_forecast commands   # or: recipe

`commands` times the command line, report included, with the peak memory of all its processes. The
first run has an empty compilation cache, as after installing.

`recipe` times the published prior from Python. For each expander the paper's recipe makes 150
plane-strain runs and 100 finite-element runs among them. It then fits emukit's NARGP to each of the
four ratios on each day, since emukit takes one output at a time. Runs and fits use all cores. It
propagates nothing, while ours is timed for the whole forecast of seven outputs. Both are scored on
50 fresh runs, which are not timed.
"""

import argparse
import os
import sys
import tempfile
import time
import warnings
from dataclasses import replace
from importlib.resources import files
from itertools import product

import numpy as np
import pandas as pd

import tissuecast as tc
from benchmarks.processes import watched
from benchmarks.surrogate_peers import emukit_nargp
from tissuecast import skin
from validation.skin_cases import RATIOS, expansions, patient, stored
from validation.skin_surrogates import fresh_runs


def commands():
    examples = files("tissuecast") / "examples"
    forecast = ["forecast", examples / "patient-1.toml"]
    simulate = ["simulate", examples / "lower-face.csv", "--width-mm", "30", "--length-mm", "60"]
    jobs = {
        "forecast, published prior, first run": [*forecast, "--prior", "published"],
        "forecast, published prior": [*forecast, "--prior", "published"],
        "forecast, wide prior": forecast,
        "simulate, lower face": simulate,
    }
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}
        for number, (name, arguments) in enumerate(jobs.items()):
            command = [sys.executable, "-m", "tissuecast", "skin", *arguments]
            seconds, megabytes, *_ = watched([*command, "--out", f"{folder}/{number}"], environment)
            print(f"{name:38}{seconds:7.1f} s{megabytes:7.0f} MB", flush=True)


def papers_recipe(expansion, points):
    """The seconds of its runs and of its fits, and its predictions (point, day) of each ratio."""
    space = tc.Space(expansion.ranges)
    start = time.perf_counter()
    design = space.latin_hypercube(150)
    cheap = tc.run(replace(expansion, model="plane-strain"), design)
    costly = tc.run(expansion, space.subset(design, 100))
    ran = time.perf_counter()
    unit = [space.to_unit(each) for each in (cheap.inputs, costly.inputs, points)]
    values = [runs.outputs[RATIOS].to_dataarray().values for runs in (cheap, costly)]

    def fit(inputs, rng):
        low, high = (level[int(inputs["ratio"]), :, int(inputs["day"])] for level in values)
        if not high.std() > 1e-12:
            return {"mean": np.full(len(points), high[0])}
        with warnings.catch_warnings(action="ignore"):
            mean, _ = emukit_nargp([(unit[0], low), (unit[1], high)], unit[2])
        return {"mean": np.ravel(mean)}

    days = range(len(expansion.protocol.days))
    fits = tc.run(fit, pd.DataFrame(product(range(len(RATIOS)), days), columns=["ratio", "day"]))
    # A fit that breaks down is left out of the recipe's error, in its favour.
    means = fits.outputs["mean"].reindex(run=range(len(RATIOS) * len(days))).values
    predictions = means.reshape(len(RATIOS), len(days), -1).transpose(0, 2, 1)
    return ran - start, time.perf_counter() - ran, dict(zip(RATIOS, predictions, strict=True))


def recipe():
    case, models = patient(1), expansions("published")
    names = [each.name for each in case.placements]
    fresh = {name: fresh_runs(models[name], 50, **stored("published", name)) for name in names}
    seconds, predicted = {}, {}
    for runs in (20, 40):
        start = time.perf_counter()
        forecast = skin.forecast(case, prior="published", runs=runs)
        label = f"tissuecast, {runs} runs"
        seconds[label] = time.perf_counter() - start
        predicted[label] = {
            each.name: each.emulator.predict(fresh[each.name].inputs).mean
            for each in forecast.expanders
        }
    found = {name: papers_recipe(models[name], fresh[name].inputs) for name in names}
    running, fitting = (sum(each[part] for each in found.values()) for part in (0, 1))
    seconds["recipe"] = running + fitting
    predicted["recipe"] = {name: each[2] for name, each in found.items()}

    print(f"The recipe: {running:.0f} s of runs and {fitting:.0f} s of fits")
    print(f"{'':22}{'seconds':>8}{'ratio':>7}  relative L2 error: all, median, worst; failed fits")
    for label, by_expander in predicted.items():
        errors = np.concatenate(
            [
                np.linalg.norm(np.asarray(guess[ratio]) - truth, axis=0)
                / np.linalg.norm(truth, axis=0)
                for name, guess in by_expander.items()
                for ratio in RATIOS
                for truth in [fresh[name].outputs[ratio].values]
            ]
        )
        print(
            f"{label:22}{seconds[label]:8.1f}{seconds['recipe'] / seconds[label]:7.1f}  "
            f"{np.sqrt(np.nanmean(errors**2)):.1e} {np.nanmedian(errors):.1e} "
            f"{np.nanmax(errors):.1e}; {np.isnan(errors).sum()} of {len(errors)}"
        )


if __name__ == "__main__":
    parts = {"commands": commands, "recipe": recipe}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for part in [chosen] if chosen else parts:
        parts[part]()
