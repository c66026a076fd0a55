"""A multifrontal direct solver for a 13-point stencil, in single precision.

It serves to correct a residual that is computed in double precision, so it needs neither more
digits nor pivoting. Each front is a small dense matrix, held transposed: T = [[P, Q], [R, S]],
with P for the nodes that it eliminates and S for its border. Gauss-Jordan elimination turns it
into [[P^-1, P^-1 Q], [-R P^-1, S - R P^-1 Q]]. The last block passes to the parent front, and the
others turn a solve into plain products. Rows are taken four at a time, and columns eight.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import intp, types, uintp
from numba.extending import intrinsic
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.dissection import STENCIL, Indices, Tree
from tissuecast.stent.model.lumen import Array

Singles = NDArray[np.float32]
Shape = tuple[int, int]

_instruction: Callable[[Any], Any] = intrinsic
_index: Any = intp
_EIGHT = ir.VectorType(ir.FloatType(), 8)
_AHEAD = 1024
"""The factors outgrow the cache, so a solve asks for them this many numbers in advance."""


class Factors:
    """The inverse of the matrix whose row for `tree.nodes[k]` is `stencils[k]`."""

    def __init__(self, tree: Tree, stencils: Singles) -> None:
        pivots, border = (np.diff(tree.starts) + 3) & -4, (np.diff(tree.border_starts) + 3) & -4
        width = (pivots + border + 7) & -8
        self._tree = tree
        self._values = _aligned(int(pivots @ width + border @ ((pivots + 7) & -8)))
        self._vector = np.empty(tree.nodes.size, np.float32)
        widest = int(width.max())
        self._row, self._known = _aligned(2 * widest).reshape(2, widest)
        _factor(
            tree, stencils, self._values, _aligned(widest * widest + 8),
            np.empty(int(border @ border) + 8, np.float32), _aligned(4 * widest + 16),
            np.empty(tree.nodes.size, np.uint32), np.empty(widest, np.uint32),
            np.empty(border.size, np.int32),
        )  # fmt: skip

    def correct(self, unknown: Array, residual: Array) -> None:
        """Subtract the inverse times `residual` from `unknown`. Both are flat, over the grid."""
        _correct(self._tree, self._values, unknown, residual, self._vector, self._row, self._known)


def _aligned(size: int) -> Singles:
    """An empty array that starts a cache line, so that no group of eight straddles two."""
    spare = np.empty(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size]


def _address(context: Any, builder: Any, signature: Any, values: Any, which: int, at: Any) -> Any:
    """The address of element `at` of an intrinsic's argument `which`."""
    array = context.make_array(signature.args[which])(context, builder, values[which])
    return builder.bitcast(builder.gep(array.data, [at]), _EIGHT.as_pointer())


@_instruction
def _add_eight(_: Any, target: Any, at: Any, weights: Any, rows: Any, start: Any, step: Any) -> Any:
    """target[at : at + 8] += sum over k < 4 of weights[k] * rows[start + k * step :][:8].

    Written out as vector instructions, since fronts are too narrow for the loops that the
    compiler would make of it.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), 8), None)
        call = (context, builder, signature, values)
        to, offset = _address(*call, 0, values[1]), values[4]
        total = builder.load(to, align=4, typ=_EIGHT)
        for k in range(4):
            weight = builder.extract_value(values[2], k)
            spread = builder.insert_element(ir.Constant(_EIGHT, None), weight, ir.IntType(32)(0))
            spread = builder.shuffle_vector(spread, spread, everywhere)
            row = builder.load(_address(*call, 3, offset), align=4, typ=_EIGHT)
            product = builder.fmul(spread, row, flags=["contract"])
            total = builder.fadd(total, product, flags=["contract"])
            offset = builder.add(offset, values[5])
        builder.store(total, to, align=4)

    four = types.UniTuple(types.float32, 4)
    return types.void(target, types.intp, four, rows, types.intp, types.intp), emit


@_instruction
def _move_eight(_: Any, target: Any, at: Any, source: Any, start: Any) -> Any:
    """target[at : at + 8] = source[start : start + 8]."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        to, of = (_address(context, builder, signature, values, k, values[k + 1]) for k in (0, 2))
        builder.store(builder.load(of, align=4, typ=_EIGHT), to, align=4)

    return types.void(target, types.intp, source, types.intp), emit


