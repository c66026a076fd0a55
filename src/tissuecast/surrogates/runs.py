"""One level's runs as plain arrays, ready for a Gaussian process."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from tissuecast.surrogates.kernel import Array

Index = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Runs:
    """Distinct points with standardised outputs.

    Attributes:
        x: (n, inputs), in the box from -1/2 to 1/2.
        y: (n, columns).
        pattern: (n,) Each run's noise variance, up to a common factor. Zero is an exact run.
        scatter: (columns,) What is known of that factor, as the sum of `repeats` squared
            deviations.
        repeats: The degrees of freedom of `scatter`.
        noisy: Whether the factor is the simulator's noise. If not, it is detail too fine for the
            runs to resolve, which is part of the surrogate's error.
        cheap: (n, columns) The cheaper level's values at `x`, where they are used.
    """

    x: Array
    y: Array
    pattern: Array
    scatter: Array
    repeats: float
    noisy: bool
    cheap: Array | None = None

    def __len__(self) -> int:
        return len(self.x)

    @property
    def freedom(self) -> int:
        """The runs that are left once the mean and the cheaper level's factor are fitted."""
        return len(self) - (1 if self.cheap is None else 2)

    def find(self, x: Array) -> tuple[Index, Index]:
        """The rows of `x` that are the points of runs, and those runs."""
        near = np.flatnonzero(np.isin(x[:, 0], self.x[:, 0]))
        where = {tuple(point): i for i, point in enumerate(self.x.tolist())}
        found = np.array([where.get(tuple(point), -1) for point in x[near].tolist()], np.intp)
        return near[found >= 0], found[found >= 0]

    def rows(self, index: Index) -> "Runs":
        cheap = None if self.cheap is None else self.cheap[index]
        x, y, pattern = self.x[index], self.y[index], self.pattern[index]
        return Runs(x, y, pattern, self.scatter, self.repeats, self.noisy, cheap)

    def some(self, most: int) -> "Runs":
        """All the runs, or an even-handed choice of `most` of them."""
        if len(self) <= most:
            return self
        return self.rows(np.random.default_rng(0).permutation(len(self))[:most])

    def columns(self, index: Index | list[int]) -> "Runs":
        cheap = None if self.cheap is None else self.cheap[:, index]
        return replace(self, y=self.y[:, index], scatter=self.scatter[index], cheap=cheap)

    def by_matrix(self, nonlinear: bool) -> list["Runs"]:
        """The parts that share a kernel matrix. A nonlinear kernel has one for each column."""
        return [self.columns([j]) for j in range(self.y.shape[1])] if nonlinear else [self]
