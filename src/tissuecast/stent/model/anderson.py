"""Anderson acceleration of an iteration x -> g(x)."""

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.frontal import Singles
from tissuecast.stent.model.lumen import Array


class Anderson:
    """Mixes up to `most` results g(x), with the weights that make the mixed step g(x) - x least."""

    def __init__(self, size: int, most: int) -> None:
        self._results = np.empty((most, size))
        self._steps: Singles = np.empty((most, size), np.float32)
        self._start, self._products = np.empty(size), np.empty((most, most))
        self._count = 0

    def begin(self, x: Array) -> None:
        """Start a new iteration from `x`."""
        self._start[:], self._count = x, 0

    def mix(self, x: Array) -> float:
        """Replace `x`, the latest result, by the best mix. Returns its own weight in that mix."""
        _record(x, self._start, self._results, self._steps, self._products, self._count)
        self._count += 1
        products = self._products[: self._count, : self._count]
        if not np.isfinite(products).all():
            return np.nan
        weights = np.linalg.solve(products, np.ones(self._count))
        weights /= weights.sum()
        _combine(x, self._start, self._results, weights)  # type: ignore[arg-type]
        return float(weights[-1])


@kernel
def _record(
    x: Array, start: Array, results: Array, steps: Singles, products: Array, k: int
) -> None:
    for i in range(x.size):
        results[k, i], steps[k, i] = x[i], x[i] - start[i]
    for other in range(k + 1):
        total = 0.0
        for i in range(x.size):
            total += np.float64(steps[k, i]) * steps[other, i]
        products[k, other] = products[other, k] = total
    # Steps that repeat or vanish would leave the weights undetermined.
    products[k, k] = products[k, k] * (1 + 1e-10) + 1e-60


@kernel
def _combine(x: Array, start: Array, results: Array, weights: Array) -> None:
    latest = weights.size - 1
    for k in range(latest):
        weight = weights[k]
        for i in range(x.size):
            x[i] += weight * (results[k, i] - results[latest, i])
    for i in range(x.size):
        start[i] = x[i]
