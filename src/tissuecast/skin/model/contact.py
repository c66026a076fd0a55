"""Frictionless contact between the skin's underside and the balloon.

Each Gauss point of the underside is kept a stand-off away from the balloon by a penalty. It feels
the balloon as the quadratic B-spline surface whose control points are the balloon's nodes. That
surface has no facets for sliding skin to catch on, so the energy has a continuous gradient and
results vary smoothly with the inputs.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.skin.model.mesh import STAND_OFF_MM, Mesh, quadrilaterals
from tissuecast.skin.model.solid import CORNERS

PAIR_NODES = 13
"""A contact couples the four nodes of a face of skin to nine of the balloon."""


class Contact(NamedTuple):
    faces: np.ndarray  # (point, 4) nodes of the skin
    shares: np.ndarray  # (point, 4) their shape functions at the point
    springs: np.ndarray  # (point,) penalty stiffness in N/mm
    net: np.ndarray  # (u, v) nodes of the balloon, with one more row on every side
    mirror: np.ndarray  # (u, v, 3) −1 where such a row is a reflection
    feet: np.ndarray  # (point, 2) the (u, v) last found nearest: where the next search starts


def make_contact(mesh: Mesh, areas: np.ndarray, penalty: float) -> Contact:
    """`areas` are those of the underside's Gauss points, and `penalty` is in MPa/mm."""
    faces = quadrilaterals(mesh.skin[:, :, 0]).reshape(-1, 4)
    corners = CORNERS[:4, :2]
    shares = (1 + corners[:, None] * corners / math.sqrt(3)).prod(axis=2) / 4
    net = np.pad(mesh.balloon, 1, mode="edge")
    mirror = np.ones((*net.shape, 3))
    net[:, 0], mirror[:, 0, 1] = net[:, 2], -1
    if mesh.quarter:
        net[0], mirror[0, :, 0] = net[2], -1
    return Contact(
        np.repeat(faces, 4, axis=0),
        np.tile(shares, (len(faces), 1)),
        penalty * areas.ravel(),
        net,
        mirror,
        np.zeros((areas.size, 2)),
    )


@kernel
def _skin_points(contact: Contact, x: np.ndarray) -> np.ndarray:
    points = np.zeros((len(contact.faces), 3))
    for p in range(len(points)):
        for a in range(4):
            for i in range(3):
                points[p, i] += contact.shares[p, a] * x[contact.faces[p, a], i]
    return points


@kernel
def _control_points(contact: Contact, x: np.ndarray) -> np.ndarray:
    control = contact.mirror.copy()
    for u in range(control.shape[0]):
        for v in range(control.shape[1]):
            for i in range(3):
                control[u, v, i] *= x[contact.net[u, v], i]
    return control


@kernel
def _nearest(middles: np.ndarray, points: np.ndarray, p: int) -> int:
    """Which column of `middles` is nearest to point p."""
    nearest, least = 0, math.inf
    for cell in range(middles.shape[1]):
        distance = 0.0
        for i in range(3):
            distance += (points[p, i] - middles[i, cell]) ** 2
        if distance < least:
            nearest, least = cell, distance
    return nearest


@kernel
def restart_search(contact: Contact, x: np.ndarray) -> None:
    """Start each point's search afresh, from the middle of the nearest cell of the balloon."""
    points, control = _skin_points(contact, x), _control_points(contact, x)
    columns = control.shape[1] - 3
    middles = np.empty((3, (control.shape[0] - 3) * columns))
    for cell in range(middles.shape[1]):
        u, v = cell // columns + 1, cell % columns + 1
        for i in range(3):
            pair = control[u, v, i] + control[u + 1, v + 1, i]
            middles[i, cell] = (pair + control[u + 1, v, i] + control[u, v + 1, i]) / 4
    for p in range(len(points)):
        nearest = _nearest(middles, points, p)
        u, v = nearest // columns + 0.5, nearest % columns + 0.5
        if max(abs(u - contact.feet[p, 0]), abs(v - contact.feet[p, 1])) > 1:
            contact.feet[p, 0], contact.feet[p, 1] = u, v


@kernel
def _basis(u: float) -> tuple[int, tuple[float, float, float], tuple[float, float, float]]:
    """The first of the three rows that shape the surface at u, and their weights and slopes."""
    row = int(u + 0.5)
    t = u - row
    return row, ((0.5 - t) ** 2 / 2, 0.75 - t * t, (0.5 + t) ** 2 / 2), (t - 0.5, -2 * t, 0.5 + t)


