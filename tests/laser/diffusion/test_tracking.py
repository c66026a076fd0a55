from dataclasses import replace

import numpy as np
import pytest

import tissuecast as tc
from tissuecast import laser


def follow(bench, beam, frames, model=None, **options):
    model = model or bench.model()
    tracker = model.tracker("agar", baseline_c=25, depths_mm=[0.1, 0.4], **options)
    return [tracker.step(t, beam, frame) for t, frame in zip(bench.times, frames, strict=True)]


def truth_below(bench, exposure):
    model, placed = bench.model(), exposure.placed(bench.centre)
    where = {"y_mm": model.y, "x_mm": model.x, "depth_mm": 0.4}
    return 25 + laser.closed_form(placed, "agar", bench.optics, bench.times, **where).values


def test_frames_correct_a_misstated_power_below_the_surface(bench):
    given = bench.shot(0.026)
    truth = truth_below(bench, given)
    seeing = follow(bench, bench.shot(), bench.film(given, seed=1).values)
    blind = follow(bench, bench.shot(), [None] * 50)
    seeing_error, blind_error = (
        np.abs([state.below[1] for state in states] - truth) for states in (seeing, blind)
    )
    assert seeing_error.max() < blind_error.max() / 5
    assert (seeing_error < [1.96 * state.below_sd[1] for state in seeing]).all()
    assert (blind_error < [1.96 * state.below_sd[1] for state in blind]).all()
    assert {state.status for state in seeing} == {"valid"}
    assert {state.status for state in blind} == {"stale"}


@pytest.mark.parametrize("gap", ["missing", "frozen", "masked"])
def test_the_band_grows_while_no_new_frame_comes_and_shrinks_after(bench, gap):
    frames = list(bench.film(bench.shot()).values)
    frames[25:40] = [
        {"missing": None, "frozen": frames[24], "masked": np.nan * frames[0]}[gap]
    ] * 15
    states = follow(bench, bench.shot(), frames)
    assert [state.status for state in states[24:41]] == ["valid", *["stale"] * 15, "valid"]
    for band in ([state.sd for state in states], [state.below_sd for state in states]):
        assert (np.diff(band[24:40], axis=0) > 0).all()
        assert band[42].max() < band[39].max()


def test_a_saturated_pixel_does_not_pull_the_estimate_down(bench):
    clipped = bench.film(bench.shot(), saturation_c=42).values
    state = follow(bench, bench.shot(), clipped, saturation_c=42)[29]
    clear = follow(bench, bench.shot(), bench.film(bench.shot()).values)[29]
    assert state.status == "saturated"
    assert state.mean.max() == pytest.approx(clear.mean.max(), abs=1.5)
    assert state.sd.max() > clear.sd.max()


@pytest.mark.parametrize("learned_w", [0.02, 1.0])
def test_boiling_is_flagged_and_the_tissue_under_it_counts_as_dead(bench, learned_w):
    shot, model = bench.shot(1.0), bench.model(learned_w)
    states = follow(bench, shot, bench.film(shot, seed=1).values, model)
    assert {state.status for state in states[3:30]} == {"ablating"}
    assert states[-1].status == "valid"
    assert states[-1].damage[1].max() > 1
    assert (states[-1].damage_high >= states[-1].damage).all()


def test_a_short_pulse_between_two_frames_gives_all_its_heat_and_its_damage(bench):
    pulse = laser.Exposure.spot(2e3, [(0.105, 0.105 + 1e-6)], at=bench.centre)
    tracker = bench.model().tracker()
    tracker.step(0.0, pulse, None)
    rise = tracker.step(0.3, pulse, None).mean - bench.model().constants.ambient_c
    exact = laser.closed_form(pulse, "agar", bench.optics, 0.3, y_mm=tracker.y, x_mm=tracker.x)
    assert rise.max() == pytest.approx(float(exact.max()), rel=0.1)
    tracker = bench.model().tracker("skin", baseline_c=37)
    tracker.step(0.0, pulse, None)
    assert tracker.step(0.3, pulse, None).damage[0].max() > 1


