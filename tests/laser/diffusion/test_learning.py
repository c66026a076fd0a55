import tracemalloc

import numpy as np
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast import laser
from tissuecast.laser import Exposure, learning
from tissuecast.laser.diffusion.samples import take_sample
from validation import laser_real


def rmse(model, exposure, truth):
    return laser_real.scores(model, exposure, truth)["rmse"]


@pytest.mark.parametrize("new", ["power", "pulses", "path"])
def test_a_new_exposure_is_predicted_five_times_better_than_by_replay(bench, new):
    exposure = {
        "power": bench.shot(0.03),
        "pulses": Exposure.spot(0.04, [(0, 0.8)], pulse_s=0.05, rate_hz=5),
        "path": Exposure.circle(0.04, [(0, 0.6)], centre=bench.centre, radius=1),
    }[new]
    truth = bench.film(exposure, noise_k=0)
    replayed = rmse(bench.model(method="spot"), exposure, truth)
    assert rmse(bench.model(), exposure, truth) < min(replayed / 5, 0.05)
    covered = laser_real.scores(bench.model(), exposure, bench.film(exposure, seed=1))["covered"]
    assert covered == pytest.approx(0.95, abs=0.025)


def test_a_slow_video_of_a_spot_predicts_a_fast_scan_to_its_noise():
    (video, shot), (scan_video, scan) = laser.example("spot"), laser.example("scan")
    model = laser.learn([(video[::5], shot)], "diffusion")
    predicted, sd = model.predict(scan, scan_video["time"].values).to_dataarray().values
    assert (abs(predicted - scan_video.values) < 1.96 * sd)[predicted > 60].mean() > 0.9
    assert predicted.max() == pytest.approx(float(scan_video.max()), abs=0.8)
    assert np.sqrt(np.mean((predicted - scan_video.values) ** 2)) < 0.115  # The noise is 0.1 K.


def test_a_new_ablating_scan_is_predicted_better_than_by_replay(bench):
    x, y = bench.centre
    seen = Exposure.line(3, [(0, 0.4)], start=(x - 1.5, y), end=(x + 1.5, y), period_s=0.15)
    new = Exposure.circle(3, [(0, 0.4)], centre=(x, y), radius=1.2, period_s=0.15)
    pair, truth = (bench.film(seen), seen), bench.film(new)
    model = laser.learn([pair])
    assert 75 < model.constants.cap_c < 105
    assert rmse(model, new, truth) < rmse(laser.learn([pair], "scan"), new, truth) / 2


def test_auto_reports_both_errors_and_the_fit_finds_the_gel(bench):
    model = bench.model()
    assert model.method == "diffusion"
    assert model.held_out["diffusion"] == pytest.approx(0.1, rel=0.1)
    assert model.held_out["spot"] > model.held_out["diffusion"]
    assert model.constants.diffusivity == pytest.approx(0.62 / 4.3, rel=0.05)
    assert model.constants.cap_c == np.inf


def test_held_out_frames_do_not_shape_the_fit_that_they_judge(bench):
    video = bench.film(bench.shot())
    video[-8:] += 1
    assert laser.learn([(video, bench.shot())], "diffusion").held_out["diffusion"] > 0.7


def test_a_replay_that_wins_still_tracks_and_plans_after_saving(bench, monkeypatch, tmp_path):
    monkeypatch.setattr(learning, "CLEARLY_BETTER", np.inf)
    laser.learn([(bench.film(bench.shot()), bench.shot())]).save(tmp_path / "model.nc")
    model = tc.load(tmp_path / "model.nc")
    assert model.method == "spot"
    assert model.tracker().step(0.5, bench.shot(), None).mean.max() > 50
    assert laser.plan(bench.shot(), model=model, limit_c=50).duration_s < 0.6
    with pytest.raises(tc.InputError, match="cannot track"):
        bench.model(method="spot").tracker()


def test_a_saved_model_predicts_the_same(bench, tmp_path):
    bench.model().save(tmp_path / "model.nc")
    again = tc.load(tmp_path / "model.nc")
    assert again.held_out == bench.model().held_out
    xr.testing.assert_identical(
        again.predict(bench.shot(), [0.2, 0.9]), bench.model().predict(bench.shot(), [0.2, 0.9])
    )


def test_the_offset_between_the_clocks_can_be_fitted(bench):
    video = bench.film(bench.shot().shifted(0.173))
    model = laser.learn([(video, bench.shot())], fit_clock=True)
    assert model.constants.clock_s == pytest.approx(0.173, abs=0.005)
    assert rmse(model, bench.shot(), video) < 0.11
    assert model.tracker().step(0.15, bench.shot(), None).mean.max() < 25.1


@pytest.mark.parametrize("stated", [True, False])
def test_a_camera_that_clips_is_not_taken_for_boiling(bench, stated):
    shot = bench.shot(0.04)
    video = bench.film(shot, saturation_c=60)
    if not stated:
        del video.attrs["saturation_c"]
    model = laser.learn([(video, shot)], "diffusion")
    assert model.constants.cap_c >= 100
    assert model.saturation_c == 60
    peak = float(bench.film(shot, noise_k=0).max())
    assert model.predict(shot, bench.times)["mean"].max() == pytest.approx(peak, abs=1.5)


