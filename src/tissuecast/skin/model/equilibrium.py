"""Equilibrium: the least energy at a given cavity volume.

Every trial shape is first moved along the inflation mode z = K⁻¹∇V until it holds the volume
exactly. What remains is a minimisation without constraints, whose gradient is ∇E − p∇V with the
pressure p = z·∇E / z·∇V. It is solved by Newton's method with a line search on the energy.
A factorisation costs about ten evaluations, so each is reused, with BFGS updates, until
progress slows.
"""

import math

import numpy as np
from numba import njit

from tissuecast.core.errors import RunFailed
from tissuecast.skin.model.envelope import solve
from tissuecast.skin.model.structure import Structure

TUNE = dict(tol=5e-5, mem=12, age=10, stride=0.12, shift=0.02, loose=1e-2)
STATS = dict(fact=0, fail=0, it=0, ev=0, cut=0, band=0)
_MOST_ITERATIONS = 1500


class _Stalled(Exception):
    """No equilibrium was found from this start."""


class Equilibrium:
    """Follows one structure from rest through changes of volume and growth.

    Attributes:
        x: The nodes' positions.
        pressure: In the cavity, in MPa.
    """

    def __init__(self, structure: Structure, width_mm: float) -> None:
        self._structure, self._width = structure, width_mm
        self.x, self.pressure = structure.mesh.nodes.copy(), 0.0
        self._empty = self._volume = structure.volume(self.x)[0]
        self._base = self._empty / structure.mesh.nodes[structure.mesh.balloon, 2].max()
        self._shift = 1.0
        self._steps, self._changes = np.empty((2, TUNE["mem"], self.x.size))
        self._updates = 0
        self._drift = np.zeros_like(self.x)
        self._refresh()

    def settle(self, volume: float, growth: np.ndarray) -> None:
        """Move to equilibrium with this volume in mm³, and this growth."""
        volume = max(volume, self._empty)
        if not np.array_equal(growth, self._structure.growth):
            self._grow(growth, TUNE["tol"] if volume == self._volume else None)
        stride = TUNE["stride"] * self._width * self._base
        cuts = 0
        while self._volume != volume:
            remaining = volume - self._volume
            # A fuller balloon changes shape less for the same added volume.
            parts = math.ceil(abs(remaining) / (stride + 0.25 * self._volume) * 2**cuts)
            before = self.x, self._volume, self.pressure
            self._volume = volume if parts == 1 else self._volume + remaining / parts
            try:
                self._minimise(self.x, TUNE["tol"] if parts == 1 else TUNE["loose"], refresh=True)
                cuts = max(cuts - 1, 0)
            except _Stalled:
                STATS["cut"] += 1
                self.x, self._volume, self.pressure = before
                cuts += 1
                if cuts > 10:
                    raise RunFailed("no equilibrium was found during a fill") from None
                self._refresh()
            self._drift[:] = 0

    def _grow(self, growth: np.ndarray, tolerance: float | None) -> None:
        """Without a tolerance, a fill follows at once and will find the equilibrium."""
        structure, start = self._structure, self.x
        structure.growth = growth
        if tolerance is None:
            return
        guess = start + self._drift
        for attempt in (guess, start):
            try:
                self._minimise(attempt, tolerance, refresh=attempt is start)
            except _Stalled:
                STATS["cut"] += 1
                self.x = start
                self._refresh()
            else:
                self._drift = self.x - start
                return
        raise RunFailed("no equilibrium was found while the skin grew")

    def _refresh(self) -> None:
        """Factorise the tangent, stiffened as little as makes it positive definite."""
        structure = self._structure
        structure.find_contacts(self.x)
        blocks = structure.tangent(self.x, self.pressure)
        shift, applied = self._shift / 2, 0.0
        while True:
            structure.stiffen(blocks, shift - applied)
            factor = structure.factorise(self.x, blocks)
            STATS["fact"] += 1
            if factor is not None:
                break
            STATS["fail"] += 1
            if shift > 1e6:
                raise RunFailed("the stiffness matrix is singular")
            shift, applied = max(4 * shift, TUNE["shift"]), shift
        STATS["band"] = max(STATS["band"], factor.values.size // len(factor.unknowns))
        STATS["n"] = len(factor.unknowns)
        self._factor, self._shift = factor, min(shift, 0.1)
        self._mode = solve(factor, structure.volume(self.x)[1])
        self._updates = self._age = 0

    def _evaluate(self, x: np.ndarray) -> tuple[float, np.ndarray, np.ndarray, float]:
        """Restore the volume. Returns the energy, positions, out-of-balance forces and pressure."""
        STATS["ev"] += 1
        for _ in range(12):
            volume, normal = self._structure.volume(x)
            rate = np.vdot(normal, self._mode)
            if not rate > 0:
                break
            if abs(volume / self._volume - 1) < 1e-9:
                energy, gradient = self._structure.energy(x)
                pressure = float(np.vdot(gradient, self._mode) / rate)
                energy -= pressure * (volume - self._volume)
                return energy, x, gradient - pressure * normal, pressure
            x = x + (self._volume - volume) / rate * self._mode
        return math.inf, x, x, 0.0

    def _minimise(self, start: np.ndarray, tolerance: float, refresh: bool) -> None:
        """Descend until the strain that a Newton step would add is under `tolerance`."""
        energy, x, forces, pressure = self._evaluate(start)
        if energy == math.inf:
            raise _Stalled
        self.x = x
        enough = tolerance**2 * self._structure.energy_scale
        age = 0
        for _ in range(_MOST_ITERATIONS):
            STATS["it"] += 1
            if refresh:
                self._refresh()
                energy, self.x, forces, self.pressure = self._evaluate(self.x)
                age = 0
            step = -self._inverse(forces)
            descent = -np.vdot(step, forces)
            if descent < enough:
                return
            length = min(1.0, 0.1 * self._width / np.abs(step).max())
            for _ in range(12):
                trial, x, after, pressure = self._evaluate(self.x + length * step)
                if trial <= energy - 1e-4 * length * descent:
                    break
                excess = trial - energy + length * descent
                length *= min(max(length * descent / (2 * excess), 0.1), 0.5)
            else:
                if refresh:
                    raise _Stalled
                refresh = True
                continue
            self._remember(length * step, after - forces)
            energy, self.x, forces, self.pressure = trial, x, after, pressure
            age += 1
            refresh = length < 0.2 or (age >= TUNE["age"] and descent > 10 * enough) or age > 3 * TUNE["age"]
        raise _Stalled

    def _remember(self, step: np.ndarray, change: np.ndarray) -> None:
        curvature = np.vdot(step, change)
        if curvature > 0:
            slot = self._updates % len(self._steps)
            self._steps[slot] = step.ravel() / math.sqrt(curvature)
            self._changes[slot] = change.ravel() / math.sqrt(curvature)
            self._updates += 1

    def _inverse(self, forces: np.ndarray) -> np.ndarray:
        """The updated inverse tangent times `forces`: the two loops of limited-memory BFGS."""
        work, shares = forces.copy(), np.empty(len(self._steps))
        _unwind(self._steps, self._changes, self._updates, work.ravel(), shares)
        work = solve(self._factor, work)
        _rewind(self._steps, self._changes, self._updates, work.ravel(), shares)
        return work


@njit(cache=True, fastmath=True)
def _unwind(
    steps: np.ndarray, changes: np.ndarray, updates: int, work: np.ndarray, shares: np.ndarray
) -> None:
    for update in range(updates - 1, max(updates - len(steps), 0) - 1, -1):
        slot, share = update % len(steps), 0.0
        for i in range(len(work)):
            share += steps[slot, i] * work[i]
        for i in range(len(work)):
            work[i] -= share * changes[slot, i]
        shares[slot] = share


@njit(cache=True, fastmath=True)
def _rewind(
    steps: np.ndarray, changes: np.ndarray, updates: int, work: np.ndarray, shares: np.ndarray
) -> None:
    for update in range(max(updates - len(steps), 0), updates):
        slot = update % len(steps)
        share = shares[slot]
        for i in range(len(work)):
            share -= changes[slot, i] * work[i]
        for i in range(len(work)):
            work[i] += share * steps[slot, i]
