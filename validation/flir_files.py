"""Synthetic files in FLIR's formats, for the tests, the fuzzer and the benchmarks."""

import struct

import imagecodecs
import numpy as np

R1, B, F, OFFSET, R2 = 20000.0, 1500.0, 1.0, -7000, 0.0125


def counts_of(celsius):
    """What the camera counts for a black body at no distance."""
    return np.round(R1 / (R2 * (np.exp(B / (celsius + 273.15)) - F)) - OFFSET).astype(np.uint16)


def frame(counts, seconds=0.0, *, order="<", codec="raw", emissivity=1.0, window=1.0):
    """One frame, as in a .fff file. A .seq or .csq file is frames end to end."""
    calibration = bytearray(912)
    struct.pack_into(order + "H", calibration, 0, 2)
    struct.pack_into(order + "8f", calibration, 32, emissivity, 0, *[293.15] * 3, window, 0, 0.5)
    struct.pack_into(order + "3f", calibration, 88, R1, B, F)
    struct.pack_into(order + "5f", calibration, 112, 0.0066, 0.0126, -0.0023, -0.0067, 1.9)
    struct.pack_into(order + "f", calibration, 144, 393.15)
    struct.pack_into(order + "if", calibration, 776, OFFSET, R2)
    struct.pack_into(order + "2I", calibration, 900, *divmod(round((17e8 + seconds) * 1000), 1000))
    payload = {
        "raw": lambda: counts.astype(order + "u2").tobytes(),
        "png": lambda: imagecodecs.png_encode(counts.byteswap()),
        "jpegls": lambda: imagecodecs.jpegls_encode(counts),
    }[codec]()
    image = struct.pack(order + "3H26x", 2, *counts.shape[::-1]) + bytes(payload)
    header = struct.pack(order + "4s16x3I32x", b"FFF", 100, 64, 2)
    entries = struct.pack(
        order + "H10xII12x" * 2, 32, 128, len(calibration), 1, 128 + len(calibration), len(image)
    )
    return header + entries + calibration + image


def jpeg(data=b"", segment=500):
    """A small picture that carries `data` in FLIR's segments; with none, an ordinary JPEG."""
    picture = bytes(imagecodecs.jpeg8_encode(np.zeros((8, 8), np.uint8)))
    parts = [data[at : at + segment] for at in range(0, len(data), segment)]
    segments = b"".join(
        struct.pack(">HH5s3B", 0xFFE1, len(part) + 10, b"FLIR", 1, number, len(parts) - 1) + part
        for number, part in enumerate(parts)
    )
    return picture[:2] + segments + picture[2:]
