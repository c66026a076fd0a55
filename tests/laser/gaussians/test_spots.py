import numpy as np
import pytest
import xarray as xr
from scipy.optimize import least_squares

from tissuecast import InputError, laser
from tissuecast.laser.gaussians.log_fit import to_alpha, to_theta

NAMES = ["amplitude", "x", "y", "sigma_major", "sigma_minor", "angle", "ambient"]
TRUTH = (60.0, 30.3, 25.6, 6.0, 4.0, 0.5, 25.0)


def spot(height, x0, y0, major, minor, angle, ambient, shape=(54, 63)):
    y, x = np.indices(shape)
    u = (x - x0) * np.cos(angle) + (y - y0) * np.sin(angle)
    v = (y - y0) * np.cos(angle) - (x - x0) * np.sin(angle)
    return ambient + height * np.exp(-((u / major) ** 2 + (v / minor) ** 2) / 2)


def video(*frames, **attrs):
    return xr.DataArray(np.array(frames), dims=("time", "y", "x"), attrs=attrs)


def fitted(*frames, **attrs):
    return laser.fit_spots(video(*frames, **attrs))[NAMES].to_dataframe().values


def noise(sd, *shape):
    return np.random.default_rng(0).normal(0, sd, shape)


def test_spots_of_any_shape_are_recovered():
    low, high = (5, 15, 15, 3, 0.7, -1.5, 0), (300, 48, 39, 9, 2.9, 1.5, 40)
    truths = np.random.default_rng(0).uniform(low, high, (60, 7))
    assert fitted(*(spot(*each) for each in truths)) == pytest.approx(truths, abs=1e-3)


def test_the_fit_is_that_of_least_squares():
    truth = (60, 10.3, 9.6, 5, 4, 0.5, 25)
    frame = spot(*truth, (20, 22)) + noise(0.5, 20, 22)
    slow = least_squares(lambda each: (spot(*each, frame.shape) - frame).ravel(), truth)
    assert fitted(frame)[0] == pytest.approx(slow.x, abs=2e-3)


def test_lengths_are_in_the_recordings_coordinates():
    coords = {"y": 1 + 0.2 * np.arange(54), "x": 3 + 0.2 * np.arange(63)}
    found = laser.fit_spots(video(spot(*TRUTH), pixel_mm=0.2).assign_coords(coords))
    assert [found[name].item() for name in NAMES[1:5]] == pytest.approx([9.06, 6.12, 1.2, 0.8])
    assert found["x"].attrs["units"] == "mm"


def test_missing_dead_and_clipped_pixels_change_nothing():
    whole = spot(*TRUTH)
    holed, dead, spiked = whole.copy(), whole.copy(), whole.copy()
    holed[26, 30], dead[25, 31], spiked[27, 29] = np.nan, 0, 900
    for frame in (holed, dead, spiked, np.minimum(whole, 65)):
        assert fitted(frame)[0] == pytest.approx(TRUTH, abs=1e-3)
    clipped = laser.fit_spots(video(whole, saturation_c=70.1))
    assert clipped["saturated"].item()


def test_a_plume_of_one_frame_is_ignored_but_still_the_peak():
    frames = spot(*TRUTH) + noise(0.1, 3, 54, 63)
    frames[1, 24:27, 29:32] += 300
    spots = laser.fit_spots(video(*frames))
    assert spots["amplitude"].values == pytest.approx(60, abs=0.2)
    assert spots["peak"][1] > 380


def test_a_pulse_of_one_frame_is_a_spot():
    frames = 25 + noise(0.1, 3, 54, 63)
    frames[1] += spot(*TRUTH) - 25
    assert fitted(*frames)[:, 0] == pytest.approx([np.nan, 60, np.nan], abs=0.1, nan_ok=True)


def test_faint_noisy_spots_have_positive_widths():
    frames = spot(3, 8, 8, 2.5, 2, 0.3, 25, (17, 17)) + noise(1, 100, 17, 17)
    widths = fitted(*frames)[:, 3:5]
    assert (widths > 0).all()
    assert np.median(widths, axis=0) == pytest.approx([2.5, 2], rel=0.15)


@pytest.mark.filterwarnings("error")
def test_noise_and_empty_frames_hold_no_spot():
    blank = np.full((2, 30, 30), [[[25.0]], [[np.nan]]])
    spots = laser.fit_spots(video(*(25 + noise(0.2, 300, 30, 30)), *blank))
    assert not spots["found"].any()
    assert spots["amplitude"].isnull().all()


def test_real_spots_are_found_and_a_real_control_has_none(data_dir):
    def found(name, **options):
        recording = laser.read_recording(data_dir / "thermal" / name, **options)
        return laser.fit_spots(recording)["found"].values

    assert not found("no-spot", times="names").any()
    assert found("heating-5w", times="names").tolist() == [False] + [True] * 14
    assert found("heat-and-cool").all()


def test_something_else_than_a_recording_is_refused():
    with pytest.raises(InputError, match="expected a DataArray"):
        laser.fit_spots(np.zeros((3, 9, 9)))


THETA = (60.6457, 26.5, 15.78, 9.27, 7.67)
ALPHA = (0.619640, 0.349811, 0.486058, -0.018868, -0.031686)


def test_the_published_spot_in_both_ways_of_writing_it():
    assert to_alpha(THETA) == pytest.approx(ALPHA, abs=1e-6)
    assert to_theta(ALPHA) == pytest.approx(THETA, rel=1e-4)


def test_the_log_fit_recovers_the_published_spot_over_an_ambient():
    frame = spot(THETA[0], *THETA[3:], *np.sqrt(THETA[1:3]), 0, 25, (20, 24))
    fit = laser.fit_log_spots(video(frame))
    theta = fit["theta"].values[0] + [0, 0, 0, *fit.attrs["centre"]]
    assert to_alpha(theta) == pytest.approx(ALPHA, abs=1e-5)
    assert fit["nmse"].item() < 1e-9
