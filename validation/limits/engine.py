"""The engine's inputs, each past its stated limit."""

from pathlib import Path

import numpy as np

import tissuecast as tc
from validation.limits.cases import past

GIVEN = """
space, wide = tc.Space(a=(0, 1)), tc.Space({f"x{i}": (0, 1) for i in range(200)})
model = lambda x, rng: {"y": np.full(10_000, x["a"])}
x = np.linspace(0, 1, 9)
curve = lambda: tc.fit_gp(x, np.sin(np.outer(x, np.arange(1000) / 500)))
seen = [tc.Observation("y", 0.5, sd=1)]
"""
MANY = "x = np.random.default_rng(0).random({}); "
FIT = "tc.fit_gp(x, x[:, 0])"
PYTHON = {
    "inputs of a space": ("200", "tc.Space({f'x{i}': (0, 1) for i in range(10**5)})"),
    "points of a design": ("10,000,000", "space.sobol(10**10)"),
    "points × inputs": ("50,000,000", "wide.latin_hypercube(10**7)"),
    "points of a subset": ("10,000", "space.subset(space.sobol(10**6), 10**6)"),
    "replicates": ("10,000,000", "tc.run(model, space.sobol(1), replicates=10**10)"),
    "replicates × inputs": ("50,000,000", "tc.run(model, wide.sobol(10), replicates=10**6)"),
    "runs × outputs": ("250,000,000", "tc.run(model, space.sobol(10**6), workers=1)"),
    "runs × times": ("250,000,000", "tc.run(model, space.sobol(10**5), times=range(10**6))"),
    "workers in Python": ("1,000", "tc.run(model, space.sobol(8), workers=10**6)"),
    "runs of a surrogate": ("8,000", MANY.format((50_000, 2)) + FIT),
    "inputs of a surrogate": ("200", MANY.format((100, 10_000)) + FIT),
    "outputs of a surrogate": ("50,000,000", "tc.fit_gp(x, np.ones((9, 8 * 10**6)))"),
    "levels of a surrogate": ("10 levels", "tc.fit_multifidelity([(x, x)] * 1000)"),
    "kernels × runs²": ("400,000,000", MANY.format((5000, 100)) + "tc.fit_gp(x, x, noise=x)"),
    "NARGP": ("50,000,000", MANY.format((5000, 9)) + "tc.fit_multifidelity([(x, x)] * 2, 'nargp')"),
    "predictions": ("200,000,000", "curve().predict(np.zeros(10**7))"),
    "draws": ("1,000,000", "curve().sample(x, 10**10)"),
    "draws × points": ("200,000,000", "curve().sample(x, 10**6)"),
    "propagated points": ("10,000,000", "tc.propagate(model, space, 10**10)"),
    "propagated points × inputs": ("50,000,000", "tc.propagate(model, wide, 10**7)"),
    "propagated points × outputs": ("100,000,000", "tc.propagate(curve(), space, 10**7)"),
    "cheap runs": ("10,000,000", "tc.propagate([model, model], space, runs=(10**10, 16))"),
    "resamples": ("100,000", "tc.propagate(curve(), space, 16).bootstrap(10**9)"),
    "Sobol evaluations × inputs": ("50,000,000", "tc.sobol_indices(model, wide, 40_000)"),
    "observations": ("2,000", "tc.calibrate(model, space, seen * 10**6)"),
    "posterior draws": ("100,000", "tc.calibrate(model, space, seen, n=10**9)"),
    "draws × observations": ("20,000,000", "tc.calibrate(model, space, seen * 2000, n=10**5)"),
    "batch": ("64", "tc.refine(model, space, target=0.1, batch=10**6)"),
}
for what, (limit, code) in PYTHON.items():
    past(what, says=limit)(lambda code=code: GIVEN + code)

UNIFORM = "a = { uniform = [0, 1] }"
FUNCTION = "python = 'model.py:f'\n"
PROGRAM = "solve = [['echo', '{{ a }}']]\noutputs = 'y.csv'\nruns = 4\n"


def study(level=FUNCTION + "runs = 4", inputs=UNIFORM, top=""):
    Path("model.py").write_text("def f(x, rng):\n    return {'y': x['a']}\n")
    Path("s.toml").write_text(f"{top}\n[inputs]\n{inputs}\n[[level]]\n{level}\n")
    return ["study", "s.toml"]


STUDIES = {
    "runs": ("1000000", {"level": FUNCTION + "runs = 10_000_000_000"}),
    "runs × replicates": ("10,000,000", {"level": FUNCTION + "runs = 99999\nreplicates = 99999"}),
    "levels": ("8", {"level": "[[level]]\n".join([FUNCTION + "runs = 4\n"] * 1000)}),
    "times": ("10000", {"top": "times = { start = 0, stop = 1, count = 10_000_000_000 }"}),
    "sigma": ("20", {"inputs": "a = { lognormal = { median = 1, sigma = 1000 } }"}),
    "cores": ("1,000", {"level": PROGRAM + "cores = 1_000_000"}),
    "timeout": ("a year", {"level": PROGRAM + "timeout = '100000 d'"}),
    "retry_wait": ("a day", {"level": PROGRAM + "retry_wait = '1000 d'"}),
}
for what, (limit, parts) in STUDIES.items():
    past(f"a study's {what}", says=limit)(lambda parts=parts: study(**parts))


@past("--workers", says="1000")
def _():
    return [*study(), "--workers", 10**6]


@past("points × outputs of predict", says="2,000,000")
def _():
    x = np.linspace(0, 1, 9)
    tc.fit_gp({"a": x}, np.sin(np.outer(x, np.arange(1000) / 500))).save("model.nc")
    Path("points.csv").write_text("a\n" + "0.5\n" * 100_000)
    return ["predict", "model.nc", "points.csv", "--out", "predicted.csv"]
