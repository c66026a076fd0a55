"""Fuzz the FLIR reader: whatever the bytes, it gives temperatures or an `InputError`.

pip install atheris
python -m validation.flir_fuzz -max_total_time=600
"""

import sys
import tempfile
import warnings
from contextlib import suppress
from pathlib import Path

import atheris
import numpy as np

with atheris.instrument_imports(include=["tissuecast.laser.recordings"]):
    from tissuecast.laser.recordings.reading import RecordingWarning, read_recording

from tissuecast import InputError
from validation import flir_files

CORPUS = Path("build/validation/flir-corpus")


def main():
    CORPUS.mkdir(parents=True, exist_ok=True)
    counts = flir_files.counts_of(np.arange(20.0, 44).reshape(4, 6))
    for codec, order in (("raw", "<"), ("raw", ">"), ("png", "<"), ("jpegls", "<")):
        frames = [flir_files.frame(counts, k, order=order, codec=codec) for k in range(2)]
        (CORPUS / f"{codec}-{ord(order)}.seq").write_bytes(b"".join(frames))
        (CORPUS / f"{codec}-{ord(order)}.jpg").write_bytes(flir_files.jpeg(frames[0]))
    warnings.simplefilter("error")
    warnings.simplefilter("ignore", RecordingWarning)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "recording.seq"

        def read(data):
            path.write_bytes(data)
            with suppress(InputError):
                values = read_recording(path, frame_rate=1).values
                assert not (np.isinf(values) | (values < -273.15)).any()

        atheris.Setup([sys.argv[0], str(CORPUS), "-timeout=10", *sys.argv[1:]], read)
        atheris.Fuzz()


if __name__ == "__main__":
    main()
