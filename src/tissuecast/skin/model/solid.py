"""Growing neo-Hookean skin in eight-node hexahedra.

With the normal N along z, Fg = √θg·(I − N⊗N) + N⊗N and Je = J/θg. The energy per original
volume is θg·ψ, where ψ = ½μ(tr be − 3 − 2 ln Je) + ½λ(ln Je)². The μ term is integrated at eight
Gauss points and the λ term at the centre, so nearly incompressible skin does not lock.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.core.kernel import kernel

CORNERS = np.array([[x, y, z] for z in (-1, 1) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])
_CENTRE = 8

Vector = tuple[float, float, float]


class Solid(NamedTuple):
    """Elements and their quadrature: eight Gauss points, then the centre."""

    cells: np.ndarray  # (element, 8) nodes
    slopes: np.ndarray  # (element, 9, 3, 8) reference gradients of the shape functions
    volumes: np.ndarray  # (element, 9) weights in mm³
    shear: float  # μ
    lame: float  # λ


def make_solid(nodes: np.ndarray, cells: np.ndarray, shear: float, lame: float) -> Solid:
    points = np.vstack([CORNERS / math.sqrt(3), np.zeros(3)])
    factors = 1 + points[:, None] * CORNERS
    local = (factors.prod(axis=2, keepdims=True) / factors * CORNERS / 8).transpose(0, 2, 1)
    jacobians = local @ nodes[cells][:, None]
    volumes = np.linalg.det(jacobians)
    volumes[:, _CENTRE] = volumes[:, :_CENTRE].sum(axis=1)
    slopes = np.ascontiguousarray(np.linalg.inv(jacobians) @ local)
    return Solid(np.ascontiguousarray(cells), slopes, volumes, float(shear), float(lame))


@kernel
def _gather(x: np.ndarray, cells: np.ndarray, element: int, corners: np.ndarray) -> None:
    for a in range(8):
        for i in range(3):
            corners[i, a] = x[cells[element, a], i]


@kernel
def _column(corners: np.ndarray, slopes: np.ndarray, element: int, point: int, k: int) -> Vector:
    """Column k of the deformation gradient F."""
    x = y = z = 0.0
    for a in range(8):
        slope = slopes[element, point, k, a]
        x += corners[0, a] * slope
        y += corners[1, a] * slope
        z += corners[2, a] * slope
    return x, y, z


@kernel
def _cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@kernel
def _dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@kernel
def area_stretch(solid: Solid, x: np.ndarray) -> np.ndarray:
    """θ = |cof(F)·N| at each (element, Gauss point)."""
    cells, slopes = solid.cells, solid.slopes
    stretch, corners = np.empty((len(cells), 8)), np.empty((3, 8))
    for element in range(len(cells)):
        _gather(x, cells, element, corners)
        for point in range(8):
            across = _column(corners, slopes, element, point, 0)
            normal = _cross(across, _column(corners, slopes, element, point, 1))
            stretch[element, point] = math.sqrt(_dot(normal, normal))
    return stretch


@kernel
def solid_energy(
    solid: Solid, x: np.ndarray, growth: np.ndarray, gradient: np.ndarray, tangent: np.ndarray
) -> float:
    """The strain energy, or infinity if an element is inside out. Adds its gradient.

    `growth` is θg at each (element, Gauss point). Unless it is empty, `tangent` receives each
    element's second derivative at frozen growth, as (element, 3, 8, 3, 8). With ga = F⁻ᵀ∇Na it is
    θg·[μ δij ∇Na·Cg⁻¹∇Nb + λ gai gbj − (λ ln Je − μ) gaj gbi].
    """
    cells, slopes, volumes = solid.cells, solid.slopes, solid.volumes
    corners, forces, g = np.empty((3, 8)), np.empty((3, 8)), np.empty((9, 3, 8))
    twist = np.empty(9)
    energy = 0.0
    for element in range(len(cells)):
        _gather(x, cells, element, corners)
        forces[:] = 0
        grown_volume = 0.0
        for point in range(9):
            f0 = _column(corners, slopes, element, point, 0)
            f1 = _column(corners, slopes, element, point, 1)
            f2 = _column(corners, slopes, element, point, 2)
            c0, c1, c2 = _cross(f1, f2), _cross(f2, f0), _cross(f0, f1)
            jacobian = _dot(f0, c0)
            if not jacobian > 0:
                return math.inf
            if point < _CENTRE:
                grown = growth[element, point]
                grown_volume += volumes[element, point] * grown
                in_plane = solid.shear * volumes[element, point]
                through = in_plane * grown
                energy += in_plane * (_dot(f0, f0) + _dot(f1, f1)) / 2
                energy += through * ((_dot(f2, f2) - 3) / 2 - math.log(jacobian / grown))
                twist[point] = through
            else:
                in_plane = through = 0.0
                strain = math.log(jacobian * volumes[element, point] / grown_volume)
                energy += solid.lame * grown_volume * strain**2 / 2
                twist[point] = -solid.lame * grown_volume * strain
            pull = twist[point] / jacobian
            for i in range(3):
                p0 = in_plane * f0[i] - pull * c0[i]
                p1 = in_plane * f1[i] - pull * c1[i]
                p2 = through * f2[i] - pull * c2[i]
                for a in range(8):
                    forces[i, a] += (
                        p0 * slopes[element, point, 0, a]
                        + p1 * slopes[element, point, 1, a]
                        + p2 * slopes[element, point, 2, a]
                    )
            if len(tangent):
                for i in range(3):
                    for a in range(8):
                        g[point, i, a] = (
                            c0[i] * slopes[element, point, 0, a]
                            + c1[i] * slopes[element, point, 1, a]
                            + c2[i] * slopes[element, point, 2, a]
                        ) / jacobian
        for a in range(8):
            for i in range(3):
                gradient[cells[element, a], i] += forces[i, a]
        if len(tangent):
            _volumetric_tangent(g, twist, solid.lame * grown_volume, tangent[element])
    if len(tangent):
        stiffen_solid(solid, growth, 1.0, tangent)
    return energy


@kernel
def _volumetric_tangent(g: np.ndarray, twist: np.ndarray, bulk: float, block: np.ndarray) -> None:
    """Set `block` to bulk·gai·gbj at the centre, plus the sum over points of twist·gaj·gbi."""
    rows, weighted = g.reshape(9, 24), np.empty((9, 24))
    for point in range(9):
        for slot in range(24):
            weighted[point, slot] = twist[point] * rows[point, slot]
    crossed = np.dot(weighted.T, rows).reshape(3, 8, 3, 8)
    for i in range(3):
        for a in range(8):
            swell = bulk * g[_CENTRE, i, a]
            for j in range(3):
                for b in range(8):
                    block[i, a, j, b] = swell * g[_CENTRE, j, b] + crossed[j, a, i, b]


@kernel
def stiffen_solid(solid: Solid, growth: np.ndarray, amount: float, tangent: np.ndarray) -> None:
    """Add `amount` times the tangent's first term, which is positive definite."""
    slopes = solid.slopes.reshape(-1, 27, 8)
    weighted, term = np.empty((24, 8)), np.empty((8, 8))
    for element in range(len(slopes)):
        for point in range(8):
            weight = amount * solid.shear * solid.volumes[element, point]
            for k in range(3):
                factor = weight * growth[element, point] if k == 2 else weight
                for a in range(8):
                    weighted[3 * point + k, a] = factor * slopes[element, 3 * point + k, a]
        np.dot(weighted.T, slopes[element, :24], term)
        for i in range(3):
            for a in range(8):
                for b in range(8):
                    tangent[element, i, a, i, b] += term[a, b]
