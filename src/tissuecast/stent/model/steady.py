"""Finds the steady flow in a channel, and follows it as the walls move."""

import numpy as np

from tissuecast.core.errors import RunFailed
from tissuecast.stent.model.channel import Channel
from tissuecast.stent.model.frontal import Factors

_FAINT = 0.03
"""Errors are relative to the local shear, or to this share of the inlet's where that is more."""
_STRIP_DEPTH = 6
_FACTORING_COST = 14
"""Factoring the whole grid takes about as long as this many corrections."""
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
        self._factored_walls = channel.walls
        self._spent, self._solves, self._stale = _FACTORING_COST, 0, False

    def _correct(self) -> bool:
        """Converge with the factors at hand, if they will do."""
        # Jacobians take omega from the last flow: until psi fits the new walls, its own is wild.
        if self._stale:
            self._factor()
        channel, strips = self._channel, None
        near = channel.nodes_near(channel.walls != self._factored_walls, _STRIP_DEPTH)
        if near.size:
            strips = channel.linearised(near, self.psi, self._omega, self._reynolds)
        self._evaluate()
        self._apply(strips or self._whole)
        return self._converge(strips)

    def _converge(self, strips: Factors | None) -> bool:
        """Correct until the shear settles, or give up once the changes stop shrinking."""
        channel = self._channel
        self.shear = channel.shear(self._omega)
        faint = _FAINT * 6 / (channel.walls[1, 0] - channel.walls[0, 0]) ** 2
        last = earlier = np.inf
        for count in range(1, 60):
            self._apply(self._whole)
            if strips:
                self._apply(strips)
            shear, before = channel.shear(self._omega), self.shear
            change = (np.abs(shear - before) / np.maximum(shear, faint)).max()
            self.shear = shear
            # While each change is at most half the last, all that remain add up to less than it.
            if change < self._tolerance * (1.0 if change < last / 2 and count > 1 else 0.25):
                self._spent += count
                self._solves += 1
                # Factor again once a solve costs more than their average, factoring included.
                self._stale = count > self._spent / self._solves
                return True
            if not change < 0.5 * earlier:
                break
            last, earlier = change, last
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
