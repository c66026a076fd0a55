import numpy as np
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast import InputError, laser
from tissuecast.laser import Exposure
from tissuecast.laser.gaussians.spot_model import learn_spot

RATES = np.array([[3.0, 0, 0, 2.0, 1.5], [1.0, 0, 0, 2.5, 2.0]])
GOALS = np.array([[3.5, 0, 0, -0.04, -0.05], [1.0, 0, 0, -0.02, -0.025]])
FIRST = np.array([2.0, 0, 0, -0.1, -0.12])
SHOT = Exposure.spot(2.0, [(0, 1)])
TIMES = np.arange(-2, 41) / 20


def recording(times=TIMES, off_s=1.0, gain=1.0):
    """A spot whose α relaxes exactly as the method supposes, from its value at 0.05 s."""
    heated = GOALS[0] + (FIRST - GOALS[0]) * np.exp(
        -RATES[0] * (np.clip(times, 0.05, off_s)[:, None] - 0.05)
    )
    alpha = GOALS[1] + (heated - GOALS[1]) * np.exp(-RATES[1] * (times - off_s).clip(0)[:, None])
    y, x = np.indices((41, 45)) - np.array([20, 24])[:, None, None]
    rise = gain * np.exp(np.tensordot(alpha, [x**0, x, y, x**2, y**2], 1))
    return xr.DataArray(25 + rise * (times > 0)[:, None, None], {"time": times}, ("time", "y", "x"))


@pytest.fixture(scope="module")
def model():
    return learn_spot([(recording(), SHOT)])


def error(model, exposure, video):
    return np.abs(model.predict(exposure, video["time"])["mean"].values - video.values).max()


def test_the_constants_are_those_of_the_true_recursion(model):
    c1, moving = np.exp(-RATES / 20), [0, 3, 4]
    assert model.constants["c1"].values[:, moving] == pytest.approx(c1[:, moving], abs=1e-4)
    assert model.constants["c0"].values == pytest.approx((1 - c1) * GOALS, abs=1e-4)


def test_uneven_frames_give_the_same_rates():
    times = np.r_[0, 0.05, np.sort(np.random.default_rng(0).uniform(0.1, 2, 30))]
    times = np.sort(np.append(times, 1.0))
    rates = learn_spot([(recording(times), SHOT)]).dynamics.rate
    assert rates[:, [0, 3, 4]] == pytest.approx(RATES[:, [0, 3, 4]], rel=0.01)


def test_another_length_power_or_place_is_predicted(model):
    assert error(model, Exposure.spot(2.0, [(0, 0.4)]), recording(off_s=0.4)) < 0.01
    assert error(model, SHOT.at_power(1.0), recording(gain=0.5)) < 0.01
    assert error(model, SHOT.placed((27, 20)), recording().roll(x=3)) < 0.02
    fast_pulses = Exposure.spot(4.0, [(0, 1)], pulse_s=0.0005, rate_hz=1000)
    assert error(model, fast_pulses, recording()) < 0.1


def test_a_boiling_spot_is_not_scaled_with_power_and_its_band_widens():
    boiling = learn_spot([(recording(gain=2.5), SHOT)])
    same, half = (boiling.predict(each, [1.0]) for each in (SHOT, SHOT.at_power(1.0)))
    assert half["mean"].equals(same["mean"])
    assert half["sd"].max() > 10 > same["sd"].max()


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.nc")
    again = tc.load(tmp_path / "model.nc")
    xr.testing.assert_identical(again.predict(SHOT, TIMES), model.predict(SHOT, TIMES))


def test_cooling_that_was_not_seen_is_not_predicted():
    heating = learn_spot([(recording(TIMES[:20]), SHOT)])
    assert error(heating, SHOT, recording(TIMES[:23])) < 0.01
    with pytest.raises(InputError, match="cooling"):
        heating.predict(SHOT, [1.5])


def test_alpha_rolls_forward_better_than_theta_where_alpha_is_first_order():
    result = laser.spot_dynamics(recording(), SHOT)
    assert result["alpha_rolled_rmse"].max() < 1e-3 < result["theta_rolled_rmse"].max()
    assert result["step"].values.tolist() == [""] * 3 + ["heating"] * 19 + ["cooling"] * 20 + [""]


@pytest.mark.parametrize(
    ("video", "exposure", "cause"),
    [
        (recording(), SHOT.shifted(50), "does not overlap"),
        (recording(), SHOT.shifted(-50), "does not overlap"),
        (recording(gain=0), SHOT, "No spot"),
        (recording(TIMES[:5]), SHOT, "too few"),
        (recording(), Exposure.line(1, [(0, 1)], start=(0, 0), end=(9, 9)), "still beam"),
    ],
    ids=range(5),
)
def test_what_cannot_be_learned_gets_its_cause(video, exposure, cause):
    with pytest.raises(InputError, match=cause):
        learn_spot([(video, exposure)])
