"""Reading FLIR files to °C, beside flyr and flirpy, on the files that they read.

    pip install flyr==5.1.0 flirpy==0.6.2
    TISSUECAST_DATA=... python -m benchmarks.laser_reading

Each time runs from the file's name to every temperature in memory.
"""

import os
import shutil
import tempfile
from pathlib import Path

import flyr
import numpy as np
from flirpy.io.fff import Fff
from flirpy.io.seq import Seq

from benchmarks.laser_fits import timed
from tissuecast import laser


def by_flyr(path):
    return [flyr.unpack(str(each)).celsius for each in sorted(path.glob("*.jpg")) or [path]]


def by_flirpy(path):
    files = sorted(path.glob("*.fff")) or [path]
    frames = Seq(str(path)) if path.suffix == ".seq" else [Fff(str(each)) for each in files]
    return [frames[k].get_radiometric_image() for k in range(len(frames))]


CASES = {
    "heat-and-cool": by_flyr,
    "heat-and-cool/FLIR2191.jpg": by_flyr,
    "formats/IR_2412.jpg": by_flyr,
    "formats/SampleSEQ.seq": by_flirpy,
    "formats/frame_000000_le.fff": by_flirpy,
}


def compare(name, path, peer, **options):
    ours, our_s = timed(lambda: laser.read_recording(path, **options).values, 30)
    theirs, their_s = timed(lambda: peer(path), 30)
    print(
        f"{name:28} {1e3 * our_s:6.2f} ms  {peer.__name__[3:]:6} {1e3 * their_s:6.2f} ms  "
        f"{their_s / our_s:4.1f}x  differs by {np.abs(ours - theirs).max():.4f} K"
    )


if __name__ == "__main__":
    data = Path(os.environ["TISSUECAST_DATA"]) / "thermal"
    for name, peer in CASES.items():
        compare(name, data / name, peer)
    with tempfile.TemporaryDirectory() as folder:
        for k in range(100):
            shutil.copy(data / "formats/frame_000000_le.fff", Path(folder) / f"{k}.fff")
        compare("100 copies of that", Path(folder), by_flirpy, frame_rate=30)
