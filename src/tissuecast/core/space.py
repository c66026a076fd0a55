"""Uncertain inputs, and designs of points among them."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy import stats

from tissuecast.core import designs
from tissuecast.core.designs import Seed
from tissuecast.core.errors import InputError, require_room, require_type, require_whole

MOST_INPUTS = 200
MOST_POINTS = 10_000_000
_MOST_VALUES = 50_000_000
# An unbounded distribution has no finite value on the faces of the unit cube.
_INSIDE = 2.0**-53


class Space:
    """Named uncertain inputs: `Space(mu=(0.1, 1.0), k=scipy.stats.lognorm(0.4, scale=0.05))`.

    A pair is a uniform distribution. A frozen SciPy distribution stands for itself. Names that
    are not Python identifiers go in a mapping: `Space({"E (kPa)": (10, 50)})`.
    """

    def __init__(self, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> None:
        require_type("The first argument", inputs, Mapping | None, "named inputs: Space(a=(0, 1))")
        given = {**(inputs or {}), **named}
        if not 1 <= len(given) <= MOST_INPUTS:
            raise InputError(
                f"The space has {len(given)} inputs; expected 1 to {MOST_INPUTS}, "
                "as in Space(stiffness=(0.1, 1.0))."
            )
        self._distributions = {name: _distribution(name, value) for name, value in given.items()}

    @staticmethod
    def from_draws(draws: pd.DataFrame) -> "Space":
        """The space of joint draws, such as a posterior's. Each of its points is one whole draw."""
        return _JointDraws(draws)

    @staticmethod
    def certain() -> "Space":
        """The space of a model that has nothing uncertain. Its points have no columns."""
        space = object.__new__(Space)
        space._distributions = {}
        return space

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._distributions)

    @property
    def distributions(self) -> Mapping[str, Any]:
        """Each input's own distribution, which has at least `ppf` and `cdf`."""
        return MappingProxyType(self._distributions)

    @property
    def independent(self) -> bool:
        """Whether the inputs vary independently, as Sobol indices assume."""
        return True

    def __len__(self) -> int:
        return len(self._distributions)

    def __repr__(self) -> str:
        return f"Space({', '.join(self.names)})"

    def latin_hypercube(self, n: int, *, seed: Seed = 0) -> pd.DataFrame:
        """`n` well-spread points, with one in each of `n` equally likely slices of each input."""
        require_points(n, len(self))
        return self.from_unit(designs.latin_hypercube(n, len(self), seed))

    def sobol(self, n: int, *, seed: Seed = 0) -> pd.DataFrame:
        """The first `n` points of a scrambled Sobol sequence. A longer one starts with these."""
        require_points(n, len(self))
        return self.from_unit(designs.sobol(n, len(self), seed))

    def subset(self, design: pd.DataFrame, n: int) -> pd.DataFrame:
        """`n` well-spread rows of `design`, with their index. A larger subset starts with these."""
        unit = self.to_unit(design)
        require_points(n, len(self))
        if n > len(design):
            raise InputError(f"A design of {len(design)} points has no subset of {n}.")
        return design.iloc[designs.farthest_first(unit, n)]

    def from_unit(self, u: ArrayLike) -> pd.DataFrame:
        """Points of the unit cube, shape (n, inputs), as points of this space."""
        columns = zip(self._distributions.items(), self._cube(u).T, strict=True)
        points = {name: law.ppf(column) for (name, law), column in columns}
        return pd.DataFrame(points, pd.RangeIndex(np.shape(u)[0]), dtype=float)

    def to_unit(self, points: pd.DataFrame) -> NDArray[np.float64]:
        """Each input's quantile at `points`, shape (n, inputs). Columns match by name.

        For independent, continuous inputs this undoes `from_unit`.
        """
        require_type("The table of points", points, pd.DataFrame | Mapping, "a DataFrame")
        if missing := [name for name in self.names if name not in points]:
            raise InputError(
                f"The points have no column {missing[0]!r}; expected {', '.join(self.names)}."
            )
        return np.column_stack(
            [law.cdf(np.asarray(points[name], float)) for name, law in self._distributions.items()]
        )

    def _cube(self, u: ArrayLike) -> NDArray[np.float64]:
        try:
            cube = np.asarray(u, dtype=float)
        except (TypeError, ValueError):
            raise InputError(f"The points are {u!r:.60}; expected an array of numbers.") from None
        if cube.ndim != 2 or cube.shape[1] != len(self):
            raise InputError(f"The points have shape {cube.shape}; expected (n, {len(self)}).")
        if not np.all((cube >= 0) & (cube <= 1)):
            raise InputError("Points of the unit cube must lie between 0 and 1.")
        return cube.clip(_INSIDE, 1 - _INSIDE)


