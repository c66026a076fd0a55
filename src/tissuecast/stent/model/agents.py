"""The discs that make up the artery's wall: muscle cells and the inner elastic lamina."""

import numpy as np
from numpy.typing import NDArray

LENGTH_MM = 1.5
COLUMNS = 150
LUMEN_MM = 1.0
CELL_RADIUS_MM = 0.015

LAMINA, RESTING, GROWING, DIVIDING = range(4)
"""An agent's state. A cell rests in G0, grows in G1, and is dividing in S, G2 and M."""

AGENT = np.dtype(
    [
        ("x", "f8"),  # Along the vessel, in mm
        ("y", "f8"),  # From the axis
        ("radius", "f8"),
        ("home_x", "f8"),  # Where it stood before stenting, or was born
        ("home_y", "f8"),
        ("wall", "u1"),  # 0 below the axis, 1 above
        ("state", "u1"),
        ("neighbours", "u1"),
        ("clock", "u1"),  # Hours spent in its present cycle, rest left out
        ("growth_hours", "u1"),  # The length of its G1
        ("fertile", "?"),  # Whether it may still enter the cycle
        ("intact", "?"),  # Whether it has never cycled, and keeps its bonds
        ("covered", "?"),  # By endothelium
        ("held_x", "?"),
        ("held_y", "?"),
    ],
    align=True,
)
Agents = NDArray[np.void]

_ROWS, _CELLS_IN_ROW = 5, 58
_FIRST_ROW_MM = 0.528
_SPACING_MM = 3**0.5 * CELL_RADIUS_MM
_LAMINA_RADIUS_MM = 0.533 * CELL_RADIUS_MM
_LAMINA_DISTANCE_MM = 1.3416 * CELL_RADIUS_MM  # Where its force on its cell is zero.


def upper_wall() -> Agents:
    """The healthy wall above the axis: hexagonal rows of cells, lined with the lamina."""
    row, place = np.divmod(np.arange(_ROWS * _CELLS_IN_ROW), _CELLS_IN_ROW)
    cells = np.zeros(len(row), AGENT)
    cells["x"] = LENGTH_MM / 2 + (place - (_CELLS_IN_ROW - 1) / 2 + row % 2 / 2) * _SPACING_MM
    cells["y"] = _FIRST_ROW_MM + 1.5 * CELL_RADIUS_MM * row
    cells["radius"], cells["state"] = CELL_RADIUS_MM, RESTING
    cells["held_x"] = (place == 0) | (place == _CELLS_IN_ROW - 1)
    cells["fertile"] = row < _ROWS - 1

    lamina = np.repeat(cells[row == 0], 2)
    lamina["x"] += np.tile([-1, 1], _CELLS_IN_ROW) * _SPACING_MM / 4
    lamina["y"] -= np.sqrt(_LAMINA_DISTANCE_MM**2 - (_SPACING_MM / 4) ** 2)
    lamina["radius"], lamina["state"], lamina["fertile"] = _LAMINA_RADIUS_MM, LAMINA, False

    wall = joined(cells, lamina)
    wall["home_x"], wall["home_y"], wall["wall"], wall["intact"] = wall["x"], wall["y"], 1, True
    return wall


def mirrored(wall: Agents) -> Agents:
    """The wall on the other side of the axis."""
    other = wall.copy()
    other["y"], other["home_y"], other["wall"] = -wall["y"], -wall["home_y"], 1 - wall["wall"]
    return other


def joined(first: Agents, second: Agents) -> Agents:
    # As bytes, since NumPy joins records field by field, which is ten times slower.
    return np.concatenate([first.view(np.uint8), second.view(np.uint8)]).view(AGENT)
