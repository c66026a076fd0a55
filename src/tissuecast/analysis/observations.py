"""Measurements of a model's outputs, and how far a model's answer misses them."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse, special

from tissuecast.analysis.columns import Array, Columns
from tissuecast.analysis.models import Answer
from tissuecast.analysis.screening import UNLIKELY
from tissuecast.core.errors import InputError

MOST_OBSERVATIONS = 2000


@dataclass(frozen=True)
class Observation:
    """A measured `value` of one `output`, whose error is normal with standard deviation `sd`.

    `at` places it on a curve, as in {"day": 28}; between the model's days it is interpolated.
    """

    output: str
    value: float
    sd: float
    at: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.value, Real) and abs(self.value) < np.inf):
            raise InputError(f"{self.output} is observed as {self.value!r}; expected a number.")
        _require_positive(self.sd, f"The sd of the observed {self.output}")
        if not isinstance(self.at, Mapping | None):
            raise InputError(f'at is {self.at!r}; expected a mapping, such as {{"day": 28}}.')


class Misfit:
    """The normal likelihood of the observations, whose covariance is F + g² E.

    F is fixed: the measurements' errors, the discrepancy and any noise that a surrogate learned.
    E is the covariance of the surrogate's error over the whole space, and g² scales it to each
    point. One transformation makes both diagonal, so a point costs no factorisation.

    Args:
        typical: The model's answer at some points from the prior.
        functions: A surrogate's plausible functions at those points.
    """

    def __init__(
        self,
        observations: Sequence[Observation],
        discrepancy: Mapping[str, float],
        typical: Answer,
        functions: Array | None,
    ) -> None:
        self._reader = reader = _reader(observations, typical.columns)
        self._observed = np.array([o.value for o in observations], float)
        fixed = np.diag([float(o.sd) ** 2 for o in observations])
        fixed += _discrepancy(observations, discrepancy, typical.columns)
        fixed += (reader.T @ sparse.diags_array(typical.noise_sd**2) @ reader).toarray()
        shared = np.zeros_like(fixed)
        if functions is not None:
            errors = (functions - typical.values).reshape(-1, len(typical.columns)) @ reader
            usual = np.square(typical.sd @ reader).mean(axis=0)
            sizes = np.linalg.norm(errors, axis=0)
            errors *= np.sqrt(usual) / np.where(sizes > 0, sizes, 1)
            shared = errors.T @ errors
        self._fixed, self._shared = fixed, shared
        self._diagonalise()

    def only(self, kept: NDArray[np.bool_]) -> Self:
        """The likelihood of some of the observations."""
        some, rows = copy.copy(self), np.flatnonzero(kept)
        some._reader, some._observed = self._reader[:, rows], self._observed[rows]
        some._fixed, some._shared = (m[np.ix_(rows, rows)] for m in (self._fixed, self._shared))
        some._diagonalise()
        return some

    @property
    def covariance(self) -> Array:
        """Of the misses, at a point where the surrogate's error is of the usual size."""
        return self._fixed + self._shared

    def misses(self, answer: Answer) -> Array:
        """Observed less predicted, as (point, observation), where the run succeeded."""
        return self._observed - answer.values[answer.succeeded] @ self._reader

    def excess(self, answer: Answer) -> float:
        """The best point's miss in standard errors, RMS, if that is beyond chance; otherwise 0."""
        best, count = float(self(answer)[0].min()), len(self._observed)
        return (best / count) ** 0.5 if special.chdtrc(count, best) < UNLIKELY else 0.0

    def _diagonalise(self) -> None:
        # g² is the mean of sd² / usual, weighted to the observations where the error matters.
        usual = self._shared.diagonal()
        self._scale = 1 / (usual + self._fixed.diagonal())
        self._scale /= self._scale @ usual or 1
        ratios, self._rotation = linalg.eigh(self._shared, self._fixed)
        self._ratios = ratios.clip(min=0)

    def __call__(self, answer: Answer) -> tuple[Array, Array]:
        """Each point's chi-square and log likelihood. A failed run has no likelihood."""
        scores = (answer.values @ self._reader - self._observed) @ self._rotation
        variance = 1 + np.outer(np.square(answer.sd @ self._reader) @ self._scale, self._ratios)
        chi_square = np.where(answer.succeeded, (scores**2 / variance).sum(axis=1), np.inf)
        return chi_square, -(chi_square + np.log(variance).sum(axis=1)) / 2


def check(observations: Sequence[Observation]) -> None:
    if not (
        isinstance(observations, Sequence)
        and 1 <= len(observations) <= MOST_OBSERVATIONS
        and all(isinstance(o, Observation) for o in observations)
    ):
        raise InputError(
            f"Expected a list of 1 to {MOST_OBSERVATIONS:,} observations, such as "
            '[Observation("height", 24.0, sd=2.0)].'
        )


def _reader(observations: Sequence[Observation], columns: Columns) -> sparse.csc_array:
    """The matrix (column, observation) that turns a model's values into the observed ones."""
    reader = sparse.lil_array((len(columns), len(observations)))
    for number, observation in enumerate(observations):
        selection = columns.select(observation.output, observation.at).single()
        reader[selection.columns[:, 0], number] = selection.weights
    return reader.tocsc()


def _discrepancy(
    observations: Sequence[Observation], sds: Mapping[str, float], columns: Columns
) -> Array:
    """The model's own error: for each output, correlated as exp(-distance / the curve's length)."""
    if not isinstance(sds, Mapping):
        raise InputError(
            f"The discrepancy is {sds!r}; expected the SD of the model's own error for each "
            'output, such as {"height": 1.5}.'
        )
    covariance = np.zeros((len(observations),) * 2)
    for name, sd in sds.items():
        template = columns.select(name, None).template
        _require_positive(sd, f"The discrepancy of {name}")
        rows = [i for i, o in enumerate(observations) if o.output == name]
        distance = np.zeros((len(rows),) * 2)
        for dimension in (d for d, size in template.sizes.items() if size > 1):
            labels = template[dimension].values
            places = np.array([dict(observations[i].at or {})[str(dimension)] for i in rows])
            if labels.dtype.kind in "iuf":
                distance += abs(places[:, None] - places) / np.ptp(labels)
            else:
                distance += places[:, None] != places
        covariance[np.ix_(rows, rows)] = sd**2 * np.exp(-distance)
    return covariance


def _require_positive(sd: object, what: str) -> None:
    if not (isinstance(sd, Real) and 1e-150 < float(sd) < 1e150):
        raise InputError(f"{what} is {sd!r}; expected a positive number, in the output's unit.")
