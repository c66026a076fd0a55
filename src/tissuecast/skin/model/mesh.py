"""Meshes of the skin and the balloon: a quarter of each or, for a crescent, a half."""

from dataclasses import dataclass

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.outlines import Sides, outline
from tissuecast.skin.model.tissue import Skin

STAND_OFF_MM = 1.0
"""The wall's thickness: the skin rests this far from the surface that bounds the cavity."""

MOST_ELEMENTS = 15_000
"""Of the meshed part of the skin. Their stiffness matrix takes about 1 GB."""

_MIDDLE_SIZE = 0.7
"""Of elements under the top of the dome, which stretch most, over the mean size."""


@dataclass(frozen=True, kw_only=True)
class Resolution:
    """How finely a run is resolved. No count depends on the tissue, so outputs never jump.

    Attributes:
        refinement: Multiplies the number of elements in each direction of the plane.
        layers: Of elements through the skin.
        steps_per_week: Time steps in a hold of seven days.
    """

    refinement: float = 1.0
    layers: int = 2
    steps_per_week: int = 4

    def __post_init__(self) -> None:
        limits = {"refinement": (0.5, 4), "layers": (1, 6), "steps_per_week": (1, 1000)}
        for name, (low, high) in limits.items():
            value = getattr(self, name)
            whole = name != "refinement"
            if not isinstance(value, int if whole else int | float) or not low <= value <= high:
                kind = "a whole number" if whole else "a number"
                raise InputError(f"{name} is {value!r}; expected {kind} from {low} to {high}.")


@dataclass(frozen=True)
class Mesh:
    """Skin and balloon in one list of nodes. The floor is z = 0.

    Attributes:
        nodes: (node, 3) positions at rest, in mm.
        fixed: (node, 3) true where that displacement is zero.
        skin: (across, along, through) node numbers of the skin, underside first.
        balloon: (across, along) node numbers of the balloon's top and sides.
        triangles: (triangle, 3) of the balloon, facing outwards.
        over_base: The skin's columns of elements that start over the base.
        quarter: Whether x = 0 is a mirror. y = 0 always is.
    """

    nodes: np.ndarray
    fixed: np.ndarray
    skin: np.ndarray
    balloon: np.ndarray
    triangles: np.ndarray
    over_base: tuple[slice, slice]
    quarter: bool

    @property
    def copies(self) -> int:
        """How many mirror images make up the whole."""
        return 4 if self.quarter else 2


