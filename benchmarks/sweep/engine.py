"""The engine's commands and functions, on a synthetic flap of skin that swells and recovers."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

import tissuecast as tc
from benchmarks.sweep.cases import command, function

SPACE = tc.Space(a=(0.5, 2), b=stats.lognorm(0.3), c=stats.triang(0.3, 1, 2), d=(0, 1))
STUDY = """
[inputs]
a = {{ uniform = [0.5, 2] }}
b = {{ lognormal = {{ median = 1, sigma = 0.3 }} }}
c = {{ triangular = [1, 1.6, 3] }}
d = {{ uniform = [0, 1] }}

[[level]]
python = "flap.py:cheap"
runs = {cheap}

[[level]]
python = "flap.py:costly"
runs = {costly}
"""
MODEL = """
import numpy as np

def costly(x, rng, bend=1):
    time = np.linspace(0.1, 2, {times})
    swelling = x["a"] * time * np.exp(-x["b"] * time) + bend * np.sin(x["c"] * x["d"] + time) / 4
    return {{"swelling": swelling, "peak": swelling.max()}}

def cheap(x, rng):
    return costly(x, rng, bend=0.6)
"""


def swelling(a, b, c, d, time, bend=1):
    return a * time * np.exp(-b * time) + bend * np.sin(c * d + time) / 4


def costly(x, rng):
    return {"y": swelling(**x, time=1)}


def cheap(x, rng):
    return {"y": swelling(**x, time=1, bend=0.6)}


def stepped(x, rng, rate=swelling):
    return {"y": sum(rate(*x.values(), time) for time in np.linspace(0.1, 2, 50))}


def table(runs, outputs=1, bend=1):
    design = SPACE.sobol(runs, seed=71)
    times = enumerate(np.linspace(1, 2, outputs))
    return design.join(
        pd.DataFrame({f"y{i}": swelling(**design, time=t, bend=bend) for i, t in times})
    )


def curves(runs, times=30, bend=1):
    design, time = SPACE.sobol(runs, seed=71), np.linspace(0.1, 2, times)
    values = swelling(*design.to_numpy().T[..., None], time, bend)
    return design, xr.Dataset({"y": (("run", "time"), values)}, {"time": time})


def surrogate(times=30):
    return tc.fit_multifidelity([curves(120, times, bend=0.6), curves(40, times)])


def wide(inputs):
    """A space of so many inputs, of which the later ones matter less, and runs in it."""
    space = tc.Space({f"x{i}": (0, 1) for i in range(inputs)})
    design = space.latin_hypercube(200, seed=71)
    return space, design, np.exp(design.to_numpy() @ (1 / np.arange(1, inputs + 1)))


def study(runs, times):
    Path("flap.py").write_text(MODEL.format(times=times))
    Path("flap.toml").write_text(STUDY.format(cheap=4 * runs, costly=runs))
    return ["flap.toml"]


@command("examples", usual=1, of="folder", needs="1")
def _(size):
    return ["demo"]


@command("study", usual=40, of="costly runs", needs="n³")
def _(size):
    return study(size, 30)


@command("study", usual=100, of="times of a curve")
def _(size):
    return study(40, size)


@command("fit", usual=100, of="runs", needs="n³")
def _(size):
    table(size).to_csv("runs.csv", index=False)
    return ["runs.csv", "--inputs", "a,b,c,d", "--out", "fitted.nc"]


@command("fit", usual=10, of="outputs")
def _(size):
    table(60, size).to_csv("runs.csv", index=False)
    return ["runs.csv", "--inputs", "a,b,c,d", "--out", "fitted.nc"]


@command("predict", usual=1000, of="points of 30 values")
def _(size):
    surrogate().save("fitted.nc")
    SPACE.sobol(size, seed=72).to_csv("points.csv", index=False)
    return ["fitted.nc", "points.csv", "--out", "predicted.csv"]


@function("Space.sobol", "Space.latin_hypercube", "Space.subset", usual=10_000, of="points")
def _(size):
    return lambda: (SPACE.sobol(size), SPACE.subset(SPACE.latin_hypercube(size), 100))


@function("run", "Ensemble.save", "load", usual=10_000, of="stored runs")
def _(size):
    design = SPACE.sobol(size, seed=71)

    def call():
        tc.run(costly, design, store="store").save("runs.nc")
        shutil.rmtree("store")
        tc.load("runs.nc")

    return call


@function("Program", usual=20, of="runs")
def _(size):
    Path("solve.sh").write_text("printf 'y\\n%s\\n' {{ a * b + c * d }} > y.csv\n")
    program = {"templates": ["solve.sh"], "solve": [["sh", "solve.sh"]], "outputs": "y.csv"}
    design = SPACE.sobol(size, seed=71)
    return lambda: tc.run(tc.Program(**program), design)


@function("fit_gp", usual=400, of="runs", needs="n³")
def _(size):
    x, y = curves(size)
    return lambda: tc.fit_gp(x, y)


@function("fit_gp", usual=5, of="inputs")
def _(size):
    _, x, y = wide(size)
    return lambda: tc.fit_gp(x, y)


@function("fit_multifidelity", "Surrogate.save", "load", usual=100, of="times of a curve")
def _(size):
    levels = [curves(120, size, bend=0.6), curves(40, size)]
    return lambda: (tc.fit_multifidelity(levels).save("fitted.nc"), tc.load("fitted.nc"))


@function("Surrogate.predict", "Surrogate.sample", usual=10_000, of="points")
def _(size):
    fitted, points = surrogate(), SPACE.sobol(size, seed=72)
    return lambda: (fitted.predict(points).interval(), fitted.sample(points, 10))


@function("propagate", "Outcomes", usual=4096, of="points of a surrogate")
def _(size):
    fitted = surrogate()

    def call():
        out = tc.propagate(fitted, SPACE, size)
        out.mean, out.sd, out.interval(), out.quantile(0.9), out.chance("y", above=0.6)
        out.density("y", at={"time": 1})

    return call


@function("propagate", usual=2000, of="cheap runs, with a twentieth as many costly")
def _(size):
    def call():
        out = tc.propagate([cheap, costly], SPACE, runs=(size, size // 20))
        out.mean, out.sd, out.interval(), out.bootstrap().mean

    return call


@function("sobol_indices", usual=5, of="inputs", needs="n²")
def _(size):
    space, x, y = wide(size)
    fitted = tc.fit_gp(x, y)
    return lambda: tc.sobol_indices(fitted, space, 1024)


@function("calibrate", usual=10, of="observations", needs="n²")
def _(size):
    fitted, times = surrogate(), np.linspace(0.1, 2, size)
    values = swelling(1.2, 0.9, 2, 0.4, times) + np.random.default_rng(71).normal(0, 0.02, size)
    seen = [tc.Observation("y", y, 0.02, {"time": t}) for t, y in zip(times, values, strict=True)]
    return lambda: tc.calibrate(fitted, SPACE, seen)


@function("refine", usual=150, of="units of budget, a costly run taking 10", needs="n³")
def _(size):
    return lambda: tc.refine([cheap, costly], SPACE, budget=size, costs=(1, 10), workers=1)


@function(
    "record", "fit_stand_in", "swap", "timed", usual=40, of="runs of 50 calls", needs="n log n"
)
def _(size):
    design = SPACE.sobol(size, seed=71)

    def call():
        stand_in = tc.fit_stand_in(tc.record(stepped, "rate", design, workers=1))
        tc.run(tc.timed(tc.swap(stepped, rate=stand_in), "rate"), design, workers=1)

    return call
