"""Fit a surrogate and predict 10,000 points, beside the fastest accurate peer of each case.

    pip install . smt==2.15.0 emukit==0.5.1 GPy==1.16.1 scikit-learn==1.9.1 egobox==1.0.0 \
        pyapprox==2.0.0 matplotlib
    python -m benchmarks.surrogates

Times are medians of CPU time on one thread, and the other figures are means over the designs.
Results are kept under build/benchmarks/surrogates/, a file for each case and library, so that an
interrupted run resumes. Delete the folder to start again.
"""

import argparse
import contextlib
import io
import json
import os
import time
import warnings
from pathlib import Path

for _variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS"):
    os.environ[_variable] = "1"

import numpy as np  # noqa: E402
import pandas as pd  # noqa: E402

import tissuecast as tc  # noqa: E402
from benchmarks import surrogate_peers as peers  # noqa: E402
from benchmarks.surrogate_cases import CASES, scores  # noqa: E402

FOLDER = Path("build/benchmarks/surrogates")
PEERS = {
    "forrester": peers.smt,
    "sine": peers.emukit_nargp,
    "currin": peers.smt,
    "park": peers.egobox,
    "borehole": peers.smt,
    "curves": peers.egobox,
    "borehole-200": peers.gpy,
    "borehole-1000": peers.scikit_learn,
}
# PyApprox takes seconds on the smallest cases, so it gets only those, and a few designs.
PYAPPROX_CASES, PYAPPROX_DESIGNS = ("forrester", "currin", "park"), 3
# egobox fits each of the 200 outputs apart, so its time is ten times that for every tenth output.
# tissuecast fits all 200, and both are scored on those twenty.
CURVE_STRIDE = 10


def tissuecast(levels, points):
    prediction = tc.fit_multifidelity(levels).predict(points)
    return prediction.mean, prediction.sd


def measure(name, tool, seed):
    levels, (points, truth) = CASES[name].levels(seed), CASES[name].test_set(seed)
    scored = np.s_[:, ::CURVE_STRIDE] if truth.ndim == 2 else np.s_[:]
    sampled = truth.ndim == 2 and tool is not tissuecast
    if sampled:
        levels = [(x, y[scored]) for x, y in levels]
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        start = time.process_time()
        mean, sd = tool(levels, points)
        ms = 1e3 * (time.process_time() - start) * (CURVE_STRIDE if sampled else 1)
    if not sampled:
        mean, sd = mean[scored], sd[scored]
    return {"ms": ms, **scores(truth[scored], mean, sd)}


def stored(name, tool):
    path = FOLDER / f"{name}.{tool.__name__}.json"
    return path, json.loads(path.read_text()) if path.exists() else []


def run(name, tools, designs):
    """The libraries take turns on each design, so that they meet the same load."""
    for seed in range(designs):
        for tool in tools:
            path, rows = stored(name, tool)
            if len(rows) == seed and (tool is not peers.pyapprox or seed < PYAPPROX_DESIGNS):
                partial = path.with_suffix(".partial")
                partial.write_text(json.dumps([*rows, measure(name, tool, seed)]))
                partial.replace(path)


def compare(pairs, designs):
    """A row for each (case, peer), over the designs that both libraries have run."""
    rows = []
    for name, peer in pairs:
        ours, theirs = (pd.DataFrame(stored(name, tool)[1]) for tool in (tissuecast, peer))
        if n := min(len(ours), len(theirs), designs):
            ours, theirs = ({**t[:n].mean(), "ms": t.ms[:n].median()} for t in (ours, theirs))
            row = {"case": name, "peer": peer.__name__, "designs": n}
            for key in ours:
                row |= {key: ours[key], f"peer_{key}": theirs[key]}
            ratios = theirs["ms"] / ours["ms"], ours["error"] / theirs["error"]
            rows.append(row | dict(zip(("faster", "error_ratio"), ratios, strict=True)))
    return pd.DataFrame(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--cases", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--designs", type=int, default=20)
    parser.add_argument("--only", nargs="+", help="run only these libraries, such as tissuecast")
    arguments = parser.parse_args()
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name in arguments.cases:
        tools = [tissuecast, PEERS[name]] + [peers.pyapprox] * (name in PYAPPROX_CASES)
        tools = [tool for tool in tools if not arguments.only or tool.__name__ in arguments.only]
        run(name, tools, arguments.designs)
    table = compare([(name, PEERS[name]) for name in arguments.cases], arguments.designs)
    extra = compare([(name, peers.pyapprox) for name in arguments.cases], arguments.designs)
    print(pd.concat([table, extra]).to_string(index=False, float_format="{:.3g}".format))
    if len(table):
        print(f"Geometric mean speed-up: {np.exp(np.log(table.faster).mean()):.1f}")
        print(f"Mean coverage: {table.coverage.mean():.3f}")


if __name__ == "__main__":
    main()
