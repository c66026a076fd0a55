import numpy as np
import pytest

import tissuecast as tc
from tissuecast import laser
from tissuecast.laser import Exposure
from tissuecast.laser.model.ablation import Ablation
from tissuecast.laser.model.camera import readings
from validation.laser_physics import CO2, GEL, convergence, error, problem_until, solve

LOSSY = laser.Tissue("lossy", 0.5, 3.8e6, perfusion_per_s=0.1, surface_loss_w_per_m2_k=500)


def test_the_solver_converges_to_the_closed_form_at_second_order():
    errors, orders = convergence()
    assert errors[0] < 0.01
    assert orders.min() > 1.8


def test_the_ablation_scheme_below_the_boil_converges_at_second_order_too():
    errors = []
    for refine in (0.75, 1.5):
        problem = problem_until(0.3, refine, tissue=LOSSY, optics=laser.Optics(0.5, 2.0))
        block = Ablation(problem.medium, problem.start().grid, boiling=75.0, latent=600.0)
        list(problem.march(block))
        errors.append(error(problem, block.rise, *(axis.nodes for axis in block.grid)))
    assert errors[1] < 0.015
    assert np.log2(errors[0] / errors[1]) > 1.7


@pytest.mark.parametrize(
    "exposure",
    [
        Exposure.line(0.05, [(0, 0.5)], start=(0, 0), end=(2, 1), period_s=0.4),
        Exposure.circle(0.05, [(-0.2, 0.3)], centre=(1, 1), radius=1),
        Exposure.spot(2e4, [(0, 0.45)], pulse_s=1e-8, rate_hz=20),
    ],
    ids=["line", "circle", "nanosecond pulses"],
)
def test_the_solver_follows_paths_and_pulses_with_blood_and_air(exposure):
    problem = problem_until(0.42, 1.0, exposure, LOSSY, laser.Optics(0.3, 6.9))
    assert error(problem, *solve(problem)) < 0.015


@pytest.mark.parametrize(
    ("exposure", "tissue"),
    [
        (Exposure.spot(3, [(0, 0.05)]), GEL),
        (Exposure.line(3, [(0, 0.05)], start=(0, 0), end=(1, 0), pulse_s=2e-3, rate_hz=200), LOSSY),
    ],
)
def test_ablation_conserves_energy(exposure, tissue):
    optics = laser.Optics(0.25, 80.0, reflectance=0.1)
    run = laser.simulate(exposure, tissue, optics, baseline_c=37, times=[0.05], refine=0.7)
    found = run.attrs["kept_j"] + run.attrs["vapour_j"] + run.attrs["lost_j"]
    assert found == pytest.approx(0.9 * exposure.energy_j(), rel=1e-6)
    assert run.attrs["vapour_j"] > 0.3 * found
    assert run["peak"].max() == pytest.approx(100)


def test_a_still_beam_of_three_watts_drills_twelve_millimetres_a_second():
    run = laser.simulate(Exposure.spot(3, [(0, 0.1)]), GEL, CO2, baseline_c=25, times=[0.1])
    speed = 2 * 3 / (np.pi * 0.25**2) / 2.57
    # That speed counts no heat conducted away.
    assert 0.9 < (crater := float(run["crater_mm"].max())) / (0.1 * speed) <= 1
    assert run.attrs["damage_depth_high_mm"] >= run.attrs["damage_depth_mm"] > crater


def test_damage_counts_the_heat_that_arrives_after_the_last_time_asked_for():
    shot, optics = Exposure.spot(0.12, [(0, 1)]), laser.Optics(1.0, 6.9)
    run = laser.simulate(shot, "liver", optics, baseline_c=37, times=[0.1]).sel(x=0, y=0)
    layer, times = run.sel(z=0.3, method="nearest"), np.linspace(0, 8, 401)
    celsius = 37 + laser.closed_form(shot, "liver", optics, times, depth_mm=float(layer["z"]))
    assert layer["peak"] == pytest.approx(float(celsius.max()), abs=0.3)
    assert layer["damage"] == pytest.approx(
        laser.TISSUES["liver"].damage[0].integral(times, celsius), rel=0.1
    )
    assert layer["cem43"] == pytest.approx(laser.cem43(times, celsius), rel=0.2)
    assert "not validated on tissue" in run.attrs["caution"]


def test_a_camera_trails_a_steady_ramp_by_its_lag():
    steps, times = np.linspace(0, 1, 8), np.array([0.03, 0.5, 1.0])
    seen = dict(readings((np.full((1, 1), t) for t in steps[1:]), steps, times, 0.05))
    assert np.ravel(list(seen.values())) == pytest.approx(times + 0.05 * np.expm1(-times / 0.05))


def test_a_synthetic_recording_is_the_closed_form_with_blur_and_says_what_it_is():
    camera = laser.Camera((15, 17), 0.2, noise_k=0, blur_mm=0.15, lag_s=0)
    shot = Exposure.spot(0.02, [(0, 1)], at=camera.centre)
    video = laser.synthetic_recording(shot, [-0.1, 0.3, 1.2], GEL, CO2, camera)
    blurred = laser.Optics(2 * np.sqrt(0.25**2 / 4 + 0.15**2 + 0.2**2 / 12), 80.0)
    exact = laser.closed_form(shot, GEL, blurred, video["time"], x_mm=video["x"], y_mm=video["y"])
    assert np.abs(video - 25 - exact).max() < 0.015 * exact.max()
    assert video.attrs["source"] == "synthetic"


@pytest.mark.parametrize(
    ("exposure", "cause"),
    [
        (Exposure.spot(3, [(0, 2000)]), "could drill"),
        (Exposure.line(0.01, [(0, 1)], start=(0, 0), end=(5000, 0)), "too"),
    ],
)
def test_a_run_far_beyond_real_use_is_refused(exposure, cause):
    with pytest.raises(tc.InputError, match=cause):
        laser.simulate(exposure, GEL, CO2, baseline_c=25)
