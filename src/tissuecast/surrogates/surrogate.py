"""A fitted surrogate: what it predicts, what it knows of itself, and how it is saved."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from tissuecast.core import archive
from tissuecast.core.designs import Seed, seeded
from tissuecast.core.errors import require_room, require_whole
from tissuecast.surrogates.inputs import Inputs
from tissuecast.surrogates.kernel import Array, Kernel
from tissuecast.surrogates.level import Level
from tissuecast.surrogates.outputs import Outputs, Variable
from tissuecast.surrogates.results import Check, Prediction
from tissuecast.surrogates.runs import Index, Runs
from tissuecast.surrogates.threads import blas_threads

MOST_RESULT_VALUES = 200_000_000
MOST_DRAWS = 1_000_000
_BLOCK_VALUES = 2**18


@dataclass(frozen=True, eq=False)
class Group:
    """Output columns that share their kernels, and the spread that standardised them."""

    columns: Index
    spread: Array
    level: Level


@dataclass(frozen=True, eq=False, repr=False)
class Surrogate:
    """A stand-in for a simulator, made by `fit_gp` or `fit_multifidelity`.

    Attributes:
        check: Its cross-validated error on the costly runs.
        run_counts: The distinct points of each level, cheapest first.
        failed_counts: The failed runs of each level, which were left out.
        notes: Sentences on what was done with repeated, noisy or failed runs.
    """

    _inputs: Inputs
    _outputs: Outputs
    _centre: Array
    _groups: Sequence[Group]
    check: Check
    run_counts: tuple[int, ...]
    failed_counts: tuple[int, ...]
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        runs = " + ".join(map(str, self.run_counts))
        names = f"{', '.join(self.input_names)} -> {', '.join(self.output_names)}"
        return f"Surrogate({self.method}, {runs} runs: {names})"

    @property
    def input_names(self) -> tuple[str, ...]:
        """The inputs, in the order that arrays take. Unnamed ones are x0, x1 and so on."""
        return tuple(self._inputs.names)

    @property
    def output_names(self) -> tuple[str, ...]:
        return tuple(self._outputs.columns)

    @property
    def columns(self) -> dict[str, slice]:
        """Where each output lies in a prediction's `mean_table` and `sd_table`."""
        return dict(self._outputs.columns)

    @property
    def methods(self) -> dict[str, str]:
        """For each output: "ar1", "nargp", or "single" if it rests on the costly runs alone."""
        by_column = np.full(len(self._centre), "", dtype=object)
        for group in self._groups:
            by_column[group.columns] = group.level.method
        return {name: _commonest(by_column[where]) for name, where in self.columns.items()}

    @property
    def method(self) -> str:
        """The method that won for most of the outputs that vary."""
        return _commonest([group.level.method for group in self._groups])

    @property
    def cheap_helped(self) -> bool:
        """Whether any output is predicted with the help of a cheaper level."""
        return any(group.level.below is not None for group in self._groups)

    @cached_property
    def _noise(self) -> Array | None:
        sd = np.zeros(len(self._centre))
        for group in self._groups:
            sd[group.columns] = group.spread * group.level.scatter_sd * group.level.runs.noisy
        return sd if sd.any() else None

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """For each input, the range outside which a prediction is an extrapolation."""
        low, high = self._inputs.trusted_low.tolist(), self._inputs.trusted_high.tolist()
        return dict(zip(self.input_names, zip(low, high, strict=True), strict=True))

    def extrapolated(self, x: Any) -> pd.DataFrame:
        """For each point and input, whether it lies outside `ranges`."""
        points, index = self._inputs.read(x)
        return pd.DataFrame(self._inputs.outside(points), index, list(self.input_names))

    def predict(self, x: Any) -> Prediction:
        """The mean and its uncertainty at `x`: a DataFrame, a mapping or an array (n, inputs)."""
        points, index = self._inputs.read(x)
        self._require_room(points=len(points))
        mean, sd = np.zeros((2, len(points), len(self._centre)))
        box = self._inputs.in_box(points)
        with blas_threads(max(self.run_counts)):
            for group in self._groups:
                size = max(_BLOCK_VALUES // (len(group.columns) + box.shape[1]), 1)
                for start in range(0, len(box), size):
                    rows = slice(start, start + size)
                    moments = group.level.predict(box[rows])
                    mean[rows, group.columns] = moments.mean * group.spread
                    sd[rows, group.columns] = moments.sd * group.spread
        mean += self._centre
        outside = np.asarray(self._inputs.outside(points).any(axis=1))
        return Prediction(mean, sd, outside, self._outputs, index, self._noise)

    def sample(self, x: Any, n: int, *, seed: Seed = 0) -> Any:
        """`n` functions that the simulator could be, each at all the points `x`.

        An array has shape (n, points, ...). A Dataset lies over `draw` and `run`. Draws are joint
        within one call only.
        """
        points, index = self._inputs.read(x)
        require_whole("The number of draws", n, 1, MOST_DRAWS)
        self._require_room(draws=n, points=len(points))
        rng = seeded(seed)
        draws = np.zeros((n, len(points), len(self._centre)))
        box = self._inputs.in_box(points)
        with blas_threads(max(self.run_counts)):
            for group in self._groups if len(box) else ():
                moments = group.level.predict(box)
                values = group.level.errors(box, moments, n, rng)
                values += moments.mean
                values *= group.spread
                draws[..., group.columns] = values
        draws += self._centre
        return self._outputs.wrap(draws, index, ("draw", "run"))

    def _require_room(self, **counts: int) -> None:
        remedy = "Ask for fewer at a time"
        require_room(MOST_RESULT_VALUES, remedy, **counts, output_values=len(self._centre))

    def save(self, path: str | PathLike[str]) -> None:
        """Write one netCDF file, which `tissuecast.load` reads."""
        held_out = self.check.held_out
        labels = pd.Index(held_out._index)
        content = {
            "inputs": asdict(self._inputs),
            "outputs": asdict(self._outputs),
            "centre": self._centre,
            "groups": [
                {"columns": g.columns, "spread": g.spread, "level": _level_content(g.level)}
                for g in self._groups
            ],
            "check": {
                "observed": self.check.observed_table,
                "mean": held_out.mean_table,
                "sd": held_out.sd_table,
                "runs": labels.tolist() if labels.dtype.kind in "iuf" else list(map(str, labels)),
            },
            "run_counts": self.run_counts,
            "failed_counts": self.failed_counts,
            "notes": self.notes,
        }
        archive.save(path, "surrogate", content)


def restore(content: Mapping[str, Any]) -> Surrogate:
    """The surrogate whose `save` wrote `content`."""
    variables = [Variable(**variable) for variable in content["outputs"]["variables"]]
    outputs = Outputs(**content["outputs"] | {"variables": variables})
    with blas_threads(max(content["run_counts"])):
        groups = [Group(**g | {"level": _restore_level(g["level"])}) for g in content["groups"]]
    check = content["check"]
    runs = pd.Index(check["runs"])
    held_out = Prediction(check["mean"], check["sd"], np.zeros(len(runs), bool), outputs, runs)
    return Surrogate(
        Inputs(**content["inputs"]),
        outputs,
        content["centre"],
        groups,
        Check(held_out, check["observed"]),
        *(tuple(content[key]) for key in ("run_counts", "failed_counts", "notes")),
    )


def _level_content(level: Level) -> dict[str, Any]:
    return {
        "kernel": asdict(level.kernel),
        "runs": asdict(level.runs),
        "below": level.below and _level_content(level.below),
        "inflation": level.inflation,
        "recalls": level.recalls,
    }


def _restore_level(content: Mapping[str, Any]) -> Level:
    below = content["below"] and _restore_level(content["below"])
    level = Level.conditioned(Kernel(**content["kernel"]), Runs(**content["runs"]), below)
    return replace(level, inflation=content["inflation"], recalls=content["recalls"])


def _commonest(methods: Sequence[str] | np.ndarray) -> str:
    counts = Counter(method for method in methods if method)
    return counts.most_common(1)[0][0] if counts else "single"