def build_mesh(expander: Expander, tissue: Skin, resolution: Resolution) -> Mesh:
    """Flat skin, clamped at its margin, resting on an empty expander."""
    quarter = outline(expander, np.zeros(2)).left is None
    slenderness = (expander.along_mm / expander.across_mm) ** 0.6

    def count(elements: float) -> int:
        return round(elements * resolution.refinement)

    def cells(in_half_width: int) -> tuple[int, int]:
        return count(in_half_width) * (1 if quarter else 2), count(in_half_width * slenderness)

    # The skin bends sharply at its clamp, so the rings crowd towards it.
    rings = 1 - np.linspace(1, 0, count(4) + 1)[1:] ** 1.6
    offsets = rings[:, None] * tissue.margins_mm
    plan, _ = _grid(expander, cells(6), offsets, offsets, _MIDDLE_SIZE)
    if (elements := plan[1:, 1:, 0].size * resolution.layers) > MOST_ELEMENTS:
        raise InputError(
            f"This resolution gives {elements:,} elements; expected at most {MOST_ELEMENTS:,}. "
            "Lower its refinement or its layers."
        )
    height = expander.empty_height_mm
    levels = height + STAND_OFF_MM + np.linspace(0, tissue.thickness_mm, resolution.layers + 1)
    skin_nodes = extrude(plan, levels)

    # A box curves most at its edges. A crescent's tips hardly rise, and its middle does the work.
    drops = np.linspace(0, 1, count(2) + 1)
    spread = drops[1:, None] * [height, height]
    top, ring = _grid(expander, cells(8), 0 * spread, spread, 1.0 if quarter else _MIDDLE_SIZE)
    balloon_nodes = np.dstack([top, height * (1 - drops[ring])])

    nodes = np.vstack([skin_nodes.reshape(-1, 3), balloon_nodes.reshape(-1, 3)])
    skin = np.arange(skin_nodes.size // 3).reshape(skin_nodes.shape[:3])
    balloon = skin.size + np.arange(ring.size).reshape(ring.shape)
    fixed = np.zeros(nodes.shape, bool)
    for grid in (skin, balloon):
        fixed[grid[-1]] = fixed[grid[:, -1]] = fixed[grid[:, 0], 1] = True
        fixed[grid[0], 0 if quarter else slice(None)] = True
    over_base = slice(0 if quarter else len(rings), -len(rings)), slice(0, -len(rings))
    return Mesh(nodes, fixed, skin, balloon, _triangles(balloon, quarter), over_base, quarter)


def extrude(plan: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Stack an (across, along, 2) grid at each height, giving (across, along, through, 3)."""
    return np.stack([np.dstack([plan, np.full(plan.shape[:2], z)]) for z in levels], axis=2)


def quadrilaterals(grid: np.ndarray) -> np.ndarray:
    """The corners of each cell of a grid, anticlockwise, along a new last axis."""
    return np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], axis=-1)


def hexahedra(grid: np.ndarray) -> np.ndarray:
    """(element, 8) node numbers of a three-dimensional grid, in VTK's order."""
    faces = quadrilaterals(grid)
    return np.concatenate([faces[:, :, :-1], faces[:, :, 1:]], axis=-1).reshape(-1, 8)


def _triangles(grid: np.ndarray, quarter: bool) -> np.ndarray:
    """Each cell is cut towards the nearest corner, so that the box's upright edges stay sharp."""
    cells = quadrilaterals(grid)
    if not quarter:
        left = len(cells) // 2
        cells[:left] = np.roll(cells[:left], 1, axis=-1)
    return cells[..., [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)


def _grid(
    expander: Expander,
    cells: tuple[int, int],
    offsets: np.ndarray,
    spread: np.ndarray,
    grading: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A grid that fills the base, with a ring of nodes round it at each of `offsets`.

    Nodes are spaced along each ring as they would be on a rectangle widened by `spread`. Cells in
    the middle of the base are `grading` times the mean size.
    Returns their (x, y), and the ring that each is on, which is 0 within the base.
    """
    base = outline(expander, np.zeros(2))
    quarter, rings = base.left is None, len(offsets)
    u = np.linspace(0 if quarter else -1, 1, cells[0] + 1)
    v = np.linspace(0, 1, cells[1] + 1)
    u, v = (grading * t + (1 - grading) * t**3 for t in (u, v))
    u = (u - u[0]) / (1 - u[0])
    across, along = u * _lengths(base.top)[-1], v * _lengths(base.right)[-1]
    first = 0 if quarter else rings
    across = np.concatenate([-spread[::-1, 0][:first], across, across[-1] + spread[:, 0]])
    along = np.concatenate([along, along[-1] + spread[:, 1]])

    plan = np.zeros((len(across), len(along), 2))
    ring_of = np.zeros(plan.shape[:2], int)
    for ring in range(rings, -1, -1):
        sides: Sides = outline(expander, offsets[ring - 1]) if ring else base
        i = slice(max(first - ring, 0), first + cells[0] + ring + 1)
        j = slice(0, cells[1] + ring + 1)
        block = plan[i, j]
        ring_of[i, j] = ring
        block[:, -1] = _along(sides.top, across[i])
        block[-1] = _along(sides.right, along[j])
        left = np.array([[0, 0], sides.top[0]]) if sides.left is None else sides.left
        block[0] = _along(left, along[j])
    _fill(block, u[:, None, None], v[:, None])
    return plan, ring_of


def _fill(block: np.ndarray, u: np.ndarray, v: np.ndarray) -> None:
    """Place a block's inner nodes from its left, top and right sides: a Coons patch."""
    ruled = (1 - u) * block[:1] + u * block[-1:]
    block[:] = ruled + v * (block[:, -1:] - ruled[:, -1:])


def _lengths(line: np.ndarray) -> np.ndarray:
    return np.append(0, np.cumsum(np.hypot(*np.diff(line, axis=0).T)))


def _along(line: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Points from one end of a polyline to the other, spaced in proportion to `spacing`."""
    lengths = _lengths(line)
    wanted = (spacing - spacing[0]) / (spacing[-1] - spacing[0]) * lengths[-1]
    return np.column_stack([np.interp(wanted, lengths, axis) for axis in line.T])
