"""A model's outputs at the scrambled points, extended on demand and never asked for twice."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tissuecast.analysis import models, scrambles
from tissuecast.analysis.columns import Array, Columns
from tissuecast.analysis.models import Answer, Model, Running
from tissuecast.core.space import Space

_PROBES = 4


class Ledger:
    """Ledgers with one seed share their points, and the random numbers of each point's run."""

    def __init__(self, model: Model, space: Space, seed: int, running: Running) -> None:
        self._model, self._space, self._seed, self._running = model, space, seed, running
        self._known: Answer | None = None
        self._repeats: list[Array] = []

    def points(self, n: int) -> pd.DataFrame:
        return scrambles.points(self._space, n, self._seed)

    def first(self, n: int, like: Columns | None = None) -> Answer:
        """The answer at the first `n` points, or at all that are known if those are more.

        On the first call, `like` gives the columns of another model that this one must match.
        """
        old, running = self._known, self._running.within("runs")
        if old is None:
            self._known = models.ask(self._model, self.points(n), self._seed, running, like)
            return self._known
        if (done := len(old.values)) >= n:
            return old
        new = models.ask(self._model, self.points(n)[done:], self._seed, running, old.columns)
        self._known = replace(
            old,
            values=np.vstack([old.values, new.values]),
            sd=np.vstack([old.sd, new.sd]),
            seconds=float(np.nanmean([old.seconds] * done + [new.seconds] * (n - done))),
            failures=pd.concat([old.failures, new.failures]),
        )
        return self._known

    def gaps(self, n: int, *, unless_exact: bool = False) -> Array:
        """How a second run differs from the first, at each of the first `n` points.

        With `unless_exact`, four runs that repeat exactly settle the matter.
        """
        assert self._known is not None
        if unless_exact and not (probes := self.gaps(min(n, _PROBES))).any():
            return probes
        if (done := sum(map(len, self._repeats))) < n:
            points, columns = self.points(n)[done:], self._known.columns
            self._repeats += [
                models.ask_again(self._model, points, self._seed, self._running, columns)
            ]
        return np.vstack([self._known.values[:0], *self._repeats])[:n] - self._known.values[:n]
