"""The distribution of a model's outputs, and statistics of it that know their own error."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from scipy.ndimage import gaussian_filter1d

from tissuecast.analysis.columns import Array, Columns, Rows, Selection
from tissuecast.analysis.estimate import Estimate, labelled
from tissuecast.analysis.scrambles import SCRAMBLES, scramble_means, standard_error, stream
from tissuecast.core.errors import InputError, require_whole
from tissuecast.core.limits import tails

SOURCES = ("inputs", "simulator", "surrogate")
Parts = tuple[Array, Array, Array]
"""A statistic's value, its sampling error and its surrogate error."""

_DENSITY_POINTS = 256
# Cross-validation checks the size of a surrogate's error but not its pattern, and a sparse design
# tends to flatten the extremes. So this share of it may also shift or stretch all outputs.
_COHERENT = 0.2


@dataclass(frozen=True, eq=False)
class Sample:
    """The numbers behind `Outcomes`, with one row for each run and one column for each value.

    Attributes:
        outputs: The simulator's outputs, or the surrogate's mean.
        draws: `outputs` with the surrogate's error and the noise that it has learned.
        variance: One row for each of `SOURCES`.
        scramble: The scramble that each row came from.
        realisations: Some rows, and at them several functions that the surrogate finds plausible,
            of shape (function, row, column).
    """

    columns: Columns
    outputs: Array
    draws: Array
    variance: Array
    scramble: Rows
    realisations: Sequence[tuple[Rows, Array]] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Outcomes:
    """What `propagate` returns. Every Dataset has the model's own outputs and coordinates.

    Attributes:
        inputs: The points that were propagated, indexed by `run`.
        runs: How many points each model was given, cheapest first.
        failures: The runs that failed, with their inputs and reasons. No statistic counts them.
        notes: Sentences on whatever limits the trust that the result deserves.
    """

    inputs: pd.DataFrame
    runs: tuple[int, ...]
    failures: pd.DataFrame
    notes: tuple[str, ...]
    _sample: Sample
    _bootstrap: tuple[int, int] | None = None

    def __repr__(self) -> str:
        names = ", ".join(map(str, self._sample.columns.numbers))
        runs = " + ".join(map(str, self.runs))
        return "\n".join([f"Outcomes({names}; {runs} points)", *self.notes])

    @cached_property
    def outputs(self) -> xr.Dataset:
        """At `inputs`: the surrogate's mean, or the simulator's outputs."""
        return self._sample.columns.dataset(self._sample.outputs, run=self.inputs.index.values)

    @cached_property
    def draws(self) -> xr.Dataset:
        """At `inputs`: one outcome each, which includes the surrogate's error."""
        return self._sample.columns.dataset(self._sample.draws, run=self.inputs.index.values)

    @cached_property
    def variance(self) -> xr.Dataset:
        """`sd` squared, split over `source`: the inputs, the simulator's own, the surrogate."""
        return self._sample.columns.dataset(self._sources(), source=list(SOURCES))

    @property
    def mean(self) -> xr.Dataset:
        return self.mean_estimate.value

    @property
    def sd(self) -> xr.Dataset:
        """The standard deviation of outcomes, from all three sources."""
        return self.sd_estimate.value

    @cached_property
    def mean_estimate(self) -> Estimate[xr.Dataset]:
        return labelled(self._mean(), self._sample.columns.dataset, self._freedom)

    @cached_property
    def sd_estimate(self) -> Estimate[xr.Dataset]:
        return labelled(self._sd(), self._sample.columns.dataset, self._freedom, (0, np.inf))

    def interval(self, level: float = 0.95) -> tuple[xr.Dataset, xr.Dataset]:
        """The low and high ends of the range that holds the share `level` of outcomes."""
        low, high = map(self._sample.columns.dataset, self._ends(tails(level)))
        return low, high

    def quantile(self, q: float) -> Estimate[xr.Dataset]:
        """The value that the share `q` of outcomes lies below."""
        if not (isinstance(q, Real) and 0 < q < 1):
            raise InputError(f"The quantile is {q!r}; expected a share between 0 and 1.")
        return labelled(self._quantile(q), self._sample.columns.dataset, self._freedom)

    def chance(
        self,
        output: Hashable,
        *,
        above: float = -np.inf,
        below: float = np.inf,
        at: Mapping[str, Any] | None = None,
    ) -> Estimate[xr.DataArray]:
        """The chance that `above` < `output` < `below`, at `at` or else at every coordinate."""
        numbers = isinstance(above, Real) and isinstance(below, Real)
        if not (numbers and above < below and (above > -np.inf or below < np.inf)):
            raise InputError(
                f"The chance is wanted above {above!r} and below {below!r}; give one threshold, "
                "or two with the lower as above=."
            )
        selection = self._sample.columns.select(output, at)
        parts = self._chance(selection, above, below)
        return labelled(parts, selection.label, self._freedom, (0, 1))

    def density(
        self, output: Hashable, *, at: Mapping[str, Any] | None = None
    ) -> Estimate[xr.DataArray]:
        """One output's smoothed density over `value`. Its confidence interval is the band."""
        selection = self._sample.columns.select(output, at).single()
        values = selection(self._sample.draws)
        # Silverman's rule, with a floor that gives a constant output a spike.
        width = max(0.9 * values.std() * len(values) ** -0.2, 1e-9 * (abs(values).max() or 1))
        edges = np.linspace(values.min() - 4 * width, values.max() + 4 * width, _DENSITY_POINTS + 1)
        step = edges[1] - edges[0]

        def smoothed(draws: Array) -> Array:
            share = np.histogram(draws, edges)[0] / len(draws)
            return gaussian_filter1d(share / step, width / step, mode="constant")

        def label(heights: Array) -> xr.DataArray:
            return xr.DataArray(heights, {"value": edges[:-1] + step / 2}, name=output)

        parts = self._of_draws(smoothed, values, selection)
        return labelled(parts, label, self._freedom, (0, np.inf))

    def bootstrap(self, resamples: int = 1000, *, seed: int = 0) -> Self:
        """These outcomes with sampling errors from the bootstrap, in place of the scrambles.

        It treats the points as independent, so it overstates the errors of a smooth model.
        """
        require_whole("resamples", resamples, 20, 100_000)
        return replace(self, _bootstrap=(resamples, seed))

    def _mean(self) -> Parts:
        return self._of_draws(lambda y: y.mean(axis=0), self._sample.outputs)

    def _each_mean(self) -> Array:
        """The mean by each scramble alone."""
        return scramble_means(self._sample.outputs, self._sample.scramble)

    def _each_chance(self, selection: Selection, above: float, below: float) -> Array:
        y = selection(self._sample.draws)
        return scramble_means((y > above) & (y < below), self._sample.scramble)

    def _sd(self) -> Parts:
        of_draws, sampling, surrogate = self._of_draws(lambda y: y.std(axis=0), self._sample.draws)
        exact = np.sqrt(self._sample.variance.sum(axis=0))
        return np.where(np.isnan(exact), of_draws, exact), sampling, surrogate

    def _sources(self) -> Array:
        return self._sample.variance

    def _ends(self, shares: Sequence[float]) -> Array:
        return np.quantile(self._sample.draws, shares, axis=0)

    def _quantile(self, q: float) -> Parts:
        return self._of_draws(lambda y: np.quantile(y, q, axis=0), self._sample.draws)

    def _chance(self, selection: Selection, above: float, below: float) -> Parts:
        def share(y: Array) -> Array:
            return ((y > above) & (y < below)).mean(axis=0)

        value, sampling, surrogate = self._of_draws(share, selection(self._sample.draws), selection)
        # Scrambles agree perfectly on an event that none of them saw, which does not rule it out.
        return value, np.hypot(sampling, 2 / len(self.inputs)), surrogate

    def _of_draws(
        self,
        statistic: Callable[[Array], Array],
        values: Array,
        select: Callable[[Array], Array] = np.asarray,
    ) -> Parts:
        """`statistic` of `values`, which `select` took from the columns."""
        value, sampling = self._resampled(
            lambda rows: statistic(values[rows]), self._sample.scramble
        )
        if not self._sample.realisations:
            return value, sampling, 0 * value
        shifts = []
        for rows, functions in self._sample.realisations:
            usual = statistic(values[rows])
            shifts += [statistic(select(function)) - usual for function in functions]
        size = _COHERENT * select(np.sqrt(self._sample.variance[SOURCES.index("surrogate")]))
        spread = values.std(axis=0)
        scores = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
        coherent = sum((statistic(values + size * pattern) - value) ** 2 for pattern in (1, scores))
        return value, sampling, np.sqrt(np.square(shifts).mean(axis=0) + coherent)

    def _resampled(self, statistic: Callable[[Rows], Array], scramble: Rows) -> tuple[Array, Array]:
        """`statistic` of all rows, and its sampling error."""
        n = len(scramble)
        value = statistic(np.arange(n))
        if self._bootstrap is None:
            each = [statistic(np.flatnonzero(scramble == r)) for r in np.unique(scramble)]
            return value, standard_error(value, each)
        resamples, seed = self._bootstrap
        rng = stream(seed)
        squares = sum((statistic(rng.integers(n, size=n)) - value) ** 2 for _ in range(resamples))
        return value, np.sqrt(squares / resamples)

    @property
    def _freedom(self) -> int:
        return SCRAMBLES - 1 if self._bootstrap is None else len(self.inputs) - 1
