"""The muscle cells' cycle: rest, growth and division."""

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.kernel import kernel
from tissuecast.stent.model.agents import (
    CELL_RADIUS_MM,
    DIVIDING,
    GROWING,
    LENGTH_MM,
    RESTING,
    Agents,
    joined,
)
from tissuecast.stent.model.lumen import Array

_GROWTH_HOURS, _GROWTH_SD_HOURS = 16, 2
_DIVISION_HOURS = 16
_QUIET_END_MM = 0.1
_DAUGHTERS_OFFSET = 0.4  # Of their radius, each way.


def growth_hours(count: int, rng: np.random.Generator) -> Array:
    """The lengths of G1 for `count` cells, in whole hours."""
    return np.maximum(np.floor(rng.normal(_GROWTH_HOURS, _GROWTH_SD_HOURS, count)), 1)


def advance(
    agents: Agents, stopped: NDArray[np.bool_], crowd: int, rng: np.random.Generator
) -> tuple[Agents, bool]:
    """The agents an hour later, and whether any has changed its size or place.

    A cell's area doubles in G1. It rests while it is `stopped` or near an end of the vessel, and
    then goes on from the size that it had. Once it has `crowd` neighbours it rests for good.
    S, G2 and M take 16 hours more and cannot be halted.
    """
    mothers, grew = _tick(agents, stopped, crowd)
    if count := len(mothers):
        agents = joined(agents, agents.take(mothers))
        _split(agents, mothers, rng.uniform(0, 2 * np.pi, count), growth_hours(2 * count, rng))
    return agents, grew or count > 0


@kernel
def _tick(agents: Agents, stopped: NDArray[np.bool_], crowd: int) -> tuple[NDArray[np.intp], bool]:
    mothers, count, grew = np.empty(len(agents), np.intp), 0, False
    for i in range(len(agents)):
        cell = agents[i]
        if cell["state"] == DIVIDING:
            cell["clock"] += 1
            if cell["clock"] == cell["growth_hours"] + _DIVISION_HOURS:
                mothers[count] = i
                count += 1
        elif cell["fertile"]:
            inside = _QUIET_END_MM < cell["x"] < LENGTH_MM - _QUIET_END_MM
            cell["fertile"] = cell["neighbours"] < crowd
            if stopped[i] or not (inside and cell["fertile"]):
                cell["state"] = RESTING
                continue
            cell["clock"] += 1
            cell["radius"] = CELL_RADIUS_MM * np.sqrt(1 + cell["clock"] / cell["growth_hours"])
            cell["state"] = DIVIDING if cell["clock"] == cell["growth_hours"] else GROWING
            cell["intact"], grew = False, True
    return mothers[:count], grew


@kernel
def _split(agents: Agents, mothers: NDArray[np.intp], angles: Array, hours: Array) -> None:
    """Turn each mother and its copy, at the end of `agents`, into two daughters."""
    for k in range(2 * len(mothers)):
        pair, copy = k // 2, k % 2
        cell = agents[len(agents) - len(mothers) + pair if copy else mothers[pair]]
        offset = (2 * copy - 1) * _DAUGHTERS_OFFSET * CELL_RADIUS_MM
        cell["x"] += offset * np.cos(angles[pair])
        cell["y"] += offset * np.sin(angles[pair])
        cell["home_x"], cell["home_y"], cell["radius"] = cell["x"], cell["y"], CELL_RADIUS_MM
        cell["state"], cell["clock"], cell["growth_hours"] = RESTING, 0, hours[k]
