"""The surrogate on real finite-element runs of indentation, at two fidelities.

    TISSUECAST_DATA=... python -m validation.indentation [--emukit]

The runs are those of Lu et al., PNAS 117(13), 2020, in the folder `indentation`: 100 cheap ones
and 14 costly. Each half of the costly runs is predicted from the other half and all the cheap
ones. `--emukit` needs the peers of benchmarks/surrogates.py.
"""

import argparse
import os
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import tissuecast as tc
from benchmarks.surrogate_peers import emukit_ar1

INPUTS = ["n", "E (GPa)", "sy (GPa)"]
OUTPUTS = ["C (GPa)", "dP/dh (N/m)", "Wp/Wt"]
LOGGED = ["E (GPa)", "sy (GPa)", "C (GPa)", "dP/dh (N/m)"]


def read(path):
    table = pd.read_csv(path)
    table[LOGGED] = np.log(table[LOGGED])
    return table[INPUTS].to_numpy(), table[OUTPUTS].to_numpy()


def tissuecast(levels, points):
    prediction = tc.fit_multifidelity(levels).predict(points)
    return prediction.mean, prediction.sd


def costly_runs_alone(levels, points):
    return tissuecast(levels[-1:], points)


def emukit(levels, points):
    low, width = levels[0][0].min(axis=0), np.ptp(levels[0][0], axis=0)
    with warnings.catch_warnings(action="ignore"):
        columns = [
            emukit_ar1([((x - low) / width, y[:, j]) for x, y in levels], (points - low) / width)
            for j in range(len(OUTPUTS))
        ]
    return [np.hstack(part) for part in zip(*columns, strict=True)]


def held_out(folder, tool):
    """Each output's RMSE over SD, and how many of the 42 values lie in their 95% intervals."""
    cheap, (x, y) = read(folder / "FEM_70deg.csv"), read(folder / "Berkovich.csv")
    mean, sd = np.empty((2, *y.shape))
    for learned in (0, 1):
        tested = slice(1 - learned, None, 2)
        mean[tested], sd[tested] = tool([cheap, (x[learned::2], y[learned::2])], x[tested])
    errors = np.sqrt(np.mean((mean - y) ** 2, axis=0)) / y.std(axis=0)
    return errors, int(np.sum(np.abs(mean - y) <= 1.959964 * sd))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--emukit", action="store_true")
    tools = [tissuecast, costly_runs_alone] + [emukit] * parser.parse_args().emukit
    if "TISSUECAST_DATA" not in os.environ:
        parser.error("set TISSUECAST_DATA to the folder that holds indentation/")
    rows = {}
    for tool in tools:
        errors, inside = held_out(Path(os.environ["TISSUECAST_DATA"]) / "indentation", tool)
        rows[tool.__name__] = [*errors, errors.mean(), inside]
    table = pd.DataFrame.from_dict(rows, "index", columns=[*OUTPUTS, "mean", "inside, of 42"])
    print(table.round(4).to_string())


if __name__ == "__main__":
    main()
