"""The stiffness matrix: numbering its unknowns, assembling it, and Cholesky's method.

Sliding contact gives the balloon's rows a reach several times that of the skin's, which would
make a band mostly zeros. So each strip of `TILE` rows is stored only from its first nonzero
tile, and transposed: `values[origins[strip] + column, row % TILE]`. Cholesky's method fills
nothing outside that envelope, and all its work is in products of contiguous blocks.

It is in single precision, which halves the memory that a solve reads. The factor only proposes
steps: forces and energies, which decide where they end, are in double precision.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from tissuecast.core.kernel import kernel

TILE = 16

Blocks = Sequence[tuple[np.ndarray, np.ndarray]]
"""For each kind of element: its (element, n) nodes and its (element, 3, n, 3, n) tangents."""


class Factor(NamedTuple):
    """L of K = L·Lᵀ, with each diagonal tile replaced by its inverse."""

    values: np.ndarray
    firsts: np.ndarray  # (strip,) the first nonzero column
    origins: np.ndarray  # (strip,) where column 0 would be stored
    unknowns: np.ndarray  # Where each unknown lies in the flattened (node, 3) coordinates.


def factorise(blocks: Blocks, fixed: np.ndarray, order: np.ndarray) -> Factor | None:
    """Factorise the sum of `blocks`, or return None if it is not positive definite.

    The nodes are numbered in the given `order`, which should keep neighbours close.
    """
    coordinates = (3 * order[:, None] + np.arange(3)).ravel()
    unknowns = coordinates[~fixed.ravel()[coordinates]]
    numbers = np.full(fixed.shape, -1)
    numbers.ravel()[unknowns] = np.arange(len(unknowns))
    firsts = np.arange(0, len(unknowns), TILE)
    ends = firsts + TILE
    for cells, _ in blocks:
        _widen(cells, numbers, firsts)
    origins = np.cumsum(ends - firsts // TILE * TILE) - ends
    values = np.zeros((origins[-1] + ends[-1], TILE), np.float32)
    factor = Factor(values, firsts, origins, unknowns)
    padding = np.arange(len(unknowns), ends[-1])
    values[origins[-1] + padding, padding % TILE] = 1
    for cells, tangents in blocks:
        _add(cells, tangents, numbers, factor)
    return factor if _cholesky(factor) else None


@kernel
def _widen(cells: np.ndarray, numbers: np.ndarray, firsts: np.ndarray) -> None:
    for cell in range(len(cells)):
        least = numbers.size
        for a in range(cells.shape[1]):
            for i in range(3):
                if numbers[cells[cell, a], i] >= 0:
                    least = min(least, numbers[cells[cell, a], i])
        for a in range(cells.shape[1]):
            for i in range(3):
                if numbers[cells[cell, a], i] >= 0:
                    strip = numbers[cells[cell, a], i] // TILE
                    firsts[strip] = min(firsts[strip], least)


@kernel
def _add(cells: np.ndarray, tangents: np.ndarray, numbers: np.ndarray, factor: Factor) -> None:
    count, values = cells.shape[1], factor.values
    rows = np.empty((3, count), np.int64)
    for cell in range(len(cells)):
        for i in range(3):
            for a in range(count):
                rows[i, a] = numbers[cells[cell, a], i]
        for i in range(3):
            for a in range(count):
                row = rows[i, a]
                if row < 0:
                    continue
                origin, lane = factor.origins[row // TILE], row % TILE
                for j in range(3):
                    for b in range(count):
                        if 0 <= rows[j, b] <= row:
                            values[origin + rows[j, b], lane] += tangents[cell, i, a, j, b]


@kernel
def _cholesky(factor: Factor) -> bool:
    values, firsts, origins = factor.values, factor.firsts, factor.origins
    work = np.empty((TILE, TILE), np.float32)
    flat = work.reshape(-1)
    for strip in range(len(firsts)):
        here = origins[strip]
        for other in range(firsts[strip] // TILE, strip + 1):
            there, start, stop = origins[other], max(firsts[strip], firsts[other]), other * TILE
            tile = values[here + stop : here + stop + TILE]
            left = values[there + start : there + stop]
            _multiply(left.T, values[here + start : here + stop], work)
            entries = tile.reshape(-1)
            for entry in range(len(flat)):
                flat[entry] = entries[entry] - flat[entry]
            if other < strip:
                _multiply(values[there + stop : there + stop + TILE], work, tile)
            elif not _invert_root(work, tile):
                return False
    return True


@cast(Callable[[Any], Any], intrinsic)  # Callers leave out the first argument.
def _multiply(_: Any, left: Any, right: Any, product: Any) -> Any:
    """product = left @ right, where `product` is a tile and `right` is contiguous.

    BLAS is slow on so small a product, and Numba's loops do not keep its sums in registers. So it
    is written for LLVM, with each row of a tile as one vector.
    """

    def generate(context: Any, code: Any, _: Any, arguments: Any) -> None:
        row, lanes = ir.VectorType(ir.FloatType(), TILE), ir.VectorType(ir.IntType(32), TILE)
        a, b, c = (
            context.make_array(kind)(context, code, each)
            for kind, each in zip((left, right, product), arguments, strict=True)
        )
        rows_in, rows_out = (code.bitcast(each.data, row.as_pointer()) for each in (b, c))
        terms = code.extract_value(a.shape, 1)
        for group in np.arange(TILE).reshape(-1, 4).tolist():  # Four sums fit any CPU's registers.
            sums = [(terms.type(i), cgutils.alloca_once_value(code, row(None))) for i in group]
            with cgutils.for_range(code, terms) as k:
                b_k = code.load(code.gep(rows_in, [k.index]), align=4)
                for i, total in sums:
                    a_ik = code.load(cgutils.get_item_pointer(context, code, left, a, [i, k.index]))
                    a_ik = code.insert_element(row(None), a_ik, i.type(0))
                    a_ik = code.shuffle_vector(a_ik, a_ik, lanes(None))
                    term = code.fmul(a_ik, b_k, flags=["contract"])
                    code.store(code.fadd(code.load(total), term, flags=["contract"]), total)
            for i, total in sums:
                code.store(code.load(total), code.gep(rows_out, [i]), align=4)

    return types.void(left, right, product), generate


@kernel
def _invert_root(upper: np.ndarray, inverse: np.ndarray) -> bool:
    """Set `inverse` to L⁻¹, where L·Lᵀ has the upper triangle `upper`, by Gaussian elimination."""
    inverse[:] = 0
    for k in range(TILE):
        inverse[k, k] = 1
    for k in range(TILE):
        if not upper[k, k] > 0:
            return False
        scale = np.float32(1 / math.sqrt(upper[k, k]))
        for j in range(TILE):
            upper[k, j] *= scale
            inverse[k, j] *= scale
        for i in range(k + 1, TILE):
            share = upper[k, i]
            for j in range(k + 1):
                inverse[i, j] -= share * inverse[k, j]
            for j in range(i, TILE):
                upper[i, j] -= share * upper[k, j]
    return True


@kernel
def solve(factor: Factor, forces: np.ndarray) -> np.ndarray:
    """K⁻¹·forces for (node, 3) forces. It is zero wherever the displacement is fixed."""
    values, firsts, origins, unknowns = factor
    flat, y = forces.ravel(), np.zeros(len(firsts) * TILE, np.float32)
    for number in range(len(unknowns)):
        y[number] = flat[unknowns[number]]
    for strip in range(len(firsts)):
        first, stop, here = firsts[strip], strip * TILE, origins[strip]
        part = y[stop : stop + TILE]
        if first < stop:
            part -= np.dot(y[first:stop], values[here + first : here + stop])
        part[:] = np.dot(values[here + stop : here + stop + TILE], part)
    for strip in range(len(firsts) - 1, -1, -1):
        first, stop, here = firsts[strip], strip * TILE, origins[strip]
        part = y[stop : stop + TILE]
        part[:] = np.dot(part, values[here + stop : here + stop + TILE])
        if first < stop:
            earlier = y[first:stop]
            earlier -= np.dot(values[here + first : here + stop], part)
    displacements = np.zeros(forces.size)
    for number in range(len(unknowns)):
        displacements[unknowns[number]] = y[number]
    return displacements.reshape(forces.shape)
