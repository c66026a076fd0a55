"""The most probable constants of the diffusion model, and their covariance."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
from scipy import fft

from tissuecast.laser.diffusion.samples import Sample
from tissuecast.laser.model.effective import Constants, Course, Resolution
from tissuecast.laser.model.exposure import Array

OWN = ("ambient_c", "x", "y", "clock_s")
"""The constants of which each recording has its own."""
_LINEAR = (*OWN, "cap_c")
NUDGE = 1e-4
_MOST_ITERATIONS = 40


class Belief(NamedTuple):
    """A normal prior on a constant, or on its log if it is positive by nature."""

    centre: float
    sd: float


def moved(constants: Constants, names: Sequence[str], change: Array) -> Constants:
    """`constants` after a change to each of `names`, or to its log."""
    new = {}
    for name, step in zip(names, change.tolist(), strict=True):
        old = getattr(constants, name)
        new[name] = old + step if name in _LINEAR else old * math.exp(step)
    return constants._replace(**new)


@dataclass(frozen=True, eq=False)
class Fit:
    """Constants for each sample, which differ only in `OWN`, and how well they fit.

    Attributes:
        beliefs: For each sample, of the constants that are free.
        covariance: Of the first sample's free constants, or their logs.
        squares: The sum of squared residuals.
        scale: What that sum changes by for one standard deviation.
    """

    samples: Sequence[Sample]
    constants: Sequence[Constants]
    beliefs: Sequence[Mapping[str, Belief]]
    resolution: Resolution
    covariance: Array | None = None
    squares: float = math.inf
    scale: float = math.inf

    @property
    def excess(self) -> float:
        """The part of `squares` that noise does not explain, but no less than a tenth of it."""
        return max(self.squares - sum(s.noise_squares for s in self.samples), self.squares / 10)

    def courses(self) -> list[Course]:
        """They run on past the last frame, so that the clock has room to move."""
        courses = []
        for sample, own, free in zip(self.samples, self.constants, self.beliefs, strict=True):
            end_s = (
                sample.times[-1] - own.clock_s + (free["clock_s"].sd if "clock_s" in free else 0)
            )
            courses.append(Course.of(sample.exposure, end_s, own, self.resolution))
        return courses

    def predictions(self) -> list[Array]:
        return list(map(predicted, self.courses(), self.constants, self.samples))

    def refined(self, tolerance: float, most: int = _MOST_ITERATIONS) -> "Fit":
        """Levenberg-Marquardt steps, until one gains less than `tolerance` in χ²."""
        courses, names = self.courses(), [list(free) for free in self.beliefs]
        columns = _columns(names)
        count = max(map(max, columns)) + 1
        spread, distance = np.empty(count), np.empty(count)
        for constants, free, at in zip(self.constants, self.beliefs, columns, strict=True):
            spread[at] = [belief.sd for belief in free.values()]
            distance[at] = [
                getattr(constants, n) - b.centre
                if n in _LINEAR
                else math.log(getattr(constants, n) / b.centre)
                for n, b in free.items()
            ]
        distance /= spread
        current, damping = list(self.constants), 1e-3
        seen = [predicted(*each) for each in zip(courses, current, self.samples, strict=True)]
        for _ in range(most):
            errors = [
                sample.misfit(frames) for sample, frames in zip(self.samples, seen, strict=True)
            ]
            weights = [_weights(error) for error in errors]
            scale = _scale(errors, seen, current, weights)
            normal, slope = np.eye(count), distance.copy()
            for i, sample in enumerate(self.samples):
                at = columns[i]
                counted = weights[i] * (errors[i] != 0)
                nudged = [moved(current[i], names[i], n) for n in NUDGE * np.diag(spread[at])]
                changes = _each_predicted(courses[i], nudged, sample) - seen[i]
                jacobian = (changes * (counted / NUDGE)).reshape(len(at), -1)
                normal[np.ix_(at, at)] += jacobian @ jacobian.T / scale
                slope[at] += jacobian @ (errors[i] * counted).ravel() / scale
            cost = _squares(errors, weights) / scale + distance @ distance
            gained = 0.0
            for _ in range(8):
                step = -np.linalg.solve(
                    normal + damping * normal.diagonal().mean() * np.eye(count), slope
                )
                step /= max(np.abs(step).max(), 1)
                trial = [
                    moved(current[i], names[i], (spread * step)[at]) for i, at in enumerate(columns)
                ]
                tried = [
                    predicted(*each) for each in zip(courses, trial, self.samples, strict=True)
                ]
                left = [
                    sample.misfit(frames)
                    for sample, frames in zip(self.samples, tried, strict=True)
                ]
                new = _squares(left, weights) / scale + (distance + step) @ (distance + step)
                if new < cost:
                    current, seen, errors, distance = trial, tried, left, distance + step
                    gained, damping = float(cost - new), damping / 10
                    break
                damping *= 8
            if gained < tolerance and (not gained or damping * normal.diagonal().mean() < 1):
                break
        covariance = (np.linalg.inv(normal) * np.outer(spread, spread))[
            np.ix_(columns[0], columns[0])
        ]
        squares = sum(float((error**2).sum()) for error in errors)
        return replace(self, constants=current, covariance=covariance, squares=squares, scale=scale)


def predicted(course: Course, constants: Constants, sample: Sample) -> Array:
    return _each_predicted(course, [constants], sample)[0]


def _each_predicted(course: Course, variants: Sequence[Constants], sample: Sample) -> Array:
    frames = np.array([np.full(sample.frames.shape, each.ambient_c) for each in variants])
    for turn in zip_longest(*course.frames(variants, sample.times, sample.y, sample.x)):
        for own, found in zip(frames, turn, strict=True):
            if found:
                own[found[0]] += found[1]
    return frames


def _columns(names: Sequence[Sequence[str]]) -> list[list[int]]:
    """Where each sample's free constants stand among all the unknowns."""
    places: dict[tuple[str, int], int] = {}
    return [
        [places.setdefault((name, i * (name in OWN)), len(places)) for name in own]
        for i, own in enumerate(names)
    ]


def _weights(error: Array) -> Array:
    """Huber's weights, which keep a spike of hot plume from pulling the fit."""
    usual = 4 * np.quantile(np.abs(error), 0.99) + 1e-9
    return np.sqrt(usual / np.maximum(np.abs(error), usual))


def _squares(errors: Sequence[Array], weights: Sequence[Array]) -> float:
    return sum(float(((e * w) ** 2).sum()) for e, w in zip(errors, weights, strict=True))


def _scale(
    errors: Sequence[Array],
    seen: Sequence[Array],
    constants: Sequence[Constants],
    weights: Sequence[Array],
) -> float:
    """The variance of the residuals at the frequencies at which the model has its signal.

    A misfit that is smooth across pixels and frames does not average away as noise does. Counting
    each pixel as independent would make the constants seem hundreds of times surer than they are.
    """
    smooth, plain = [], []
    for error, frames, own, weight in zip(errors, seen, constants, weights, strict=True):
        signal = np.abs(fft.rfftn(frames - own.ambient_c)) + 1e-30
        power = np.abs(fft.rfftn(error * weight)) ** 2 / error.size
        smooth.append((power * signal).sum() / signal.sum())
        plain.append(power.mean())
    return float(max(np.mean(smooth), np.mean(plain), 1e-12))
