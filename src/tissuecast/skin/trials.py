"""What one schedule of fills does for possible patients, whichever visit is the removal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.core.ensemble import Ensemble
from tissuecast.core.space import Space
from tissuecast.skin.case import Case
from tissuecast.skin.expansion import Expansion, expansions
from tissuecast.skin.model.growth import moment
from tissuecast.skin.model.mesh import Resolution
from tissuecast.skin.patient import NEEDS, Patient, covered, own_points
from tissuecast.skin.prior import Prior
from tissuecast.skin.safety import reference
from tissuecast.skin.simulations import Simulations

Fills = Mapping[str, Sequence[float]]
"""For each expander that is being filled, its volume after each visit to come."""


@dataclass(frozen=True, eq=False)
class Trial:
    """Arrays lie over (patient, visit). To remove the expanders at a visit is to skip its fill.

    Attributes:
        case: With the fills so far.
        days: Of the visits to come.
        points: The possible patients.
        outputs: For each expander, the gains on arriving at each visit. For one that is being
            filled also `jump`, the rise of the largest elastic stretch at the fill, and `excess`,
            by how much that stretch is then over its limit. A failed run gives NaN.
    """

    case: Case
    days: Sequence[float]
    fills: Fills
    points: pd.DataFrame
    outputs: Mapping[str, xr.Dataset]

    @cached_property
    def added_ml(self) -> dict[str, np.ndarray]:
        held = {each.name: each.protocol.volumes_ml[-1] for each in self.case.placements}
        return {name: np.diff(each, prepend=held[name]) for name, each in self.fills.items()}

    @cached_property
    def covers(self) -> np.ndarray:
        """Whether all defects are covered."""
        return covered(self.case, self.points, self.outputs).all(axis=0)

    @cached_property
    def keeps(self) -> np.ndarray:
        """Whether every earlier fill of the schedule kept to the limit on stretch."""
        within = np.ones((len(self.points), len(self.days) + 1), bool)
        for name, added in self.added_ml.items():
            within[:, 1:] &= (self.outputs[name]["excess"].values <= 0) | (added <= 0)
        return np.logical_and.accumulate(within, axis=1)[:, :-1]

    def soonest(self, chance: float) -> int | None:
        """The first visit at which the chance of cover is reached."""
        return next(iter(np.flatnonzero(self.covers.mean(axis=0) >= chance).tolist()), None)

    def until(self, removal: int) -> tuple[Sequence[float], Fills]:
        """The days and fills, ending with removal at that visit."""
        held = {each.name: each.protocol.volumes_ml[-1] for each in self.case.placements}
        fills = {name: [held[name], *each][: removal + 1] for name, each in self.fills.items()}
        return self.days[: removal + 1], {name: [*v[1:], v[-1]] for name, v in fills.items()}


def continued(case: Case, days: Sequence[float], fills: Fills) -> Case:
    """The case with further visits for the expanders in `fills`."""
    placements = []
    for each in case.placements:
        if each.name in fills:
            old = each.protocol
            volumes = [*old.volumes_ml, *fills[each.name]]
            each = replace(each, protocol=replace(old, days=[*old.days, *days], volumes_ml=volumes))
        placements.append(each)
    return replace(case, placements=tuple(placements))


def emulated(
    case: Case, days: Sequence[float], fills: Fills, prior: Prior, space: Space, work: Simulations
) -> Trial:
    """The trial by surrogates, with their error, for thousands of patients from `space`."""
    emulators = {}
    for name, expansion in _serving(continued(case, days, fills), prior).items():
        limits = None
        if name in fills:
            limits = _peaks(work.explored(f"the limit for {name}", reference(expansion)))
        read = partial(_read, expansion, days, limits)
        emulators[name] = work.emulator(name, expansion, (tuple(days), name in fills), read)
    patient = Patient(emulators)
    outcomes = patient.draw(space, work.seed, work.progress)
    outputs = {name: patient.share(outcomes, name).draws for name in emulators}
    return Trial(case, days, fills, outcomes.inputs, outputs)


def simulated(
    case: Case,
    days: Sequence[float],
    fills: Fills,
    prior: Prior,
    points: pd.DataFrame,
    work: Simulations,
    resolution: Resolution | None = None,
    limited: bool = True,
) -> Trial:
    """The trial by the finite-element model itself, for the patients at `points`.

    Unless it is `limited`, it gives the gains on the last day alone.
    """
    outputs = {}
    for name, usual in _serving(continued(case, days, fills), prior).items():
        expansion = replace(usual, resolution=resolution)
        own, limits = own_points(name, expansion, points), None
        if name in fills and limited:
            limits = _peaks(work.at(f"the limit for {name}", reference(expansion), own))
        found = _read(expansion, days, limits, work.at(name, expansion, own))
        outputs[name] = found.reindex(run=points.index.to_numpy())
    return Trial(case, days, fills, points, outputs)


def _serving(case: Case, prior: Prior) -> dict[str, Expansion]:
    names = {name for defect in case.defects for name in defect.expanders}
    return {name: each for name, each in expansions(case, prior).items() if name in names}


def _peaks(runs: Ensemble) -> xr.DataArray:
    return runs.outputs["trace_elastic_max"].max("moment")


def _read(
    expansion: Expansion, days: Sequence[float], limits: xr.DataArray | None, runs: Ensemble
) -> xr.Dataset:
    """A trial's outputs, for the runs whose reference run succeeded too."""
    if limits is None:
        return runs.outputs[list(NEEDS.values())].isel(day=[-1]).rename(day="visit")
    outputs, limits = xr.align(runs.outputs, limits)
    steps = (expansion.resolution or Resolution()).steps_per_week
    arrivals = np.array([moment(expansion.protocol, 0, steps, day, True) for day in days], int)
    before, after = (outputs["trace_elastic_max"].values[:, arrivals + i] for i in (0, 1))
    values = {
        "footprint_gain_cm2": outputs["footprint_gain_cm2"].values[:, -len(days) :],
        "advancement_mm": outputs["trace_advancement_mm"].values[:, arrivals],
        "jump": after - before,
        "excess": after - limits.values[:, None],
    }
    variables = {name: (("run", "visit"), each) for name, each in values.items()}
    return xr.Dataset(variables, {"run": outputs["run"].values, "visit": list(days)})
