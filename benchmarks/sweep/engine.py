"""The engine's commands and functions."""

import numpy as np
import pandas as pd

import tissuecast as tc
from benchmarks.sweep.cases import command, function


def runs(count):
    a, b, c = np.random.default_rng(71).random((3, count))
    return pd.DataFrame({"a": a, "b": b, "c": c, "y": np.sin(5 * a) * np.exp(b) + c**2})


@command("fit", usual=100, of="runs", needs="n³")
def _(size):
    runs(size).to_csv("runs.csv", index=False)
    return ["runs.csv", "--inputs", "a,b,c", "--outputs", "y", "--out", "fitted.nc"]


@function("fit_gp", usual=100, of="runs", needs="n³")
def _(size):
    table = runs(size)
    return lambda: tc.fit_gp(table[["a", "b", "c"]], table[["y"]])
