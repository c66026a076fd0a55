"""What the engine asks of a simulator, and of a part of one."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np


class Simulator(Protocol):
    """Any callable that turns one point's inputs into named outputs.

    It returns a mapping of names to numbers or arrays, or an `xarray.Dataset`, with the same
    names and shapes in every run. It takes all its randomness from `rng`, and raises `RunFailed`
    where it cannot finish.
    """

    def __call__(
        self, inputs: Mapping[str, float], rng: np.random.Generator, /
    ) -> Mapping[Any, Any]: ...


class Submodel(Protocol):
    """An immutable description of one part of a multiscale simulator, such as its flow solver."""

    def start(self) -> Callable[..., Any]:
        """A fresh callable for one run. It may keep state, such as a warm start, between calls."""
        ...