@_instruction
def _fetch(_: Any, values: Any, at: Any) -> Any:
    """Ask the processor to bring values[at] into its cache. It is harmless past the end."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, whole = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, whole, whole, whole])
        address = builder.bitcast(
            _address(context, builder, signature, arguments, 0, arguments[1]), pointer
        )
        prefetch = builder.module.declare_intrinsic("llvm.prefetch", [pointer], kind)
        builder.call(prefetch, [address, whole(0), whole(3), whole(1)])

    return types.void(values, types.intp), emit


@kernel
def _pack(values: Singles, at: int, front: Singles, start: int, step: int, shape: Shape) -> None:
    """Store a block of `front` in tiles of 4 x 8, in the order in which `_product` reads them."""
    for i in range(0, shape[0], 4):
        for j in range(0, shape[1], 8):
            for k in range(4):
                _move_eight(values, at + 8 * k, front, start + (i + k) * step + j)
            at += 32


@kernel
def _copy(target: Singles, at: int, source: Singles, start: int, count: int) -> None:
    for k in range(count):
        target[uintp(at + k)] = source[uintp(start + k)]


@kernel
def _four(values: Singles, at: int) -> tuple[Any, Any, Any, Any]:
    return values[uintp(at)], values[uintp(at + 1)], values[uintp(at + 2)], values[uintp(at + 3)]


@kernel
def _invert(work: Singles, at: int) -> None:
    """Invert the 4 x 4 matrix that starts at `work[at]`."""
    for k in range(4):
        scale = np.float32(1) / work[uintp(at + 5 * k)]
        work[uintp(at + 5 * k)] = 1
        for j in range(4):
            work[uintp(at + 4 * k + j)] *= scale
        for i in range(4):
            if i != k:
                factor = work[uintp(at + 4 * i + k)]
                work[uintp(at + 4 * i + k)] = 0
                for j in range(4):
                    work[uintp(at + 4 * i + j)] -= factor * work[uintp(at + 4 * k + j)]


@kernel
def _eliminate(front: Singles, pivots: int, size: int, width: int, work: Singles) -> None:
    """Gauss-Jordan elimination in place, with four pivots to each pass over the matrix."""
    block = 4 * width
    for first in range(0, pivots, 4):
        top = first * width
        for i in range(4):
            for j in range(4):
                work[uintp(block + 4 * i + j)] = front[uintp(top + i * width + first + j)]
                front[uintp(top + i * width + first + j)] = i == j
        _invert(work, block)
        for j in range(block):
            work[uintp(j)] = 0
        for k in range(4):
            four = _four(work, block + 4 * k)
            for j in range(0, width, 8):
                _add_eight(work, k * width + j, four, front, top + j, width)
        # `work` becomes what each other row gains per unit of its entries under the pivots.
        for j in range(block):
            front[uintp(top + j)] = work[uintp(j)]
            work[uintp(j)] = -work[uintp(j)]
        for k in range(4):
            work[uintp(k * width + first + k)] -= np.float32(1)
        for i in range(size):
            four = _four(front, i * width + first)
            coupled = (four[0] != 0) | (four[1] != 0) | (four[2] != 0) | (four[3] != 0)
            if coupled and not first <= i < first + 4:
                for j in range(0, width, 8):
                    _add_eight(front, i * width + j, four, work, j, width)


@kernel
def _factor(
    tree: Tree, stencils: Singles, values: Singles, front: Singles, stack: Singles,
    work: Singles, local: NDArray[np.uint32], spots: NDArray[np.uint32], waiting: Indices,
) -> None:  # fmt: skip
    nodes, places, starts, children, borders, border_starts = tree
    # A solve reads `values` once from end to end: up the tree of fronts, and down again.
    up, down, stacked, depth = 0, values.size, 0, 0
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
        _eliminate(front, pivots, pivots + border, width, work)
        _pack(values, up, front, _index(0), width, (pivots, width))
        up += pivots * width
        down -= (rows - pivots) * ((pivots + 7) & -8)
        _pack(values, down, front, pivots * width, width, (rows - pivots, pivots))
        for i in range(pivots, pivots + border):
            for j in range(0, border, 8):
                _move_eight(stack, stacked + j, front, i * width + pivots + j)
            stacked += border
        waiting[depth] = f
        depth += 1


@kernel
def _product(row: Singles, known: Singles, count: int, values: Singles, at: int, width: int) -> int:
    """row = known[:count] times the matrix that starts at `values[at]`. Returns its end."""
    for k in range(count, (count + 3) & -4):
        known[uintp(k)] = 0
    for j in range(width):
        row[uintp(j)] = 0
    for k in range(0, count, 4):
        four = _four(known, k)
        for j in range(0, width, 8):
            _fetch(values, at + _AHEAD)
            _fetch(values, at + _AHEAD + 16)
            _add_eight(row, j, four, values, at, 8)
            at += 32
    return at


@kernel
def _correct(
    tree: Tree, values: Singles, unknown: Array, residual: Array, vector: Singles, row: Singles,
    known: Singles,
) -> None:  # fmt: skip
    nodes, _, starts, children, borders, border_starts = tree
    for k in range(nodes.size):
        vector[k] = residual[uintp(nodes[k])]
    at = _index(0)
    for f in range(children.size):
        start, count = _index(starts[f]), starts[f + 1] - starts[f]
        first, border = border_starts[f], border_starts[f + 1] - border_starts[f]
        pivots = (count + 3) & -4
        _copy(known, _index(0), vector, start, count)
        at = _product(row, known, count, values, at, (pivots + border + 7) & -8)
        _copy(vector, start, row, _index(0), count)
        for k in range(border):
            vector[uintp(borders[uintp(first + k)])] -= row[uintp(pivots + k)]
    for f in range(children.size - 1, -1, -1):
        start, count = _index(starts[f]), starts[f + 1] - starts[f]
        first, border = border_starts[f], border_starts[f + 1] - border_starts[f]
        for k in range(border):
            known[k] = vector[uintp(borders[uintp(first + k)])]
        at = _product(row, known, border, values, at, (count + 7) & -8)
        for k in range(count):
            vector[uintp(start + k)] += row[k]
    for k in range(nodes.size):
        unknown[uintp(nodes[k])] -= vector[k]
