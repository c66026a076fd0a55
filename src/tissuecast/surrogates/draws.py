"""Joint draws of a process's error, in time that is linear in the number of points."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.linalg import blas, lapack

from tissuecast.surrogates.kernel import Array
from tissuecast.surrogates.process import Process

_MOST_PIVOTS = 512
_BLOCK_POINTS = 256


class _Points(NamedTuple):
    x: Array
    cheap: Array | None
    explained: Array
    fitted: Array


def unit_errors(
    processes: Sequence[Process], x: Array, cheap: Array | None, n: int, rng: np.random.Generator
) -> Array:
    """Draws (n, points, columns) of unit variance, with the correlation of the posterior's error.

    They are exact at up to 512 of the points, and conditioning carries them to the rest. Random
    Fourier features would not do: they miss the high frequencies, which are all that is left of
    the prior once smooth runs are fitted.
    """
    middle = len(processes) // 2
    process = processes[middle]
    if cheap is not None and process.kernel.nonlinear:
        cheap = cheap[:, [middle]]

    def at(rows: np.ndarray | slice) -> _Points:
        here = None if cheap is None else cheap[rows]
        return _Points(x[rows], here, *process.features(x[rows], here))

    def covariance(a: _Points, b: _Points) -> Array:
        prior = process.prior(a.x, a.cheap, b.x, b.cheap)
        return prior - a.explained @ b.explained.T + a.fitted @ b.fitted.T

    rows = rng.permutation(len(x))[:_MOST_PIVOTS]
    pivots = at(rows)
    matrix = covariance(pivots, pivots)
    tolerance = max(process.solution.jitter, 1e-4 * np.median(matrix.diagonal()))
    # LAPACK takes its first pivot whatever the tolerance, so make sure that there is one.
    matrix.flat[:: len(matrix) + 1] = np.maximum(matrix.diagonal(), 0) + tolerance / 10
    factor, order, rank, _ = lapack.dpstrf(matrix, tol=tolerance, lower=True)
    whiten = lapack.dtrtri(factor[:rank, :rank], lower=True)[0]
    pivots = at(rows[order[:rank] - 1])

    mixing = _mixing(processes)
    normals = rng.standard_normal((n, rank + 1, len(mixing)))
    normals = normals.transpose(1, 0, 2).reshape(rank + 1, -1)
    errors = np.empty((n, len(x), mixing.shape[1]))
    for start in range(0, len(x), _BLOCK_POINTS):
        block = slice(start, start + _BLOCK_POINTS)
        cross = covariance(at(block), pivots)
        white = blas.dtrmm(1.0, whiten, cross.T, lower=True, overwrite_b=True).T
        # One more feature, of the size of rounding, so that no point is left without any.
        features = np.column_stack([white, np.full(len(white), 1e-3 * np.sqrt(tolerance))])
        features /= np.linalg.norm(features, axis=1, keepdims=True)
        # Mixed last, since a long curve has many more columns than the mixing has rows.
        mixed = (features @ normals).reshape(-1, len(mixing)) @ mixing
        errors[:, block] = mixed.reshape(len(white), n, -1).transpose(1, 0, 2)
    return errors


def _mixing(processes: Sequence[Process]) -> Array:
    """A factor (rank, columns) of the correlation between the columns' errors."""
    residual = np.hstack([process.solution.residual for process in processes])
    # A column that is fitted exactly has no residual, and any correlation will do.
    residual = np.vstack([residual, np.full(residual.shape[1], 1e-100)])
    return np.linalg.qr(residual / np.linalg.norm(residual, axis=0)).R
