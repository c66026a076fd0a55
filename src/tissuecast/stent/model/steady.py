"""Finds the steady flow in a channel, and follows it as the walls move."""

import numpy as np

from tissuecast.core.errors import RunFailed
from tissuecast.stent.model.anderson import Anderson
from tissuecast.stent.model.channel import Channel
from tissuecast.stent.model.frontal import Factors

_FAINT = 0.03
"""Errors are relative to the local shear, or to this share of the inlet's where that is more."""
_FACTORING_COST = 20
"""Factoring the whole grid takes about as long as this many corrections."""
_MOST_CORRECTIONS = 12
_MOST_STEPS = 200


class SteadyFlow:
    """The flow in one channel after another, each solved from the last.

    The Jacobian of the whole grid is factored only now and then. It goes stale mostly beside the
    walls that have moved since, so thin strips there are factored afresh for each channel, and
    corrections from the two alternate.
    """

    def __init__(self, channel: Channel, reynolds: float, tolerance: float) -> None:
        self._channel, self._reynolds, self._tolerance = channel, reynolds, tolerance
        self.psi = channel.parabolic()
        self._omega, self._residual = np.zeros((2, self.psi.size))
        self._anderson = Anderson(self.psi.size, _MOST_CORRECTIONS)
        self._march()

    def follow(self, channel: Channel, reynolds: float) -> None:
        """Solve for these walls, which lie near the last ones."""
        self._channel, self._reynolds = channel, reynolds
        before = self.psi.copy()
        if not self._correct():
            self.psi = before
            self._march()

    def _evaluate(self) -> None:
        self._channel.evaluate(self.psi, self._reynolds, self._omega, self._residual)

    def _apply(self, factors: Factors) -> None:
        factors.correct(self.psi, self._residual)
        self._evaluate()

    def _factor(self, inertia: float = 0.0) -> None:
        channel = self._channel
        self._whole = channel.linearised(
            channel.nodes(), self.psi, self._omega, self._reynolds, inertia
        )
        self._factored, self._spent, self._solves = channel, _FACTORING_COST, 0

    def _correct(self) -> bool:
        """Converge with the factors at hand, if they will do."""
        channel, strips = self._channel, None
        near = channel.strips(self._factored)
        if near.size:
            # Linearised about the last flow: until psi fits the new walls, its omega is wild.
            strips = channel.linearised(near, self.psi, self._omega, self._reynolds)
        self._evaluate()
        if strips:
            self._apply(strips)
        return self._converge(strips)

    def _converge(self, strips: Factors | None) -> bool:
        """Correct until the shear settles, or give up."""
        channel = self._channel
        self.shear = channel.shear(self._omega)
        faint = _FAINT * 6 / (channel.walls[1, 0] - channel.walls[0, 0]) ** 2
        self._anderson.begin(self.psi)
        for count in range(1, _MOST_CORRECTIONS + 1):
            self._whole.correct(self.psi, self._residual)
            if strips:
                self._evaluate()
                strips.correct(self.psi, self._residual)
            weight = self._anderson.mix(self.psi)
            self._evaluate()
            self.shear, before = channel.shear(self._omega), self.shear
            change = (np.abs(self.shear - before) / np.maximum(self.shear, faint)).max()
            # A mix that all but ignores the latest correction changes little without being right.
            if change < self._tolerance * min(abs(weight), 1.0):
                self._spent += count
                self._solves += 1
                # Factor again once a solve costs more than their average, factoring included.
                if count > self._spent / self._solves:
                    self._factor()
                return True
            if np.isnan(weight):
                break
        return False

    def _march(self) -> None:
        """Newton's method, slowed to implicit steps in time wherever a full step is too bold."""
        # The first step holds the velocity that carries omega, and so cannot overshoot.
        self._evaluate()
        self._omega[:] = 0
        self._factor()
        self._evaluate()
        self._apply(self._whole)
        gentle = 1e-4 * max(self._reynolds, 1.0)
        inertia = 0.0
        for _ in range(_MOST_STEPS):
            start, omega = self.psi.copy(), self._omega.copy()
            self._factor(inertia)
            self._apply(self._whole)
            step = self.psi.copy()
            self._residual -= inertia * (self._omega - omega)
            self._apply(self._whole)
            contraction = np.linalg.norm(self.psi - step) / (np.linalg.norm(step - start) + 1e-9)
            if not contraction < 0.6:
                self.psi, inertia = start, max(4 * inertia, gentle)
                self._evaluate()
            elif inertia:
                inertia *= max(contraction / 0.35, 0.2)
                inertia *= inertia > gentle / 8
            else:
                accepted = self.psi.copy()
                if self._converge(None):
                    return
                self.psi = accepted
                self._evaluate()
        raise RunFailed(
            f"No steady flow was found at a Reynolds number of {1.5 * self._reynolds:.0f}. The "
            "flow through this lumen is probably unsteady; lower the velocity."
        )
