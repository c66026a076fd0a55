"""Nested dissection: an order of grid nodes in which Gaussian elimination fills in little.

A node is coupled to those within two steps of it, so two adjacent grid lines cut a region into
halves that do not touch. Each half is cut again, and every cut is eliminated after its halves.
Diagonal cuts are tried too: they hold 1/sqrt(2) as many nodes per length.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import intp, uintp
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel

Indices = NDArray[np.int32]

ROWS = 156
"""Nodes in a column of the grid. Node (i, j) has the number i * ROWS + j."""

STENCIL = np.array(
    [i * ROWS + j for i in range(-2, 3) for j in range(-2, 3) if abs(i) + abs(j) <= 2], np.int32
)
"""From a node's number to those that it is coupled to. Entries s and 12 - s are opposite."""

_LEAF = 28


class Tree(NamedTuple):
    """Fronts, children first. A front eliminates the places `starts[f]` to `starts[f + 1]`."""

    nodes: Indices
    """The node at each place in the order."""
    places: Indices
    """The place of each node of the grid, or -1."""
    starts: Indices
    children: Indices
    """How many children each front has."""
    borders: Indices
    """The later places that each front is coupled to, front after front."""
    border_starts: Indices


def dissect(nodes: Indices, columns: int) -> Tree:
    """Order these nodes of a grid of `columns` columns, at least two from its edges."""
    nodes = nodes.copy()
    count = nodes.size
    starts, children = np.empty((2, 2 * count + 2), np.int32)
    fronts = _cut(
        nodes, np.zeros((4, columns + ROWS + 2), np.int32), np.empty((2, count), np.int32),
        np.empty((count + 2, 2), np.int32), starts, children,
    )  # fmt: skip
    starts = np.append(starts[:fronts][::-1], np.int32(count))
    children = children[:fronts][::-1].copy()
    places = np.full(columns * ROWS, -1, np.int32)
    places[nodes] = np.arange(count, dtype=np.int32)
    borders, border_starts = np.empty(32 * count, np.int32), np.zeros(fronts + 1, np.int32)
    tree = Tree(nodes, places, starts, children, borders, border_starts)
    _find_borders(tree, np.full(count + 1, -1, np.int32), np.empty(fronts, np.int32))
    return tree


@kernel
def _lines(node: int) -> tuple[int, int, int, int]:
    """The column, row, falling diagonal and rising diagonal that a node lies on."""
    i: Any = intp(np.uint32(node) // np.uint32(ROWS))
    j = node - i * ROWS
    return i, j, i + j, i - j + ROWS


@kernel
def _sparsest_cut(nodes: Indices, start: int, stop: int, counts: Indices) -> tuple[int, int]:
    """The direction and first line of the cut with the fewest nodes per pair that it parts."""
    i_low, i_high, j_low, j_high = counts.shape[1], 0, ROWS, 0
    for k in range(start, stop):
        i, j, falling, rising = _lines(nodes[uintp(k)])
        i_low, i_high, j_low, j_high = min(i_low, i), max(i_high, i), min(j_low, j), max(j_high, j)
        counts[0, uintp(i)] += 1
        counts[1, uintp(j)] += 1
        counts[2, uintp(falling)] += 1
        counts[3, uintp(rising)] += 1
    lows = (i_low, j_low, i_low + j_low, i_low - j_high + ROWS)
    highs = (i_high, j_high, i_high + j_high, i_high - j_low + ROWS)
    best, best_direction, best_line = np.inf, -1, 0
    for direction in range(4):
        before = 0
        for line in range(lows[direction], highs[direction] + 1):
            on_line, counts[direction, uintp(line)] = counts[direction, uintp(line)], 0
            cut = on_line + counts[direction, uintp(line + 1)]
            pairs = before * (stop - start - before - cut)
            if pairs > 0 and cut + 1 < best * pairs:
                best, best_direction, best_line = (cut + 1) / pairs, direction, line
            before += on_line
    return best_direction, best_line


@kernel
def _cut(
    nodes: Indices, counts: Indices, aside: Indices, regions: Indices, starts: Indices,
    children: Indices,
) -> int:  # fmt: skip
    """Rearrange each region as (half, half, cut), and list the fronts from last to first."""
    regions[0, 0], regions[0, 1] = 0, nodes.size
    waiting, fronts = 1, 0
    while waiting:
        waiting -= 1
        start, stop = regions[waiting, 0], regions[waiting, 1]
        starts[fronts], children[fronts] = start, 0
        fronts += 1
        if stop - start <= _LEAF:
            continue
        direction, line = _sparsest_cut(nodes, start, stop, counts)
        if direction < 0:
            continue
        middle, after, cut = start + 0, 0, 0
        for k in range(start, stop):
            node = nodes[uintp(k)]
            side = _lines(node)[direction] - line
            nodes[uintp(middle)] = aside[0, uintp(after)] = aside[1, uintp(cut)] = node
            middle += side < 0
            after += side > 1
            cut += (side == 0) | (side == 1)
        for k in range(after):
            nodes[uintp(middle + k)] = aside[0, k]
        for k in range(cut):
            nodes[uintp(stop - cut + k)] = aside[1, k]
        starts[fronts - 1], children[fronts - 1] = stop - cut, 2
        regions[waiting, 1] = middle
        regions[waiting + 1, 0], regions[waiting + 1, 1] = middle, stop - cut
        waiting += 2
    return fronts


@kernel
def _note(place: int, stop: int, front: int, seen: Indices, borders: Indices, size: int) -> int:
    """Add `place` to the border if it is new and beyond `stop`. Branches would be mispredicted."""
    new = (place >= stop) & (seen[uintp(place + 1)] != front)
    seen[uintp(place + 1)], borders[uintp(size)] = front, place
    return size + new


@kernel
def _find_borders(tree: Tree, seen: Indices, waiting: Indices) -> None:
    """A front's border is what lies beyond it of its nodes' neighbours and children's borders."""
    nodes, places, starts, children, borders, border_starts = tree
    size, depth = 0, 0
    for front in range(children.size):
        stop = starts[front + 1]
        for _ in range(children[front]):
            depth -= 1
            for k in range(border_starts[waiting[depth]], border_starts[waiting[depth] + 1]):
                size = _note(borders[uintp(k)], stop, front, seen, borders, size)
        for k in range(starts[front], stop):
            for s in range(STENCIL.size):
                size = _note(places[uintp(nodes[k] + STENCIL[s])], stop, front, seen, borders, size)
        border_starts[front + 1] = size
        waiting[depth] = front
        depth += 1
