import errno
import os

import h5py
import numpy as np
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast.core import archive


@pytest.fixture
def path(tmp_path, monkeypatch):
    monkeypatch.setitem(archive.KINDS, "plain", "builtins:dict")
    archive.save(tmp_path / "model.nc", "plain", {"a": [np.eye(2), np.array([True])], "b": 0.1})
    return tmp_path / "model.nc"


def test_content_comes_back_exactly_through_its_kind(path):
    content = tc.load(path)
    assert content["b"] == 0.1
    assert [array.tolist() for array in content["a"]] == [[[1, 0], [0, 1]], [True]]
    assert content["a"][1].dtype == bool


def test_a_full_disk_keeps_the_old_file_and_leaves_no_other(path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(tc.InputError, match="No space"):
        archive.save(path, "plain", {"b": 2})
    assert tc.load(path)["b"] == 0.1
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize("name", ["absent/model.nc", "."])
def test_a_place_that_cannot_hold_a_file_is_named(tmp_path, name):
    with pytest.raises(tc.InputError, match="could not be written"):
        archive.save(tmp_path / name, "plain", {})


@pytest.mark.parametrize(
    ("key", "value", "message"),
    [
        ("version", archive.VERSION + 1, "Upgrade"),
        ("kind", "builtins:dict", "Upgrade"),
        ("kind", "surrogate", "damaged"),
        ("content", "{", "damaged"),
    ],
)
def test_a_newer_or_altered_archive_is_refused(path, key, value, message):
    with h5py.File(path, "r+") as file:
        file.attrs[key] = value
    with pytest.raises(tc.InputError, match=message):
        tc.load(path)


def test_a_changed_number_is_noticed(path):
    archive.save(path, "plain", {"a": np.full(4, 1.25)})
    path.write_bytes(path.read_bytes().replace(np.float64(1.25).tobytes(), bytes(8), 1))
    with pytest.raises(tc.InputError, match="damaged"):
        tc.load(path)


def test_other_files_are_refused_by_name(path):
    folder = path.parent
    (folder / "cut.nc").write_bytes(path.read_bytes()[:-200])
    (folder / "text.nc").write_text("a,b\n1,2\n")
    (folder / "empty.nc").touch()
    xr.Dataset({"a": ("x", [1.0])}).to_netcdf(folder / "other.nc", engine="h5netcdf")
    for name in ("cut.nc", "text.nc", "empty.nc", "other.nc", "absent.nc"):
        with pytest.raises(tc.InputError, match=name):
            tc.load(folder / name)
