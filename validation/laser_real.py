"""The default laser model beside the chapter's, on later frames of two real recordings.

    TISSUECAST_DATA=... python -m validation.laser_real

Each model learns from the frames up to a time, and is scored on later ones in a square window about
the hottest pixel of its last training frame. The first set-up is the headline. The others show how
much the result depends on what a user might do otherwise. Results are stored, so it resumes.
"""

import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import tissuecast as tc
from tissuecast import laser
from validation.trials import repeat


class Split(NamedTuple):
    folder: str
    learn_to_s: float | None
    """None for the moment at which the laser stops."""
    window: int


SPLITS = {
    "5 W, from 60 s": Split("heating-5w", 60, 21),
    "heating, from 30 s": Split("heat-and-cool", 30, 33),
    "cooling, from 85 s": Split("heat-and-cool", 85, 33),
    "cooling, from heating alone": Split("heat-and-cool", None, 33),
}
SET_UPS = ("whole frames in mm", "whole frames in pixels", "window in mm", "window in pixels")


def recording(name, in_mm):
    folder = Path(os.environ["TISSUECAST_DATA"]) / "thermal" / name
    if name == "heating-5w":
        video = laser.read_recording(folder, times="names", pixel_mm=1.85 if in_mm else None)
        return video.load(), laser.Exposure.spot(5.0, [(0.0, 301.0)])
    video = laser.read_recording(folder, pixel_mm=0.8 if in_mm else None)
    # Its power was not published. Only the product of power and gain matters.
    return video.load(), laser.Exposure.spot(1.0, [(-1.0, float(video["time"][12]) + 0.3)])


def parts(name, set_up):
    """The frames to learn from, the held-out frames in the window, and the exposure."""
    folder, learn_to_s, window = SPLITS[name]
    video, exposure = recording(folder, "mm" in set_up)
    learn_to_s = learn_to_s or exposure.end_s
    times = video["time"].values
    until_s = exposure.end_s if learn_to_s < exposure.end_s else math.inf
    seen, unseen = video[times <= learn_to_s], video[(times > learn_to_s) & (times <= until_s)]
    hottest = seen[-1].argmax(["y", "x"])
    near = {n: slice(int(i) - window // 2, int(i) + window // 2 + 1) for n, i in hottest.items()}
    return seen.isel(near) if "window" in set_up else seen, unseen.isel(near), exposure


def scores(model, exposure, truth):
    """The RMSE in K, the share of pixels in the 95% band, and the band's mean half-width."""
    predicted = model.predict(exposure, truth["time"]).sel(y=truth["y"], x=truth["x"])
    error, half = abs(predicted["mean"] - truth), 1.96 * predicted["sd"]
    return {
        "rmse": float((error**2).mean()) ** 0.5,
        "covered": float((error <= half).sum() / error.count()),
        "half_width": float(half.where(error.notnull()).mean()),
    }


def trial(name, set_up, _seed=0):
    seen, unseen, exposure = parts(name, set_up)
    model = laser.learn([(seen, exposure)])
    result = scores(model, exposure, unseen) | {"chose_diffusion": model.method == "diffusion"}
    try:
        chapter = scores(laser.learn([(seen, exposure)], "spot"), exposure, unseen)["rmse"]
    except tc.InputError:
        chapter = math.nan
    return result | {"chapter": chapter, "ratio": result["rmse"] / chapter, "pixels": unseen.size}


if __name__ == "__main__":
    for set_up in SET_UPS:
        rows = [repeat(trial, [0], name, set_up, layers=["laser"]) for name in SPLITS]
        table = pd.concat(rows).set_axis(list(SPLITS))
        print(f"\n{set_up}\n{table.round(3).to_string()}")
        both = table.dropna()
        covered = np.average(both["covered"], weights=both["pixels"])
        ratio = np.exp(np.log(both["ratio"]).mean())
        print(f"Where both predict: geometric mean ratio {ratio:.3f}, covered {covered:.3f}")
