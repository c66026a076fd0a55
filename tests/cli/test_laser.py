import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast import laser
from tissuecast.cli import main
from validation import flir_files

SPOT = "laser/synthetic-spot.nc --exposure laser/spot.csv"
TISSUE = "--tissue chicken --baseline-c 25"
BEAM = "--radius-mm 0.4 --wavelength-um 10.6"
OPTICS = laser.Optics(0.4, 86)


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples")
    main(["examples", str(folder)])
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        main(shlex.split(f"laser learn {SPOT}"))
    return folder


@pytest.fixture
def run(examples, tmp_path, monkeypatch, capsys):
    for name in ("laser", "laser-model"):
        (tmp_path / name).symlink_to(examples / name)
    monkeypatch.chdir(tmp_path)

    def run(command):
        capsys.readouterr()
        main(["laser", *shlex.split(command)])
        printed = capsys.readouterr().out
        return json.loads(printed) if "--json" in command else printed

    return run


def page(folder):
    return Path(folder, "report.html").read_text(encoding="utf-8").partition("</main>")[0]


def test_each_command_writes_a_report_and_those_of_depth_say_that_it_is_unvalidated(run):
    shot = f"--power-w 0.04 --on 0 0.5 {TISSUE}"
    commands = [
        "spots laser/synthetic-scan.nc --exposure laser/scan.csv",
        f"predict laser-model {shot}",
        f"track laser-model {SPOT} {TISSUE}",
        f"plan laser-model {shot} --limit-c 45 --depth-mm 0.25",
        f"simulate {shot} {BEAM}",
    ]
    for command in commands:
        assert run(command).endswith(("synthetic\n", ".\n"))
    pages = [page(each.parent) for each in Path().glob("laser-*/report.html")]
    assert len(pages) == len(commands) + 1
    assert all('class="plot"' in each and " nan" not in each for each in pages)
    assert sum("not validated on tissue" in each for each in pages) == 4


def test_the_examples_are_the_same_each_time_and_say_that_they_are_synthetic(run, examples, capsys):
    main(["examples", str(examples), "--json"])
    assert json.loads(capsys.readouterr().out)["kept"] == []
    assert "is synthetic" in page("laser-model")


def test_spots_gives_the_fits_and_the_constants_of_python(run):
    printed = run(f"spots {SPOT} --json --out out")
    video, shot = laser.example("spot")
    spots, dynamics = laser.fit_spots(video), laser.spot_dynamics(video, shot)
    assert printed["highest"]["time_s"] == pytest.approx(shot.end_s)
    assert pd.read_csv("out/spots.csv")["x"].values == pytest.approx(spots["x"].values, nan_ok=True)
    cooling = printed["constants"]["cooling"]["c1"]
    assert list(cooling.values()) == pytest.approx(dynamics["alpha_c1"].values[1], abs=1e-6)


def test_more_gaussians_fit_a_scan_better_and_a_fit_beats_its_replay(run):
    again = "--validate laser/synthetic-scan-again.nc"
    printed = run(f"spots laser/synthetic-scan.nc --exposure laser/scan.csv {again} --json")
    fit, replay = (
        [printed[f"{n}_errors"][p]["rmse"] for p in "345"] for n in ("scan", "validation")
    )
    assert fit == sorted(fit, reverse=True)
    assert (np.array(fit) < replay).all()


def test_noise_has_no_spot_and_its_name_stays_text(run):
    np.save("<b>noise.npy", np.random.default_rng(0).normal(25, 0.1, (5, 20, 20)))
    assert run("spots '<b>noise.npy' --frame-rate 10").startswith("No spot")
    assert "<b>" not in page("laser-spots")


def test_a_model_of_a_spot_predicts_pulses_to_the_cameras_noise(run):
    pulses = "--recording laser/synthetic-pulses.nc --exposure laser/pulses.csv"
    compared = run(f"predict laser-model {pulses} --json")["comparison"]
    assert compared["rmse_k"] == pytest.approx(laser.Camera().noise_k, rel=0.2)
    assert 0.9 < compared["coverage"] < 0.995


def test_a_warmer_day_and_a_moved_spot_are_allowed_for_and_said(run):
    video, _ = laser.example("pulses")
    np.save("moved.npy", np.roll(video.values, (5, -7), (1, 2)) + 3)
    Path("times.csv").write_text("time_s\n" + "\n".join(map(str, video["time"].values)))
    options = "--recording moved.npy --times times.csv --exposure laser/pulses.csv --json"
    printed = run(f"predict laser-model {options}")
    assert printed["comparison"]["rmse_k"] < 0.3
    assert re.search("moved there.*by [+]3.0 K", " ".join(printed["cautions"]))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--on -1 0 --on 1 2 --at 3 4", laser.Exposure.spot(0.01, [(-1, 0), (1, 2)], at=(3, 4))),
        ("--on 0 1 --clock-offset-s 2", laser.Exposure.spot(0.01, [(2, 3)])),
        ("--on 0 1 --line 2 3 5 4", laser.Exposure.line(0.01, [(0, 1)], start=(2, 3), end=(5, 4))),
        (
            "--on 0 1 --circle 4 3 1 --period-s 0.5",
            laser.Exposure.circle(0.01, [(0, 1)], centre=(4, 3), radius=1, period_s=0.5),
        ),
        (
            "--on 0 1 --pulse-s 0.01 --rate-hz 3",
            laser.Exposure.spot(0.01, [(0, 1)], pulse_s=0.01, rate_hz=3),
        ),
    ],
)
def test_options_describe_the_exposure_that_python_does(run, options, expected):
    run(f"predict laser-model/model.nc --power-w 0.01 {options} --frames 4 --json --out out")
    written = xr.load_dataset("out/prediction.nc")
    python = tc.load("laser-model/model.nc").predict(expected, written["time"].values)
    assert written["mean"].values == pytest.approx(python["mean"].values)
    assert np.isin((expected.starts_s + expected.lengths_s).round(9), written["time"]).all()


