"""One run's outputs as a flat row of numbers, and the layout that gives the row its meaning."""

import json
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tissuecast.core.errors import InputError, RunFailed

RESERVED = ("run", "point", "replicate")


class Variable(NamedTuple):
    """An output or a coordinate. `attrs` is JSON, and only a coordinate has `values`."""

    name: str
    dims: tuple[str, ...]
    shape: tuple[int, ...]
    attrs: str = "{}"
    values: tuple[Any, ...] = ()

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Layout(NamedTuple):
    """The outputs in the order of the row, and their coordinates. Runs mostly share one.

    `random` says whether the run drew from its generator.
    """

    outputs: tuple[Variable, ...]
    coords: tuple[Variable, ...] = ()
    random: bool = False

    @classmethod
    def from_lists(cls, lists: list[Any]) -> "Layout":
        """The layout that JSON turned into `lists`."""
        outputs, coords = (
            tuple(Variable(n, tuple(d), tuple(s), a, tuple(v)) for n, d, s, a, v in part)
            for part in lists[:2]
        )
        return cls(outputs, coords, lists[2])

    @property
    def size(self) -> int:
        return sum(output.size for output in self.outputs)


def flatten(result: Any) -> tuple[Layout, NDArray[np.float64]]:
    """What a simulator returned, as a layout and a row. A NaN or an infinity fails the run."""
    if not isinstance(result, Mapping) or not result:
        raise InputError(
            f"The simulator returned {result!r:.60}; expected a mapping of names to numbers or "
            'arrays, such as {"stress": 1.5}, or an xarray Dataset.'
        )
    # A Dataset is known by its attributes, so that a worker need not import xarray.
    if hasattr(result, "data_vars"):
        variables = result.variables  # type: ignore[attr-defined]
        named = {name: variables[name] for name in result}
        coords = {name: value for name, value in variables.items() if name not in named}
    else:
        named, coords = dict(result), {}
        for value in named.values():
            coords.update(getattr(value, "coords", ()))

    outputs, rows = [], []
    for name, value in named.items():
        array = _numbers(name, value)
        if hasattr(value, "dims"):
            outputs.append(Variable(name, value.dims, array.shape, _attrs(value)))
        else:
            dims = tuple(f"{name}_dim_{axis}" for axis in range(array.ndim))
            outputs.append(Variable(name, dims, array.shape))
        rows.append(array.ravel())
    row = np.concatenate(rows, dtype=float)
    if not np.isfinite(row).all():
        name = next(o.name for o, r in zip(outputs, rows, strict=True) if not np.isfinite(r).all())
        raise RunFailed(f"the output {name} is not finite")
    return Layout(tuple(outputs), tuple(_coordinate(*item) for item in coords.items())), row


def _numbers(name: Any, value: Any) -> NDArray[Any]:
    if not isinstance(name, str) or name in RESERVED:
        raise InputError(
            f"The simulator named an output {name!r}; expected text other than "
            f"{', '.join(RESERVED)}."
        )
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        raise InputError(
            f"The simulator's output {name} is {value!r:.60}; expected a real number or an array "
            "of them. To fail a run, raise RunFailed."
        )
    return array


def _coordinate(name: str, value: Any) -> Variable:
    array = np.asarray(value)
    if array.dtype.kind not in "fiub":
        array = array.astype(str)
    return Variable(name, value.dims, array.shape, _attrs(value), tuple(array.ravel().tolist()))


def _attrs(value: Any) -> str:
    return json.dumps(value.attrs, default=str) if value.attrs else "{}"
