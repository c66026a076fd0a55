"""The forces on the wall's agents, and their return to rest.

The kernels measure lengths in cell radii R and take the elastic modulus as 1. Single precision is
ample, as forces are balanced to a hundredth of a cell's.
"""

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.agents import CELL_RADIUS_MM, Agents

Singles = NDArray[np.float32]
Pairs = NDArray[np.uint32]

TOLERANCE = 0.01 * np.pi / 4
"""The largest force left on an agent at rest. π/4 is the most that two cells can repel."""

_BOND_STIFFNESS = 0.68  # That of two touching cells at rest.
_STRUT_STIFFNESS = 1.4
_NEAREST_HOME_MM = 0.3
_STRUT_NEIGHBOURS = 2  # A flat face takes the place of two cells in a hexagonal packing.

_SKIN = 0.7  # Pairs this far from touching are listed, so the list outlasts moves of half that.
_LONGEST_MOVE = 0.1
_FIRST_STEP, _LONGEST_STEP = 0.7, 0.9
_MIXING = 0.2
_INTACT_MASS = 3.0  # Bonds make these agents the stiffest, so their mass sets the stable step.
_MOST_STEPS = 3000
_MOST_PAIRS_PER_AGENT = 24
_ENDLESS = 1e6


@kernel
def attraction(squared: f32, first: f32, second: f32) -> f32:
    """The pull between two discs of these radii whose centres are √squared apart.

    With a half the chord where they cross, F = (π/4)·[a − a²·(1/R1 + 1/R2)]: adhesion grows with
    the chord and repulsion with its square. Equal discs rest √3·R apart.
    """
    one, two = first * first, second * second
    excess = squared - one - two
    chord = max((one * two - f32(0.25) * excess * excess) / squared, f32(0))
    chord = min(one, two) if squared < abs(one - two) else chord
    return f32(np.pi / 4) * (np.sqrt(chord) - chord * (first + second) / (first * second))


@kernel
def _bond_length(agents: Agents, i: int, j: int) -> float:
    """The rest length of the spring between two agents that touched in the healthy wall."""
    a, b = agents[i], agents[j]
    if not (a["intact"] and b["intact"]):
        return _ENDLESS
    length = np.sqrt((a["home_x"] - b["home_x"]) ** 2 + (a["home_y"] - b["home_y"]) ** 2)
    return length / CELL_RADIUS_MM if length < a["radius"] + b["radius"] else _ENDLESS


@kernel
def _list_pairs(
    agents: Agents, x: Singles, y: Singles, r: Singles, pairs: Pairs, sizes: Singles
) -> int:
    """Fill `pairs` with the agents near one another, and `sizes` with their radii and bond."""
    n = len(x)
    width = f32(2 * np.sqrt(2) + _SKIN)
    left, bottom, right, top = x[0], y[0], x[0], y[0]
    for i in range(n):
        left, right = min(left, x[i]), max(right, x[i])
        bottom, top = min(bottom, y[i]), max(top, y[i])
    rows = int((top - bottom) / width) + 3
    starts = np.zeros((int((right - left) / width) + 3) * rows + 1, np.uint32)
    box = np.empty(n, np.uint32)
    for i in range(n):
        box[i] = int((x[i] - left) / width) * rows + int((y[i] - bottom) / width) + 1
        starts[box[i]] += 1
    for k in range(1, len(starts)):
        starts[k] += starts[k - 1]
    order, xs, ys, rs = np.empty(n, np.uint32), np.empty(n, f32), np.empty(n, f32), np.empty(n, f32)
    for i in range(n):
        starts[box[i]] -= 1
        p = starts[box[i]]
        order[p], xs[p], ys[p], rs[p] = i, x[i], y[i], r[i]

    count, room = np.uint64(0), np.uint64(pairs.shape[1] - 1)
    for p in range(n):
        i = order[p]
        own, beside = box[i], box[i] + rows
        # The rest of its box and the one above, then the three boxes to its right.
        for half in range(2):
            first = np.uint64(starts[beside - 1]) if half else np.uint64(p + 1)
            for q in range(first, np.uint64(starts[(beside if half else own) + 2])):
                pairs[0, count], pairs[1, count] = i, order[q]
                squared = (xs[p] - xs[q]) ** 2 + (ys[p] - ys[q]) ** 2
                near = squared < (rs[p] + rs[q] + f32(_SKIN)) ** 2
                count = min(count + np.uint64(near), room)
    for k in range(count):
        i, j = pairs[0, k], pairs[1, k]
        sizes[0, k], sizes[1, k], sizes[2, k] = r[i], r[j], _bond_length(agents, i, j)
    return int(count)


