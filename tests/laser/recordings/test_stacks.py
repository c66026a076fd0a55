import pickle
import tracemalloc

import h5py
import numpy as np
import pytest
import tifffile
import xarray as xr
from scipy import io

from tissuecast import InputError, laser
from tissuecast.laser.recordings.video import clip_level

STACK = np.random.default_rng(0).normal(30, 3, (6, 10, 11)).astype(np.float32)


def appended(path):
    for each in STACK:
        tifffile.imwrite(path, each, append=True)


def matlab_hdf5(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["frames"] = STACK.swapaxes(1, 2)


WRITERS = {
    "plain.tif": lambda path: tifffile.imwrite(path, STACK),
    "packed.tif": lambda path: tifffile.imwrite(path, STACK, compression="zlib"),
    "imagej.tif": lambda path: tifffile.imwrite(path, STACK, imagej=True, byteorder=">"),
    "appended.tif": appended,
    "a.npy": lambda path: np.save(path, STACK.astype(float)),
    "a.mat": lambda path: io.savemat(path, {"frames": STACK.transpose(1, 2, 0), "power": 3}),
    "new.mat": matlab_hdf5,
    "a.nc": lambda path: xr.DataArray(STACK, dims=("time", "y", "x")).T.to_netcdf(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_a_stack_indexes_as_its_array_does(tmp_path, name):
    WRITERS[name](tmp_path / name)
    video = laser.read_recording(tmp_path / name, frame_rate=10)
    assert (video[[4, 1, 1], 2, ::-2].values == STACK[[4, 1, 1], 2, ::-2]).all()
    assert (video[::2, [1, 5], [0, 3]].values == STACK[::2][:, [1, 5]][:, :, [0, 3]]).all()
    assert (pickle.loads(pickle.dumps(video)).values == STACK).all()


@pytest.mark.parametrize("name", WRITERS)
def test_a_cut_stack_is_called_truncated(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 6 // 10])
    with pytest.raises(InputError, match="truncated"):
        laser.read_recording(path, frame_rate=10)


def test_a_cut_imagej_stack_of_one_page_is_not_taken_for_one_frame(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", STACK, imagej=True, truncate=True)
    assert (laser.read_recording(path, frame_rate=10).values == STACK).all()
    path.write_bytes(path.read_bytes()[:-1000])
    with pytest.raises(InputError, match="truncated"):
        laser.read_recording(path, frame_rate=10)


def test_the_largest_number_marks_a_missing_pixel(tmp_path):
    np.save(tmp_path / "a.npy", np.where(STACK > 35, np.finfo(np.float32).max, STACK))
    values = laser.read_recording(tmp_path / "a.npy", frame_rate=10).values
    assert np.array_equal(np.isnan(values), STACK > 35)


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_three_frames_are_not_one_colour_image(tmp_path, compression):
    options = {"photometric": "rgb", "planarconfig": "separate", "compression": compression}
    tifffile.imwrite(tmp_path / "a.tif", STACK[:3], **options)
    assert (laser.read_recording(tmp_path / "a.tif", frame_rate=1).values == STACK[:3]).all()


def test_counts_need_a_scale(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", np.array([[0, 7500], [7600, 65535]], np.uint16))
    with pytest.raises(InputError, match="kelvin_per_count"):
        laser.read_recording(path)
    video = laser.read_recording(path, kelvin_per_count=0.04)
    assert video.values.ravel()[:3] == pytest.approx([np.nan, 26.85, 30.85], abs=1e-4, nan_ok=True)
    assert video.values.max(where=video.values > 0, initial=0) == video.attrs["saturation_c"]


def test_the_real_tiff_is_its_counts_in_kelvin(data_dir):
    path = data_dir / "thermal/formats/example_radiometric.tiff"
    video = laser.read_recording(path, kelvin_per_count=0.04)
    assert np.abs(video[0].values - (0.04 * tifffile.imread(path) - 273.15)).max() < 1e-4


def test_pictures_and_mixed_sizes_are_refused(tmp_path):
    tifffile.imwrite(tmp_path / "colour.tif", np.zeros((10, 11, 3), np.uint8))
    with pytest.raises(InputError, match="no temperatures"):
        laser.read_recording(tmp_path / "colour.tif")
    for each in (STACK[0], STACK[0, :7]):
        tifffile.imwrite(tmp_path / "mixed.tif", each, append=True)
    with pytest.raises(InputError, match="different sizes"):
        laser.read_recording(tmp_path / "mixed.tif", frame_rate=1)


def test_a_matlab_time_vector_gives_the_times_and_the_axis(tmp_path):
    io.savemat(tmp_path / "a.mat", {"T": STACK, "time": np.arange(6) / 2, "mask": STACK > 0})
    with pytest.raises(InputError, match='"T", "mask"'):
        laser.read_recording(tmp_path / "a.mat")
    video = laser.read_recording(tmp_path / "a.mat", variable="T")
    assert (video.values == STACK).all()
    assert video["time"].values[-1] == 2.5


def test_a_cropped_recording_comes_back_from_netcdf(tmp_path):
    np.save(tmp_path / "a.npy", STACK)
    video = laser.read_recording(tmp_path / "a.npy", pixel_mm=0.2, frame_rate=5, saturation_c=150)
    video[2:, 3:, 1:].to_netcdf(tmp_path / "a.nc")
    again = laser.read_recording(tmp_path / "a.nc")
    xr.testing.assert_equal(again, video[2:, 3:, 1:])
    assert (again.attrs["pixel_mm"], again.attrs["saturation_c"]) == (0.2, 150)


def test_netcdf_units_are_obeyed(tmp_path):
    time = ("time", np.arange(6) * 10, {"units": "milliseconds"})
    kelvin = xr.DataArray(STACK + 273.15, {"time": time}, ("time", "y", "x"), attrs={"units": "K"})
    kelvin.to_netcdf(tmp_path / "a.nc")
    video = laser.read_recording(tmp_path / "a.nc")
    assert video.values == pytest.approx(STACK, abs=1e-4)
    assert video["time"].values[-1] == pytest.approx(0.05)


def test_a_long_recording_is_never_all_in_memory(tmp_path):
    frames = np.lib.format.open_memmap(tmp_path / "a.npy", "w+", np.float32, (160, 512, 640))
    laser.fit_spots(xr.DataArray(STACK, dims=("time", "y", "x")))
    tracemalloc.start()
    spots = laser.fit_spots(laser.read_recording(tmp_path / "a.npy", frame_rate=100))
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert spots.sizes["time"] == 160
    assert most < frames.nbytes / 4


def test_a_plateau_shows_clipping_and_a_rounded_top_does_not():
    y, x = np.indices((60, 60))
    noise = np.random.default_rng(0).normal(0, 0.05, y.shape)
    spot = 25 + 100 * np.exp(-((x - 30) ** 2 + (y - 30) ** 2) / 200) + noise
    assert clip_level(np.minimum(spot, 110)) == 110
    assert clip_level(spot.round()) == clip_level(np.full((5, 5), 25.0)) == np.inf
