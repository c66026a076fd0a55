"""What a plan does not know: draws of the tissue and the beam, about a name or a learned model."""

import math
from typing import NamedTuple

import numpy as np
from scipy import stats

from tissuecast.core.space import Space
from tissuecast.laser.diffusion.model import DiffusionModel
from tissuecast.laser.model.exposure import Array
from tissuecast.laser.model.tissues import Medium, Optics, Tissue

# Standard deviations of the log. Those of a named tissue put an error of 30% inside the 90% range.
NAMED = {"conductivity": 0.22, "capacity": 0.08, "absorption": 0.3, "radius": 0.1, "power": 0.05}
# A video measures the surface's conductivity but not that of deeper layers, and sees the beam
# only through the camera's blur.
FILMED = NAMED | {"conductivity": 0.1, "radius": 0.25}
BASELINE_SD_K = 0.5
FRAILTY_SD_K = 1.0
"""Of the temperature at which the tissue's law of damage holds."""
UNLIKE = 2.0
"""A video whose diffusivity is this many times the tissue's, or less by as much, is suspect."""
MAY_HAVE_BOILED_C = 65.0
"""A blurred camera may read no more than this from a small spot that boils."""
_FITTED = ("gain", "beam_sigma", "diffusivity", "absorption", "loss")


class Draws(NamedTuple):
    """Plausible tissues. Every array has shape (draws, 1)."""

    medium: Medium
    baseline_k: Array
    frailty_k: Array


def plausible(
    tissue: Tissue | None, optics: Optics | None, model: DiffusionModel | None, n: int, seed: int
) -> tuple[list[Draws], list[str]]:
    """One or two sets of draws, all of which a plan must satisfy, and notes for the user."""
    if model is None:
        assert tissue is not None
        assert optics is not None
        return [_draws(Medium.of(tissue, optics), NAMED, np.empty((0, 0)), n, seed)], []
    constants = model.constants
    medium = constants.medium._replace(perfusion=tissue.perfusion_per_s if tissue else 0.0)
    spreads = FILMED | {"power": math.hypot(FILMED["power"], model.share)}
    factor = model.factor_of(_FITTED)
    if optics is not None:
        medium = medium._replace(beam_variance=optics.radius_mm**2 / 4)
        spreads["radius"], factor[_FITTED.index("beam_sigma")] = NAMED["radius"], 0
    sets = [_draws(medium, spreads, factor, n, seed)]
    if tissue is None:
        return sets, []
    ratio = constants.diffusivity / tissue.diffusivity_mm2_per_s
    if constants.cap_c < math.inf:
        reason = "The video shows boiling, which hides how much power the tissue absorbs."
    elif model.hottest_c > MAY_HAVE_BOILED_C:
        reason = f"The video reaches {model.hottest_c:.0f} °C, as a blurred spot that boils can."
    elif not 1 / UNLIKE < ratio < UNLIKE:
        reason = f"The video's diffusivity is {ratio:.2g} times {tissue.name}'s; check pixel_mm."
    else:
        return sets, []
    seen = Optics(2 * constants.beam_sigma, float(np.clip(constants.absorption, 0.01, 1e4)))
    spreads = NAMED if optics else NAMED | {"radius": FILMED["radius"]}
    sets.append(_draws(Medium.of(tissue, optics or seen), spreads, np.empty((0, 0)), n, seed))
    return sets, [f"{reason} So the plan also holds for {tissue.name} as it is tabulated."]


def _draws(medium: Medium, spreads: dict[str, float], factor: Array, n: int, seed: int) -> Draws:
    """`factor` is the Cholesky factor of the covariance of the logs of `_FITTED`, or empty."""
    space = Space(
        {name: stats.lognorm(sd) for name, sd in spreads.items()},
        baseline=stats.norm(0, BASELINE_SD_K),
        frailty=stats.norm(0, FRAILTY_SD_K),
        **{f"fit {i}": stats.norm() for i in range(len(factor))},
    )
    points = space.sobol(n, seed=seed)
    by = {name: points[[name]].to_numpy() for name in space.names}
    fitted = np.exp(factor @ points.filter(like="fit ").to_numpy().T)[..., None]
    gain, sigma, diffusivity, absorption, loss = fitted if len(factor) else np.ones(5)
    drawn = Medium(
        diffusivity=medium.diffusivity * diffusivity * by["conductivity"] / by["capacity"],
        gain=medium.gain * gain * by["power"] / by["capacity"],
        beam_variance=medium.beam_variance * (sigma * by["radius"]) ** 2,
        absorption=medium.absorption * absorption * by["absorption"],
        loss=medium.loss * loss / by["conductivity"],
        # Heated vessels close, so a plan counts on anything from none of the blood to all of it.
        perfusion=medium.perfusion * np.linspace(0, 1, n)[:, None],
    )
    return Draws(drawn, by["baseline"], by["frailty"])
