"""Samples a posterior by sequential Monte Carlo, in coordinates where the prior is N(0, I).

Particles start from the prior. The likelihood is switched on in steps, each followed by resampling
and Metropolis moves. All particles are evaluated in one call, which is what makes a surrogate
fast, and several modes are found from the start. Independent populations check one another.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq

from tissuecast.analysis.columns import Array, Rows
from tissuecast.core.progress import Progress

POPULATIONS = 4
_MOST_STAGES = 80
_MOST_CLUSTERS = 10
# A stage moves its particles until their correlation with where they began falls below this.
_MEMORY, _LAST_MEMORY = 0.4, 0.1


@dataclass(frozen=True, eq=False)
class Particles:
    """Shapes (population, particle, input) and (population, particle).

    Attributes:
        finished: Whether the whole likelihood was switched on.
    """

    z: Array
    log_likelihood: Array
    finished: bool

    @property
    def r_hat(self) -> float:
        """The worst potential scale reduction between populations, of a centre or a spread."""
        folded = abs(self.z - np.median(self.z, axis=(0, 1)))
        values = np.concatenate([self.z, folded], axis=2)
        between, within = values.mean(axis=1).var(axis=0, ddof=1), values.var(axis=1).mean(axis=0)
        return float(np.sqrt(1 + (between / np.maximum(within, np.finfo(float).tiny)).max()))


def sample(
    log_likelihood: Callable[[Array], Array],
    shape: tuple[int, int],
    most_moves: int,
    rng: np.random.Generator,
    progress: Progress,
) -> Particles:
    """`shape` is (particles in each population, inputs). The former is even."""

    def evaluate(z: Array) -> Array:
        return log_likelihood(z.reshape(-1, z.shape[-1])).reshape(z.shape[:-1])

    z = rng.standard_normal((POPULATIONS, *shape))
    fit, power = evaluate(z), 0.0
    for _ in range(_MOST_STAGES):
        progress("Calibrating", int(100 * power), 100)
        if power == 1 or not np.isfinite(fit).any(axis=1).all():
            break
        step = _step(fit, 1 - power)
        power = 1.0 if step == 1 - power else power + step
        kept = np.stack([_resample(weights, rng) for weights in _weights(fit, step)])
        z, fit = np.take_along_axis(z, kept[..., None], 1), np.take_along_axis(fit, kept, 1)
        z, fit = _move(z, fit, power, evaluate, most_moves, rng)
    return Particles(z, fit, power == 1)


def _weights(fit: Array, step: float) -> Array:
    weights = np.exp(step * (fit - fit.max(axis=1, keepdims=True)))
    return weights / weights.sum(axis=1, keepdims=True)


def _step(fit: Array, most: float) -> float:
    """The rise in power that keeps 40% of the particles effective."""
    wanted = 0.4 * np.isfinite(fit).sum(axis=1).mean()

    def surplus(log_step: float) -> float:
        return float((1 / np.square(_weights(fit, np.exp(log_step))).sum(axis=1)).mean() - wanted)

    if surplus(np.log(most)) >= 0:
        return most
    return float(np.exp(brentq(surplus, -720, np.log(most), xtol=0.01)))


def _resample(weights: Array, rng: np.random.Generator) -> Rows:
    """Systematic resampling, which leaves a particle's copies side by side."""
    ends = weights.cumsum()
    return np.searchsorted(ends / ends[-1], (np.arange(len(ends)) + rng.random()) / len(ends))