@kernel
def _locate(
    control: np.ndarray, points: np.ndarray, feet: np.ndarray, p: int, frame: np.ndarray
) -> tuple[float, float, float, float]:
    """Find the surface's nearest point to point p, by Newton's method from its last foot.

    Returns the signed gap and the curvatures b_uu, b_uv, b_vv. The rows of `frame` receive the
    two tangents and the outward normal. The gap is infinite if the point is clearly free.
    """
    u, v = feet[p, 0], feet[p, 1]
    last_u, last_v = control.shape[0] - 3, control.shape[1] - 3
    for _ in range(30):
        row, wu, su = _basis(u)
        column, wv, sv = _basis(v)
        auu = auv = avv = ru = rv = 0.0
        for i in range(3):
            s = tu = tv = kuu = kuv = kvv = 0.0
            for a in range(3):
                c0, c1 = control[row + a, column, i], control[row + a, column + 1, i]
                c2 = control[row + a, column + 2, i]
                value, slope = wv[0] * c0 + wv[1] * c1 + wv[2] * c2, sv[0] * c0 + sv[1] * c1
                slope += sv[2] * c2
                s += wu[a] * value
                tu += su[a] * value
                tv += wu[a] * slope
                kuu += (-2.0 if a == 1 else 1.0) * value
                kuv += su[a] * slope
                kvv += wu[a] * (c0 - 2 * c1 + c2)
            r = points[p, i] - s
            frame[0, i], frame[1, i], frame[3, i] = tu, tv, r
            frame[4, i], frame[5, i], frame[6, i] = kuu, kuv, kvv
            auu, auv, avv = auu + tu * tu, auv + tu * tv, avv + tv * tv
            ru, rv = ru + r * tu, rv + r * tv
        metric = auu * avv - auv * auv + 1e-30
        scale = 1 / math.sqrt(metric)
        gap = buu = buv = bvv = huu = huv = hvv = 0.0
        for i in range(3):
            j, k = (i + 1) % 3, (i + 2) % 3
            n = (frame[0, j] * frame[1, k] - frame[0, k] * frame[1, j]) * scale
            frame[2, i], r = n, frame[3, i]
            gap += n * r
            buu, buv, bvv = buu + n * frame[4, i], buv + n * frame[5, i], bvv + n * frame[6, i]
            huu, huv, hvv = huu + r * frame[4, i], huv + r * frame[5, i], hvv + r * frame[6, i]
        if gap > 2 * STAND_OFF_MM and (ru * ru * avv + rv * rv * auu) < 0.25 * gap**2 * metric:
            break
        huu, huv, hvv = auu - huu, auv - huv, avv - hvv
        determinant = huu * hvv - huv * huv
        if huu <= 0 or determinant < 0.1 * metric:
            huu, huv, hvv, determinant = auu, auv, avv, metric
        du, dv = (hvv * ru - huv * rv) / determinant, (huu * rv - huv * ru) / determinant
        size = max(abs(du), abs(dv))
        if size < 1e-6:
            feet[p, 0], feet[p, 1] = u, v
            return gap, buu, buv, bvv
        damping = min(1.0, 0.5 / size)
        next_u = min(max(u + damping * du, 0.0), last_u)
        next_v = min(max(v + damping * dv, 0.0), last_v)
        if abs(next_u - u) + abs(next_v - v) < 1e-7:  # Held at the surface's edge.
            break
        u, v = next_u, next_v
    feet[p, 0], feet[p, 1] = u, v
    return math.inf, 0.0, 0.0, 0.0


@kernel
def _up(faces: np.ndarray, x: np.ndarray, p: int, i: int) -> float:
    """Component i of a face's normal, whose length is twice its area."""
    a, b, c, d = faces[p, 0], faces[p, 1], faces[p, 2], faces[p, 3]
    j, k = (i + 1) % 3, (i + 2) % 3
    return (x[c, j] - x[a, j]) * (x[d, k] - x[b, k]) - (x[c, k] - x[a, k]) * (x[d, j] - x[b, j])


@kernel
def _faces_skin(faces: np.ndarray, x: np.ndarray, p: int, frame: np.ndarray) -> bool:
    """Whether the two normals are within 45°. A fold in the balloon only seems to enclose skin."""
    alignment = size = 0.0
    for i in range(3):
        up = _up(faces, x, p, i)
        alignment, size = alignment + up * frame[2, i], size + up * up
    return alignment > 0.7 * math.sqrt(size)


@kernel
def stands_through(faces: np.ndarray, nodes: np.ndarray, x: np.ndarray) -> bool:
    """Whether any of the `nodes` is well above the nearest of the `faces`."""
    middles = np.zeros((3, len(faces)))
    for face in range(len(faces)):
        for a in range(4):
            for i in range(3):
                middles[i, face] += x[faces[face, a], i] / 4
    for node in nodes:
        face, height, size = _nearest(middles, x, node), 0.0, 0.0
        for i in range(3):
            up = _up(faces, x, face, i)
            height, size = height + up * (x[node, i] - middles[i, face]), size + up * up
        # The nodes of a curved surface stand a little above the flat faces that touch it.
        if height > 0.5 * size**0.75:
            return True
    return False


