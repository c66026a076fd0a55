"""Where the wall meets the blood."""

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.agents import COLUMNS, LAMINA, Agents
from tissuecast.stent.model.lumen import GRID_MM, REACH_MM, Array

Indices = NDArray[np.intp]


@kernel
def trace(agents: Agents, struts_mm: Array) -> tuple[Array, Indices, Indices]:
    """The walls' heights, the cells on their surface, and the place of every agent.

    A wall's height in a column is that of its innermost disc or strut, so the space behind an
    overhang counts as wall. Heights have shape (2, columns), the lower wall first. An agent's place
    is its wall and column as an index into an array of that shape, flattened.
    """
    # Measured outwards from the axis, so that both walls are treated alike.
    reach = np.full((2, COLUMNS), REACH_MM)
    owner = np.full((2, COLUMNS), -1)
    for strut in struts_mm:
        for column in range(COLUMNS):
            # A column whose centre lies on a strut's edge belongs to it on one side only.
            if -strut[2] <= (column + 0.5) * GRID_MM - strut[0] + 1e-9 < strut[2]:
                reach[int(strut[1] > 0), column] = abs(strut[1]) - strut[3]
    places = np.empty(len(agents), np.intp)
    for i in range(len(agents)):
        a = agents[i]
        wall, x, radius = a["wall"], a["x"], a["radius"]
        out = a["y"] if wall else -a["y"]
        places[i] = wall * COLUMNS + min(max(int(x / GRID_MM), 0), COLUMNS - 1)
        first, last = int((x - radius) / GRID_MM + 0.5), int((x + radius) / GRID_MM + 0.5)
        for column in range(max(first, 0), min(last, COLUMNS)):
            if out - radius < reach[wall, column]:
                half_chord = np.sqrt(max(radius**2 - ((column + 0.5) * GRID_MM - x) ** 2, 0))
                if out - half_chord < reach[wall, column]:
                    reach[wall, column], owner[wall, column] = out - half_chord, i

    exposed, count = np.empty(2 * COLUMNS, np.intp), 0
    seen = np.zeros(len(agents), np.bool_)
    for i in owner.ravel():
        if i >= 0 and not seen[i] and agents[i]["state"] != LAMINA:
            seen[i], exposed[count] = True, i
            count += 1
    for column in range(COLUMNS):
        reach[0, column] *= -1
    return reach, exposed[:count], places
