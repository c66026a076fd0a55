"""Time and peak memory of a large fit, and of a prediction at a million points.

python -m benchmarks.surrogate_scale [RUNS]
"""

import resource
import sys
import time

import numpy as np

import tissuecast as tc
from benchmarks.surrogate_cases import borehole, scores


def report(what, start):
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{what}: {time.process_time() - start:.1f} s of CPU, {peak_gb:.2f} GB at most so far")


def main(runs):
    rng = np.random.default_rng(0)
    x, points = rng.random((runs, 8)), rng.random((1_000_000, 8))
    small = tc.fit_gp(x[:100], borehole(x[:100]))
    start = time.process_time()
    small.predict(points)
    report("Predict 1,000,000 points from 100 runs", start)
    start = time.process_time()
    large = tc.fit_gp(x, borehole(x))
    report(f"Fit {runs:,} runs", start)
    prediction = large.predict(points[:2000])
    print(scores(borehole(points[:2000]), prediction.mean, prediction.sd))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 5000)
