"""Calibration of four inputs through a surrogate, beside emcee on the same surrogate.

Accuracy is the effective number of draws: the posterior's variance over the variance of its mean
from seed to seed. emcee gets plain arrays, vectorised calls and its differential-evolution move.
It also starts beside the truth, because walkers that start from the prior get stuck.

    pip install emcee==3.1.6
    python -m benchmarks.calibration
"""

import time

import emcee
import numpy as np
import pandas as pd
import xarray as xr
from scipy import special

import tissuecast as tc
from validation.calibration import NOISE_SD, SEEN, SPACE, growth

SEEDS = range(12)
WALKERS, STEPS, BURN_IN = 256, 400, 60
TRUTH = pd.DataFrame({"plateau": [30], "rate": [0.07], "lag": [2], "idle": [0.5]})
OBSERVED = growth(TRUTH)[0, SEEN]


def ours(surrogate, seed):
    observations = [
        tc.Observation("y", value, sd=NOISE_SD, at={"day": day})
        for day, value in zip(SEEN, OBSERVED, strict=True)
    ]
    return tc.calibrate(surrogate, SPACE, observations, seed=seed).draws


def with_emcee(surrogate, seed):
    def log_density(z):
        prediction = surrogate.predict(SPACE.from_unit(special.ndtr(z)).to_numpy())
        variance = NOISE_SD**2 + prediction.sd_table[:, SEEN] ** 2
        misses = (prediction.mean_table[:, SEEN] - OBSERVED) ** 2 / variance + np.log(variance)
        return -(misses.sum(axis=1) + (z**2).sum(axis=1)) / 2

    moves = emcee.moves.DEMove()
    sampler = emcee.EnsembleSampler(WALKERS, len(SPACE), log_density, moves=moves, vectorize=True)
    rng = np.random.RandomState(seed)
    ball = special.ndtri(SPACE.to_unit(TRUTH)) + 0.05 * rng.standard_normal((WALKERS, len(SPACE)))
    sampler.run_mcmc(emcee.State(ball, random_state=rng.get_state()), STEPS)
    return SPACE.from_unit(special.ndtr(sampler.get_chain(discard=BURN_IN, flat=True)))


def main():
    design = SPACE.latin_hypercube(60)
    surrogate = tc.fit_gp(design, xr.Dataset({"y": (("run", "day"), growth(design))}))
    rows = {}
    for method in (ours, with_emcee):
        method(surrogate, 0)  # Imports are not timed.
        start = time.process_time()
        draws = [method(surrogate, seed) for seed in SEEDS]
        seconds = (time.process_time() - start) / len(SEEDS)
        pooled = pd.concat(draws)
        effective = 1 / (pd.DataFrame(d.mean() for d in draws).var() / pooled.var()).mean()
        rows[method.__name__] = {
            "CPU s": seconds,
            "effective draws": effective,
            "per second": effective / seconds,
            "mean rate": pooled["rate"].mean(),
            "SD of rate": pooled["rate"].std(),
        }
    print(pd.DataFrame(rows).T.round(5).to_string())


if __name__ == "__main__":
    main()
