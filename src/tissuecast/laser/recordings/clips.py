"""The frames of one file, and a lazy array over the frames of many."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from xarray.backends import BackendArray
from xarray.core import indexing

from tissuecast.core.errors import InputError
from tissuecast.laser.recordings.video import frames_per_block

MOST_PIXELS = 4096 * 4096
MOST_FRAMES = 2_000_000
KELVIN = 273.15
NO_VALUE = 1e30
"""Programs mark a missing pixel with a number past this, such as the largest that they can hold."""


class NotThermal(InputError):
    """A file that is sound, but holds no temperatures."""


@dataclass(frozen=True)
class Clip:
    """What one file holds. Opening it reads no more than is needed to fill this in.

    Attributes:
        read: From rising frame numbers to those frames, (frames, height, width), in `unit`.
        unit: "C", "K", "F" or "counts", where the file says.
        stamps: Each frame's time in seconds on the camera's clock, whose zero means nothing.
        times: Each frame's time in seconds on the clock of whoever saved the file.
        attrs: For the recording, such as `saturation_c`.
        centres: Of the pixels along "y" and "x", in mm.
        notes: What the user should know, such as that the file is cut short.
    """

    path: Path
    count: int
    shape: tuple[int, int]
    read: Callable[[NDArray[np.intp]], NDArray[Any]]
    unit: str | None = None
    stamps: Sequence[float] | None = None
    times: Sequence[float] | NDArray[np.float64] | None = None
    attrs: Mapping[str, Any] = field(default_factory=dict)
    centres: Mapping[str, NDArray[np.float64]] = field(default_factory=dict)
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        require_size(self.path, self.count, self.shape)


def require_size(path: Path, count: int, shape: tuple[int, int]) -> None:
    height, width = shape
    if not (0 < height * width <= MOST_PIXELS and 0 < count <= MOST_FRAMES):
        raise InputError(
            f"{path}: there are {count:,} frames of {width}x{height} pixels; expected 1 to "
            f"{MOST_FRAMES:,} frames of 1 to {MOST_PIXELS:,} pixels. Check that it is the right "
            "file, or export a part of it."
        )


class Frames(BackendArray):
    """The frames of clips in °C, end to end, read only when they are indexed."""

    def __init__(self, clips: Sequence[Clip]) -> None:
        self._clips = clips
        self._starts = np.cumsum([0, *(clip.count for clip in clips)])
        self.shape = (int(self._starts[-1]), *clips[0].shape)
        self.dtype = np.dtype(np.float32)

    def __deepcopy__(self, memo: object) -> Self:
        return self  # xarray copies freely, and nothing here ever changes.

    def __getitem__(self, key: indexing.ExplicitIndexer) -> NDArray[np.float32]:
        support = indexing.IndexingSupport.OUTER
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._outer)

    def _outer(self, key: tuple[Any, ...]) -> NDArray[np.float32]:
        picked = [np.arange(size)[each] for size, each in zip(self.shape, key, strict=True)]
        rows, columns = (each if isinstance(each, slice) else np.ravel(each) for each in key[1:])
        frames = picked[0].ravel()
        owners = np.searchsorted(self._starts, frames, side="right") - 1
        step = frames_per_block(self.shape)
        # A piece lies in one file, and is short enough that a window of many frames fits in memory.
        cuts = sorted({*range(0, len(frames), step), *(np.flatnonzero(np.diff(owners)) + 1)})
        result = np.empty([each.size for each in picked], self.dtype)
        for start, stop in zip(cuts, [*cuts[1:], len(frames)], strict=False):
            owner = owners[start]
            piece = self._clips[owner].read(frames[start:stop] - self._starts[owner])
            piece = piece[:, rows][:, :, columns]
            if piece.size == result.size and piece.flags.c_contiguous:
                result = piece  # A whole block of one file, the usual request, needs no copy.
            else:
                result[start:stop] = piece
        return result.reshape([each.size for each in picked if each.ndim])
