from dataclasses import replace

import numpy as np
import pytest

from tissuecast import InputError, laser
from tissuecast.report import laser as pages

TISSUE = {"tissue": "skin", "baseline_c": 37.0}


@pytest.fixture(scope="module")
def model():
    video, shot = laser.example("spot")
    return laser.learn([(video[::5], shot)], "diffusion")


def test_damage_counts_what_happens_after_the_last_frame(model):
    video, shot = laser.example("spot")
    whole, early = (laser.track(model, each, shot, **TISSUE) for each in (video, video[:20]))
    assert early.to_dict()["damage_within_high_mm"] >= whole.to_dict()["damage_within_mm"] > 0


def test_the_stated_depth_of_damage_is_a_bound(model):
    found = laser.outlook(model, laser.Exposure.spot(0.03, [(0, 2)]), **TISSUE)
    damage, depth = found.depth.maps["damage"], found.to_dict()["damage_within_mm"]
    assert damage.sel(z=slice(depth, None)).max() < 1 <= damage.sel(z=slice(depth - 1e-6))[-1].max()


def test_frozen_and_clipped_frames_are_counted(model):
    video, shot = laser.example("spot")
    video = video.clip(max=60).assign_attrs(video.attrs, saturation_c=60)
    video[10:13] = video[9]
    found = laser.track(model, video, shot)
    assert found.to_dict()["statuses"]["stale"] == 3
    assert "frames are saturated" in pages.tracking_page(found)


def test_a_large_camera_is_cropped_to_all_that_warms(model):
    shot, places = laser.Exposure.spot(0.02, [(0, 1)]), 0.177 * np.arange(-100, 100)
    wide = replace(model, x=places, y=places)
    cropped = laser.outlook(wide, shot, frames=3).frames["mean"]
    whole = wide.predict(shot, cropped["time"].values)["mean"]
    outside = whole.where(~(whole["x"].isin(cropped["x"]) & whole["y"].isin(cropped["y"])))
    assert cropped.size < whole.size / 4
    assert outside.max() - whole.min() < laser.Camera().noise_k


@pytest.mark.parametrize(("method", "frames"), [("spot", 101), ("spot", 57), ("scan", 131)])
def test_a_replay_is_reviewed_even_if_it_saw_too_little_cooling(method, frames):
    video, shot = laser.example(method)
    pairs = [(video[:frames], shot)]
    review = laser.review(laser.learn(pairs, method), pairs)
    assert 0.1 < review.to_dict()["fit"]["rmse_k"] < 1
    assert "replay model was learned" in pages.learning_page(review)


def test_a_prediction_starts_from_the_stated_baseline_or_from_its_recording(model):
    shot = laser.Exposure.spot(0.01, [(0, 1)])
    usual, warm = (laser.outlook(model, shot, frames=3, **each) for each in ({}, TISSUE))
    assert (warm.curves["mean"] - usual.curves["mean"]).values == pytest.approx(12, abs=0.1)
    assert "+12.0 K, to the tissue's baseline" in warm.notes[0]

    video, scan = laser.example("scan")
    usual, warm = (
        laser.outlook(model, scan, video=(video + step).assign_attrs(video.attrs)).to_dict()
        for step in (0, 5)
    )
    assert warm["peak_c"]["mean"] == pytest.approx(usual["peak_c"]["mean"] + 5, abs=0.05)
    assert warm["validation_errors"] == pytest.approx(usual["validation_errors"], abs=0.05)


def test_a_plans_page_names_the_point_and_the_limit_that_it_was_made_for():
    shot, beam = laser.Exposure.spot(0.05, [(0, 1)]), laser.Optics(0.4, 86)
    plan = laser.plan(shot, optics=beam, limit_c=45, depth_mm=0.25, **TISSUE)
    assert "keeps the point 0.25 mm down under 45 °C" in pages.plan_page(plan)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model, video, shot: laser.compare(model, shot, video), "such as Exposure.spot"),
        (lambda model, video, shot: laser.spot_dynamics(video, None), "such as Exposure.spot"),
        (lambda model, video, shot: laser.outlook("model.nc", shot), "one from laser.learn"),
        (lambda model, video, shot: laser.track(model, None, shot), "times must be"),
        (lambda model, video, shot: laser.track(model, video, shot, depths_mm=range(40)), "to 35"),
    ],
)
def test_a_wrong_argument_is_named(model, call, message):
    with pytest.raises(InputError, match=message):
        call(model, *laser.example("spot"))


def test_the_pictured_gaussian_is_the_fitted_one():
    video, _ = laser.example("spot")
    frames = laser.survey(video).frames
    assert float(frames["residual"][-1].std()) == pytest.approx(laser.Camera().noise_k, rel=0.15)
