import numpy as np
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast import InputError, laser
from tissuecast.laser import Exposure
from tissuecast.laser.gaussians.incision import Incision
from tissuecast.laser.gaussians.profiles import error_statistics
from tissuecast.laser.gaussians.scan_model import learn_scan

TIMES = np.arange(61) / 100


def line(start=(3.2, 4.6), end=(7.8, 4.6), period_s=0.2):
    return Exposure.line(0.1, [(0.02, 0.42)], start=start, end=end, period_s=period_s)


@pytest.fixture(scope="module")
def video():
    return laser.synthetic_recording(line(), TIMES)


@pytest.fixture(scope="module")
def model(video):
    return learn_scan([(video, line())])


def test_a_sum_of_gaussians_is_recovered_through_gaps():
    s, truth = 0.5 * np.arange(60), np.array([[30, 8, 1.5], [12, 14, 3], [50, 22, 1]])
    rise = sum(a * np.exp(-0.5 * ((s - centre) / sigma) ** 2) for a, centre, sigma in truth)
    rise[[16, 44]] = np.nan
    fit = laser.fit_profiles(rise, 3, s=s).isel(time=0)
    assert fit[["amplitude", "centre", "sigma"]].to_dataframe().values == pytest.approx(truth, 1e-4)
    assert not fit["degenerate"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("heights", [(80, 0.1), (0, 0)])
def test_lone_points_give_a_finite_fit_that_is_flagged(heights):
    rise = np.zeros(10)
    rise[[3, 6]] = heights
    fit = laser.fit_profiles(rise, 2)
    assert np.isfinite(fit[["amplitude", "centre", "sigma", "fitted", "mse"]].to_dataarray()).all()
    assert fit["degenerate"].item()
    assert fit["fitted"].values[0] == pytest.approx(rise, abs=0.5)


def test_the_statistics_of_known_errors():
    assert error_statistics([1, 2, 3, 4, 25]).tolist() == pytest.approx([25, 1, 7, 3, 2, 7**0.5, 5])


def test_more_gaussians_fit_a_scan_better(video):
    scan = laser.fit_scan(video, line())
    assert scan["measured"].values == pytest.approx(video[3:, 26].values - 25, abs=0.2)
    errors = laser.scan_errors(scan)["rmse"]
    assert errors[3] > errors[4] > errors[5]
    assert errors[4] < 0.02 * scan["measured"].max()


def test_a_separate_scan_is_predicted_about_as_well_as_the_first_was_fitted(video, model):
    check = laser.validate_scan(model, laser.synthetic_recording(line(), TIMES, seed=1), line())
    fit = laser.scan_errors(laser.fit_scan(video, line()))["rmse"][4]
    assert fit < check["errors"].sel(statistic="rmse") < 2 * fit
    for measure in ("peak", "area"):
        assert check[f"predicted_{measure}"].values == pytest.approx(
            check[f"measured_{measure}"].values, rel=0.15
        )


@pytest.mark.parametrize("exposure", [line((4, 2.5), (7.2, 5.8)), line(period_s=0.27)])
def test_the_replay_follows_a_new_line_or_speed(model, exposure):
    truth = laser.synthetic_recording(exposure, TIMES)
    error = model.predict(exposure, TIMES)["mean"] - truth
    assert error.std() < 0.25 * truth.std()


def test_a_circle_is_one_closed_turn():
    turns = Exposure.circle(1, [(0, 3)], centre=(0, 0), radius=2, period_s=1)
    incision = Incision.of(turns)
    assert incision.closed
    assert incision.length == pytest.approx(4 * np.pi, rel=0.02)
    assert np.ravel(incision.locate(0.0, 3.0)) == pytest.approx([np.pi, 1], abs=0.04)


def test_a_saved_model_predicts_the_same(model, tmp_path):
    model.save(tmp_path / "model.nc")
    again = tc.load(tmp_path / "model.nc")
    xr.testing.assert_identical(again.predict(line(), TIMES), model.predict(line(), TIMES))


@pytest.mark.parametrize(
    ("exposure", "cause"),
    [
        (Exposure.spot(1, [(0, 1)]), "moves"),
        (Exposure.circle(1, [(0, 1)], centre=(5, 5), radius=2), "straight"),
        (line((30, 40), (55, 40)), "outside the frame"),
        (line((3.2, 0.5), (7.8, 0.5)), "No spot"),
        (line().shifted(9), "does not overlap"),
    ],
    ids=range(5),
)
def test_what_cannot_be_learned_gets_its_cause(video, exposure, cause):
    with pytest.raises(InputError, match=cause):
        learn_scan([(video, exposure)])
