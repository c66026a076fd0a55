"""Does the engine find the growth rate that the paper's authors found in their pigs?

    python -m validation.skin_pigs

It reads their measurements (Han et al. 2022) from `skin/` under `TISSUECAST_DATA`. Each is the area
stretch θ and the growth θg of one patch of skin, some hours after one fill. Their law is
dθg/dt = k·θp·(θ/θg − 1), with θ held and θp the prestrain. Their filter keeps the patches whose θ
and θg are both above 1.

Most patches were measured after growth had all but ended, so the data hardly bound k from above,
and the prior matters. The authors' public notebook puts a vague prior on log k, as does our first.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr
from scipy import stats
from scipy.integrate import solve_ivp

import tissuecast as tc

PRIORS = {
    "even in log k, 0.005 to 0.15": stats.loguniform(0.005, 0.15),
    "even in log k, 0.005 to 1": stats.loguniform(0.005, 1),
    "even in k, 0.005 to 0.15": stats.uniform(0.005, 0.145),
}
QUANTILES = [0.05, 0.5, 0.95]


def growth(pigs, k):
    """θg of each patch when it was measured. Time is scaled to end at 1 for all."""
    theta, speed = pigs["theta"].to_numpy(), k * (pigs["theta_p"] * pigs["time"]).to_numpy()
    ends = solve_ivp(lambda _, g: speed * (theta / g - 1), (0, 1), np.ones(len(pigs)), rtol=1e-7)
    return ends.y[:, -1]


def posterior(pigs, prior):
    """Quantiles of k per hour. Every patch's error is the scatter about the best fit."""

    def simulator(inputs, rng):
        return xr.Dataset({"growth": ("patch", growth(pigs, np.exp(inputs["log_k"])))})

    # Growth is smooth in log k. In k itself a surrogate errs enough to move the median by 7%.
    design = pd.DataFrame({"log_k": np.linspace(*np.log(prior.support()), 24)})
    runs = tc.run(simulator, design, workers=1)
    scatter = (runs.outputs["growth"].values - pigs["theta_g"].to_numpy()) ** 2
    sd = float(np.sqrt(scatter.mean(axis=1).min()))
    seen = [tc.Observation("growth", g, sd, {"patch": i}) for i, g in enumerate(pigs["theta_g"])]
    draws = pd.DataFrame({"log_k": np.log(prior.ppf((np.arange(20_000) + 0.5) / 20_000))})
    found = tc.calibrate(tc.fit_gp(runs), tc.Space.from_draws(draws), seen, n=8192)
    return np.exp(found.draws["log_k"]).quantile(QUANTILES)


def by_quadrature(pigs, prior):
    """The same quantiles from the law itself on a grid, without the engine."""
    rates = prior.ppf((np.arange(200) + 0.5) / 200)
    squares = np.array([np.sum((growth(pigs, k) - pigs["theta_g"].to_numpy()) ** 2) for k in rates])
    weights = np.exp(-len(pigs) * (squares / squares.min() - 1) / 2)
    return np.interp(QUANTILES, (weights.cumsum() - weights / 2) / weights.sum(), rates)


def published(folder):
    return pd.read_csv(folder / "posterior_k_per_hour.csv")["k_iso"].quantile(QUANTILES)


if __name__ == "__main__":
    folder = Path(os.environ["TISSUECAST_DATA"], "skin")
    found = {"The authors'": published(folder)}
    for name in ("filtered", "unfiltered"):
        pigs = pd.read_csv(folder / f"porcine_iso_{name}.csv")
        for title, prior in PRIORS.items():
            found[f"{len(pigs)} patches, {name}; {title}"] = posterior(pigs, prior)
            found[f"  by quadrature ({name}; {title})"] = by_quadrature(pigs, prior)
    print(f"Quantiles of k, per hour\n{pd.DataFrame(found).T.round(4).to_string()}")
