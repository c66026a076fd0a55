"""Frames stored as one array: TIFF, NumPy, MATLAB and netCDF."""

import errno
import logging
import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr
from numpy.lib import format as npy
from numpy.typing import NDArray
from xarray.backends import CachingFileManager

from tissuecast.core.errors import InputError
from tissuecast.core.units import SECONDS
from tissuecast.laser.recordings.clips import Clip, NotThermal, require_size
from tissuecast.laser.recordings.units import unit_named
from tissuecast.laser.recordings.video import DIMENSIONS

MOST_WHOLE_VALUES = 2**27
"""The limit for an array that its format can give only whole."""
_TIME_NAMES = ("t", "time", "times", "time_s", "times_s")

# tifffile logs the damage that it meets, which Python would print beside our own message.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


def open_npy(path: Path, time_axis: int | None) -> Clip:
    with _reading(path, "NumPy"):
        with path.open("rb") as file:  # A size past the limit may be too large even to map.
            old = npy.read_magic(file) == (1, 0)
            shape = [*(npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)[0]]
        if len(shape) == 3:
            require_size(path, shape.pop(time_axis or 0), (shape[0], shape[1]))
        # A new map for each read, since the pages of a lasting one would pile up in memory.
        return _clip(path, partial(np.load, path, mmap_mode="r"), time_axis or 0)


def open_tiff(path: Path, time_axis: int | None) -> Clip:
    import tifffile

    manager = CachingFileManager(tifffile.TiffFile, path)
    with _reading(path, "TIFF"), manager.acquire_context() as tiff:
        series, pages = tiff.series[0], tiff.pages
        # Three or four frames are often saved as the "colours" of one page, but never in bytes.
        if series.dtype.itemsize == 1:
            raise NotThermal(
                f"{path}: this is an 8-bit picture, which holds no temperatures. "
                "Export a radiometric TIFF, of 16-bit counts or of floating-point temperatures."
            )
        if _is_cut(tiff):
            raise EOFError
        if len(tiff.series) == 1 and series.dataoffset is not None:
            dtype, shape = np.dtype(tiff.byteorder + series.dtype.char), series.shape
            if series.dataoffset + series.nbytes > path.stat().st_size:
                raise EOFError
            mapped = partial(np.memmap, path, dtype, "r", series.dataoffset, shape)
            return _clip(path, mapped, time_axis or 0)
        if series.keyframe.ndim > 2 or time_axis:
            _require_small(path, series.shape)
            return _clip(path, partial(np.asarray, series.asarray()), time_axis or 0)
        full: list[Any] = [each for each in tiff.series if not each.keyframe.is_reduced]
        if len(shapes := {each.keyframe.shape for each in full}) > 1:
            sizes = " and ".join(sorted("x".join(map(str, each[::-1])) for each in shapes)[:2])
            raise InputError(
                f"{path}: there are frames of different sizes, {sizes} pixels. "
                "Export the frames of one size as a recording of their own."
            )
        numbers = [page.index for each in full for page in each.pages]
        last = pages[numbers[-1]]
        ends = map(sum, zip(last.dataoffsets, last.databytecounts, strict=True))
        if max(ends) > path.stat().st_size:
            raise EOFError
        read = partial(_read_pages, path, manager, sorted(numbers))
        height, width = series.keyframe.shape
        return Clip(path, len(numbers), (height, width), read, attrs=_full(series.dtype))


def _is_cut(tiff: Any) -> bool:
    """Whether frames are missing, in which case tifffile only logs an error and gives the rest.

    The last page then points on to another. Past 4 GB, ImageJ writes one page and a count.
    """
    if len(tiff.pages) == 1 and tiff.is_imagej and tiff.series[0].kind != "imagej":
        return bool(tiff.imagej_metadata.get("images", 1) > 1)
    tiff.filehandle.seek(tiff.pages.next_page_offset)
    return tiff.filehandle.read(tiff.tiff.offsetsize) != bytes(tiff.tiff.offsetsize)


def _read_pages(
    path: Path, manager: CachingFileManager, pages: list[int], numbers: NDArray[np.intp]
) -> NDArray[Any]:
    with _reading(path, "TIFF"), manager.acquire_context() as tiff:
        return np.stack([tiff.pages[pages[number]].asarray(maxworkers=1) for number in numbers])


def open_mat(path: Path, variable: str | None, time_axis: int | None) -> Clip:
    """MATLAB keeps a video as (y, x, time), unless the length of a vector `time` says otherwise."""
    import h5py
    from scipy import io

    with _reading(path, "MATLAB"):
        if is_hdf5 := h5py.is_hdf5(path):
            manager = CachingFileManager(h5py.File, path, mode="r")
            items = manager.acquire().items()
            shapes = {name: each.shape[::-1] for name, each in items if hasattr(each, "shape")}
        else:
            shapes = {name: shape for name, shape, _ in io.whosmat(path)}

        def load(name: str) -> NDArray[Any]:
            _require_small(path, shapes[name])
            if is_hdf5:
                return manager.acquire()[name][()].T
            return io.loadmat(path, variable_names=[name])[name]

        name = _choose(path, shapes, variable)
        shape, times = shapes[name], None
        for each in (each for each in shapes if each.lower() in _TIME_NAMES and len(shape) == 3):
            if math.prod(shapes[each]) in shape:
                times = load(each).ravel().astype(float)
        if time_axis is None:
            time_axis = 0 if times is not None and shape[2] != len(times) else 2
        if is_hdf5 and time_axis == 2 and len(shape) == 3:
            _require_small(path, _dataset(manager, name).chunks or ())
            # HDF5 has the axes in reverse, which puts each frame in one piece.
            clip = _clip(path, partial(_dataset, manager, name), 0, transposed=True)
        else:
            clip = _clip(path, partial(np.asarray, load(name)), time_axis)
    return replace(clip, times=times if times is not None and len(times) == clip.count else None)


