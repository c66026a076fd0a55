"""The laser's inputs, each past its stated limit."""

from functools import cache

from tissuecast import laser
from validation.limits.cases import past

SHOT = "--power-w 0.02 --on 0 1"
GEL = "--tissue agar --baseline-c 25 --radius-mm 0.25 --wavelength-um 10.6"
PYTHON = """
from dataclasses import replace
laser = tc.laser
shot = laser.Exposure.spot(0.02, [(0, 1)])
gel = shot, "agar", laser.Optics(0.25, 86)
"""
LOADED = PYTHON + "model = tc.load('model.nc')\n"
LARGE = LOADED + "model = replace(model, y=np.arange({0}) / 6, x=np.arange({0}) / 6)\n"

COMMANDS = {
    "pulses": ("2,000,000", f"simulate {SHOT} {GEL} --pulse-s 1e-10 --rate-hz 1e9"),
    "passes": ("1,000,000", f"simulate {SHOT} {GEL} --line 0 0 1 0 --period-s 1e-9"),
    "duration": ("1e+06", f"simulate --power-w 0.02 --on 0 1e9 {GEL}"),
    "strong pulses": (
        "1,000",
        f"simulate --power-w 1 --on 0 900 {GEL} --pulse-s 1e-4 --rate-hz 100",
    ),
    "length of a path": ("1,500", f"simulate {SHOT} {GEL} --line 0 0 2000 0"),
    "cells": ("6e+06", f"simulate {SHOT} {GEL} --circle 0 0 50"),
    "work of a simulation": ("1e+11", f"simulate --power-w 0.1 --on 0 10 {GEL} --refine 3"),
    "refine": ("to 8", f"simulate {SHOT} {GEL} --refine 1000"),
    "crater": ("100 mm", f"simulate --power-w 100 --on 0 100 {GEL}"),
    "frames": ("10,000", f"predict model.nc {SHOT} --frames 1000000000"),
    "cells of a prediction": ("4,000,000", f"predict model.nc {SHOT} --circle 0 0 60"),
    "steps": ("200,000", "predict model.nc --power-w 0.1 --on 0 9e4 --line 1 1 5 1 --period-s 1"),
    "work of a prediction": (
        "10,000,000,000",
        "predict model.nc --power-w 0.1 --on 0 300 --circle 0 0 20 --period-s 3",
    ),
    "depths": (
        "to 35",
        f"predict model.nc {SHOT} --tissue agar --baseline-c 25 --depths-mm "
        + " ".join(map(str, range(100))),
    ),
    "path of a plan": (
        "6,000,000",
        f"plan --power-w 1 --on 0 20 {GEL} --line 0 0 9 0 --period-s 0.2 --point 1 0 --limit-c 50",
    ),
    "confidence": ("0.995", f"plan {SHOT} {GEL} --limit-c 50 --confidence 0.9999999"),
}
CALLS = {
    "Gaussians": ("to 12", PYTHON + "laser.fit_profiles(np.ones(10**6), 10**5)"),
    "profiles": ("25,000,000", PYTHON + "laser.fit_profiles(np.broadcast_to(1.0, (10**7, 600)))"),
    "recordings": ("50 pairs", PYTHON + "laser.learn([laser.example()] * 1000)"),
    "times": ("2,000,000", PYTHON + "laser.closed_form(*gel, np.arange(3e7) / 1e4)"),
    "places": ("5,000", PYTHON + "laser.closed_form(*gel, 1, x_mm=np.zeros(10**7))"),
    "values of the closed form": (
        "100,000,000",
        PYTHON + "x = np.arange(3000); laser.closed_form(*gel, x, x_mm=x, y_mm=x)",
    ),
    "values of a simulation": (
        "100,000,000",
        PYTHON + "laser.simulate(*gel, baseline_c=25, times=range(9000), depths_mm=range(99))",
    ),
    "values of a synthetic recording": (
        "250,000,000",
        PYTHON + "laser.synthetic_recording(shot, range(10**4), camera=laser.Camera((999, 999)))",
    ),
    "values of a prediction": ("250,000,000", LOADED + "model.predict(shot, range(10**6))"),
    "pixels of a tracker": ("2,000,000", LARGE.format(4000) + "model.tracker()"),
    "points of a tracker": (
        "12,000,000",
        LARGE.format(1000) + "model.tracker('agar', baseline_c=25, depths_mm=range(50))",
    ),
}


@cache
def model():
    return laser.learn([laser.example()], "diffusion")


def add(what, says, given):
    @past(what, says=says)
    def _():
        model().save("model.nc")
        return given


for what, (says, command) in COMMANDS.items():
    add(what, says, ["laser", *command.split()])
for what, (says, call) in CALLS.items():
    add(what, says, call)
