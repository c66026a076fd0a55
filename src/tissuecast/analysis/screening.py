"""Finds the observations that a model cannot explain, so that a calibration leaves them out."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from scipy import special

from tissuecast.analysis.columns import Array

Verdict = Literal["used", "impossible", "conflicting", "doubted"]
Mask = NDArray[np.bool_]

UNLIKELY = 1e-3
"""How often a sound observation may fail each test."""

_SLIP = 10.0
"""Standard errors beyond all that the prior gives: a slip of the pen, which says nothing."""

_RIVAL = 2 * np.log(20)
"""Blame is shared by observations that are within 20 to 1 as likely to be the wrong one."""


class Screen:
    """The verdict on each observation so far.

    It starts by holding each alone against the prior. Where half of the observations of one output
    are out, other than by slips, the rest were kept only for missing by less, and are doubted.

    Args:
        outputs: The output that each observes.
        misses: (point, observation): observed less predicted, at points from the prior.
        errors: The SD of each miss, if the point were the truth.
    """

    def __init__(self, outputs: Sequence[str], misses: Array, errors: Array) -> None:
        self._outputs = np.array(outputs)
        below = special.ndtr(misses / errors).mean(axis=0)
        self._slips = abs(misses / errors).min(axis=0) > _SLIP
        self.verdicts = np.full(len(outputs), "used", object)
        self._set_aside(2 * np.minimum(below, 1 - below) < UNLIKELY, "impossible")

    @property
    def used(self) -> Mask:
        return self.verdicts == "used"

    def reject(self, misses: Array, covariance: Array, too_scattered: bool) -> bool:
        """Set aside the used observation that the others contradict most, if any. Says whether.

        `misses` are now at posterior draws. With Q the precision of the observations under the
        prior, (Q·miss)ᵢ / √Qᵢᵢ is how far observation i lies from what all the others predict.
        Both follow from the posterior's mean and covariance, exactly so for a linear model.
        """
        precision = np.linalg.inv(covariance)
        pulls = misses @ precision
        joint = precision - np.atleast_2d(np.cov(pulls.T))
        # What the others say of an observation that stands alone is lost in the draws' noise.
        spread = np.sqrt(np.maximum(joint.diagonal(), 0.05 * precision.diagonal()))
        squares = (pulls.mean(axis=0) / spread) ** 2
        worst = squares.argmax()
        if special.chdtrc(1, squares[worst]) > UNLIKELY and not too_scattered:
            return False
        related = abs(joint[worst]) > 0.25 * spread * spread[worst]
        blamed = related & (squares > squares[worst] - _RIVAL)
        blamed[worst] = True
        suspects = self.used
        suspects[self.used] = blamed
        self._set_aside(suspects, "conflicting")
        return True

    def _set_aside(self, suspects: Mask, verdict: Verdict) -> None:
        self.verdicts[suspects] = verdict
        for output in np.unique(self._outputs[suspects]):
            series = (self._outputs == output) & ~self._slips
            if 2 * self.used[series].sum() <= series.sum():
                self.verdicts[series & self.used] = "doubted"
