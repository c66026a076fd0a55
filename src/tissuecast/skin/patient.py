"""All of a patient's expanders together: the unknowns that they share, and their summed gains."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.scrambles import derived_seed
from tissuecast.core.space import Space
from tissuecast.skin.case import OWN_PARAMETERS, Case, Defect
from tissuecast.skin.emulation import Emulator, Guess
from tissuecast.skin.results import TOTALS

_NEEDS = {"area_cm2": "footprint_gain_cm2", "width_mm": "advancement_mm"}
"""The output that must reach each size of a defect."""


@dataclass(frozen=True, eq=False)
class Member:
    """One expander's emulator, as a surrogate over the whole patient's unknowns."""

    name: str
    emulator: Emulator

    @property
    def unknowns(self) -> dict[str, str]:
        """The patient's name for each uncertain parameter. A shared one keeps its own."""
        return {
            parameter: f"{parameter} ({self.name})" if parameter in OWN_PARAMETERS else parameter
            for parameter in self.emulator.expansion.ranges
        }

    def predict(self, points: pd.DataFrame) -> Guess:
        return self.emulator.predict(self._own(points))

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        return self.emulator.sample(self._own(points), n, seed=seed)

    def _own(self, points: pd.DataFrame) -> pd.DataFrame:
        return points.rename(columns={name: own for own, name in self.unknowns.items()})


@dataclass(frozen=True, eq=False)
class Patient:
    """A surrogate of the last day's `TOTALS`, and of what each defect's own expanders supply."""

    case: Case
    members: Sequence[Member]

    @property
    def space(self) -> Space:
        ranges = {
            name: member.emulator.expansion.ranges[parameter]
            for member in self.members
            for parameter, name in member.unknowns.items()
        }
        for number, defect in enumerate(self.case.defects):
            sizes = {_label(size, number): getattr(defect, size) for size in _NEEDS}
            ranges |= {name: pair for name, pair in sizes.items() if isinstance(pair, tuple)}
        return Space(ranges or {"nothing": (0, 1)})

    @property
    def parameters(self) -> dict[str, list[str]]:
        """The unknowns that each uncertain parameter stands for, over all the expanders."""
        groups: dict[str, list[str]] = {}
        for member in self.members:
            for parameter, name in member.unknowns.items():
                groups[parameter] = list(dict.fromkeys([*groups.get(parameter, []), name]))
        return groups

    def predict(self, points: pd.DataFrame) -> Guess:
        """The surrogates were fitted apart, so their errors are taken as independent."""
        guesses = [member.predict(points) for member in self.members]
        variance = self._sums([guess.sd for guess in guesses], power=2)
        return Guess(self._sums([guess.mean for guess in guesses]), variance**0.5)

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        members = enumerate(self.members)
        return self._sums([m.sample(points, n, seed=derived_seed(seed, i)) for i, m in members])

    def covered(self, inputs: pd.DataFrame, draws: xr.Dataset) -> np.ndarray:
        """Whether each defect is covered in each draw of this surrogate, as (defect, draw)."""
        covered = np.ones((len(self.case.defects), len(inputs)), bool)
        for number, defect in enumerate(self.case.defects):
            for size, output in _NEEDS.items():
                needed = inputs.get(_label(size, number), getattr(defect, size) or 0)
                covered[number] &= draws[_label(output, number)].values >= np.asarray(needed)
        return covered

    def _sums(self, outputs: Sequence[xr.Dataset], power: int = 1) -> xr.Dataset:
        def total(name: str, defect: Defect | None = None) -> xr.Variable:
            parts = [
                each.variables[name].isel(day=-1) ** power
                for member, each in zip(self.members, outputs, strict=True)
                if defect is None or member.name in defect.expanders
            ]
            return sum(parts[1:], parts[0])

        sums = {name: total(name) for name in TOTALS}
        for number, defect in enumerate(self.case.defects):
            sums |= {_label(name, number): total(name, defect) for name in _NEEDS.values()}
        return xr.Dataset(sums)


def _label(name: str, defect: int) -> str:
    return f"{name} (defect {defect + 1})"
