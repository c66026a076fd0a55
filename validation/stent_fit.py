"""Fits the reach of contact inhibition to the published simulation's mean growth.

    python -m validation.stent_fit

Each trial value has 64 runs, with the true flow solved every 12 hours. Their points and seeds are
not those of `validation.stent_study`. The logarithm of the mean is taken as linear in the reach.
"""

import argparse

import numpy as np

from tissuecast import stent
from tissuecast.cli.progress import show_progress
from validation.stent_runs import STORE, final_areas

PUBLISHED_MEAN_MM2 = 0.555
TRIALS = (1.13, 1.15, 1.17)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int)
    options = vars(parser.parse_args()) | {"store": STORE, "seed": 1}
    means = []
    for reach in TRIALS:
        model = stent.Restenosis(flow=stent.Scheduled(), wall=stent.Wall(reach=reach))
        with show_progress() as progress:
            areas = final_areas(
                stent.sample(stent.Case(model=model), 64, progress=progress, **options)
            )
        means.append(areas.mean())
        print(f"reach {reach}: mean {areas.mean():.3f} mm², SD {areas.std():.3f}", flush=True)
    slope, intercept = np.polyfit(TRIALS, np.log(means), 1)
    print(f"fitted reach {(np.log(PUBLISHED_MEAN_MM2) - intercept) / slope:.3f}")
