"""Is the stent forecast unbiased, and do its intervals hold?

    python -m validation.stent_forecast

Two forecasts on fresh points and seeds are set beside the 960 runs of `validation.stent_study`: the
default one, and one made to lean on a cheap model whose own mean is about a fifth too low. Then
each is drawn again and again from the first 480 of those, and forecasts of several sizes from the
other 480. Runs are stored, so the script resumes.
"""

import argparse

import numpy as np
import pandas as pd

from tissuecast import stent
from tissuecast.cli.progress import show_progress
from validation.stent_runs import SAMPLES, STORE, Replay, estimates, final_areas

WRONG = stent.Restenosis(flow=stent.Poiseuille(), wall=stent.Wall(reach=1.22))
MULTI_FIDELITY_RUNS = (256, 64)
RESAMPLED, DRAWS = 480, 1000


def agreement(forecast, reference):
    found = estimates(forecast)
    gap = (found["value"] - reference["value"]) / np.hypot(found["error"], reference["error"])
    return found.assign(reference=reference["value"], joint_errors=gap)


def coverage(replay, many, few):
    """Over many studies: how often 95% intervals hold, the bias, and errors over the truth."""
    truth = pd.Series(replay.truth)[["mean", "sd", "chance"]]
    draws = [estimates(replay.forecast(many, few, seed)) for seed in range(DRAWS)]
    errors = pd.DataFrame([draw["value"] - truth for draw in draws])
    held = [(draw["low"] <= truth) & (truth <= draw["high"]) for draw in draws]
    halves = pd.DataFrame([(draw["high"] - draw["low"]) / 2 / truth for draw in draws])
    table = {
        "held": np.mean(held, axis=0),
        "bias": errors.mean(),
        "±": errors.sem(),
        "95% of errors": (errors.abs() / truth).quantile(0.95),
        "median half-width": halves.median(),
        "half-widths under 5%": (halves < 0.05).mean(),
    }
    return pd.DataFrame(table)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int)
    with show_progress() as progress:
        options = vars(parser.parse_args()) | {"store": STORE, "progress": progress}
        true = stent.sample(None, SAMPLES, **options)
        paired = stent.sample(None, RESAMPLED, **options)
        wrong = stent.sample(stent.Case(model=WRONG), RESAMPLED, **options)
        forecasts = {
            "Default": stent.forecast(seed=2, **options),
            "Multi-fidelity": stent.forecast(
                runs=MULTI_FIDELITY_RUNS, cheap=WRONG, seed=3, **options
            ),
        }
    bias = final_areas(wrong).mean() / final_areas(paired).mean() - 1
    print(f"The wrong model's own mean is off by {bias:.1%}.")
    reference, replay = estimates(stent.Forecast(stent.Case(), true)), Replay(paired, wrong)
    for name, forecast in forecasts.items():
        print(f"\n{name}, with {forecast.counts} cheap and true runs")
        print(agreement(forecast, reference).round(4).to_string())
        print(coverage(replay, *forecast.counts).round(4).to_string())
    others = true.take(true.inputs.index[RESAMPLED:])
    for few in (16, forecasts["Default"].counts[1], 256):
        print(f"\n{few} true runs, drawn from the other {len(others)}")
        print(coverage(Replay(others, others), 0, few).round(4).to_string())
