"""A cheap stand-in for a sub-model, learned from its recorded calls."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree

from tissuecast.analysis.columns import Array
from tissuecast.core.designs import farthest_first
from tissuecast.core.errors import InputError, require_type, require_whole
from tissuecast.core.space import MOST_POINTS
from tissuecast.running.recording import Calls, Features, feature_row, from_named, to_named


@dataclass(frozen=True, eq=False, repr=False)
class StandIn:
    """Takes the arguments of the sub-model that it was fitted to, and answers in the same form.

    Attributes:
        learned: What `fit_stand_in`'s `learn` returned.
    """

    learned: Any
    _features_of: Features
    _width: int
    _shapes: dict[str, tuple[int, ...]]

    def __repr__(self) -> str:
        return f"StandIn({type(self.learned).__name__} of {self._width} features)"

    def start(self) -> Self:
        return self

    def __call__(self, *args: Any, **keywords: Any) -> Any:
        features = feature_row(self._features_of(*args, **keywords))
        if len(features) != self._width:
            raise InputError(
                f"The stand-in is given {len(features)} features, but learned from {self._width}. "
                "Record the simulator with the settings that it has now."
            )
        guess = self.learned.predict(features[None])
        # A copy, since a simulator may work on its sub-model's result in place.
        row = np.array(guess if isinstance(guess, np.ndarray) else guess.mean, float).ravel()
        named, start = {}, 0
        for name, shape in self._shapes.items():
            named[name] = row[start : start + math.prod(shape)].reshape(shape)[()]
            start += math.prod(shape)
        return from_named(named)


class NearestCall:
    """Answers as the nearest recorded call did. Each feature is measured in its own SD."""

    def __init__(self, x: Array, y: Array) -> None:
        self._scale = _scale(x)
        self._x, self._y = x / self._scale, y

    def predict(self, x: Array) -> Array:
        return self._y[self._tree.query(x / self._scale)[1]]

    @cached_property
    def _tree(self) -> KDTree:
        return KDTree(self._x)

    def __getstate__(self) -> dict[str, Any]:
        # A tree's bytes hold addresses, by which a store would not know the stand-in again.
        return {name: value for name, value in vars(self).items() if name != "_tree"}


def fit_stand_in(
    calls: Calls, learn: Callable[[Array, Array], Any] = NearestCall, *, most: int | None = None
) -> StandIn:
    """A sub-model that imitates the recorded one. Put it in that one's place with `swap`.

    Args:
        learn: Takes the features and the results, each with a row for a call, and returns an
            object with `predict(features)`. `fit_gp` is one, and so is the `fit` of a
            scikit-learn regressor. By default the nearest call answers.
        most: Learn from no more calls than this, picked to lie far apart.
    """
    if not isinstance(calls, Calls):
        raise InputError(f"The calls are {calls!r:.60}; expected what `record` returns.")
    require_type("learn", learn, Callable, "a function of (features, results), such as fit_gp")
    named = to_named(calls.results)
    x, y = calls.features, np.hstack([each.reshape(len(calls), -1) for each in named.values()])
    if most is not None:
        require_whole("most", most, 1, MOST_POINTS)
        if most < len(x):
            rows = farthest_first(x / _scale(x), most)
            x, y = x[rows], y[rows]
    shapes = {name: each.shape[1:] for name, each in named.items()}
    return StandIn(learn(x, y), calls.features_of, x.shape[1], shapes)


def _scale(x: Array) -> Array:
    """Each feature's SD. One that varies by rounding alone counts for nothing."""
    spread = x.std(axis=0)
    return np.where(spread > 1e-12 * abs(x).max(axis=0), spread, np.inf)
