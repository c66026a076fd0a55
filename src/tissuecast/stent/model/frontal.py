"""A multifrontal direct solver for a 13-point stencil, in single precision.

It serves to correct a residual that is computed in double precision, so it needs neither more
digits nor pivoting. Each front is a small dense matrix, held transposed: T = [[P, Q], [R, S]],
with P for the nodes that it eliminates and S for its border. Gauss-Jordan elimination turns it
into [[P^-1, P^-1 Q], [-R P^-1, S - R P^-1 Q]]. The last block passes to the parent front, and the
others turn a solve into plain products. Rows are taken four at a time, and columns eight.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types, uintp
from numba.extending import intrinsic
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.dissection import STENCIL, Indices, Tree
from tissuecast.stent.model.lumen import Array

Singles = NDArray[np.float32]


class Factors:
    """The inverse of the matrix whose row for `tree.nodes[k]` is `stencils[k]`."""

    def __init__(self, tree: Tree, stencils: Singles) -> None:
        pivots, border = (np.diff(tree.starts) + 3) & -4, (np.diff(tree.border_starts) + 3) & -4
        width = (pivots + border + 7) & -8
        self._tree = tree
        self._values = np.empty(int(pivots @ width + border @ ((pivots + 7) & -8)), np.float32)
        self._vector = np.empty(tree.nodes.size, np.float32)
        widest = int(width.max())
        self._row, self._known = np.empty((2, widest), np.float32)
        _factor(
            tree, stencils, self._values, np.empty(widest * widest, np.float32),
            np.empty(int(border @ border), np.float32), np.empty((widest, 4), np.float32),
            np.empty(tree.nodes.size, np.uint32), np.empty(widest, np.uint32),
            np.empty(border.size, np.int32),
        )  # fmt: skip

    def correct(self, unknown: Array, residual: Array) -> None:
        """Subtract the inverse times `residual` from `unknown`. Both are flat, over the grid."""
        _correct(self._tree, self._values, unknown, residual, self._vector, self._row, self._known)


@intrinsic
def _add_eight(_: Any, target: Any, at: Any, weights: Any, rows: Any, start: Any, step: Any) -> Any:
    """target[at : at + 8] += sum over k < 4 of weights[k] * rows[start + k * step :][:8].

    Written out as vector instructions, since fronts are too narrow for the loops that the
    compiler would make of it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        eight = ir.VectorType(ir.FloatType(), 8)
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), 8), None)

        def address(argument: int, offset: Any) -> Any:
            array = context.make_array(signature.args[argument])(context, builder, values[argument])
            return builder.bitcast(builder.gep(array.data, [offset]), eight.as_pointer())

        total, offset = builder.load(address(0, values[1]), align=4, typ=eight), values[4]
        for k in range(4):
            weight = builder.extract_value(values[2], k)
            spread = builder.insert_element(ir.Constant(eight, None), weight, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, everywhere)
            row = builder.load(address(3, offset), align=4, typ=eight)
            product = builder.fmul(spread, row, flags=["contract"])
            total = builder.fadd(total, product, flags=["contract"])
            offset = builder.add(offset, values[5])
        builder.store(total, address(0, values[1]), align=4)

    four = types.UniTuple(types.float32, 4)
    return types.void(target, types.intp, four, rows, types.intp, types.intp), emit


@kernel
def _copy(target: Singles, at: int, source: Singles, start: int, count: int) -> None:
    for k in range(count):
        target[uintp(at + k)] = source[uintp(start + k)]


@kernel
def _eliminate(front: Singles, pivots: int, size: int, width: int, weights: Singles) -> None:
    """Gauss-Jordan elimination in place, with four pivots to each pass over the matrix."""
    zero, one = np.float32(0), np.float32(1)
    for first in range(0, pivots, 4):
        for i in range(size):
            for k in range(4):
                weights[i, k] = -front[uintp(i * width + first + k)]
                front[uintp(i * width + first + k)] = one if i == first + k else zero
        # Invert the pivots' own 4 x 4 block, which `weights` holds negated.
        for k in range(4):
            scale = one / weights[first + k, k]
            weights[first + k, k] = one
            for j in range(4):
                weights[first + k, j] *= scale
            for i in range(first, first + 4):
                if i != first + k:
                    factor = weights[i, k]
                    weights[i, k] = zero
                    for j in range(4):
                        weights[i, j] -= factor * weights[first + k, j]
        top = first * width
        for j in range(width):
            a, b = front[uintp(top + j)], front[uintp(top + width + j)]
            c, d = front[uintp(top + 2 * width + j)], front[uintp(top + 3 * width + j)]
            for k in range(4):
                front[uintp(top + k * width + j)] = -(
                    weights[first + k, 0] * a + weights[first + k, 1] * b
                    + weights[first + k, 2] * c + weights[first + k, 3] * d
                )  # fmt: skip
        for i in range(size):
            if not first <= i < first + 4:
                four = (weights[i, 0], weights[i, 1], weights[i, 2], weights[i, 3])
                for j in range(0, width, 8):
                    _add_eight(front, i * width + j, four, front, top + j, width)


