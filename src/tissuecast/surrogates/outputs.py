"""A surrogate's outputs: from the user's arrays or Datasets to one table of columns, and back."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.errors import InputError
from tissuecast.surrogates.inputs import numbers
from tissuecast.surrogates.kernel import Array

# An array with more columns than this is taken to be a curve, whose columns are alike.
_MOST_SEPARATE_COLUMNS = 12


@dataclass(frozen=True)
class Variable:
    """One output. `dims` and `shape` are those of a single run's value."""

    name: str
    dims: Sequence[str]
    shape: Sequence[int]
    attrs: Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Outputs:
    """The layout of the outputs.

    Attributes:
        coords: The labels along each dimension that has them, as {"values": list, "dtype": str}.
        array_shape: The shape of one run's outputs if they came as an array, and otherwise None.
    """

    variables: Sequence[Variable]
    coords: Mapping[str, Mapping[str, Any]]
    array_shape: Sequence[int] | None

    @cached_property
    def columns(self) -> dict[str, slice]:
        """Where each variable lies in the table."""
        ends = np.cumsum([0] + [math.prod(variable.shape) for variable in self.variables]).tolist()
        return {v.name: slice(ends[i], ends[i + 1]) for i, v in enumerate(self.variables)}

    def column_name(self, column: int) -> str:
        variable = next(v for v in self.variables if column < self.columns[v.name].stop)
        index = np.unravel_index(column - self.columns[variable.name].start, variable.shape)
        places = [
            f"{dim} {self.coords[dim]['values'][i] if dim in self.coords else i}"
            for dim, i in zip(variable.dims, index, strict=True)
        ]
        return " at ".join([f"output {variable.name}", *places])

    def wrap(self, table: Array, index: Any, leading: tuple[str, ...] = ("run",)) -> Any:
        """A table (..., columns) in the form in which the runs' outputs came."""
        front = table.shape[:-1]
        if self.array_shape is not None:
            return table.reshape(*front, *self.array_shape)
        data = {
            v.name: (
                (*leading, *v.dims),
                table[..., self.columns[v.name]].reshape((*front, *v.shape)),
                dict(v.attrs),
            )
            for v in self.variables
        }
        coords = dict(self._indexes)
        if "run" in leading:
            coords["run"] = pd.RangeIndex(front[-1]) if index is None else index.to_numpy()
        return xr.Dataset(data, coords)

    @cached_property
    def _indexes(self) -> dict[str, Any]:
        return {dim: np.array(c["values"], dtype=c["dtype"]) for dim, c in self.coords.items()}

    def aligned(self, table: Array, given: "Outputs", place: str) -> Array:
        """`table`, laid out as `given`, in these columns. A variable that it lacks is zero."""
        if self.array_shape is not None or given.array_shape is not None:
            if table.shape[1] != (expected := list(self.columns.values())[-1].stop):
                raise InputError(
                    f"{place}s have {table.shape[1]} output columns; expected {expected}, as the "
                    "costly runs have."
                )
            return table
        theirs = {variable.name: variable for variable in given.variables}
        if theirs.keys().isdisjoint(self.columns):
            raise InputError(
                f"{place}s have the outputs {', '.join(theirs)}; expected some of the costly "
                f"runs' {', '.join(self.columns)}. Give the same quantity the same name."
            )
        parts = []
        for variable in self.variables:
            if (other := theirs.get(variable.name)) is None:
                parts.append(np.zeros((len(table), math.prod(variable.shape))))
                continue
            if sorted(zip(other.dims, other.shape, strict=True)) != sorted(
                zip(variable.dims, variable.shape, strict=True)
            ) or not all(_same(self._indexes.get(d), given._indexes.get(d)) for d in other.dims):
                raise InputError(
                    f"{place}s give {variable.name} at other places along "
                    f"{', '.join({*variable.dims, *other.dims})} than the costly runs do. "
                    "Resample every level to the same ones."
                )
            values = table[:, given.columns[other.name]].reshape(-1, *other.shape)
            order = [1 + list(other.dims).index(dim) for dim in variable.dims]
            parts.append(values.transpose(0, *order).reshape(len(table), -1))
        return np.hstack(parts)


def _same(a: Any, b: Any) -> bool:
    if a is None or b is None:
        return True
    if a.dtype.kind == b.dtype.kind == "f":
        return np.allclose(a, b, rtol=1e-6, atol=0)
    return np.array_equal(a, b)


def output_table(y: Any, place: str) -> tuple[Array, Outputs, pd.Index | None]:
    """Outputs as a table (runs, columns), with its layout and the labels of its runs."""
    if isinstance(y, pd.Series) and isinstance(y.name, str):
        y = y.to_frame()
    if isinstance(y, xr.DataArray):
        y = y.to_dataset(name=y.name or "y") if "run" in y.dims else y.values
    if isinstance(y, xr.Dataset):
        table, outputs = _from_dataset(y, place)
        index = y.indexes.get("run")
    elif isinstance(y, pd.DataFrame):
        if not y.rename(columns=str).columns.is_unique:
            raise InputError(f"{place}s have two outputs of one name; give each its own.")
        table, index = numbers(y, f"{place}s' outputs"), y.index
        outputs = Outputs([Variable(str(name), (), (), {}) for name in y.columns], {}, None)
    else:
        table, outputs = _from_array(np.atleast_1d(numbers(y, f"{place}s' outputs")))
        index = None
    if not table.shape[1]:
        raise InputError(f"{place}s have no outputs; expected at least one number from each run.")
    return table, outputs, index


def _from_array(values: Array) -> tuple[Array, Outputs]:
    shape = values.shape[1:]
    if len(shape) == 1 and shape[0] <= _MOST_SEPARATE_COLUMNS:
        variables = [Variable(f"y{j}", (), (), {}) for j in range(shape[0])]
    else:
        variables = [Variable("y", [f"axis_{i + 1}" for i in range(len(shape))], shape, {})]
    return values.reshape(len(values), math.prod(shape)), Outputs(variables, {}, shape)


def _from_dataset(y: xr.Dataset, place: str) -> tuple[Array, Outputs]:
    variables, parts = [], [np.empty((y.sizes.get("run", 0), 0))]
    for name, data in y.data_vars.items():
        if "run" not in data.dims:
            raise InputError(
                f"{place}s' output {name} lies over {data.dims}; expected a dimension named 'run'."
            )
        values = data.variable.transpose("run", ...)
        attrs = {str(key): text for key, text in data.attrs.items() if isinstance(text, str)}
        dims, shape = [str(dim) for dim in values.dims[1:]], values.shape[1:]
        variables.append(Variable(str(name), dims, shape, attrs))
        table = numbers(values.values, f"{place}s' output {name}")
        parts.append(table.reshape(len(table), math.prod(shape)))
    coords = {dim: _plain(y[dim].values) for v in variables for dim in v.dims if dim in y.coords}
    return np.hstack(parts), Outputs(variables, coords, None)


def _plain(labels: np.ndarray) -> dict[str, Any]:
    if labels.dtype.kind in "mM":
        return {"values": labels.astype(np.int64).tolist(), "dtype": labels.dtype.str}
    labels = labels if labels.dtype.kind in "biuf" else labels.astype(str)
    return {"values": labels.tolist(), "dtype": labels.dtype.str}