def _move(
    z: Array,
    fit: Array,
    power: float,
    evaluate: Callable[[Array], Array],
    most_moves: int,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """Metropolis moves. Each half of a population takes its proposals from the other half."""
    shape = z.shape
    guides = z.reshape(POPULATIONS, 2, -1, shape[2])[:, ::-1].reshape(2 * POPULATIONS, -1, shape[2])
    mixture = _Mixture(guides, rng)
    start = z = z.reshape(guides.shape)
    fit = fit.reshape(guides.shape[:2])
    for move in range(most_moves):
        if move % 3 == 2:
            # Differences between particles follow a thin ridge, at any of a range of lengths.
            ends = rng.integers(z.shape[1], size=(2, *fit.shape))
            one, other = guides[np.arange(len(z))[:, None], ends]
            length = 10 ** rng.uniform(-1.5, 0.3, (*fit.shape, 1)) / np.sqrt(shape[2])
            proposal, odds = z + length * (one - other), np.zeros_like(fit)
        else:
            proposal = mixture.draw(rng)
            odds = mixture.log_density(z) - mixture.log_density(proposal)
        proposed = evaluate(proposal)
        odds += power * (proposed - fit) + (np.vecdot(z, z) - np.vecdot(proposal, proposal)) / 2
        accepted = odds > -rng.standard_exponential(fit.shape)
        z, fit = np.where(accepted[..., None], proposal, z), np.where(accepted, proposed, fit)
        travelled = np.square(z - start).mean(axis=(0, 1)) / 2
        memory = _LAST_MEMORY if power == 1 else _MEMORY
        if move and (travelled >= (1 - memory) * z.var(axis=1).mean(axis=0)).all():
            break
    return z.reshape(shape), fit.reshape(shape[:2])


class _Mixture:
    """For each set of guides: a normal about each of its clusters, and a wide one about all."""

    def __init__(self, guides: Array, rng: np.random.Generator) -> None:
        _, self._size, inputs = guides.shape
        clusters = int(
            np.clip(self._size // (10 + 3 * inputs * (inputs + 3) // 2), 1, _MOST_CLUSTERS)
        )
        spread = guides.std(axis=1, keepdims=True) + 1e-14
        scaled = (guides - guides.mean(axis=1, keepdims=True)) / spread
        centres = scaled[:, rng.choice(self._size, clusters, replace=False)]
        for _ in range(3):
            nearness = centres @ scaled.mT - np.vecdot(centres, centres)[..., None] / 2
            member = (nearness.argmax(axis=1)[:, None] == np.arange(clusters)[:, None]) * 1.0
            centres = member @ scaled / member.sum(axis=2, keepdims=True).clip(min=1)

        member = np.concatenate([member, np.full_like(member[:, :1], 0.1)], axis=1)
        counts = member.sum(axis=2)
        share = member / counts[..., None].clip(min=1)
        self._centres = share @ guides
        offsets = guides[:, None] - self._centres[:, :, None]
        covariance = (offsets * share[..., None]).mT @ offsets
        covariance[:, :-1] *= 1 + 1 / inputs
        covariance[:, -1] *= 1 + 4 / inputs
        covariance += 1e-9 * np.eye(inputs) * spread[..., None] ** 2
        counts[:, :-1] *= counts[:, :-1] > 2 * inputs
        self._shares = counts / counts.sum(axis=1, keepdims=True)
        self._factor = np.linalg.cholesky(covariance)
        self._whiten = np.linalg.inv(self._factor).mT
        with np.errstate(divide="ignore"):
            self._height = np.log(self._shares) - np.log(self._factor.diagonal(0, 2, 3)).sum(axis=2)

    def draw(self, rng: np.random.Generator) -> Array:
        sets, _, inputs = self._centres.shape
        picks = rng.random((sets, 1, self._size)) > self._shares.cumsum(axis=1)[:, :-1, None]
        normals = rng.standard_normal((sets, 1, self._size, inputs))
        every = normals @ self._factor.mT + self._centres[:, :, None]
        return every[np.arange(sets)[:, None], picks.sum(axis=1), np.arange(self._size)]

    def log_density(self, z: Array) -> Array:
        scores = (z[:, None] - self._centres[:, :, None]) @ self._whiten
        logs = self._height[..., None] - np.einsum("...i,...i", scores, scores) / 2
        top = logs.max(axis=1)
        return top + np.log(np.exp(np.maximum(logs - top[:, None], -50)).sum(axis=1))
