"""The expander: a rubber membrane, and the cavity that it encloses.

The rubber is incompressible and neo-Hookean. With c1 ≥ c2 the squared principal stretches, its
energy per original area is ½μb·hb·(c1 + c2 + 1/(c1·c2) − 3). A membrane wrinkles rather than
push, so c1 counts as at least 1 and c2 as at least 1/√c1. That makes the energy convex.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.core.kernel import kernel

SLACK_STIFFNESS = 1e-3
"""Slack rubber resists displacement gradients with this share of μb·hb, to give it one shape."""


class Balloon(NamedTuple):
    cells: np.ndarray  # (triangle, 3) nodes
    slopes: np.ndarray  # (triangle, 2, 3) gradients of the shape functions in the triangle's plane
    frames: np.ndarray  # (triangle, 2, 3) that plane's axes at rest
    areas: np.ndarray  # (triangle,) at rest
    wall: float  # μb·hb


def make_balloon(nodes: np.ndarray, cells: np.ndarray, wall: float) -> Balloon:
    edges = nodes[cells[:, 1:]] - nodes[cells[:, :1]]
    frames, in_plane = np.linalg.qr(edges.transpose(0, 2, 1))
    slopes = np.linalg.inv(in_plane).transpose(0, 2, 1) @ np.array([[-1.0, 1, 0], [-1, 0, 1]])
    areas = np.abs(np.linalg.det(in_plane)) / 2
    return Balloon(
        np.ascontiguousarray(cells),
        slopes,
        np.ascontiguousarray(frames.transpose(0, 2, 1)),
        areas,
        float(wall),
    )


@kernel
def _rubber(c1: float, c2: float) -> tuple[float, float, float, float, float, float, float]:
    """Over μb·hb: the energy W, the stresses Si = 2∂W/∂ci, 4∂²W/∂ci∂cj, and (S1 − S2)/(c1 − c2)."""
    if c1 <= 1:
        return 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0
    narrowest = 1 / math.sqrt(c1)
    if c2 <= narrowest:
        s1 = 1 - narrowest / c1
        return (
            (c1 + 2 * narrowest - 3) / 2,
            s1,
            0.0,
            3 * narrowest / c1**2,
            0.0,
            0.0,
            s1 / (c1 - c2),
        )
    c3 = 1 / (c1 * c2)
    energy = (c1 + c2 + c3 - 3) / 2
    return energy, 1 - c3 / c1, 1 - c3 / c2, 4 * c3 / c1**2, 2 * c3**2, 4 * c3 / c2**2, c3**2


@kernel
def balloon_energy(
    balloon: Balloon, x: np.ndarray, gradient: np.ndarray, tangent: np.ndarray
) -> float:
    """The wall's energy. Adds its gradient.

    Unless it is empty, `tangent` receives the second derivative as (triangle, 3, 3, 3, 3).
    """
    cells, slopes = balloon.cells, balloon.slopes
    f, b = np.empty((2, 3)), np.empty((2, 3))
    energy = 0.0
    for t in range(len(cells)):
        weight = balloon.wall * balloon.areas[t]
        c00 = c01 = c11 = 0.0
        for i in range(3):
            for k in range(2):
                f[k, i] = 0.0
                for a in range(3):
                    f[k, i] += slopes[t, k, a] * x[cells[t, a], i]
                moved = f[k, i] - balloon.frames[t, k, i]
                energy += weight * SLACK_STIFFNESS * moved**2 / 2
                for a in range(3):
                    gradient[cells[t, a], i] += weight * SLACK_STIFFNESS * moved * slopes[t, k, a]
            c00 += f[0, i] ** 2
            c01 += f[0, i] * f[1, i]
            c11 += f[1, i] ** 2

        # Turn F's columns, and the slopes, to the principal directions.
        radius = math.sqrt((c00 - c11) ** 2 / 4 + c01**2)
        lead = abs(c00 - c11) / 2 + radius + 1e-100
        cos, sin = (lead, c01) if c00 >= c11 else (c01, lead)
        norm = math.sqrt(cos**2 + sin**2)
        cos, sin = cos / norm, sin / norm
        for i in range(3):
            f[0, i], f[1, i] = cos * f[0, i] + sin * f[1, i], cos * f[1, i] - sin * f[0, i]
            b[0, i] = cos * slopes[t, 0, i] + sin * slopes[t, 1, i]
            b[1, i] = cos * slopes[t, 1, i] - sin * slopes[t, 0, i]
        mean = (c00 + c11) / 2
        stored, s1, s2, w11, w12, w22, shear = _rubber(mean + radius, mean - radius)
        energy += weight * stored

        for a in range(3):
            node = cells[t, a]
            for i in range(3):
                gradient[node, i] += weight * (s1 * b[0, a] * f[0, i] + s2 * b[1, a] * f[1, i])
            if len(tangent) == 0:
                continue
            for i in range(3):
                first, second = b[0, a] * f[0, i], b[1, a] * f[1, i]
                skew = b[0, a] * f[1, i] + b[1, a] * f[0, i]
                for c in range(3):
                    for j in range(3):
                        tangent[t, i, a, j, c] = weight * (
                            (w11 * first + w12 * second) * b[0, c] * f[0, j]
                            + (w12 * first + w22 * second) * b[1, c] * f[1, j]
                            + shear * skew * (b[0, c] * f[1, j] + b[1, c] * f[0, j])
                        )
                    tangent[t, i, a, i, c] += weight * (
                        (s1 + SLACK_STIFFNESS) * b[0, a] * b[0, c]
                        + (s2 + SLACK_STIFFNESS) * b[1, a] * b[1, c]
                    )
    return energy


def stiffen_balloon(balloon: Balloon, amount: float, tangent: np.ndarray) -> None:
    """Add the stiffness that a tension of `amount` times μb·hb would give."""
    weights = amount * balloon.wall * balloon.areas[:, None, None]
    laplacian = weights * (balloon.slopes.transpose(0, 2, 1) @ balloon.slopes)
    for i in range(3):
        tangent[:, i, :, i, :] += laplacian


@kernel
def cavity_volume(cells: np.ndarray, x: np.ndarray, gradient: np.ndarray) -> float:
    """V = ∫ z·nz dA, to which the floor and the mirror planes add nothing. Sets its gradient."""
    gradient[:] = 0
    volume = 0.0
    for t in range(len(cells)):
        heights = x[cells[t, 0], 2] + x[cells[t, 1], 2] + x[cells[t, 2], 2]
        shadow = 0.0
        for a in range(3):
            node, after, before = cells[t, a], cells[t, (a + 1) % 3], cells[t, (a + 2) % 3]
            shadow += x[node, 0] * (x[after, 1] - x[before, 1])
            gradient[node, 0] += heights * (x[after, 1] - x[before, 1]) / 6
            gradient[node, 1] += heights * (x[before, 0] - x[after, 0]) / 6
        for a in range(3):
            gradient[cells[t, a], 2] += shadow / 6
        volume += heights * shadow / 6
    return volume


@kernel
def add_pressure_tangent(
    cells: np.ndarray, x: np.ndarray, pressure: float, tangent: np.ndarray
) -> None:
    """Add the second derivative of −p·V."""
    load = -pressure / 6
    for t in range(len(cells)):
        heights = x[cells[t, 0], 2] + x[cells[t, 1], 2] + x[cells[t, 2], 2]
        for a in range(3):
            after, before = (a + 1) % 3, (a + 2) % 3
            for i, sign in ((0, load), (1, -load)):
                tangent[t, i, a, 1 - i, after] += sign * heights
                tangent[t, i, a, 1 - i, before] -= sign * heights
                lever = sign * (x[cells[t, after], 1 - i] - x[cells[t, before], 1 - i])
                for c in range(3):
                    tangent[t, i, a, 2, c] += lever
                    tangent[t, 2, c, i, a] += lever
