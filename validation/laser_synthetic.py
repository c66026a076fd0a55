"""Learned laser models, tracking and planning, against synthetic truth from the 3-D solver.

    python -m validation.laser_synthetic [predict] [track] [plan] [--seeds 2] [--plans 96]

The camera has noise, blur and lag. The truth shares the heat equation with the diffusion model,
which flatters that model. Results are stored, so the script resumes.
"""

import argparse
from dataclasses import replace
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
import pandas as pd

from tissuecast import laser
from tissuecast.laser import Exposure
from validation.laser_real import scores
from validation.trials import repeat

LAYERS = ["laser"]
CAMERA = laser.Camera()
X, Y = CAMERA.centre
CO2 = laser.Optics(0.25, 86.0)
TIMES = np.arange(300) / 100
ON = [(0.0, 2.0)]


def line(power_w, period_s):
    return Exposure.line(power_w, ON, start=(X - 3, Y), end=(X + 3, Y), period_s=period_s)


def circle(power_w, period_s):
    return Exposure.circle(power_w, ON, centre=(X, Y), radius=2.0, period_s=period_s)


# What is learned from, the chapter's method for it, and the exposures that are then predicted.
LESSONS = {
    "spot, 20 mW": (
        Exposure.spot(0.02, ON),
        "spot",
        {
            "30 mW": Exposure.spot(0.03, ON),
            "pulse train": Exposure.spot(0.04, ON, pulse_s=0.05, rate_hz=5),
            "circle": circle(0.05, 1.0),
        },
    ),
    "scan, 3 W": (
        line(3.0, 0.2),
        "scan",
        {
            "half the speed": line(3.0, 0.4),
            "twice the speed": line(3.0, 0.1),
            "circle": circle(3.0, 0.2),
        },
    ),
    "spot, 3 W": (
        Exposure.spot(3.0, ON),
        "spot",
        {"3 W": Exposure.spot(3.0, ON), "1 W": Exposure.spot(1.0, ON)},
    ),
}


@cache
def learned(lesson, method="auto", seed=0):
    exposure = LESSONS[lesson][0]
    return laser.learn([(laser.synthetic_recording(exposure, TIMES, seed=seed), exposure)], method)


def prediction(lesson, name, seed):
    """Against truth without noise, over the pixels that ever rise by 5% of the highest rise."""
    _, method, new = LESSONS[lesson]
    clean = laser.synthetic_recording(new[name], TIMES, camera=laser.Camera(noise_k=0))
    rise = clean.max("time") - 25
    truth = clean.where(rise > 0.05 * rise.max())
    noisy = truth + np.random.default_rng(seed).normal(0, CAMERA.noise_k, truth.shape)
    default, chapter = (
        scores(learned(lesson, each, seed), new[name], truth)["rmse"] for each in ("auto", method)
    )
    covered = scores(learned(lesson, "auto", seed), new[name], noisy)["covered"]
    return {"default": default, "chapter": chapter, "times": chapter / default, "covered": covered}


def unlike(name, optics, conductivity=1.0, absorption=1.0):
    """A tissue and optics that differ from the named ones by these factors."""
    tissue = laser.TISSUES[name]
    return (
        replace(tissue, conductivity_w_per_m_k=conductivity * tissue.conductivity_w_per_m_k),
        replace(optics, absorption_per_mm=absorption * optics.absorption_per_mm),
    )


class Trouble(NamedTuple):
    lesson: str = "spot, 20 mW"
    power: float = 1.0
    conductivity: float = 1.0
    saturation_c: float | None = None
    frozen: slice = slice(0)


TROUBLES = {
    "none": Trouble(),
    "30% more power than stated": Trouble(power=1.3),
    "conducts 30% less than in learning": Trouble(conductivity=0.7),
    "conducts 30% more than in learning": Trouble(conductivity=1.3),
    "more power, camera clips at 45 C": Trouble(power=1.3, saturation_c=45),
    "more power, camera frozen 0.5 s": Trouble(power=1.3, frozen=slice(100, 150)),
    "ablating scan": Trouble("scan, 3 W"),
}


