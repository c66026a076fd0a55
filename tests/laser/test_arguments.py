from dataclasses import replace

import numpy as np
import pytest

import tissuecast as tc
from tissuecast import laser
from tissuecast.laser import Exposure

SHOT, OPTICS, TIMES = Exposure.spot(0.02, [(0, 0.3)]), laser.Optics(0.3, 86), np.arange(20) / 40
LINE = Exposure.line(0.05, [(0, 0.3)], start=(1, 2), end=(3, 2))
CAMERA = laser.Camera((24, 24))
GEL = {"exposure": SHOT, "tissue": "agar", "optics": OPTICS}


@pytest.fixture(scope="module")
def calls():
    """Each public function, with a sound value of every argument."""
    video, scan = (laser.synthetic_recording(e, TIMES, camera=CAMERA) for e in (SHOT, LINE))
    model, spots = laser.learn([(video, SHOT)], "diffusion"), laser.fit_spots(video)
    seen, scanned = {"video": video, "exposure": SHOT}, {"video": scan, "exposure": LINE}
    deep = {"tissue": "agar", "baseline_c": 25, "depths_mm": [0.5]}
    on, history = {"power_w": 1, "on": [(0, 1)]}, {"times_s": [0, 1], "celsius": [50, 50]}
    return [
        (laser.example, {"name": "spot"}),
        (Exposure.spot, on | {"at": (0, 0), "pulse_s": 0.1, "rate_hz": 1}),
        (Exposure.line, on | {"start": (0, 0), "end": (1, 1), "period_s": 1}),
        (Exposure.circle, on | {"centre": (0, 0), "radius": 1}),
        (SHOT.until, {"time_s": 0.1}),
        (laser.Arrhenius, {"frequency_per_s": 1e40, "energy_j_per_mol": 3e5}),
        (lambda **new: replace(laser.TISSUES["agar"], **new), {"damage": (), "perfusion_per_s": 0}),
        (laser.Camera, {"shape": (8, 8), "noise_k": 0, "saturation_c": 50}),
        (laser.cem43, history),
        (laser.closed_form, GEL | {"times": 1, "x_mm": 0, "y_mm": 0, "depth_mm": 0}),
        (laser.simulate, GEL | deep | {"times": 1, "refine": 1}),
        (laser.synthetic_recording, GEL | {"times": 1, "camera": CAMERA, "seed": 0}),
        (laser.fit_spots, {"video": video}),
        (laser.fit_log_spots, {"video": video, "ambient_c": 25, "spots": spots}),
        (laser.spot_dynamics, seen | {"spots": spots}),
        (laser.fit_profiles, {"rise": np.ones(20), "gaussians": 2, "s": np.arange(20)}),
        (laser.fit_scan, scanned | {"gaussians": 2}),
        (laser.scan_errors, {"scan": laser.fit_scan(scan, LINE), "gaussians": [2]}),
        (laser.validate_scan, scanned | {"model": model}),
        (laser.survey, scanned | {"gaussians": 2, "again": scan}),
        (laser.learn, {"recordings": [(video, SHOT)], "method": "spot", "gaussians": 2}),
        (laser.review, {"model": model, "recordings": [(video, SHOT)]}),
        (laser.compare, seen | {"model": model, "align": True}),
        (model.predict, {"exposure": SHOT, "times": 1}),
        (model.tracker, deep | {"region": None, "saturation_c": 90}),
        (model.tracker().step, {"time_s": 1, "beam": 1, "frame": video[0]}),
        (laser.track, seen | deep | {"model": model}),
        (laser.outlook, deep | {"model": model, "exposure": SHOT, "until_s": 0.1, "frames": 2}),
        (laser.plan, GEL | {"model": model, "baseline_c": 25, "limit_c": 50, "at": (0, 0)}),
    ]


@pytest.mark.parametrize("junk", ["abc", {"a": 1}, [[1, 2], [3]], ["abc", "def"]], ids=str)
def test_an_argument_of_the_wrong_kind_is_an_input_error(calls, junk):
    for function, sound in calls:
        for name in sound:
            with pytest.raises(tc.InputError):
                function(**sound | {name: junk})


def test_a_scans_replay_has_as_many_gaussians_as_are_asked_for():
    pair = laser.synthetic_recording(LINE, TIMES, camera=CAMERA), LINE
    assert laser.learn([pair], "scan", gaussians=3).terms.shape[1] == 3


@pytest.mark.parametrize(
    ("call", "limit"),
    [
        (lambda: laser.fit_profiles(np.broadcast_to(1.0, (10**6, 600))), "25,000,000"),
        (lambda: laser.closed_form(**GEL, times=1, x_mm=np.zeros(6000)), "5,000"),
        (lambda: laser.closed_form(**GEL, times=np.arange(3e6) / 1e3), "2,000,000"),
    ],
)
def test_too_much_is_refused_with_its_limit(call, limit):
    with pytest.raises(tc.InputError, match=limit):
        call()


def test_a_path_or_a_frame_too_large_for_a_model_is_refused(calls):
    model = next(sound["model"] for _, sound in calls if "model" in sound)
    with pytest.raises(tc.InputError, match="4,000,000"):
        model.predict(Exposure.circle(1, [(0, 1)], centre=(0, 0), radius=50), [1])
    with pytest.raises(tc.InputError, match="2,000,000"):
        replace(model, y=np.arange(2000.0), x=np.arange(2000.0)).tracker()
