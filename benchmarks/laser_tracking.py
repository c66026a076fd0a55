"""The time that one step of the tracker takes on a synthetic 54x63 recording at 100 Hz.

    python -m benchmarks.laser_tracking

The aim is under 1 ms, a tenth of a frame's time, at the 99th percentile. The clock jitters by up to
1 ms and one frame in twenty is missing. Processor time leaves out waits for a busy machine.
"""

import time

import numpy as np

from tissuecast import laser
from validation.laser_synthetic import LESSONS, TIMES

PASSES = 4


def step_times(model, video, exposure, tissue, as_beams):
    """Of each step, in ms, on the wall's clock and the processor's."""
    rng, frames, taken = np.random.default_rng(0), video.values, []
    for _ in range(PASSES):
        tracker = model.tracker(tissue, baseline_c=25)
        for time_s, frame in zip(TIMES + rng.uniform(0, 1e-3, len(TIMES)), frames, strict=True):
            beam = exposure
            if as_beams:
                at = tuple(exposure.position(time_s)) if exposure.moves else None
                beam = laser.Beam(exposure.power_w * float(exposure.is_on(time_s)), at)
            seen = None if rng.random() < 0.05 else frame
            start = time.perf_counter(), time.process_time()
            tracker.step(time_s, beam, seen)
            taken.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    return 1e3 * np.array(taken).T


if __name__ == "__main__":
    print(f"{'':48} {'wall, ms':>16} {'processor, ms':>16}\n{'':48}" + "  median     99th" * 2)
    for lesson in ("spot, 20 mW", "scan, 3 W"):
        exposure = LESSONS[lesson][0]
        video = laser.synthetic_recording(exposure, TIMES)
        model = laser.learn([(video, exposure)], "diffusion")
        for tissue, what in ((None, "surface"), ("agar", "5 depths and damage")):
            for as_beams, given in ((False, "Exposure"), (True, "Beam")):
                taken = step_times(model, video, exposure, tissue, as_beams)
                figures = np.percentile(taken, [50, 99], axis=1).T.ravel()
                row = "".join(f"{figure:8.2f} " for figure in figures)
                print(f"{f'{lesson}, {what}, given {given}':48}{row}", flush=True)
