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
_MOST_STEPS = 400
_NEAR = 0.1
"""A step that moves no more than this share of the flow is close to the solution."""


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
        self._approach()

    def follow(self, channel: Channel, reynolds: float) -> None:
        """Solve for these walls, which lie near the last ones."""
        self._channel, self._reynolds = channel, reynolds
        before = self.psi.copy(), self._omega.copy()
        if not self._correct():
            self.psi, self._omega = before
            self._approach()

    def _evaluate(self) -> None:
        self._channel.evaluate(self.psi, self._reynolds, self._omega, self._residual)

    def _factor(self) -> None:
        channel = self._channel
        self._whole = channel.linearised(channel.nodes(), self.psi, self._omega, self._reynolds)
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
            strips.correct(self.psi, self._residual)
            self._evaluate()
        return self._converge(strips)

    def _converge(self, strips: Factors | None) -> bool:
        """Correct until the shear settles, or give up."""
        channel = self._channel
        self.shear = channel.shear(self._omega)
        faint = _FAINT * 6 / (channel.walls[1, 0] - channel.walls[0, 0]) ** 2
        self._anderson.begin(self.psi)
        change = 0.0
        for count in range(1, _MOST_CORRECTIONS + 1):
            self._whole.correct(self.psi, self._residual)
            if strips:
                self._evaluate()
                strips.correct(self.psi, self._residual)
            weight = self._anderson.mix(self.psi)
            self._evaluate()
            self.shear, before = channel.shear(self._omega), self.shear
            last = change
            change = (np.abs(self.shear - before) / np.maximum(self.shear, faint)).max()
            # A small change says less if it is a sudden drop, if the mix all but ignores the
            # latest correction, or if convergence is slow.
            trust = 0.7 * min(abs(weight), 1.0) * min(4 / count, 1.0) ** 2
            if max(change, last / 12) < trust * self._tolerance:
                self._spent += count
                self._solves += 1
                # Factor again once a solve costs more than their average, factoring included.
                if count > self._spent / self._solves:
                    self._factor()
                return True
            if np.isnan(weight):
                break
        return False

    def _approach(self) -> None:
        """Take cautious steps until the factors of one Jacobian can finish the work.

        A jet amplifies disturbances so strongly that Newton's steps, and steps in time, overshoot
        by orders of magnitude. Leaving out part of the Jacobian's term for a change of velocity,
        and part of each step, tames that. The equations themselves stay as they are.
        """
        channel, near = self._channel, _NEAR
        nodes = channel.nodes()
        for step in range(_MOST_STEPS):
            # Bold and timid spells alternate, since each can circle where the other arrives.
            share, damping = (0.7, 0.6) if step % 200 < 50 else (0.55, 0.3)
            factors = channel.linearised(nodes, self.psi, share * self._omega, self._reynolds)
            self._evaluate()
            change = np.zeros_like(self.psi)
            factors.correct(change, self._residual)
            size = np.abs(change).max()
            # The first step is whole, as it fits psi to the walls.
            self.psi += change * (min(damping, 0.5 / (size + 1e-9)) if step else 1.0)
            self._evaluate()
            if size < near:
                reached = self.psi.copy()
                self._factor()
                if self._converge(None):
                    return
                self.psi, near = reached, size / 3
                self._evaluate()
        raise RunFailed(
            f"No steady flow was found at a Reynolds number of {1.5 * self._reynolds:.0f}. The "
            "flow through this lumen is probably unsteady; lower the velocity."
        )