def test_commands_a_step_at_a_time_equal_the_whole_exposure(bench):
    x, y = bench.centre
    line = laser.Exposure.line(0.03, [(0, 1)], start=(x - 1, y), end=(x + 1, y))
    whole, stepwise = bench.model().tracker(), bench.model().tracker()
    for time in bench.times:
        expected = whole.step(time, line, None)
        found = stepwise.step(time, laser.Beam(0.03, tuple(line.position(time))), None)
    assert found.mean == pytest.approx(expected.mean, abs=1e-6)
    assert found.below is None


def test_a_tracker_that_starts_on_warm_tissue_sees_it_at_once(bench):
    frame = bench.film(bench.shot()).values[40]
    state = bench.model().tracker().step(0.8, None, frame)
    assert state.mean.max() == pytest.approx(frame.max(), rel=0.05)


def test_depth_needs_a_scale_and_a_baseline_and_is_called_unvalidated(bench):
    with pytest.raises(tc.InputError, match="baseline_c"):
        bench.model().tracker("skin")
    video = bench.film(bench.shot()).drop_attrs()
    with pytest.raises(tc.InputError, match="pixel_mm"):
        laser.learn([(video, bench.shot())], "diffusion").tracker("skin", baseline_c=33)
    assert "not validated on tissue" in bench.model().tracker("skin", baseline_c=33).notes[0]


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ((0.0, 0.02, None), "after the last"),
        ((np.nan, 0.02, None), "number of seconds"),
        ((0.1, -1, None), "power"),
        ((0.1, (0.02, 1, 1), None), "expected an Exposure"),
        ((0.1, 0.02, np.zeros((3, 3))), "shape"),
    ],
)
def test_a_faulty_step_is_refused_and_changes_nothing(bench, step, cause):
    tracker, untouched = bench.model().tracker(), bench.model().tracker()
    for each in (tracker, untouched):
        each.step(0.0, 0.02, None)
    with pytest.raises(tc.InputError, match=cause):
        tracker.step(*step)
    assert (tracker.step(0.1, 0.02, None).mean == untouched.step(0.1, 0.02, None).mean).all()


def test_tissue_that_conducts_more_than_in_learning_is_not_hotter_than_the_band(bench):
    gel = replace(laser.TISSUES["agar"], conductivity_w_per_m_k=1.3 * 0.62)
    shot, model = bench.shot().placed(bench.centre), bench.model()
    video = laser.synthetic_recording(shot, bench.times, gel, camera=laser.Camera(bench.shape))
    where = {"y_mm": model.y, "x_mm": model.x, "depth_mm": 0.4}
    rise = laser.closed_form(shot, gel, bench.optics, bench.times, **where).values
    top = np.array([s.below[1] + 1.96 * s.below_sd[1] for s in follow(bench, shot, video.values)])
    assert (25 + rise > top)[:, rise.max(axis=0) > 0.2 * rise.max()].mean() < 0.025


def test_a_long_faint_exposure_is_foreseen_as_harmless(bench):
    shot = laser.Exposure.spot(1e-3, [(0, 120)])
    found = laser.outlook(bench.model(), shot, "skin", baseline_c=37, depths_mm=[0.5]).to_dict()
    truth = laser.closed_form(shot, "agar", bench.optics, 120, depth_mm=0.5).item()
    assert truth < found["below"][0]["peak_c"]["high"] - 37 < 3 * truth
    assert found["damage_within_high_mm"] == 0


def test_tracking_takes_the_level_at_which_the_recording_says_that_it_clips(bench):
    level = float(bench.film(bench.shot()).max()) - 1
    video = bench.film(bench.shot(), saturation_c=level)
    video[:, 11, 13:15] -= 2  # Too few pixels are left at that level for the ties to show it.
    assert "saturated" in laser.track(bench.model(), video, bench.shot()).curves["status"]


def test_tracking_finds_a_spot_that_is_not_where_the_model_saw_it(bench):
    x, y = bench.centre
    usual, moved = (
        laser.track(bench.model(), bench.film(shot), bench.shot(), "agar", baseline_c=25)
        for shot in (bench.shot(), bench.shot().placed((x + 4 * 0.177, y)))
    )
    assert moved.below["mean"].values == pytest.approx(usual.below["mean"].values, abs=0.1)


def test_the_power_of_a_pulse_that_no_frame_has_seen_is_in_full_doubt(bench):
    state = bench.model().tracker().foresee(0.002, bench.shot())
    assert state.sd.max() > 0.3 * (state.mean.max() - 25)