@kernel
def _add_pair_forces(
    x: Singles, y: Singles, pairs: Pairs, sizes: Singles, count: int, fx: Singles, fy: Singles
) -> None:
    # Three passes, so that the arithmetic is free of indexed access and vectorises.
    first, second, dx, dy = pairs[0], pairs[1], sizes[3], sizes[4]
    r1, r2, rest = sizes[0], sizes[1], sizes[2]
    for k in range(count):
        dx[k], dy[k] = x[second[k]] - x[first[k]], y[second[k]] - y[first[k]]
    for k in range(count):
        squared = dx[k] * dx[k] + dy[k] * dy[k] + f32(1e-12)
        distance = np.sqrt(squared)
        spring = f32(_BOND_STIFFNESS) * max(distance - rest[k], f32(0))
        pull = (attraction(squared, r1[k], r2[k]) + spring) / distance
        dx[k] *= pull
        dy[k] *= pull
    for k in range(count):
        i, j, along, across = first[k], second[k], dx[k], dy[k]
        fx[i] += along
        fy[i] += across
        fx[j] -= along
        fy[j] -= across


@kernel
def _from_strut(x: f32, y: f32, strut: Singles) -> tuple[f32, f32, f32]:
    """The distance from a strut, negative inside it, and the direction that leads away."""
    dx, dy = x - strut[0], y - strut[1]
    out_x, out_y = abs(dx) - strut[2], abs(dy) - strut[3]
    way_x, way_y = np.copysign(f32(1), dx), np.copysign(f32(1), dy)
    if out_x > 0 and out_y > 0:
        distance = np.sqrt(out_x * out_x + out_y * out_y)
        return distance, way_x * out_x / distance, way_y * out_y / distance
    return (out_x, way_x, f32(0)) if out_x > out_y else (out_y, f32(0), way_y)


@kernel
def _list_strut_pairs(x: Singles, y: Singles, r: Singles, struts: Singles, pairs: Pairs) -> int:
    count = 0
    for s in range(len(struts)):
        for i in range(len(x)):
            apart = max(
                abs(x[i] - struts[s, 0]) - struts[s, 2], abs(y[i] - struts[s, 1]) - struts[s, 3]
            )
            if apart < r[i] + _SKIN:
                pairs[0, count], pairs[1, count] = i, s
                count += 1
    return count


