"""How far are the default mesh and time steps from a converged run, on the six protocols?

    python -m validation.skin_convergence

The reference has three times the elements in each direction of the plane, twice the layers, three
times the time steps, and a contact nine times as stiff. A run between the two shows how far the
reference itself has converged. Each figure is the worst over all days. Runs are stored, so the
script resumes; the crescent's reference takes most of the time.
"""

import argparse

import pandas as pd

import tissuecast as tc
from tissuecast import skin
from tissuecast.cli.progress import show_progress
from validation.skin_cases import RATIOS, expansions, stored

RESOLUTIONS = {
    "default": skin.Resolution(),
    "between": skin.Resolution(refinement=2, layers=4, steps_per_week=8),
    "reference": skin.Resolution(refinement=3, layers=4, steps_per_week=12),
}


def errors_percent(result, reference):
    """The ratios' worst error over all days, and the gains' error on the last day."""
    worst = abs(result[RATIOS] / reference[RATIOS] - 1).max("day")
    gains = [name for name in skin.OUTPUTS if name not in RATIOS]
    last = result[gains].isel(day=-1, drop=True) / reference[gains].isel(day=-1, drop=True) - 1
    return {name: 100 * float(value) for name, value in (dict(worst) | dict(last)).items()}


def results(name, expansion, workers, progress):
    def simulator(inputs, rng):
        resolution = list(RESOLUTIONS.values())[int(inputs["resolution"])]
        result = skin.simulate(expansion.expander, expansion.protocol, resolution=resolution)
        return result[list(skin.OUTPUTS)].drop_vars("volume_ml")

    design = pd.DataFrame({"resolution": range(len(RESOLUTIONS))})
    runs = tc.run(simulator, design, workers=workers, progress=progress, **stored("mesh", name))
    if len(runs.failures):
        raise SystemExit(f"{name}: {runs.failures.to_string()}")
    return {key: runs.outputs.isel(run=i, drop=True) for i, key in enumerate(RESOLUTIONS)}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int)
    workers = parser.parse_args().workers
    with show_progress() as progress:
        found = {
            name: results(name, expansion, workers, progress)
            for name, expansion in expansions("published").items()
        }
    for key in ("default", "between"):
        table = {name: errors_percent(runs[key], runs["reference"]) for name, runs in found.items()}
        print(f"\nError of the {key} resolution, %\n{pd.DataFrame(table).T.round(2).to_string()}")
