"""Named outputs as the columns of one matrix, on which every statistic is plain NumPy."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import xarray as xr
from numpy.typing import NDArray

from tissuecast.core.errors import InputError

Array = NDArray[np.float64]
Rows = NDArray[np.intp]


@dataclass(frozen=True, eq=False)
class Columns:
    """`numbers` is shaped like the outputs of one run, and holds the column of each value."""

    numbers: xr.Dataset

    @staticmethod
    def of(outputs: xr.Dataset) -> "Columns":
        """The columns of a Dataset over `run`."""
        numbers, start = {}, 0
        one = outputs.isel(run=0, drop=True)
        for name, output in one.items():
            block = start + np.arange(output.size).reshape(output.shape)
            numbers[name] = xr.Variable(output.dims, block, output.attrs)
            start += output.size
        return Columns(xr.Dataset(numbers, one.coords))

    def __len__(self) -> int:
        return sum(output.size for output in self.numbers.data_vars.variables.values())

    def matrix(self, outputs: xr.Dataset) -> Array:
        """`outputs` with shape (..., run, column), where ... is any dimension that they add."""
        blocks = []
        for name, own in self.numbers.data_vars.variables.items():
            given = outputs.variables.get(name)
            if given is None or not own.sizes.items() <= given.sizes.items():
                found = "missing" if given is None else f"over {dict(given.sizes)}"
                raise InputError(
                    f"The output {name} is over {dict(own.sizes)} in some results and {found} in "
                    "others. Give every model and run the same outputs."
                )
            values = given.transpose(..., "run", *own.dims).values
            blocks.append(values.reshape(*values.shape[: values.ndim - own.ndim], own.size))
        return np.concatenate(blocks, axis=-1, dtype=float)

    def dataset(self, values: Array, **leading: Any) -> xr.Dataset:
        """`values` of shape (*leading, column) as outputs. `leading` gives each axis's labels."""
        if taken := set(leading).intersection([*self.numbers.variables, *self.numbers.dims]):
            raise InputError(f"The outputs use the name {min(taken)!r}, as results do; rename it.")
        outputs = {}
        for name, own in self.numbers.data_vars.variables.items():
            start = int(own.values.flat[0])
            block = values[..., start : start + own.size].reshape(values.shape[:-1] + own.shape)
            outputs[name] = ((*leading, *own.dims), block, own.attrs)
        return xr.Dataset(outputs, {**self.numbers.coords, **leading})

    def select(self, name: Hashable, at: Mapping[str, Any] | None) -> "Selection":
        """One output at the coordinates `at`, linearly interpolated between numeric ones."""
        if not isinstance(name, Hashable) or name not in self.numbers.data_vars:
            known = ", ".join(map(str, self.numbers.data_vars))
            raise InputError(f"There is no output {name!r}; the outputs are {known}.")
        if not isinstance(at, Mapping | None):
            raise InputError(f'at is {at!r}; expected a mapping, such as {{"day": 28}}.')
        terms = [(1.0, self.numbers[name])]
        for dimension, place in (at or {}).items():
            around = _neighbours(self.numbers[name], dimension, place)
            terms = [
                (weight * share, numbers.isel({dimension: index}, drop=True))
                for weight, numbers in terms
                for index, share in around
            ]
        weights, corners = zip(*terms, strict=True)
        return Selection(corners[0], np.stack([c.values.ravel() for c in corners]), np.r_[weights])


@dataclass(frozen=True, eq=False)
class Selection:
    """Values shaped like `template`, each a weighted sum of a few columns."""

    template: xr.DataArray
    columns: Rows
    weights: Array

    def __call__(self, values: Array) -> Array:
        return self.weights @ values[..., self.columns]

    def label(self, values: Array) -> xr.DataArray:
        return self.template.copy(data=values.reshape(self.template.shape))

    def single(self) -> "Selection":
        """This selection, if it is one number."""
        if self.template.size > 1:
            dimension = max(self.template.dims, key=self.template.sizes.__getitem__)
            last = self.template[dimension].values[-1].tolist()
            raise InputError(
                f"{self.template.name} varies over {dimension}; say where it is wanted, "
                f"as in at={{{dimension!r}: {last!r}}}."
            )
        return self


def _neighbours(output: xr.DataArray, dimension: str, place: Any) -> list[tuple[int, float]]:
    if dimension not in output.dims:
        over = ", ".join(map(str, output.dims)) or "nothing: it is one number"
        raise InputError(f"{output.name} does not vary over {dimension!r}; it varies over {over}.")
    labels = output[dimension].values
    if np.ndim(place) == 0 and len(exact := np.flatnonzero(labels == place)):
        return [(int(exact[0]), 1.0)]
    if labels.dtype.kind not in "iuf":
        known = ", ".join(map(str, labels))
        raise InputError(f"{output.name} has no {dimension} {place!r}; expected one of {known}.")
    if not (isinstance(place, Real) and labels.min() < place < labels.max()):
        raise InputError(
            f"{output.name} is wanted at {dimension} {place!r}; the model gives it from "
            f"{labels.min():g} to {labels.max():g}."
        )
    order = np.argsort(labels)
    after = np.searchsorted(labels[order], float(place))
    below, above = order[after - 1], order[after]
    share = float((place - labels[below]) / (labels[above] - labels[below]))
    return [(int(below), 1 - share), (int(above), share)]
