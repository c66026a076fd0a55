"""Where a surrogate is least sure, and which runs would help it most."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tissuecast.analysis import models
from tissuecast.analysis.columns import Array, Rows
from tissuecast.analysis.models import SurrogateLike
from tissuecast.core.ensemble import Ensemble

CANDIDATES = 512
_MOST_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class Doubt:
    """A surrogate's own account of its error at `points`, which stand for the whole space.

    Attributes:
        error: Of its worst output: the root-mean-square of its SD, over the SD of the output.
    """

    error: float
    _surrogate: SurrogateLike
    _points: pd.DataFrame
    _answer: models.Answer
    _worst: Rows

    @staticmethod
    def of(surrogate: SurrogateLike, points: pd.DataFrame) -> "Doubt":
        answer = models.predict(surrogate, points)
        unsure = np.square(answer.sd).mean(axis=0)
        spread = answer.values.var(axis=0) + answer.noise_sd**2
        outputs = [output.values.ravel() for output in answer.columns.numbers.values()]
        shares = [unsure[own].sum() / (spread[own].sum() or 1) for own in outputs]
        worst = int(np.argmax(shares))
        return Doubt(float(np.sqrt(shares[worst])), surrogate, points, answer, outputs[worst])

    def surprises(self, runs: Ensemble) -> Array:
        """For each of new `runs`, its worst output's squared miss over the expected one."""
        answer = models.predict(self._surrogate, runs.inputs, self._answer.columns)
        misses = np.square(answer.columns.matrix(runs.outputs) - answer.values)[:, self._worst]
        expected = (answer.sd**2 + answer.noise_sd**2)[:, self._worst].sum(axis=1)
        return misses.sum(axis=1) / np.where(expected > 0, expected, np.inf)

    def best_points(self, n: int, seed: int) -> pd.DataFrame:
        """`n` points, each the one whose run removes most of the error that the earlier leave."""
        points, mean = self._points[:CANDIDATES], self._answer.values[:CANDIDATES]
        count = int(np.clip(_MOST_VALUES // mean.size, 16, 512))
        functions = models.realise(self._surrogate, points, count, seed, self._answer.columns)
        columns = self._worst[:: max(1, len(self._worst) * count // 2048)]
        errors = (functions - mean)[..., columns].transpose(1, 0, 2).reshape(len(points), -1)
        covariance = errors @ errors.T
        # Few draws find correlations by chance. This keeps those from explaining everything.
        floor = 0.02 * covariance.diagonal() + np.finfo(float).tiny
        chosen: list[int] = []
        for _ in range(min(n, len(points))):
            own = covariance.diagonal() + floor
            gain = np.vecdot(covariance, covariance) / own
            gain[chosen] = -1
            chosen.append(best := int(gain.argmax()))
            covariance -= np.outer(covariance[best], covariance[best] / own[best])
        return points.iloc[chosen]