def test_the_band_of_a_model_that_boils_holds_another_power(bench):
    truth = bench.film(bench.shot(0.3), seed=1)[:, 6:18, 8:20]
    assert laser_real.scores(bench.model(1.0, "diffusion"), bench.shot(0.3), truth)["covered"] > 0.9


def test_a_model_that_boils_beats_the_replay_at_a_third_of_the_power(bench):
    shot, truth = bench.shot(1 / 3), bench.film(bench.shot(1 / 3), noise_k=0)
    assert rmse(bench.model(1.0), shot, truth) < rmse(bench.model(1.0, "spot"), shot, truth) / 1.5


@pytest.mark.parametrize("method", ["auto", "spot"])
def test_a_prediction_past_the_boil_from_a_cool_video_says_so(bench, method):
    assert "boils" in bench.model(method=method).predict(bench.shot(3), [0.5]).attrs["caution"]


def test_a_named_tissue_boils_though_the_video_did_not(bench):
    shot = bench.shot(0.5)
    found = laser.outlook(bench.model(), shot, "agar", baseline_c=25, until_s=0.6, frames=4)
    peak = float(bench.film(shot).max())
    assert found.to_dict()["peak_c"]["mean"] == pytest.approx(peak, abs=5)


def test_a_beam_outside_the_view_is_not_passed_off_as_harmless(bench):
    prediction = bench.model().predict(bench.shot().placed((30, 2)), [0.5])
    assert "outside the camera's view" in prediction.attrs["caution"]


@pytest.mark.parametrize("flaw", ["crop", "mask", "plume", "late start", "pixels"])
def test_a_flawed_recording_gives_the_clean_ones_prediction(bench, flaw):
    video, truth = bench.film(bench.shot()), bench.film(bench.shot(0.03), noise_k=0)
    if flaw == "crop":
        video, truth = (each[:, 9:15, 11:17] for each in (video, truth))
    if flaw == "mask":
        video[:, 11, 13] = video[20] = np.nan
    if flaw == "plume":
        video[15, 9:12, 12:15] += 60
    if flaw == "late start":
        video = video[10:]
    if flaw == "pixels":
        video, truth = (each.drop_vars(["x", "y"]).drop_attrs() for each in (video, truth))
        truth = truth.assign_coords(y=np.arange(24.0), x=np.arange(28.0))
    model = laser.learn([(video, bench.shot())])
    assert rmse(model, bench.shot(0.03), truth) < 0.12
    assert model.share < 0.03


def test_recordings_with_and_without_a_stated_place_are_learned_together(bench):
    x, y = bench.centre
    line = Exposure.line(0.04, [(0, 0.6)], start=(x - 1, y), end=(x + 1, y))
    misstated = Exposure.line(0.04, [(0, 0.6)], start=(x - 1, y + 0.3), end=(x + 1, y + 0.3))
    pairs = [(bench.film(bench.shot()), bench.shot()), (bench.film(line), misstated)]
    model = laser.learn(pairs, "diffusion")
    assert all(rmse(model, exposure, video) < 0.11 for video, exposure in pairs)


def test_a_long_recording_is_never_held_in_memory(bench, tmp_path):
    stack = np.lib.format.open_memmap(tmp_path / "long.npy", "w+", np.float32, (1500, 128, 160))
    stack[:] = np.random.default_rng(0).normal(25, 0.1, stack.shape[1:])
    stack[:, :24, :28] = bench.film(bench.shot()).values.repeat(30, axis=0)
    video = laser.read_recording(tmp_path / "long.npy", frame_rate=1500, pixel_mm=0.177)
    tracemalloc.start()
    sample = take_sample(video, bench.shot())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sample.centre == pytest.approx(bench.centre, abs=0.02)
    assert peak < 0.5 * stack.nbytes


@pytest.mark.parametrize("method", learning.METHODS)
@pytest.mark.parametrize("on", [(5, 7), (-60, -50)])
def test_an_exposure_that_misses_the_video_is_named(bench, method, on):
    with pytest.raises(tc.InputError, match="does not overlap the video"):
        laser.learn([(bench.film(bench.shot()), Exposure.spot(0.02, [on]))], method)


def test_noise_alone_teaches_nothing(bench):
    with pytest.raises(tc.InputError, match="no spot"):
        laser.learn([(bench.film(bench.shot(1e-9)), bench.shot())])


def test_the_real_control_without_an_absorber_teaches_nothing(data_dir):
    video = laser.read_recording(data_dir / "thermal" / "no-spot", times="names")
    with pytest.raises(tc.InputError, match="no spot"):
        laser.learn([(video, Exposure.spot(5, [(0, 300)]))])


@pytest.mark.usefixtures("data_dir")
def test_real_held_out_frames_are_predicted_twice_as_well_as_by_the_chapter():
    rows = [laser_real.trial(name, laser_real.SET_UPS[0]) for name in list(laser_real.SPLITS)[:3]]
    ratios, pixels = ([row[key] for row in rows] for key in ("ratio", "pixels"))
    assert max(ratios) < 1
    assert np.prod(ratios) ** (1 / 3) < 0.5
    assert 0.85 < np.average([row["covered"] for row in rows], weights=pixels) < 0.99
