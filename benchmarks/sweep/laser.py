"""The laser's commands and functions. The recordings are of liver, at 60 Hz."""

from pathlib import Path

import numpy as np
import tifffile

import tissuecast as tc
from benchmarks.sweep.cases import command, function
from tissuecast import laser
from tissuecast.laser import Exposure
from validation import flir_files

RATE, PIXEL_MM, OPTICS = 60, 0.15, laser.Optics(0.55, 57.0)
LIVER = ["--tissue", "liver", "--baseline-c", "30"]
BEAM = ["--radius-mm", "0.55", "--wavelength-um", "9.3"]
READING = ["--pixel-mm", PIXEL_MM, "--frame-rate", RATE]


def spot(frames):
    return Exposure.spot(0.035, [(0.2, 0.6 * frames / RATE)])


def line(frames, power_w=0.09):
    on = [(0.1, 0.8 * frames / RATE)]
    return Exposure.line(power_w, on, start=(3.5, 4.2), end=(8.5, 4.6), period_s=0.7)


def filmed(frames, exposure=spot, shape=(60, 80), seed=71):
    camera, shot = laser.Camera(shape, PIXEL_MM, 0.07, 0.12, 0.011), exposure(frames)
    times = np.arange(frames) / RATE
    video = laser.synthetic_recording(
        shot, times, "liver", OPTICS, camera, baseline_c=30, seed=seed
    )
    return video, shot


def learned(**how):
    return laser.learn([filmed(120, **how)], "diffusion")


def options(shot):
    return ["--power-w", shot.power_w, "--on", shot.start_s, shot.end_s]


def recorded(frames):
    """Writes a recording, and returns the arguments that name it and its exposure."""
    video, shot = filmed(frames)
    np.save("run.npy", video.values)
    return ["run.npy", *READING, *options(shot)]


def with_pixels(count):
    rows = round((0.75 * count) ** 0.5)
    return filmed(200, shape=(rows, count // rows))


@command("laser spots", usual=300, of="frames")
def _(size):
    return recorded(size)


@command("laser learn", usual=300, of="frames")
def _(size):
    return recorded(size)


@command("laser predict", usual=6, of="seconds, with depths")
def _(size):
    learned().save("model.nc")
    return ["model.nc", "--power-w", 0.025, "--on", 0, size, *LIVER]


@command("laser track", usual=300, of="frames, with depths")
def _(size):
    learned().save("model.nc")
    return ["model.nc", *recorded(size), *LIVER]


@command("laser simulate", usual=5, of="ablating pulses")
def _(size):
    pulses = ["--on", 0, size / 20, "--pulse-s", 0.005, "--rate-hz", 20]
    return ["--power-w", 4, *pulses, *LIVER, *BEAM]


@command("laser plan", usual=2, of="passes of a scan")
def _(size):
    scan = ["--on", 0, size / 4, "--line", 0, 0, 6, 0, "--period-s", 0.5, "--point", 3, 0]
    limit = ["--limit-c", 47, "--depth-mm", 0.3, "--vary", "power"]
    return ["--power-w", 0.3, *scan, *limit, *LIVER, *BEAM]


@function("laser.read_recording", usual=1000, of="frames of a .seq")
def _(size):
    counts = flir_files.counts_of(np.random.default_rng(71).normal(30, 1, (120, 160)))
    with Path("run.seq").open("wb") as file:
        file.writelines(flir_files.frame(counts, k / RATE) for k in range(size))
    return lambda: laser.read_recording("run.seq").load()


@function("laser.read_recording", usual=100, of="frames of text")
def _(size):
    frame = np.random.default_rng(71).normal(30, 1, (120, 160))
    for k in range(size):
        np.savetxt(f"frame{k}.csv", frame, "%.2f", ",")
    return lambda: laser.read_recording(".", frame_rate=RATE).load()


@function("laser.read_recording", usual=30_000, of="pixels of a TIFF")
def _(size):
    frames = np.random.default_rng(71).normal(30, 1, (200, size // 200, 200))
    tifffile.imwrite("run.tif", frames.astype(np.float32))
    return lambda: laser.read_recording("run.tif", frame_rate=RATE).load()


@function(
    "laser.fit_spots", "laser.fit_log_spots", "laser.spot_dynamics", usual=20_000, of="pixels"
)
def _(size):
    video, shot = with_pixels(size)
    return lambda: laser.spot_dynamics(video, shot)


@function(
    *("laser.survey", "laser.fit_scan", "laser.fit_profiles"),
    *("laser.scan_errors", "laser.validate_scan"),
    usual=150,
    of="frames of a scan",
)
def _(size):
    (video, shot), (again, _) = filmed(size, line), filmed(size, line, seed=72)
    return lambda: laser.survey(video, shot, again=again)


@function("laser.learn", "laser.review", "laser.compare", usual=20_000, of="pixels")
def _(size):
    pairs = [with_pixels(size)]
    return lambda: laser.review(laser.learn(pairs), pairs)


@function("laser.learn", usual=40, of="frames of an ablating scan")
def _(size):
    pairs = [filmed(size, lambda frames: line(frames, 1.2))]
    return lambda: laser.learn(pairs)


@function("LearnedModel.predict", usual=6, of="seconds of boiling")
def _(size):
    model = learned(exposure=lambda _: Exposure.spot(0.4, [(0.1, 1)]))
    return lambda: model.predict(Exposure.spot(0.3, [(0, size)]), np.linspace(0, 1.5 * size, 200))


@function("laser.outlook", "LearnedModel.save", usual=20_000, of="pixels")
def _(size):
    model = laser.learn([with_pixels(size)], "diffusion")
    return lambda: (laser.outlook(model, line(200)), model.save("model.nc"), tc.load("model.nc"))


@function("laser.track", "Tracker.step", usual=20_000, of="pixels")
def _(size):
    video, shot = with_pixels(size)
    model = laser.learn([(video, shot)], "diffusion")
    return lambda: laser.track(model, video, shot, "liver", baseline_c=30)


@function("laser.plan", usual=20, of="pulses, from a model")
def _(size):
    model, train = learned(), Exposure.spot(0.2, [(0, size / 10)], pulse_s=0.02, rate_hz=10)
    goal = {"baseline_c": 30, "limit_damage": 1, "depth_mm": 0.3, "vary": "power"}
    return lambda: laser.plan(train, "liver", model=model, **goal)


@function("laser.simulate", usual=100, of="frames of a scan")
def _(size):
    return lambda: laser.simulate(line(size), "liver", OPTICS, baseline_c=30, depths_mm=[0.3])


@function("laser.synthetic_recording", "laser.example", usual=300, of="frames")
def _(size):
    return lambda: (filmed(size), laser.example("pulses"))


@function("laser.closed_form", "laser.cem43", "Exposure.line", usual=300, of="times")
def _(size):
    times, x = np.linspace(0, 4, size), np.linspace(0, 12, 80)

    def call():
        rise = laser.closed_form(line(200), "liver", OPTICS, times, x_mm=x, y_mm=x[:60])
        return laser.cem43(times, 30 + rise)

    return call