def _dataset(manager: CachingFileManager, name: str) -> Any:
    return manager.acquire()[name]


def open_netcdf(path: Path, variable: str | None, time_axis: int | None) -> Clip:
    with _reading(path, "netCDF"):
        # An index would be read whole, before its length is known.
        file = xr.open_dataset(
            path, cache=False, decode_timedelta=False, create_default_indexes=False
        )
        if file.attrs.get("format") == "tissuecast archive":
            raise NotThermal(f"{path}: this is a saved model; expected a recording.")
        shapes = {str(name): each.shape for name, each in file.data_vars.items()}
        video = file[_choose(path, shapes, variable)]
        _require_small(path, video.encoding.get("chunksizes") or ())  # Each is unpacked whole.
        if set(video.dims) == set(DIMENSIONS):
            video = video.transpose(*DIMENSIONS)
        elif video.ndim == 3:
            named = [each for each in video.dims if str(each).lower() in _TIME_NAMES]
            video = video.transpose(named[0] if named else video.dims[time_axis or 0], ...)
        clip = _clip(path, partial(getattr, video, "variable"), 0)
        attrs = {**file.attrs, **video.attrs, **clip.attrs}
        unit = attrs.pop("units", None)
        clip = replace(clip, unit=unit and unit_named(path, str(unit)), attrs=attrs)
        axes = dict(zip("yx", (video[each] for each in video.dims[-2:]), strict=True))
        in_mm = "pixel_mm" in attrs or all(a.attrs.get("units") == "mm" for a in axes.values())
        if in_mm and all(axis.name in video.coords for axis in axes.values()):
            clip = replace(clip, centres={n: a.values.astype(float) for n, a in axes.items()})
        if video.ndim < 3 or video.dims[0] not in video.coords:
            return clip
        time = video[video.dims[0]]
        if time.dtype.kind == "M":
            return replace(clip, stamps=(time.values - time.values[0]) / np.timedelta64(1, "s"))
        usual = "s" if str(time.name).lower() in _TIME_NAMES else ""
        unit = str(time.attrs.get("units", usual)).casefold()
        seconds = SECONDS.get(unit)
        return replace(clip, times=time.values * float(seconds)) if seconds else clip


def _choose(path: Path, shapes: Mapping[str, tuple[int, ...]], variable: str | None) -> str:
    """The variable that is asked for, or else the only one that can be a video or a frame."""
    for dimensions in (3, 2):
        found = [n for n, shape in shapes.items() if sum(size > 1 for size in shape) == dimensions]
        if found:
            break
    if variable in shapes or (variable is None and len(found) == 1):
        return variable or found[0]
    listing = ", ".join(f'"{name[:40]}"' for name in (found or list(shapes))[:12]) or "nothing"
    raise InputError(
        f"{path}: expected one array of frames{f' named {variable}' if variable else ''}, and "
        f"found {listing}. Give the name of the temperatures as variable."
    )


def _clip(path: Path, source: Callable[[], Any], time_axis: int, transposed: bool = False) -> Clip:
    """A clip of the array that `source` opens: one frame, or frames along `time_axis`."""
    array = source()
    if array.dtype.kind not in "iuf" or array.ndim not in (2, 3):
        raise NotThermal(
            f"{path}: the array holds {array.dtype} in the shape {array.shape}; expected numbers "
            "over time, y and x. A colour video holds no temperatures."
        )
    sizes = list(array.shape)
    count = sizes.pop(time_axis) if array.ndim == 3 else 1
    height, width = sizes[::-1] if transposed else sizes
    require_size(path, count, (height, width))
    read = partial(_read_array, path, source, time_axis, transposed)
    return Clip(path, count, (height, width), read, attrs=_full(array.dtype))


def _read_array(
    path: Path, source: Callable[[], Any], axis: int, transposed: bool, numbers: NDArray[np.intp]
) -> NDArray[Any]:
    with _reading(path, "array"):
        array = source()
        if array.ndim == 2:
            return np.array(array)[None]
        # HDF5 takes each frame once at most, and a run of frames is quicker as a slice.
        wanted, repeats = np.unique(numbers, return_inverse=True)
        is_run = wanted[-1] - wanted[0] < len(wanted)
        key = (slice(None),) * axis + (slice(wanted[0], wanted[-1] + 1) if is_run else wanted,)
        frames = np.moveaxis(np.asarray(array[key]), axis, 0)
    frames = frames if len(wanted) == len(numbers) else frames[repeats]
    return frames.swapaxes(1, 2) if transposed else frames


def _full(dtype: np.dtype[Any]) -> dict[str, int]:
    return {"full_count": int(np.iinfo(dtype).max)} if dtype.kind in "iu" else {}


def _require_small(path: Path, shape: tuple[int, ...]) -> None:
    if math.prod(shape) > MOST_WHOLE_VALUES:
        raise InputError(
            f"{path}: the array has over {MOST_WHOLE_VALUES:,} values in one piece, the limit. "
            "Save it with a page or a chunk for each frame, or from MATLAB with -v7.3 and time "
            "as the last axis."
        )


@contextmanager
def _reading(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # Each library and codec has errors of its own for a bad file.
        if getattr(error, "errno", None) == errno.ENOMEM:
            raise MemoryError from error
        raise InputError(
            f"{path}: this {kind} file is truncated, damaged or of another kind. "
            "Copy or export it again."
        ) from error
