"""How long a user waits to learn, predict and plan, and the memory that a long recording takes.

    python -m benchmarks.laser_learning
    python -m benchmarks.laser_learning stream    # 10,000 frames of 640x512, made as they are read

All recordings are synthetic. Times are the processor's, after compilation.
"""

import resource
import sys
from pathlib import Path

import numpy as np
import xarray as xr
from xarray.core.indexing import LazilyIndexedArray

from benchmarks.laser_fits import timed
from tissuecast import laser
from tissuecast.laser.recordings.clips import Clip, Frames
from validation.laser_synthetic import LESSONS, TIMES


def waits(lesson):
    exposure = LESSONS[lesson][0]
    video = laser.synthetic_recording(exposure, TIMES)
    model, learn_s = timed(lambda: laser.learn([(video, exposure)]), 2)
    predict_s = timed(lambda: model.predict(exposure, TIMES), 1)[1]
    point = {"depth_mm": 0.5, "at": laser.Camera().centre, "baseline_c": 25}
    plan_s = timed(lambda: laser.plan(exposure, "agar", model=model, limit_c=28, **point), 1)[1]
    print(f"{lesson:12} learn {learn_s:5.1f} s  predict {predict_s:4.1f} s  plan {plan_s:4.1f} s")


def stream(count=10_000, shape=(512, 640)):
    exposure, times = laser.Exposure.spot(0.02, [(0, 60)]), np.arange(count) / 100
    camera = laser.Camera((32, 32), noise_k=0)
    spot = laser.synthetic_recording(exposure, times, camera=camera).values - 25
    noise = np.random.default_rng(0).normal(25, 0.1, (7, *shape)).astype(np.float32)

    def read(frames):
        block = noise[frames % len(noise)]
        block[:, 200:232, 300:332] += spot[frames]
        return block

    lazy = LazilyIndexedArray(Frames([Clip(Path("synthetic"), count, shape, read)]))
    y, x = (camera.pixel_mm * np.arange(size) for size in shape)
    coords = {"time": times, "y": y, "x": x}
    video = xr.DataArray(xr.Variable(tuple(coords), lazy), coords, attrs={"pixel_mm": 0.177})
    model, seconds = timed(lambda: laser.learn([(video, exposure)]), 1)
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"learn: {seconds:.0f} s, at most {megabytes:.0f} MB; held out {model.held_out}")


if __name__ == "__main__":
    if "stream" in sys.argv:
        stream()
    else:
        for name in LESSONS:
            waits(name)
