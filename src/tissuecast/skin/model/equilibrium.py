"""Equilibrium: the least energy at a given cavity volume.

Every trial shape is first moved along the inflation mode z = K⁻¹∇V until it holds the volume
exactly. What remains is a minimisation without constraints, whose gradient is ∇E − p∇V with the
pressure p = z·∇E / z·∇V. It is solved by Newton's method with a line search on the energy.
A factorisation costs several evaluations, so each is reused until progress slows.
"""

import math
from typing import NamedTuple

import numpy as np

from tissuecast.core.errors import RunFailed
from tissuecast.skin.model.quasi_newton import InverseTangent
from tissuecast.skin.model.structure import Structure

TOLERANCE = 5e-5
"""A solve ends when another Newton step would change strains by less than this, in RMS."""

_TOLERANCE_ON_THE_WAY = 1e-2
_MOST_ITERATIONS = 1500
_MOST_STALLS = 12
_STEPS_PER_FACTOR = 10


class _Stalled(Exception):
    """No equilibrium was found from this start."""


class _State(NamedTuple):
    x: np.ndarray
    energy: float
    forces: np.ndarray  # Out of balance.
    pressure: float


class Equilibrium:
    """Follows one structure from rest through changes of volume and growth.

    Attributes:
        x: The nodes' positions.
        pressure: In the cavity, in MPa.
    """

    def __init__(self, structure: Structure) -> None:
        self._structure = structure
        self.x, self.pressure = structure.mesh.nodes, 0.0
        self._empty = self._volume = structure.volume(self.x)[0]
        self._stiffening = 1.0
        self._drift = np.zeros_like(self.x)
        self._factorise(self.x, self.pressure)

    def settle(self, volume: float, growth: np.ndarray) -> None:
        """Move to equilibrium with this volume in mm³ and this growth, in parts if need be."""
        structure, volume = self._structure, max(volume, self._empty)
        stalls = halvings = 0
        while self._volume != volume or not np.array_equal(structure.growth, growth):
            held, grown = self._volume, structure.growth
            # A fuller balloon changes shape less for the same added volume.
            stride = 0.12 * structure.width_mm * structure.base_mm2 + 0.25 * held
            parts = max(math.ceil(abs(volume - held) / stride), 1) * 2**halvings
            self._volume = volume - (volume - held) * (1 - 1 / parts)
            structure.growth = growth - (growth - grown) * (1 - 1 / parts)
            try:
                found = self._minimise(
                    self.x + self._drift * (volume == held),
                    TOLERANCE if parts == 1 else _TOLERANCE_ON_THE_WAY,
                    refactorise=volume != held,
                )
            except _Stalled:
                stalls, halvings = stalls + 1, halvings + 1
                if stalls > _MOST_STALLS:
                    cause = "the skin grew" if volume == held else "the volume changed"
                    raise RunFailed(f"no equilibrium was found as {cause}") from None
                self._volume, structure.growth = held, grown
                self._drift[:] = 0
                self._factorise(self.x, self.pressure)
            else:
                # The time steps of a hold are graded so that each moves about as far as the last.
                self._drift = (found.x - self.x) * (volume == held)
                self.x, self.pressure, halvings = found.x, found.pressure, max(halvings - 1, 0)

    def _minimise(self, start: np.ndarray, tolerance: float, refactorise: bool) -> _State:
        state = self._evaluate(start)
        enough = tolerance**2 * self._structure.energy_scale
        steps = 0
        for _ in range(_MOST_ITERATIONS):
            if refactorise and state:
                self._factorise(state.x, state.pressure)
                state, steps = self._evaluate(state.x), 0
            if state is None:
                break
            step = -self._inverse.times(state.forces)
            descent = -float(np.vdot(step, state.forces))
            if descent < enough:
                if self._structure.pierced(state.x):
                    break
                return state
            length, after = self._search(state, step, descent)
            if after is None and refactorise:
                break
            if after is not None:
                self._inverse.learn(length * step, after.forces - state.forces)
                state, steps = after, steps + 1
            nearly_there = descent < 10 * enough
            refactorise = length < 0.2 or steps >= _STEPS_PER_FACTOR * (3 if nearly_there else 1)
        raise _Stalled

    def _search(
        self, state: _State, step: np.ndarray, descent: float
    ) -> tuple[float, _State | None]:
        """Shorten `step` until the energy falls."""
        length = min(1.0, 0.1 * self._structure.width_mm / np.abs(step).max())
        for _ in range(12):
            trial = self._evaluate(state.x + length * step)
            fall = state.energy - trial.energy if trial else -math.inf
            if fall >= 1e-4 * length * descent:
                return length, trial
            length *= min(max(length * descent / (2 * (length * descent - fall)), 0.1), 0.5)
        return 0.0, None

    def _evaluate(self, x: np.ndarray) -> _State | None:
        """The state at `x` once its volume is restored, or None if there is no valid one."""
        for _ in range(12):
            volume, normal = self._structure.volume(x)
            rate, excess = float(np.vdot(normal, self._mode)), volume - self._volume
            if not rate > 0:
                break
            if abs(excess) < 1e-9 * volume:
                energy, gradient = self._structure.energy(x)
                pressure = float(np.vdot(gradient, self._mode)) / rate
                state = _State(
                    x, energy - pressure * excess, gradient - pressure * normal, pressure
                )
                return state if math.isfinite(energy) else None
            x = x - excess / rate * self._mode
        return None

    def _factorise(self, x: np.ndarray, pressure: float) -> None:
        """Factorise the tangent, stiffened as little as makes it positive definite."""
        structure = self._structure
        structure.find_contacts(x)
        blocks = structure.tangent(x, pressure)
        amount = self._stiffening / 2
        structure.stiffen(blocks, amount)
        while (factor := structure.factorise(x, blocks)) is None:
            if amount > 1e6:
                raise RunFailed("the stiffness matrix is singular")
            more = max(3 * amount, 0.02)
            structure.stiffen(blocks, more)
            amount += more
        self._stiffening = min(amount, 0.1)
        self._inverse = InverseTangent(factor, x.size)
        self._mode = self._inverse.times(structure.volume(x)[1])