class _JointDraws(Space):
    def __init__(self, draws: pd.DataFrame) -> None:
        values = numeric_points(draws, "draws")
        super().__init__({str(name): _Empirical(values[:, i]) for i, name in enumerate(draws)})
        # In order along their main axis, evenly spread picks are evenly spread draws.
        spread = values.std(axis=0)
        scaled = (values - values.mean(axis=0)) / np.where(spread > 0, spread, 1)
        main_axis = np.linalg.eigh(scaled.T @ scaled).eigenvectors[:, -1]
        self._draws = values[np.argsort(scaled @ main_axis, kind="stable")]

    @property
    def independent(self) -> bool:
        return False

    def __repr__(self) -> str:
        return f"Space({len(self._draws)} joint draws of {', '.join(self.names)})"

    def from_unit(self, u: ArrayLike) -> pd.DataFrame:
        """The draws that the first column of `u` picks."""
        rows = (self._cube(u)[:, 0] * len(self._draws)).astype(int)
        return pd.DataFrame(self._draws[rows], columns=list(self.names))


class _Empirical:
    def __init__(self, values: NDArray[np.float64]) -> None:
        self._sorted = np.sort(values)

    def ppf(self, q: ArrayLike) -> NDArray[np.float64]:
        return np.quantile(self._sorted, np.asarray(q, float))

    def cdf(self, x: ArrayLike) -> NDArray[np.float64]:
        return np.searchsorted(self._sorted, np.asarray(x), side="right") / len(self._sorted)


def require_points(n: int, inputs: int) -> None:
    """Refuse a number of points that no design of so many inputs can have."""
    require_whole("The number of points", n, 1, MOST_POINTS)
    require_room(_MOST_VALUES, "Ask for fewer points", points=n, inputs=inputs)


def numeric_points(table: pd.DataFrame, what: str) -> NDArray[np.float64]:
    """The finite numbers of a table with one named column per input. `what` names it in errors."""
    if not isinstance(table, pd.DataFrame) or table.empty:
        raise InputError(
            f"The {what} must be a DataFrame with a column for each input and at least one row."
        )
    if not (table.columns.is_unique and all(isinstance(name, str) for name in table.columns)):
        raise InputError(
            f"The columns of the {what} are {list(table.columns)}; give each a name of its own."
        )
    values = table.apply(pd.to_numeric, errors="coerce").to_numpy(float, na_value=np.nan)
    if len(bad := np.argwhere(~np.isfinite(values))):
        row, column = bad[0]
        raise InputError(
            f"In the {what}, row {table.index[row]}: {table.columns[column]} is "
            f'"{table.iat[row, column]}"; expected a finite number.'
        )
    return values


def _distribution(name: str, value: Any) -> Any:
    try:
        if hasattr(value, "ppf") and hasattr(value, "cdf"):
            with np.errstate(invalid="ignore"):
                if np.isfinite(float(value.ppf(0.5))):
                    return value
            raise InputError(f"The distribution of {name} has no median; check its parameters.")
        low, high = np.asarray(value, dtype=float).tolist()
        width = high - low
    except InputError:
        raise
    except (TypeError, ValueError):
        raise InputError(
            f"{name} is {value!r}; expected a pair (low, high) or a frozen SciPy distribution, "
            "such as scipy.stats.norm(10, 2)."
        ) from None
    if not 0 < width < np.inf:
        raise InputError(
            f"{name} runs from {low:g} to {high:g}; expected finite limits with the lower first."
        )
    return stats.uniform(low, width)