def test_simulate_gives_the_closed_form(run):
    printed = run(f"simulate --power-w 0.02 --on 0 0.5 {TISSUE} {BEAM} --json")
    rise = laser.closed_form(laser.Exposure.spot(0.02, [(0, 0.5)]), "chicken", OPTICS, [0.5])
    assert printed["peak_c"] - 25 == pytest.approx(float(np.max(rise)), rel=0.03)


def test_tracking_brackets_the_truth_below_the_surface(run):
    pulses = "laser/synthetic-pulses.nc --exposure laser/pulses.csv"
    printed = run(f"track laser-model {pulses} {TISSUE} --depths-mm 0.25 0.5 --json")
    video, shot = laser.example("pulses")
    for each in printed["below"]:
        times, depth = video["time"].values, each["depth_mm"]
        truth = 25 + np.max(laser.closed_form(shot, "chicken", OPTICS, times, depth_mm=depth))
        assert each["peak_c"]["low"] < truth < each["peak_c"]["high"]


def test_the_printed_plan_is_rounded_to_the_safe_side(run):
    command = f"plan --power-w 0.04 --on 0 1 --limit-c 45 --depth-mm 0.25 {TISSUE} {BEAM}"
    found = run(f"{command} --json")["duration_s"]
    printed = float(re.search(r"for (\S+) s", run(command))[1])
    assert 0.99 * found < printed <= found


def test_other_results_are_never_replaced(run, capsys):
    run("spots laser/synthetic-spot.nc --out out")
    with pytest.raises(SystemExit, match=r"^2$"):
        run("spots laser/synthetic-pulses.nc --out out")
    assert "synthetic-spot" in page("out")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("spots cut.seq", "truncated"),
        ("spots photo.jpg", "holds no temperatures"),
        ("spots mixed.seq", "frame 2 is 6x5 pixels"),
        ("spots bare.npy", "Give --frame-rate"),
        ("spots blank.npy", "every pixel is missing"),
        ("spots laser/synthetic-spot.nc --power-w 1 --on 50 60", "does not overlap"),
        ("learn laser/synthetic-spot.nc --power-w 1 --on 50 60", "does not overlap"),
        ("track laser-model laser/synthetic-spot.nc --power-w 1 --on 50 60", "does not overlap"),
        ("learn laser/synthetic-spot.nc", "exposure is needed"),
        (f"learn {SPOT} --power-w 1", "not both"),
        ("spots laser/synthetic-scan.nc --power-w 1 --on -1 -0.5 --line 2 3 6 3", "No frame was"),
        (f"spots {SPOT} --validate laser/synthetic-spot.nc", "straight line"),
        (f"track laser-model {SPOT} --tissue skin", "need --baseline-c"),
        (f"track laser-model {SPOT} --depths-mm 1", "need --tissue"),
        (f"track laser-model {SPOT} --pixel-mm 1", "one camera at one distance"),
        ("predict laser/synthetic-spot.nc --power-w 1 --on 0 1", "not a saved model"),
        ("predict laser-model --power-w 0.01 --on 0 1 --at 90 90", "Nothing warms"),
        (f"simulate --power-w 1 --on 0 1 {TISSUE}", "needs --radius-mm"),
        (f"simulate --power-w nan --on 0 1 {TISSUE} {BEAM}", "--power-w is nan"),
        (f"plan --power-w 1 --on 0 1 --limit-c 100 {TISSUE} {BEAM}", "boils"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(run, capsys, command, cause):
    frame = flir_files.frame(np.full((8, 8), 20_000))
    Path("cut.seq").write_bytes(frame[:-20])
    Path("mixed.seq").write_bytes(frame + flir_files.frame(np.full((5, 6), 20_000), 1))
    Path("photo.jpg").write_bytes(flir_files.jpeg())
    np.save("bare.npy", np.full((5, 8, 8), 20.0))
    np.save("blank.npy", np.full((8, 8), np.nan))
    with pytest.raises(SystemExit, match=r"^2$"):
        run(f"{command} --out out")
    printed, messages = capsys.readouterr()
    assert cause in messages.splitlines()[-1]
    assert not printed
    assert not Path("out").exists()
