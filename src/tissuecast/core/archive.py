"""The one file format of saved models: versioned netCDF-4 that holds data and never code.

A file has the attributes `format`, `version`, `kind` and `content`. The content is JSON, in which
`{"$array": name}` stands for the file's variable of that name.
"""

import json
import os
import pkgutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.core.atomic import write_whole
from tissuecast.core.errors import InputError, require_type

FORMAT = "tissuecast archive"
VERSION = 1
MOST_BYTES = 4 * 2**30
_UNREADABLE = (OSError, ValueError, LookupError, TypeError, RuntimeError)
# Each kind of archive, and the function that turns its content back into an object. A file
# names only its kind, so it cannot choose the code that runs.
KINDS = {
    "ensemble": "tissuecast.core.ensemble:restore",
    "laser diffusion model": "tissuecast.laser.diffusion.model:restore",
    "laser scan model": "tissuecast.laser.gaussians.scan_model:restore",
    "laser spot model": "tissuecast.laser.gaussians.spot_model:restore",
    "surrogate": "tissuecast.surrogates.surrogate:restore",
}


def save(path: str | os.PathLike[str], kind: str, content: Mapping[str, Any]) -> None:
    """Write `content`, a tree of JSON values and numeric arrays, whole or not at all.

    It replaces an earlier archive of this kind, and no other file.
    """
    path = _path(path)
    arrays: dict[str, xr.Variable] = {}

    def refer(array: np.ndarray) -> dict[str, str]:
        name = f"array_{len(arrays)}"
        arrays[name] = xr.Variable(
            [f"length_{size}_{i}" for i, size in enumerate(array.shape)], array
        )
        return {"$array": name}

    text = json.dumps(content, default=refer)
    attributes = {"format": FORMAT, "version": VERSION, "kind": kind, "content": text}
    # Built in memory, so that a full disk is a plain OSError and not a failure inside HDF5.
    checksums = {name: {"fletcher32": True} for name in arrays}
    image = xr.Dataset(arrays, attrs=attributes).to_netcdf(engine="h5netcdf", encoding=checksums)
    try:
        if _holds_something_else(path, kind):
            raise InputError(f"{path} exists and holds no saved {kind}. Choose another name.")
        write_whole(path, image)
    except OSError as error:
        raise InputError(
            f"{path} could not be written: {error.strerror}. "
            "Name a file in a folder that exists and has room."
        ) from error


def load(path: str | os.PathLike[str]) -> Any:
    """The model that its `save` method wrote to `path`."""
    path = _path(path)
    if not path.is_file():
        raise InputError(f"{path} is not a file; expected a saved model, such as model.nc.")
    try:
        with _open(path) as file:
            kind = _kind(path, file)
            content = json.loads(
                file.attrs["content"],
                object_hook=lambda item: file[item["$array"]].values if "$array" in item else item,
            )
        return pkgutil.resolve_name(KINDS[kind])(content)
    except InputError:
        raise
    except _UNREADABLE as error:
        raise InputError(
            f"{path} is damaged, unreadable or not a saved model; expected a file written by "
            "`tissuecast fit` or by a model's `save`. Copy or save it again."
        ) from error


def _path(path: str | os.PathLike[str]) -> Path:
    require_type("The path", path, str | os.PathLike, 'the name of a file, such as "model.nc"')
    return Path(path)


def _open(path: Path) -> xr.Dataset:
    # An index would be read whole, before the file's size is known.
    return xr.open_dataset(path, engine="h5netcdf", phony_dims="sort", create_default_indexes=False)


def _holds_something_else(path: Path, kind: str) -> bool:
    if not (path.is_file() and path.stat().st_size):
        return False
    try:
        with _open(path) as file:
            return bool(file.attrs.get("kind") != kind)
    except _UNREADABLE:
        return path.suffix != ".nc"  # A damaged archive may be saved again.


def _kind(path: Path, file: xr.Dataset) -> str:
    if file.attrs.get("format") != FORMAT:
        raise InputError(
            f"{path} is a netCDF file but not a saved model; expected a file written by "
            "`tissuecast fit` or by a model's `save`."
        )
    kind, version = file.attrs["kind"], file.attrs["version"]
    if version != VERSION or kind not in KINDS:
        raise InputError(
            f"{path} holds a {kind!r} in archive version {version}; this tissuecast reads "
            f"{', '.join(KINDS)} in version {VERSION}. Upgrade tissuecast, or fit the model again."
        )
    if file.nbytes > MOST_BYTES:
        raise InputError(f"{path} holds more than {MOST_BYTES // 2**30} GB; no saved model does.")
    return str(kind)
