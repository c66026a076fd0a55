"""An old factorisation, kept useful by the limited-memory BFGS update."""

import math

import numpy as np

from tissuecast.core.kernel import kernel
from tissuecast.skin.model.envelope import Factor, solve

_MEMORY = 12


class InverseTangent:
    """K⁻¹ as it was factorised, corrected by how the forces changed over the latest steps."""

    def __init__(self, factor: Factor, coordinates: int) -> None:
        self._factor = factor
        self._steps, self._changes = np.empty((2, _MEMORY, coordinates))
        self._updates = 0

    def learn(self, step: np.ndarray, change: np.ndarray) -> None:
        curvature = np.vdot(step, change)
        if curvature > 0:
            slot = self._updates % _MEMORY
            self._steps[slot] = step.ravel() / math.sqrt(curvature)
            self._changes[slot] = change.ravel() / math.sqrt(curvature)
            self._updates += 1

    def times(self, forces: np.ndarray) -> np.ndarray:
        slots = np.arange(max(self._updates - _MEMORY, 0), self._updates) % _MEMORY
        work = forces.copy()
        shares = _sweep(self._steps, self._changes, slots[::-1].copy(), np.zeros(_MEMORY), work)
        work = solve(self._factor, work)
        _sweep(self._changes, self._steps, slots, shares, work)
        return work


@kernel
def _sweep(
    probes: np.ndarray, moves: np.ndarray, slots: np.ndarray, shares: np.ndarray, work: np.ndarray
) -> np.ndarray:
    """Either loop of the two-loop recursion: work −= (probe·work − share)·move, slot by slot."""
    flat = work.reshape(-1)
    for slot in slots:
        share = -shares[slot]
        for i in range(len(flat)):
            share += probes[slot, i] * flat[i]
        for i in range(len(flat)):
            flat[i] -= share * moves[slot, i]
        shares[slot] = share
    return shares
