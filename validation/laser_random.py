"""The laser's learned model on random synthetic cases, of other tissues, beams and frame rates.

    python -m validation.laser_random [track] [peak] [ablate] [--cases 12]

The bands and the rule for boiling were developed on the cases of `laser_synthetic`, not on these.
Results are stored, so the script resumes.
"""

import argparse
from functools import cache

import numpy as np

from tissuecast import laser
from tissuecast.laser import Exposure
from validation.laser_real import scores
from validation.laser_synthetic import LAYERS, show, unlike
from validation.trials import repeat

CAMERA = laser.Camera((40, 48))
X, Y = CAMERA.centre


def scaled(exposure, setting, rise_k):
    """`exposure` at the power that raises the middle of the view by about `rise_k`."""
    times = np.linspace(exposure.start_s, exposure.end_s, 200)
    rise = laser.closed_form(exposure, *setting, times, x_mm=X, y_mm=Y)
    return exposure.at_power(exposure.power_w * rise_k / float(rise.max()))


def film(exposure, times, setting, seed):
    return laser.synthetic_recording(exposure, times, *setting, CAMERA, seed=seed)


@cache
def lesson(seed):
    """A random tissue and beam, and the model that a second of a mild spot teaches."""
    rng = np.random.default_rng([1, seed])
    name = str(rng.choice(["skin", "liver", "muscle", "chicken"]))
    optics = laser.Optics(rng.uniform(0.25, 0.8), [86.0, 6.9, 1269.0][seed % 3])
    setting, times = unlike(name, optics), np.arange(0, 1.6, 1 / rng.choice([10, 25, 50, 100]))
    shot = scaled(Exposure.spot(1, [(0, 1)], at=(X, Y)), setting, 25)
    return name, optics, laser.learn([(film(shot, times, setting, seed), shot)], "diffusion")


def track(conductivity, seed):
    """A spot, pulses or a scan, over the tissue at a depth that rises by 20% of the most."""
    rng, (name, optics, model) = np.random.default_rng([2, seed]), lesson(seed)
    setting, times, on = unlike(name, optics, conductivity), np.arange(150) / 50, [(0, 2)]
    shot = [
        Exposure.spot(1, on, at=(X, Y)),
        Exposure.spot(1, on, at=(X, Y), pulse_s=0.1, rate_hz=2),
        Exposure.line(1, on, start=(X - 1.5, Y), end=(X + 1.5, Y), period_s=1),
    ][rng.integers(3)]
    shot, depth_mm = scaled(shot, setting, 50), rng.choice([0.25, 0.5, 1.0])
    where = {"y_mm": model.y, "x_mm": model.x, "depth_mm": depth_mm}
    rise = laser.closed_form(shot, *setting, times, **where).values
    tracker = model.tracker(name, baseline_c=25, depths_mm=[depth_mm])
    frames = film(shot, times, setting, seed + 1000).values
    states = [tracker.step(t, shot, frame) for t, frame in zip(times, frames, strict=True)]
    mean, sd = np.array([(s.below[0], s.below_sd[0]) for s in states]).swapaxes(0, 1)
    z = ((25 + rise - mean) / sd)[:, rise.max(axis=0) > 0.2 * rise.max()]
    width = 1.96 * sd.flat[rise.argmax()] / rise.max()
    return {"above": np.mean(z > 1.96), "below": np.mean(z < -1.96), "half_width_at_peak": width}


def peak(seed):
    """A fast scan of 45 K, at each frame's hottest pixel while the laser is on."""
    rng, (name, optics, model) = np.random.default_rng([3, seed]), lesson(seed)
    setting, times, period_s = unlike(name, optics), np.arange(1, 61) / 100, rng.uniform(0.08, 0.3)
    shot = Exposure.line(1, [(0, 0.6)], start=(X - 2, Y), end=(X + 2, Y), period_s=period_s)
    shot = scaled(shot, setting, 45)
    predicted = model.predict(shot, times)
    hottest = predicted["mean"].argmax(["y", "x"])
    error = (film(shot, times, setting, seed + 2000) - predicted["mean"]).isel(hottest)
    z = error / predicted["sd"].isel(hottest)
    return {"error_k": error.mean(), "above": (z > 1.96).mean(), "below": (z < -1.96).mean()}


def ablate(seed):
    """An ablating spot, predicted at a third of its power: the RMSE in K, and the replay's."""
    rng, times = np.random.default_rng([4, seed]), np.arange(50) / 50
    optics = laser.Optics(rng.uniform(0.3, 0.7), [86.0, 6.9][seed % 2], rng.uniform(0, 0.2))
    setting = unlike(str(rng.choice(["skin", "liver", "muscle", "chicken"])), optics)
    shot = Exposure.spot(rng.uniform(1, 5), [(0, 0.6)])
    pair, new = (film(shot, times, setting, seed), shot), shot.at_power(shot.power_w / 3)
    truth = film(new, times, setting, seed + 3000)
    rise = truth.max("time") - 25
    truth = truth.where(rise > 0.05 * rise.max())
    default, replay = (scores(laser.learn([pair], m), new, truth) for m in ("auto", "spot"))
    wins = default["rmse"] < replay["rmse"]
    return default | {"replay": replay["rmse"], "wins": wins}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=["track", "peak", "ablate"])
    parser.add_argument("--cases", type=int, default=12)
    arguments = parser.parse_args()
    for trial, *given in [(track, 1.3), (track, 0.7), (peak,), (ablate,)]:
        if trial.__name__ in arguments.parts:
            rows = repeat(trial, range(arguments.cases), *given, layers=LAYERS)
            show(f"{trial.__name__} {given}", rows.agg(["mean", "min", "max"]))