@kernel
def _factor(
    tree: Tree, stencils: Singles, values: Singles, front: Singles, stack: Singles,
    weights: Singles, local: NDArray[np.uint32], spots: NDArray[np.uint32], waiting: Indices,
) -> None:  # fmt: skip
    nodes, places, starts, children, borders, border_starts = tree
    stored, stacked, depth = 0, 0, 0
    for f in range(children.size):
        start, stop = starts[f], starts[f + 1]
        pivots, border = (stop - start + 3) & -4, border_starts[f + 1] - border_starts[f]
        rows = pivots + ((border + 3) & -4)
        width = (rows + 7) & -8
        for k in range(rows * width):
            front[uintp(k)] = 0
        for k in range(stop - start, pivots):
            front[k * width + k] = 1
        for k in range(start, stop):
            local[k] = k - start
        for k in range(border):
            local[borders[border_starts[f] + k]] = pivots + k
        for k in range(start, stop):
            for s in range(STENCIL.size):
                other = places[uintp(nodes[k] + STENCIL[s])]
                if other >= start:
                    spot = local[uintp(other)]
                    front[uintp(spot * width + k - start)] = stencils[k, s]
                    front[uintp((k - start) * width + spot)] = stencils[uintp(other), 12 - s]
        for _ in range(children[f]):
            depth -= 1
            first = border_starts[waiting[depth]]
            count = border_starts[waiting[depth] + 1] - first
            stacked -= count * count
            for k in range(count):
                spots[k] = local[borders[first + k]]
            for i in range(count):
                row, source = spots[i] * width, stacked + i * count
                for j in range(count):
                    front[uintp(row + spots[uintp(j)])] += stack[uintp(source + j)]
        _eliminate(front, pivots, pivots + border, width, weights)
        _copy(values, stored, front, np.intp(0), pivots * width)
        stored += pivots * width
        for i in range(pivots, rows):
            _copy(values, stored, front, i * width, (pivots + 7) & -8)
            stored += (pivots + 7) & -8
        for i in range(pivots, pivots + border):
            _copy(stack, stacked, front, i * width + pivots, border)
            stacked += border
        waiting[depth] = f
        depth += 1


@kernel
def _product(
    row: Singles, known: Singles, count: int, values: Singles, at: int, width: int
) -> None:
    """row = known[:count] times the matrix that starts at `values[at]`, padded to four rows."""
    for k in range(count, (count + 3) & -4):
        known[uintp(k)] = 0
    for j in range(width):
        row[uintp(j)] = 0
    for k in range(0, count, 4):
        four = (known[uintp(k)], known[uintp(k + 1)], known[uintp(k + 2)], known[uintp(k + 3)])
        for j in range(0, width, 8):
            _add_eight(row, j, four, values, at + k * width + j, width)


@kernel
def _correct(
    tree: Tree, values: Singles, unknown: Array, residual: Array, vector: Singles, row: Singles,
    known: Singles,
) -> None:  # fmt: skip
    nodes, _, starts, children, borders, border_starts = tree
    for k in range(nodes.size):
        vector[k] = residual[uintp(nodes[k])]
    at = 0
    for f in range(children.size):
        start, count = np.intp(starts[f]), starts[f + 1] - starts[f]
        first, border = border_starts[f], border_starts[f + 1] - border_starts[f]
        pivots, rows = (count + 3) & -4, (border + 3) & -4
        width = (pivots + rows + 7) & -8
        _copy(known, np.intp(0), vector, start, count)
        _product(row, known, count, values, at, width)
        _copy(vector, start, row, np.intp(0), count)
        for k in range(border):
            vector[uintp(borders[uintp(first + k)])] -= row[uintp(pivots + k)]
        at += pivots * width + rows * ((pivots + 7) & -8)
    for f in range(children.size - 1, -1, -1):
        start, count = np.intp(starts[f]), starts[f + 1] - starts[f]
        first, border = border_starts[f], border_starts[f + 1] - border_starts[f]
        pivots, rows = (count + 3) & -4, (border + 3) & -4
        for k in range(border):
            known[k] = vector[uintp(borders[uintp(first + k)])]
        at -= rows * ((pivots + 7) & -8)
        _product(row, known, border, values, at, (pivots + 7) & -8)
        for k in range(count):
            vector[uintp(start + k)] += row[k]
        at -= pivots * ((pivots + rows + 7) & -8)
    for k in range(nodes.size):
        unknown[uintp(nodes[k])] -= vector[k]
