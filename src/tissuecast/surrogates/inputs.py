"""A surrogate's inputs: their names, their ranges, and the box that they are scaled to."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tissuecast.core.errors import InputError
from tissuecast.surrogates.kernel import Array

# Differences below this share of a value's size are rounding.
ROUNDING = 1e-13
# Far beyond any length scale, and small enough to square.
_FARTHEST = 1e6


def numbers(values: Any, what: str) -> Array:
    """`values` as floats. `what` names them in an error."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        if isinstance(values, pd.DataFrame | pd.Series):
            return values.to_numpy(dtype=float, na_value=np.nan)
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be real numbers in rows of equal length: {error}.") from None


def require_finite(values: Array, rows: Sequence[Any] | None, columns: Any, place: str) -> None:
    """Refuse a table with a missing number. `columns(j)` names column j."""
    if not np.isfinite(values).all():
        i, j = np.argwhere(~np.isfinite(values))[0]
        raise InputError(
            f"{place} {i if rows is None else rows[i]}: {columns(j)} is {values[i, j]}; "
            "expected a finite number. Correct it, or leave that row out."
        )


def labelled(x: Any) -> Any:
    """A DataFrame if `x` has named columns, and otherwise `x` itself."""
    if isinstance(x, pd.Series) and isinstance(x.name, str):
        return x.to_frame()
    if isinstance(x, Mapping):
        try:
            columns = np.broadcast_arrays(*(np.atleast_1d(value) for value in x.values()))
            return pd.DataFrame(dict(zip(x, columns, strict=True)))
        except ValueError:
            raise InputError("Named inputs must be numbers, or lists of equal length.") from None
    return x


def input_table(x: Any, names: Sequence[str] | None, place: str) -> tuple[Array, pd.Index | None]:
    """Points as an array (n, inputs), and their labels. Named columns come in the order `names`."""
    x, index = labelled(x), None
    if isinstance(x, pd.DataFrame):
        x, index = x.rename(columns=str), x.index
        if names is not None:
            if wrong := [name for name in names if list(x.columns).count(name) != 1]:
                raise InputError(
                    f"{place}s have the columns {', '.join(x.columns)}; expected one named "
                    f"{wrong[0]!r}. The surrogate's inputs are {', '.join(names)}."
                )
            x = x if list(x.columns) == list(names) else x[list(names)]
    values = numbers(x, f"{place}s' inputs")
    if values.ndim > 2:
        raise InputError(f"{place}s' inputs have shape {values.shape}; expected (rows, inputs).")
    if values.ndim < 2:
        values = values.reshape((1, -1) if names and len(names) > 1 else (-1, 1))
    if names is not None and values.shape[1] != len(names):
        raise InputError(
            f"{place}s have {values.shape[1]} inputs; expected {len(names)}, one in each column."
        )
    require_finite(values, index, lambda j: f"input {names[j] if names else j}", place)
    return values, index


@dataclass(frozen=True, eq=False)
class Inputs:
    """What a surrogate knows of its inputs.

    Attributes:
        named: Whether the runs gave the names. If not they are x0, x1 and so on.
        low, high: The range of the runs of every level.
        trusted_low, trusted_high: The range outside which a prediction is an extrapolation.
    """

    names: Sequence[str]
    named: bool
    low: Array
    high: Array
    trusted_low: Array
    trusted_high: Array

    @staticmethod
    def spanning(levels: Sequence[Array], names: Sequence[str], named: bool) -> "Inputs":
        every, costly = np.concatenate(levels), levels[-1]
        low, high = costly.min(axis=0), costly.max(axis=0)
        # n runs that sample a range stop short of each end by up to a few times 1/n of it.
        margin = (high - low) * np.clip(5 / len(costly), 0.01, 0.25) + ROUNDING * np.abs(high)
        return Inputs(
            names, named, every.min(axis=0), every.max(axis=0), low - margin, high + margin
        )

    @property
    def varying(self) -> NDArray[np.bool_]:
        return self.high - self.low > ROUNDING * np.abs(self.high)

    def read(self, x: Any) -> tuple[Array, pd.Index | None]:
        """The points of a prediction, and their labels."""
        labels = x.index.inferred_type if isinstance(x, pd.Series) else None
        if labels == "string" and self.named and x.name not in self.names:
            x = x.to_frame().T.reset_index(drop=True)  # One point, such as a row of a design.
        x = labelled(x)
        if isinstance(x, pd.DataFrame) and not self.named and set(x.columns) != set(self.names):
            # Runs without names can only be matched by order.
            return input_table(x.to_numpy(), self.names, "Point")[0], x.index
        return input_table(x, self.names, "Point")

    def in_box(self, x: Array) -> Array:
        """The inputs that vary, scaled so that the runs span -1/2 to 1/2."""
        varying = self.varying
        low, high = self.low[varying], self.high[varying]
        # Each input lies contiguous, since NumPy is slow along a short last axis.
        box = (np.asfortranarray(x[:, varying]) - (low + high) / 2) / (high - low)
        return box.clip(-_FARTHEST, _FARTHEST, out=box)

    def outside(self, x: Array) -> NDArray[np.bool_]:
        x = np.asfortranarray(x)
        return (x < self.trusted_low) | (x > self.trusted_high)
