"""Files, each past its stated limit."""

import os
from functools import partial
from pathlib import Path

import h5netcdf
import h5py
import numpy as np
import tifffile

from validation import big_files, flir_files
from validation.limits.cases import past

SIMULATE = ["skin", "simulate", "--width-mm", "30", "--length-mm", "60"]
COMMANDS = {
    "fills": lambda name: [*SIMULATE, name],
    "runs": lambda name: ["fit", name, "--inputs", "a"],
    "skin case": lambda name: ["skin", "forecast", name],
    "stent case": lambda name: ["stent", "simulate", name],
    "study": lambda name: ["study", name],
    "model": lambda name: ["predict", name, "points.csv"],
    "exposure": lambda name: f"tc.laser.Exposure.from_table({name!r})",
    "visits": lambda name: (
        f"tc.skin.read_visits({name!r}, tc.skin.Round(diameter_mm=50), tc.skin.Protocol([0], [9]))"
    ),
    "recording": lambda name: ["laser", "spots", name, "--frame-rate", "1", "--unit", "C"],
}


def text(head, line="", times=0):
    return lambda path: path.write_text(head + line * times, encoding="utf-8")


def hollow(path):
    """Of 10 GB, which take no room on the disk."""
    path.touch()
    os.truncate(path, 10**10)


def npy(shape):
    return lambda path: np.lib.format.open_memmap(path, "w+", np.float32, shape)


def tiff(shape, **options):
    """Its tiles are all left out, which stands for zeros."""
    options |= {"shape": shape, "dtype": "f4", "tile": (1024, 1024), "compression": "zlib"}
    return lambda path: tifffile.imwrite(path, iter(lambda: b"", None), **options)


def netcdf(shape, chunks):
    def write(path):
        with h5netcdf.File(path, "w") as file:
            file.dimensions = dict(zip(("time", "y", "x"), shape, strict=True))
            file.create_variable("time", ("time",), "f8", chunks=(100,))
            file.create_variable("v", ("time", "y", "x"), "f4", chunks=chunks, compression="gzip")

    return write


def archive(path):
    netcdf((10**9, 2, 2), (100, 2, 2))(path)
    with h5netcdf.File(path, "a") as file:
        file.attrs.update(format="tissuecast archive", version=1, kind="surrogate", content="{}")


def matlab(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("v", (2000, 512, 640), "f4", chunks=(2000, 512, 640), compression=1)


def flir(path):
    path.write_bytes(flir_files.frame(flir_files.counts_of(np.full((4, 6), 20.0)), 0))
    os.truncate(path, 10**10)


CELLS, ROWS, UNPACKED = "4,000,000 cells", "1,048,576 rows", "128 MB"
PIXELS, FRAMES, WHOLE = "16,777,216 pixels", "2,000,000 frames", "134,217,728 values"
FULL_ROW = f"<row>{'<c><v>1</v></c>' * 8}</row>"
# What is past the limit, the kind of file, its name, what writes it, and the limit.
FILES = [
    ("bytes", "fills", "a.csv", hollow, "64 MB"),
    ("rows", "fills", "a.csv", text("day,volume_ml\n", "1,2\n", 10**6), "400"),
    ("rows", "visits", "a.csv", text("day,height_mm\n", "0,2\n", 10**6), "5,000"),
    ("rows", "exposure", "a.csv", text("time_s,power_w\n", "1,2\n", 10**7), ROWS),
    ("cells", "runs", "a.csv", text("a" + ",b" * 29, "\n1" + ",2" * 29, 10**6), CELLS),
    ("columns", "runs", "a.csv", text("a,b\n", "1,", 3 * 10**6), "16,384 columns"),
    ("bytes", "runs", "a.xlsx", hollow, "16 MB"),
    ("cells", "runs", "a.xlsx", lambda path: big_files.xlsx(path, FULL_ROW * 900_000), CELLS),
    ("unpacked", "runs", "a.xlsx", lambda path: big_files.xlsx(path, " " * 13 * 10**7), UNPACKED),
    (
        "copies of a text",
        "runs",
        "a.xlsx",
        partial(big_files.xlsx_of_one_text, length=30_000, rows=10**6),
        UNPACKED,
    ),
    *(("a far cell", "fills", name, write, CELLS) for name, write in big_files.STRAYS.items()),
    ("bytes", "skin case", "a.toml", hollow, "1 MB"),
    ("bytes", "stent case", "a.toml", hollow, "1 MB"),
    ("depth", "study", "a.toml", text("a", ".a", 400_000), "20 deep"),
    ("bytes", "recording", "a.csv", hollow, "64 MB"),
    ("lines", "recording", "a.csv", text("", "20,21\n", 10**7), "20,000 lines"),
    ("pixels", "recording", "a.csv", text("", "2," * 5000 + "\n", 5000), PIXELS),
    ("pixels", "recording", "a.npy", npy((2, 30_000, 30_000)), PIXELS),
    ("frames", "recording", "a.npy", npy((10**9, 2, 2)), FRAMES),
    ("pixels", "recording", "a.tif", tiff((50_000, 50_000)), PIXELS),
    ("one piece", "recording", "a.tif", tiff((500, 2048, 2048), planarconfig="separate"), WHOLE),
    ("frames", "recording", "a.nc", netcdf((10**9, 2, 2), (100, 2, 2)), FRAMES),
    ("one piece", "recording", "a.nc", netcdf((2000, 512, 640), (2000, 512, 640)), WHOLE),
    ("one piece", "recording", "a.mat", matlab, WHOLE),
    ("frames", "recording", "a.seq", flir, FRAMES),
    ("unpacked", "model", "a.nc", archive, " GB; no saved model"),
]


def add(what, kind, name, write, limit):
    @past(f"{what} of {kind} in {name.removeprefix('a')}", says=limit)
    def _():
        write(Path(name))
        return COMMANDS[kind](name)


for each in FILES:
    add(*each)
