"""All of a patient's expanders together: the unknowns that they share, and their summed gains."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.parts import part
from tissuecast.analysis.propagation import propagate
from tissuecast.analysis.scrambles import derived_seed
from tissuecast.core.progress import Progress
from tissuecast.core.space import Space
from tissuecast.skin.case import OWN_PARAMETERS, Case
from tissuecast.skin.emulation import Emulator, Guess
from tissuecast.skin.expansion import Expansion

DRAWS = 2048

NEEDS = {"area_cm2": "footprint_gain_cm2", "width_mm": "advancement_mm"}
"""The output that must reach each size of a defect."""


def labelled(name: object, expander: str) -> str:
    """The patient's name for something of which each expander has its own."""
    return f"{name} ({expander})"


def unknowns(expander: str, expansion: Expansion) -> dict[str, str]:
    """The patient's name for each uncertain parameter. A shared one keeps its own."""
    return {p: labelled(p, expander) if p in OWN_PARAMETERS else p for p in expansion.ranges}


def own_points(expander: str, expansion: Expansion, points: pd.DataFrame) -> pd.DataFrame:
    """A patient's points as the parameters of one expander."""
    columns = {own: points[name].to_numpy() for own, name in unknowns(expander, expansion).items()}
    return pd.DataFrame(columns, points.index)


def prior_space(expansions: Mapping[str, Expansion], case: Case | None = None) -> Space:
    """The unknowns of these expanders, and any uncertain sizes of the case's defects."""
    ranges = {
        name: expansion.ranges[parameter]
        for expander, expansion in expansions.items()
        for parameter, name in unknowns(expander, expansion).items()
    }
    for number, defect in enumerate(case.defects if case else ()):
        sizes = {_of_defect(size, number): getattr(defect, size) for size in NEEDS}
        ranges |= {name: pair for name, pair in sizes.items() if isinstance(pair, tuple)}
    return Space(ranges) if ranges else Space.certain()


def covered(case: Case, points: pd.DataFrame, supplies: Mapping[str, Any]) -> np.ndarray:
    """Whether each defect is covered, as (defect, point, removal).

    `supplies` has each expander's outputs of `NEEDS`, as (point, removal) or (point, 1).
    """
    each = []
    for number, defect in enumerate(case.defects):
        enough = []
        for size, output in NEEDS.items():
            needed = points.get(_of_defect(size, number), getattr(defect, size) or 0)
            supplied = sum(np.asarray(supplies[name][output]) for name in defect.expanders)
            enough.append(supplied >= np.reshape(needed, (-1, 1)))
        each.append(np.logical_and(*enough))
    return np.array(np.broadcast_arrays(*each))


@dataclass(frozen=True, eq=False)
class Patient:
    """The expanders' emulators, by name, as one surrogate over the whole patient's unknowns.

    Attributes:
        totals: Outputs to sum over the expanders, each on its last day.
        curves: Whether each expander's own outputs are given too, `labelled` with its name.
    """

    emulators: Mapping[str, Emulator]
    totals: Sequence[str] = ()
    curves: bool = True

    def predict(self, points: pd.DataFrame) -> Guess:
        """The surrogates were fitted apart, so their errors are taken as independent."""
        guesses = [each.predict(self._own(name, points)) for name, each in self.emulators.items()]
        means, sds = zip(*guesses, strict=True)
        return Guess(self._joined(means), self._joined(sds, power=2))

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        return self._joined(
            [
                each.sample(self._own(name, points), n, seed=derived_seed(seed, number))
                for number, (name, each) in enumerate(self.emulators.items())
            ]
        )

    def draw(self, space: Space, seed: int, progress: Progress) -> Outcomes:
        """Possible patients, each with all that this surrogate gives."""

        def advance(stage: str, done: int, total: int) -> None:
            progress("Drawing outcomes", done, total)

        return propagate(self, space, DRAWS, seed=seed, progress=advance)

    def share(self, outcomes: Outcomes, expander: str) -> Outcomes:
        """One expander's part of what `draw` gave, under its own names."""
        outputs = self.emulators[expander].runs.outputs
        names = [*outputs.data_vars, *(name for name in outputs.dims if name != "run")]
        return part(outcomes, {labelled(name, expander): str(name) for name in names})

    def _own(self, expander: str, points: pd.DataFrame) -> pd.DataFrame:
        return own_points(expander, self.emulators[expander].expansion, points)

    def _joined(self, outputs: Sequence[xr.Dataset], power: int = 1) -> xr.Dataset:
        joined: dict[str, Any] = {}
        for name in self.totals:
            parts = [each.variables[name].isel(day=-1) ** power for each in outputs]
            joined[name] = sum(parts[1:], parts[0]) ** (1 / power)
        for expander, each in zip(self.emulators, outputs, strict=True) if self.curves else ():
            for key, values in each.variables.items():
                if key not in _COMMON:
                    dims = [d if d in _COMMON else labelled(d, expander) for d in values.dims]
                    joined[labelled(key, expander)] = dims, values.values
        return xr.Dataset(joined)


_COMMON = ("draw", "run")


def _of_defect(name: str, number: int) -> str:
    return labelled(name, f"defect {number + 1}")