def tracking(name, seed, depth_mm=0.5):
    """Errors in K at a depth, over the tissue left there that rises by 20% of the most."""
    trouble = TROUBLES[name]
    stated = LESSONS[trouble.lesson][0].placed((X, Y))
    given = stated.at_power(trouble.power * stated.power_w)
    tissue, optics = unlike("agar", CO2, trouble.conductivity)
    camera = laser.Camera(saturation_c=trouble.saturation_c)
    video = laser.synthetic_recording(given, TIMES, tissue, camera=camera, seed=seed + 1000)
    run = laser.simulate(given, tissue, optics, baseline_c=25, times=TIMES, depths_mm=[depth_mm])
    run = run[["below", "crater_mm"]].interp(y=video["y"], x=video["x"])
    truth = run["below"].isel(depth=0).where(run["crater_mm"] < depth_mm).fillna(25).values
    heated = truth.max(axis=0) - 25 > 0.2 * (truth.max() - 25)
    frames = video.values
    frames[trouble.frozen] = frames[trouble.frozen][:1]

    def follow(frames):
        model = learned(trouble.lesson, "auto", seed)
        tracker = model.tracker("agar", baseline_c=25, depths_mm=[depth_mm])
        states = [tracker.step(t, stated, frame) for t, frame in zip(TIMES, frames, strict=True)]
        mean, sd = np.array([(s.below[0], s.below_sd[0]) for s in states]).swapaxes(0, 1)
        return (mean - truth)[:, heated], sd[:, heated]

    (error, sd), (blind, _) = follow(frames), follow([None] * len(TIMES))
    return {
        "highest_rise": truth.max() - 25,
        "without_frames": np.sqrt(np.mean(blind**2)),
        "rmse": np.sqrt(np.mean(error**2)),
        "half_width": 1.96 * sd.mean(),
        "covered": np.mean(abs(error) <= 1.96 * sd),
        "above_band": np.mean(-error > 1.96 * sd),
    }


# The factors on conductivity and absorption. One or both are always 30% off.
ERRORS = [pair for pair in product((0.7, 1.0, 1.3), repeat=2) if pair != (1, 1)]
KNOWLEDGE = ("named", "named and filmed", "named and filmed boiling")


def planning(knowledge, seed):
    """A random plan at 95%, carried out on tissue that is not as named."""
    rng = np.random.default_rng(seed)
    name = str(rng.choice(["skin", "liver", "muscle"]))
    optics = laser.Optics(rng.uniform(0.25, 0.8), rng.choice([1.0, 6.9, 86.0]))
    true = unlike(name, optics, *ERRORS[seed % len(ERRORS)])
    depth_mm, limit_c = rng.choice([0.1, 0.25, 0.5, 1.0]), rng.uniform(43, 65)
    limit = {"limit_c": limit_c} if rng.random() < 0.5 else {"limit_damage": 1.0}
    power_w, on = np.exp(rng.uniform(np.log(0.05), np.log(1))), [(0, rng.uniform(0.5, 3))]
    exposure, vary = [
        (Exposure.spot(power_w, on), "duration"),
        (Exposure.spot(power_w, on), "power"),
        (Exposure.spot(power_w, on, pulse_s=0.02, rate_hz=5), "power"),
        (Exposure.line(power_w, on, start=(-1.5, 0), end=(1.5, 0)), "power"),
    ][rng.integers(4)]
    known = {"optics": optics}
    if knowledge != "named":
        test = Exposure.spot(1.0, [(0, 0.6)])
        rise = float(laser.closed_form(test, *true, 0.6)[0])
        test = test.at_power((300 if "boiling" in knowledge else 15) / rise)
        video = laser.synthetic_recording(test, TIMES[:100], *true, baseline_c=37, seed=seed)
        known = {"model": laser.learn([(video, test)], "diffusion")}
    plan = laser.plan(
        exposure.placed((0, 0)),
        name,
        baseline_c=37,
        depth_mm=depth_mm,
        at=(0, 0),
        vary=vary,
        seed=seed,
        **known,
        **limit,
    )
    run = laser.simulate(plan.exposure, *true, baseline_c=37, times=[plan.exposure.end_s])
    peak, omega = (
        float(np.exp(np.log(field + 1e-30).interp(z=depth_mm, y=0, x=0)))
        for field in (run["peak"] - 37, run["damage"])
    )
    used = peak / (limit_c - 37) if "limit_c" in limit else np.nan
    kept = used <= 1 if "limit_c" in limit else omega <= 1
    return {"kept": kept, "share_of_rise_used": used, "ablated": run.attrs["ablated"]}


def show(title, rows):
    print(f"\n{title}\n{pd.DataFrame(rows).T.round(3).to_string()}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["predict", "track", "plan"])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--plans", type=int, default=96)
    arguments = parser.parse_args()
    seeds = range(arguments.seeds)
    for lesson, (_, _, new) in LESSONS.items() if "predict" in arguments.parts else ():
        rows = {name: repeat(prediction, seeds, lesson, name, layers=LAYERS).mean() for name in new}
        show(f"RMSE in K after learning from: {lesson}", rows)
    if "track" in arguments.parts:
        rows = {name: repeat(tracking, seeds, name, layers=LAYERS).mean() for name in TROUBLES}
        show("Tracking at 0.5 mm", rows)
    for knowledge in KNOWLEDGE if "plan" in arguments.parts else ():
        plans = repeat(planning, range(arguments.plans), knowledge, layers=LAYERS)
        show(f"Plans at 95%, tissue {knowledge}", plans.agg(["count", "sum", "median", "max"]))
