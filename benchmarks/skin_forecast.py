"""The whole forecast of patient 1, beside the paper's recipe given our own solver.

    python -m benchmarks.skin_forecast            # both parts
    python -m benchmarks.skin_forecast commands   # or: recipe

`commands` times the command line, report included, with the peak memory of all its processes. The
first run has an empty compilation cache, as after installing.

`recipe` times the published prior from Python. For each expander the paper's recipe makes 150
plane-strain runs and 100 finite-element runs among them, on all cores as ours does, and fits
emukit's NARGP to each of the four ratios. It fits the last day alone and propagates nothing, while
ours is timed for the whole forecast of seven outputs on every day. Both are scored on the last
day of 50 fresh runs, which are not timed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files

import numpy as np
import pandas as pd
import psutil

import tissuecast as tc
from benchmarks.surrogate_peers import emukit_nargp
from tissuecast import skin
from validation.skin_cases import RATIOS, expansions, patient, relative_l2, stored
from validation.skin_surrogates import fresh_runs


def watched(command, environment):
    """Seconds, and the most megabytes that the command's processes held together."""
    start, peak = time.perf_counter(), 0
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = psutil.Popen(command, env=environment, **quiet)
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.1)
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - start, peak / 1e6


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
            seconds, megabytes = watched([*command, "--out", f"{folder}/{number}"], environment)
            print(f"{name:38}{seconds:7.1f} s{megabytes:7.0f} MB", flush=True)


def papers_recipe(expansion, points):
    """The seconds of its runs and of its fits, and its predictions at `points`."""
    space = tc.Space(expansion.ranges)
    start = time.perf_counter()
    design = space.latin_hypercube(150)
    cheap = tc.run(replace(expansion, model="plane-strain"), design)
    costly = tc.run(expansion, space.subset(design, 100))
    ran = time.perf_counter()
    predictions = {}
    for name in RATIOS:
        levels = [(space.to_unit(r.inputs), r.outputs[name].values[:, -1]) for r in (cheap, costly)]
        predictions[name] = np.ravel(emukit_nargp(levels, space.to_unit(points))[0])
    return ran - start, time.perf_counter() - ran, predictions


def recipe():
    case, models = patient(1), expansions("published")
    fresh = {
        each.name: fresh_runs(models[each.name], 50, **stored("published", each.name))
        for each in case.placements
    }
    start = time.perf_counter()
    forecast = skin.forecast(case, prior="published")
    ours = time.perf_counter() - start
    running = fitting = 0
    errors = {}
    for expander in forecast.expanders:
        runs = fresh[expander.name]
        ran, fitted, theirs = papers_recipe(models[expander.name], runs.inputs)
        running, fitting = running + ran, fitting + fitted
        own = expander.emulator.predict(runs.inputs).mean.isel(day=-1)
        for name in RATIOS:
            truth = runs.outputs[name].values[:, -1]
            errors[expander.name, name] = {
                "tissuecast": relative_l2(own[name].values, truth),
                "recipe": relative_l2(theirs[name], truth),
            }
    table = pd.DataFrame(errors).T
    print(f"Relative L2 error\n{table.to_string(float_format='{:.1e}'.format)}")
    print(f"RMS of these: {np.sqrt((table**2).mean()).map('{:.1e}'.format).to_dict()}")
    print(f"tissuecast {ours:.1f} s; the recipe {running:.1f} s of runs + {fitting:.1f} s of fits")
    print(f"ratio {(running + fitting) / ours:.1f}")


if __name__ == "__main__":
    parts = {"commands": commands, "recipe": recipe}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("part", nargs="?", choices=parts)
    chosen = parser.parse_args().part
    for part in [chosen] if chosen else parts:
        parts[part]()