@kernel
def contact_energy(
    contact: Contact, x: np.ndarray, gradient: np.ndarray, pairs: np.ndarray, tangent: np.ndarray
) -> tuple[float, int]:
    """The penalty's energy, and how many points touch. Adds the energy's gradient.

    Unless `tangent` is empty, each point that touches puts its nodes in the next row of `pairs`
    and its second derivative, as (3, 13, 3, 13), in the next block of `tangent`.
    """
    points, control = _skin_points(contact, x), _control_points(contact, x)
    frame, modes = np.empty((7, 3)), np.zeros((5, 3 * PAIR_NODES))
    energy, touching = 0.0, 0
    for p in range(len(points)):
        gap, buu, buv, bvv = _locate(control, points, contact.feet, p, frame)
        depth = STAND_OFF_MM - gap
        # Skin that only rests on the balloon counts as touching, or a fill would ignore it.
        if depth < -1e-9 or not _faces_skin(contact.faces, x, p, frame):
            continue
        force = contact.springs[p] * depth
        energy += force * depth / 2
        row, wu, su = _basis(contact.feet[p, 0])
        column, wv, sv = _basis(contact.feet[p, 1])
        for i in range(3):
            push = force * frame[2, i]
            for a in range(4):
                gradient[contact.faces[p, a], i] -= push * contact.shares[p, a]
            for a in range(3):
                for b in range(3):
                    weight = wu[a] * wv[b] * contact.mirror[row + a, column + b, i]
                    gradient[contact.net[row + a, column + b], i] += push * weight
        if len(tangent):
            for a in range(PAIR_NODES):
                m, n = max(a - 4, 0) // 3, max(a - 4, 0) % 3
                on_skin = a < 4
                node = contact.faces[p, a] if on_skin else contact.net[row + m, column + n]
                pairs[touching, a] = node
                for i in range(3):
                    sign = 0.0 if on_skin else contact.mirror[row + m, column + n, i]
                    weight = contact.shares[p, a] if on_skin else -sign * wu[m] * wv[n]
                    slot = i * PAIR_NODES + a
                    for k in range(3):
                        modes[k, slot] = weight * frame[k, i]
                    modes[3, slot] = sign * su[m] * wv[n] * frame[2, i]
                    modes[4, slot] = sign * wu[m] * sv[n] * frame[2, i]
            block = tangent[touching].reshape(3 * PAIR_NODES, 3 * PAIR_NODES)
            _pair_tangent(modes, frame, gap, buu, buv, bvv, contact.springs[p], force, block)
        touching += 1
    return energy, touching


@kernel
def _pair_tangent(
    modes: np.ndarray,
    frame: np.ndarray,
    gap: float,
    buu: float,
    buv: float,
    bvv: float,
    spring: float,
    force: float,
    block: np.ndarray,
) -> None:
    """spring·δg·δg − force·δ²g, where −δ²g = q·a⁻¹bA⁻¹q + 2q·A⁻¹e + g·e·A⁻¹e and A = a − g·b.

    The `modes` are the sliding q along each tangent, δg, and the tilt e of each tangent.
    """
    auu = auv = avv = 0.0
    for i in range(3):
        auu += frame[0, i] ** 2
        auv += frame[0, i] * frame[1, i]
        avv += frame[1, i] ** 2
    huu, huv, hvv = auu - gap * buu, auv - gap * buv, avv - gap * bvv
    scale = force / (huu * hvv - huv * huv)
    iuu, iuv, ivv = hvv * scale, -huv * scale, huu * scale
    metric = auu * avv - auv * auv
    kuu = (avv * (buu * iuu + buv * iuv) - auv * (buv * iuu + bvv * iuv)) / metric
    kuv = (avv * (buu * iuv + buv * ivv) - auv * (buv * iuv + bvv * ivv)) / metric
    kvv = (auu * (buv * iuv + bvv * ivv) - auv * (buu * iuv + buv * ivv)) / metric
    for r in range(len(block)):
        qu, qv, eu, ev = modes[0, r], modes[1, r], modes[3, r], modes[4, r]
        c0 = kuu * qu + kuv * qv + iuu * eu + iuv * ev
        c1 = kuv * qu + kvv * qv + iuv * eu + ivv * ev
        c2 = spring * modes[2, r]
        c3 = iuu * (qu + gap * eu) + iuv * (qv + gap * ev)
        c4 = iuv * (qu + gap * eu) + ivv * (qv + gap * ev)
        for c in range(len(block)):
            sliding = c0 * modes[0, c] + c1 * modes[1, c]
            block[r, c] = sliding + c2 * modes[2, c] + c3 * modes[3, c] + c4 * modes[4, c]
