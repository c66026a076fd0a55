"""The memory that the laser's commands need for 10,000 synthetic frames of 640x512.

    python -m benchmarks.laser_memory    # writes, and then removes, a file of 6.6 GB

Each job is a process of its own, and writes its report.
"""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import Process
from pathlib import Path

SHOT = "--power-w 0.1 --on 1 60"
TISSUE = "--tissue chicken --baseline-c 25"
JOBS = {
    "spots": f"spots long.seq --pixel-mm 0.177 {SHOT}",
    "learn": f"learn long.seq --pixel-mm 0.177 {SHOT}",
    "predict": f"predict laser-model --recording long.seq {SHOT} {TISSUE}",
    "track": f"track laser-model long.seq {SHOT} {TISSUE}",
}


def write(path, count=10_000, shape=(512, 640)):
    """The solver's frames, set in the middle of a larger field of noise."""
    import numpy as np

    from tissuecast import laser
    from validation import flir_files

    shot, times = laser.Exposure.spot(0.1, [(1, 60)]), np.arange(count) / 100
    camera, optics = laser.Camera(shape=(128, 128)), laser.Optics(1.2, 86)
    spot = laser.synthetic_recording(shot, times, "chicken", optics, camera).values
    fields = flir_files.counts_of(np.random.default_rng(0).normal(25, 0.1, (16, *shape)))
    with path.open("wb") as file:
        for k, seconds in enumerate(times):
            counts = fields[k % len(fields)]
            counts[192:320, 256:384] = flir_files.counts_of(spot[k])
            file.write(flir_files.frame(counts, seconds))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        # A process starts with its parent's high-water mark, so the parent must stay small.
        writer = Process(target=write, args=[Path(folder) / "long.seq"])
        writer.start()
        writer.join()
        for name, job in JOBS.items():
            start = time.perf_counter()
            command = [sys.executable, "-m", "tissuecast", "laser", *job.split()]
            process = subprocess.Popen(command, cwd=folder, stdout=sys.stderr)
            _, status, use = os.wait4(process.pid, 0)
            assert status == 0
            print(
                f"{name:8} {time.perf_counter() - start:6.1f} s  "
                f"{use.ru_utime + use.ru_stime:6.1f} s of processor  "
                f"{use.ru_maxrss * 1024 / 1e9:.2f} GB at most",
                flush=True,
            )
