"""A stent run and a stent forecast, beside the same model with lattice Boltzmann every hour.

    python -m benchmarks.stent [runs] [forecast] [commands]

`runs` times each flow model on the same points and seeds, on one core. Training is spread over
960 runs.

`forecast` times a two-minute forecast, pilot included. It then finds the Sobol points that give the
same error, by drawing both estimators many times from the runs of `validation.stent_study`, which
it makes if they are missing. Those points are priced at the time of a run alone.

`commands` times the command line, report included. The first has an empty compilation cache.
"""

import argparse
import os
import sys
import tempfile
import time
from functools import cache

import numpy as np
import pandas as pd

from benchmarks.lattice_boltzmann import LatticeBoltzmann
from benchmarks.processes import watched
from tissuecast import stent
from tissuecast.core import designs
from validation.stent_runs import SAMPLES, STORE, Replay, estimates

POINTS, DRAWS = 8, 2000
FLOWS = {
    "lattice Boltzmann": LatticeBoltzmann(),
    "the same, low Mach": LatticeBoltzmann(speed=0.1),
} | stent.FLOWS


@cache
def seconds_per_run():
    made = {name: stent.sample(None, POINTS, flow=flow, workers=1) for name, flow in FLOWS.items()}
    seconds = pd.Series({k: float(r.outputs["run_cpu_seconds"].mean()) for k, r in made.items()})
    training = pd.Series({k: getattr(flow, "training_runs", 0) for k, flow in FLOWS.items()})
    return seconds + training * seconds["navier-stokes"] / SAMPLES


def runs():
    seconds = seconds_per_run()
    table = {"seconds a run": seconds, "times faster": seconds["lattice Boltzmann"] / seconds}
    print(pd.DataFrame(table).round(2).to_string())


def sobol_points_for(errors, replay):
    """How many points of one scrambled Sobol sequence give these RMS errors."""
    sizes, found = 2 ** np.arange(4, 10), {"mean": [], "chance": []}
    for seed in range(DRAWS):
        rows = replay.rows(designs.sobol(sizes[-1], 3, seed), np.random.default_rng(seed))
        for name, values in replay.values.items():
            found[name].append(values[rows].cumsum()[sizes - 1] / sizes - replay.truth[name])
    # Only powers of two are tried, at which a Sobol sequence is at its best.
    rms = {name: np.sqrt(np.mean(np.square(gaps), axis=0)) for name, gaps in found.items()}
    logs = {k: np.interp(-np.log(errors[k]), -np.log(rms[k]), np.log(sizes)) for k in rms}
    return np.exp(pd.Series(logs))


def forecast():
    cores, start = os.cpu_count(), time.perf_counter()
    result = stent.forecast(budget=120, seed=4)
    seconds, (many, few) = time.perf_counter() - start, result.counts
    mean = estimates(result).loc["mean"]
    half = (mean["high"] - mean["low"]) / 2 / mean["value"]
    print(f"{seconds:.0f} s for {few} true and {many} cheap runs; the mean to ±{half:.1%}")

    stored = [stent.sample(None, SAMPLES, flow=flow, store=STORE) for flow in (None, "poiseuille")]
    replay = Replay(*stored)
    draws = [estimates(replay.forecast(many, few, seed))["value"] for seed in range(DRAWS)]
    errors = (pd.DataFrame(draws) - pd.Series(replay.truth)).pow(2).mean().pow(0.5)
    points = sobol_points_for(errors, replay)
    own = points * float(result.runs.outputs["run_seconds"].mean()) / cores
    slower = seconds_per_run()["lattice Boltzmann"] / seconds_per_run()["navier-stokes"]
    table = {
        "RMS error": errors[points.index],
        "Sobol points": points,
        "our cost / theirs, own solver": seconds / own,
        "the same, lattice Boltzmann": seconds / own / slower,
    }
    print(pd.DataFrame(table).round(4).to_string())


def commands():
    jobs = {"simulate, first run": "simulate", "simulate": "simulate", "forecast": "forecast"}
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"}
        for number, (name, job) in enumerate(jobs.items()):
            files = ["--out", f"{folder}/{number}", "--store", f"{folder}/runs"]
            command = [sys.executable, "-m", "tissuecast", "stent", job, *files]
            seconds, megabytes, *_ = watched(command, environment)
            print(f"{name:22}{seconds:7.1f} s{megabytes:7.0f} MB", flush=True)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (runs, forecast, commands)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts))
    for part in parser.parse_args().parts:
        parts[part]()