@kernel
def relax(agents: Agents, struts_mm: NDArray[np.float64], reach: float, tolerance: float) -> int:
    """Move the agents until their forces balance, count their neighbours, and return the steps.

    Besides contact and bonds, an agent feels:

    - the hoop force Fy = π·r²·(y0 − y)/y0² of the ring of wall that it stands for. A cell that
      has cycled is no longer held back from the lumen.
    - a push of 1.4·(0.866·r − d) from a strut at distance d.

    The method is FIRE: damped motion, steered along the force and stopped when it goes uphill.

    Args:
        struts_mm: A row per strut: its centre's x and y, its half width and half thickness.
        reach: Agents nearer than this multiple of the sum of their radii are neighbours.
    """
    n = len(agents)
    work = np.zeros((16, n), f32)
    x, y, r, vx, vy, fx, fy = work[0], work[1], work[2], work[3], work[4], work[5], work[6]
    listed_x, listed_y, free_x, free_y = work[7], work[8], work[9], work[10]
    home, hoop, least, most, ease = work[11], work[12], work[13], work[14], work[15]
    for i in range(n):
        a = agents[i]
        x[i], y[i] = a["x"] / CELL_RADIUS_MM, a["y"] / CELL_RADIUS_MM
        r[i], home[i] = a["radius"] / CELL_RADIUS_MM, a["home_y"] / CELL_RADIUS_MM
        ring = max(abs(a["home_y"]), _NEAREST_HOME_MM)
        hoop[i] = np.pi * (min(a["radius"], CELL_RADIUS_MM) / ring) ** 2
        free_x[i], free_y[i] = not a["held_x"], not a["held_y"]
        ease[i] = 1 / _INTACT_MASS if a["intact"] else 1
        least[i] = -_ENDLESS if a["intact"] or a["wall"] else 0
        most[i] = _ENDLESS if a["intact"] or not a["wall"] else 0
    struts = np.empty((len(struts_mm), 4), f32)
    for s in range(len(struts)):
        for k in range(4):
            struts[s, k] = struts_mm[s, k] / CELL_RADIUS_MM
    pairs = np.empty((2, _MOST_PAIRS_PER_AGENT * n), np.uint32)
    sizes = np.empty((5, _MOST_PAIRS_PER_AGENT * n), f32)
    touching = np.empty((2, len(struts) * n), np.uint32)

    step, mixing, downhill = f32(_FIRST_STEP), f32(_MIXING), 0
    stale, steps, count, at_struts = np.int32(1), 0, 0, 0
    while True:
        if stale:
            count = _list_pairs(agents, x, y, r, pairs, sizes)
            at_struts = _list_strut_pairs(x, y, r, struts, touching)
            for i in range(n):
                listed_x[i], listed_y[i] = x[i], y[i]
        for i in range(n):
            fx[i], fy[i] = 0, min(max(hoop[i] * (home[i] - y[i]), least[i]), most[i])
        _add_pair_forces(x, y, pairs, sizes, count, fx, fy)
        for k in range(at_struts):
            i = touching[0, k]
            distance, way_x, way_y = _from_strut(x[i], y[i], struts[touching[1, k]])
            push = _STRUT_STIFFNESS * max(0.866 * r[i] - distance, 0)
            fx[i] += push * way_x
            fy[i] += push * way_y

        power, force, speed, unbalanced = f32(0), f32(0), f32(0), np.int32(0)
        for i in range(n):
            fx[i] *= free_x[i]
            fy[i] *= free_y[i]
            squared = fx[i] * fx[i] + fy[i] * fy[i]
            unbalanced = np.int32(unbalanced + (squared > f32(tolerance**2)))
            force += squared
            power += fx[i] * vx[i] + fy[i] * vy[i]
            speed += vx[i] * vx[i] + vy[i] * vy[i]
        if not unbalanced or steps == _MOST_STEPS:
            if stale:
                break
            stale = np.int32(1)  # Neighbours reach beyond contact, so they need a fresh list.
            continue

        if power >= 0:
            downhill += 1
            keep, steer = f32(1) - mixing, mixing * np.sqrt(speed / force)
            if downhill > 3:
                step, mixing = min(step * f32(1.1), f32(_LONGEST_STEP)), mixing * f32(0.99)
        else:
            keep, steer, mixing, downhill = f32(0), f32(0), f32(_MIXING), 0
            # A rare tight spot is unstable at the usual step, so a long search shortens it.
            step = f32(_FIRST_STEP / (1 + min(steps, 200) / 200))
        stale = np.int32(0)
        for i in range(n):
            kick = steer + step * ease[i]
            u, v = keep * vx[i] + kick * fx[i], keep * vy[i] + kick * fy[i]
            brake = min(f32(1), f32(_LONGEST_MOVE) / (step * np.sqrt(u * u + v * v) + f32(1e-12)))
            vx[i], vy[i] = brake * u, brake * v
        for i in range(n):
            x[i] += step * vx[i]
            y[i] += step * vy[i]
            moved = (x[i] - listed_x[i]) ** 2 + (y[i] - listed_y[i]) ** 2
            stale = np.int32(stale + (moved > f32((_SKIN / 2) ** 2)))
        steps += 1

    for i in range(n):
        a = agents[i]
        a["x"], a["y"], a["neighbours"] = x[i] * CELL_RADIUS_MM, y[i] * CELL_RADIUS_MM, 0
    for k in range(count):
        i, j = pairs[0, k], pairs[1, k]
        near = (x[i] - x[j]) ** 2 + (y[i] - y[j]) ** 2 < (reach * (r[i] + r[j])) ** 2
        agents[i]["neighbours"] += near
        agents[j]["neighbours"] += near
    for k in range(at_struts):
        i = touching[0, k]
        if _from_strut(x[i], y[i], struts[touching[1, k]])[0] < reach * r[i]:
            agents[i]["neighbours"] += _STRUT_NEIGHBOURS
    return steps
