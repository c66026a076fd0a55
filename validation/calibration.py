"""Whether calibration recovers synthetic truths, and how often its 95% intervals hold them.

Each truth is drawn from the prior and observed with noise on three days of a growth curve.

    python -m validation.calibration
"""

import time

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats

import tissuecast as tc
from validation.formula import Formula
from validation.trials import repeat

SPACE = tc.Space(plateau=(20, 40), rate=stats.lognorm(0.4, scale=0.08), lag=(0, 4), idle=(0, 1))
DAYS = np.arange(43)
SEEN = np.array([7, 14, 35])
NOISE_SD = 0.3
DISCREPANCY_SD = 1.5


def growth(x):
    """A synthetic rise to a plateau after a lag. The input `idle` does nothing."""
    plateau, rate, lag = (np.asarray(x[name])[:, None] for name in ("plateau", "rate", "lag"))
    return plateau * -np.expm1(-rate * np.logaddexp(0, DAYS - lag))


def trial(kind, seed):
    """`kind` says what stands between the model and the truth.

    "exact": nothing. "surrogate": the error of a Gaussian process through only 8 runs, and
    "surrogate-ignored" the same with that error hidden. "discrepancy": a smooth departure of
    reality from the model, and "discrepancy-ignored" the same undeclared.
    """
    rng = np.random.default_rng([seed, 1])
    truth = SPACE.from_unit(rng.random((1, len(SPACE))))
    values = growth(truth)[0, SEEN] + rng.normal(0, NOISE_SD, len(SEEN))
    model = Formula(growth)
    if kind.startswith("surrogate"):
        design = SPACE.latin_hypercube(8, seed=seed)
        model = surrogate = tc.fit_gp(design, xr.Dataset({"y": (("run", "day"), growth(design))}))
        if kind == "surrogate-ignored":
            model = Formula(lambda x: surrogate.predict(x).mean_table)
    if kind.startswith("discrepancy"):
        correlation = np.exp(-abs(SEEN[:, None] - SEEN) / np.ptp(DAYS))
        values += DISCREPANCY_SD * rng.multivariate_normal(0 * SEEN, correlation)
    observations = [
        tc.Observation("y", value, sd=NOISE_SD, at={"day": day})
        for day, value in zip(SEEN, values, strict=True)
    ]
    discrepancy = {"y": DISCREPANCY_SD} if kind == "discrepancy" else None
    start = time.process_time()
    try:
        posterior = tc.calibrate(model, SPACE, observations, discrepancy=discrepancy, seed=seed)
    except tc.InputError:
        return {"refused": 1}
    seconds = time.process_time() - start
    low, high = posterior.interval(0.95)
    truth = truth.iloc[0]
    result = {"refused": 0, "seconds": seconds, "idle uninformed": "idle" in posterior.uninformed}
    for name, prior in SPACE.distributions.items():
        result[f"holds {name}"] = low[name] <= truth[name] <= high[name]
        result[f"error/prior SD {name}"] = abs(posterior.mean[name] - truth[name]) / prior.std()
    return result


KINDS = ("exact", "surrogate", "surrogate-ignored", "discrepancy", "discrepancy-ignored")

if __name__ == "__main__":
    print(
        pd.DataFrame({kind: repeat(trial, range(400), kind).mean() for kind in KINDS})
        .round(3)
        .to_string()
    )
