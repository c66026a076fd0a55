"""FLIR's container: a .fff frame, a .seq or .csq run of them, or one inside a JPEG.

A frame has a header of 64 bytes, a directory of records, and the records. Every offset and size
comes from the file, so each is checked before it is used.
"""

import math
import os
import struct
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError
from tissuecast.laser.recordings.clips import Clip, NotThermal, require_size
from tissuecast.laser.recordings.radiometry import (
    RECORD_BYTES,
    Calibration,
    read_calibration,
)

_MAGIC = b"FFF\0"
_HEADER_BYTES = _IMAGE_HEADER_BYTES = _ENTRY_BYTES = 32
_MOST_RECORDS = 256
_MOST_SEGMENTS = 4096
_MOST_PADDING = 4
_IMAGE, _CALIBRATION = 1, 32
_STAMP_AT = 900
_EXPORT = "Export the temperatures from the camera's program as CSV or TIFF instead."

Pieces = Sequence[tuple[int, int]]
"""The offset and length of each part of a file that, joined, make its FLIR data."""


class _Frame(NamedTuple):
    shape: tuple[int, int]
    order: str
    payload: tuple[int, int]
    calibration: Calibration
    stamp: float


def open_flir(path: Path, emissivity: float | None) -> Clip:
    """Index a file's frames. One that is cut short gives its whole frames, and a note."""
    frames: list[_Frame] = []
    notes = []
    with path.open("rb") as file:
        pieces = _pieces(path, file)
        start, end = 0, sum(length for _, length in pieces)
        while not frames or end - start > _MOST_PADDING:
            try:
                frame, start = _frame(file, pieces, start, end, emissivity)
            except EOFError:
                if not frames:
                    raise _cut_short(path) from None
                notes.append(
                    f"{path} is truncated: it ends within frame {len(frames) + 1}, "
                    f"so only the {len(frames)} before that were read."
                )
                break
            except ValueError as error:
                place = f"{path}, frame {len(frames) + 1}"
                raise InputError(f"{place}: {error}. {_EXPORT}") from None
            frames.append(frame)
            # The frames so far tell about how many there are in all.
            require_size(path, max(len(frames), len(frames) * end // max(start, 1)), frame.shape)
            if frame.shape != frames[0].shape:
                sizes = ["{1}x{0}".format(*each.shape) for each in (frame, frames[0])]
                raise InputError(
                    f"{path}: frame {len(frames)} is {sizes[0]} pixels, but the first is "
                    f"{sizes[1]}. Export the frames of one size as a recording of their own."
                )
    stamps = [frame.stamp for frame in frames]
    return Clip(
        path,
        len(frames),
        frames[0].shape,
        partial(_read, path, pieces, frames),
        unit="C",
        stamps=stamps if all(stamps) else None,
        attrs=min((frame.calibration.limits for frame in frames), key=_clipping),
        notes=notes,
    )


def _pieces(path: Path, file: BinaryIO) -> Pieces:
    size, start = file.seek(0, os.SEEK_END), _bytes_at(file, 0, 4)
    if start == _MAGIC:
        return [(0, size)]
    if size < len(_MAGIC):
        raise _cut_short(path)
    if not start.startswith(b"\xff\xd8"):
        raise InputError(f"{path}: this is neither a JPEG nor a FLIR recording. {_EXPORT}")
    pieces, at = [], 2
    for _ in range(_MOST_SEGMENTS):
        head = _bytes_at(file, at, 12)
        length = int.from_bytes(head[2:4], "big")
        if len(head) < 4 or (head[0] == 0xFF and at + 2 + length > size):
            raise _cut_short(path)
        if head[0] != 0xFF or head[1] in (0xDA, 0xD9):  # The picture starts, or the file ends.
            break
        if head[1] == 0xE1 and head[4:9] == b"FLIR\0" and length > 10:
            pieces.append((at + 12, length - 10))
        at += 2 + length
    if not pieces:
        raise NotThermal(
            f"{path}: this is an ordinary JPEG, which holds no temperatures. Use the radiometric "
            "file as the camera wrote it: editing or sending a picture strips them."
        )
    return pieces


def _frame(
    file: BinaryIO, pieces: Pieces, start: int, end: int, emissivity: float | None
) -> tuple[_Frame, int]:
    """The frame at `start`, and where the next starts."""
    header = _take(file, pieces, start, _HEADER_BYTES)
    order = ">" if 100 <= int.from_bytes(header[20:24], "big") < 200 else "<"
    version, directory, count = struct.unpack_from(order + "3I", header, 20)
    if not (header.startswith(_MAGIC) and 100 <= version < 200 and count <= _MOST_RECORDS):
        raise ValueError("its header is damaged, or of an unknown kind")
    entries = _take(file, pieces, start + directory, count * _ENTRY_BYTES)
    records = [entry for entry in struct.iter_unpack(order + "H10xII12x", entries) if entry[0]]
    found = {kind: (start + offset, length) for kind, offset, length in reversed(records)}
    image_at, image_bytes = found.get(_IMAGE, (0, 0))
    calibration_at, calibration_bytes = found.get(_CALIBRATION, (0, 0))
    if image_bytes <= _IMAGE_HEADER_BYTES or calibration_bytes < RECORD_BYTES:
        raise ValueError("it is not radiometric, as it lacks raw counts or their calibration")
    following = start + max(offset + length for _, offset, length in records)
    if following > end + _MOST_PADDING:
        raise EOFError

    record = _take(file, pieces, calibration_at, min(calibration_bytes, _STAMP_AT + 8))
    calibration = read_calibration(record[:RECORD_BYTES], _order(record), emissivity)
    stamp = 0.0
    if len(record) == _STAMP_AT + 8:
        seconds, fraction = struct.unpack_from(_order(record) + "2I", record, _STAMP_AT)
        stamp = seconds + (fraction & 0xFFFF) / 1000

    image = _take(file, pieces, image_at, 6)
    width, height = struct.unpack_from(_order(image) + "2H", image, 2)
    at, length = image_at + _IMAGE_HEADER_BYTES, image_bytes - _IMAGE_HEADER_BYTES
    if length > 4 * width * height + 2**16:
        raise ValueError("its image is damaged")
    # The last compressed image may lack the padding that its record counts. A raw one has none.
    if at + length > end and (length == 2 * width * height or at >= end):
        raise EOFError
    payload = (at, min(length, end - at))
    return _Frame((height, width), _order(image), payload, calibration, stamp), following


def _read(
    path: Path, pieces: Pieces, frames: Sequence[_Frame], numbers: NDArray[np.intp]
) -> NDArray[np.float32]:
    result = np.empty((len(numbers), *frames[0].shape), np.float32)
    with path.open("rb") as file:
        for number, out in zip(numbers, result, strict=True):
            frame = frames[number]
            try:
                counts = _counts(_take(file, pieces, *frame.payload), frame)
            except (EOFError, RuntimeError, ValueError):
                raise InputError(
                    f"{path}, frame {number + 1}: its image is damaged. Copy the file again."
                ) from None
            frame.calibration.convert(counts, out)
    return result


def _counts(payload: bytes, frame: _Frame) -> NDArray[np.uint16]:
    import imagecodecs

    # Given `out`, a decoder refuses an image of another size before it allocates anything.
    if payload.startswith(b"\x89PNG"):
        return imagecodecs.png_decode(payload, out=np.zeros(frame.shape, np.uint16)).byteswap()
    if payload.startswith(b"\xff\xd8\xff"):
        return imagecodecs.jpegls_decode(payload, out=np.zeros(frame.shape, np.uint16))
    return np.frombuffer(payload, frame.order + "u2", math.prod(frame.shape)).reshape(frame.shape)


def _take(file: BinaryIO, pieces: Pieces, start: int, count: int) -> bytes:
    """`count` bytes from `start` in the joined pieces. Raises EOFError if they are not there."""
    parts, missing = [], count
    for offset, length in pieces:
        if start < length and missing:
            parts.append(_bytes_at(file, offset + start, min(missing, length - start)))
            missing -= len(parts[-1])
        start = max(start - length, 0)
    if missing:
        raise EOFError
    return b"".join(parts)


def _bytes_at(file: BinaryIO, offset: int, count: int) -> bytes:
    file.seek(offset)
    return file.read(count)


def _clipping(limits: dict[str, float]) -> float:
    return limits.get("saturation_c", math.inf)


def _order(record: bytes) -> str:
    return "<" if record.startswith(b"\2\0") else ">"


def _cut_short(path: Path) -> InputError:
    return InputError(
        f"{path}: the file is truncated, and ends before its first frame does. Copy it again."
    )
