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
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.patient import NEEDS, Patient, covered, own_points
from tissuecast.skin.prior import Prior
from tissuecast.skin.safety import REFERENCE_FILLS, reference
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
            filled also `elastic`, the largest elastic stretch just after the fill, and `rise`, the
            part of it that is in proportion to the step. A failed run gives NaN.
        limits: For each expander that is being filled, each patient's limit on `elastic`.
    """

    case: Case
    days: Sequence[float]
    fills: Fills
    points: pd.DataFrame
    outputs: Mapping[str, xr.Dataset]
    limits: Mapping[str, np.ndarray]

    @cached_property
    def added_ml(self) -> dict[str, np.ndarray]:
        held = {each.name: each.protocol.volumes_ml[-1] for each in self.case.placements}
        return {name: np.diff(each, prepend=held[name]) for name, each in self.fills.items()}

    @cached_property
    def covers(self) -> np.ndarray:
        """Whether all defects are covered."""
        return np.logical_and.reduce(covered(self.case, self.points, self.outputs))

    @property
    def chances(self) -> np.ndarray:
        """Of cover, with removal at each visit."""
        return self.covers.mean(axis=0)

    @cached_property
    def keeps(self) -> np.ndarray:
        """Whether every earlier fill of the schedule kept to the limit on stretch."""
        within = np.ones((len(self.points), len(self.days) + 1), bool)
        for name, added in self.added_ml.items():
            within[:, 1:] &= (self.room(name) >= 0) | (added <= 0)
        return np.logical_and.accumulate(within, axis=1)[:, :-1]

    def room(self, expander: str) -> np.ndarray:
        """How far each fill's elastic stretch stays under its limit."""
        return self.limits[expander][:, None] - self.outputs[expander]["elastic"].values

    def soonest(self, chance: float) -> int | None:
        """The first visit at which the chance of cover is reached."""
        return next(iter(np.flatnonzero(self.chances >= chance).tolist()), None)

    def typical(self, count: int, removal: int) -> pd.DataFrame:
        """Patients who stand for all: about the same shares are covered, and keep to the limit.

        They lie evenly along an order in which those who fail either test stand together.
        """
        covers, keeps = self.covers[:, removal], self.keeps[:, removal]
        gains = sum(each["footprint_gain_cm2"].values[:, -1] for each in self.outputs.values())
        order = np.lexsort((np.asarray(gains), keeps == covers, covers))
        picks = order[((np.arange(count) + 0.5) * len(order) / count).astype(int)]
        return self.points.iloc[picks]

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
    """The trial by surrogates, for thousands of patients from `space`.

    The gains carry the surrogates' error. The stretch and its limit do not: in skin that barely
    grows, both lie just above the critical stretch, and independent draws of their errors would
    cross where the model's own values never do.
    """
    emulators = {}
    for name, expansion in _serving(continued(case, days, fills), prior).items():
        coming = tuple(days) if name in fills else ()
        reader = partial(_gains, expansion, coming)
        emulators[name] = work.emulator(name, expansion, ("gains", coming), reader)
    patient = Patient(emulators)
    outcomes = patient.draw(space, work.seed, work.progress)
    outputs, limits = {name: patient.share(outcomes, name).draws for name in emulators}, {}
    for name in fills:
        expansion = emulators[name].expansion
        own = own_points(name, expansion, outcomes.inputs)
        reader = partial(_stretches, expansion, days)
        stretches = work.emulator(name, expansion, ("stretches", tuple(days)), reader)
        outputs[name].update(stretches.predict(own).mean.data_vars.variables)
        limiter = work.emulator(f"the limit for {name}", reference(expansion), "peaks", _peaks)
        limits[name] = _highest(limiter.predict(own).mean)
    return Trial(case, days, fills, outcomes.inputs, outputs, limits)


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

    Unless it is `limited`, the limits on stretch are not worked out.
    """
    outputs, limits, order = {}, {}, {"run": points.index.to_numpy()}
    for name, usual in _serving(continued(case, days, fills), prior).items():
        expansion = replace(usual, resolution=resolution)
        own = own_points(name, expansion, points)
        runs = work.at(name, expansion, own)
        found = _gains(expansion, days if name in fills else (), runs)
        if name in fills:
            found.update(_stretches(expansion, days, runs))
        outputs[name] = found.reindex(order)
        if name in fills and limited:
            runs = work.at(f"the limit for {name}", reference(expansion), own)
            limits[name] = _highest(_peaks(runs).reindex(order))
    return Trial(case, days, fills, points, outputs, limits)


def _serving(case: Case, prior: Prior) -> dict[str, Expansion]:
    names = {name for defect in case.defects for name in defect.expanders}
    return {name: each for name, each in expansions(case, prior).items() if name in names}


def _peaks(runs: Ensemble) -> xr.Dataset:
    """The reference's elastic stretch at each of its first fills, and the most at any later one.

    Which is highest depends on the tissue, so a surrogate of the highest would meet kinks.
    """
    elastic = runs.outputs["trace_elastic_max"]
    filled = [int(each) for each in _moments(REFERENCE_FILLS, REFERENCE_FILLS.days[:4]) + 1]
    first = {f"fill {n}": elastic.isel(moment=each) for n, each in enumerate(filled[:-1], 1)}
    return xr.Dataset(first | {"later": elastic.isel(moment=slice(filled[-1], None)).max("moment")})


def _highest(peaks: xr.Dataset) -> np.ndarray:
    return peaks.to_dataarray().values.max(axis=0)


def _moments(
    protocol: Protocol, days: Sequence[float], resolution: Resolution | None = None
) -> np.ndarray:
    """Of arriving at the visits on these days."""
    steps = (resolution or Resolution()).steps_per_week
    return np.array([moment(protocol, 0, steps, day, before_fill=True) for day in days], int)


def _gains(expansion: Expansion, days: Sequence[float], runs: Ensemble) -> xr.Dataset:
    """On arriving at the visits on `days`. With none, as they ended."""
    outputs = runs.outputs
    if not days:
        return outputs[list(NEEDS.values())].isel(day=[-1]).rename(day="visit")
    arrivals = _moments(expansion.protocol, days, expansion.resolution)
    return _by_visit(
        runs,
        days,
        footprint_gain_cm2=outputs["footprint_gain_cm2"].values[:, -len(days) :],
        advancement_mm=outputs["trace_advancement_mm"].values[:, arrivals],
    )


def _stretches(expansion: Expansion, days: Sequence[float], runs: Ensemble) -> xr.Dataset:
    """Of the fills on `days`."""
    arrivals = _moments(expansion.protocol, days, expansion.resolution)
    base, after = (runs.outputs["trace_elastic_max"].values[:, arrivals + i] for i in (0, 1))
    # What is left over from the plan's own last step is in proportion to its steps too.
    critical = runs.inputs.get("critical_stretch", expansion.assumptions["critical_stretch"])
    base[:, 1:] = np.minimum(base[:, 1:], np.reshape(critical, (-1, 1)))
    return _by_visit(runs, days, elastic=after, rise=after - base)


def _by_visit(runs: Ensemble, days: Sequence[float], **values: np.ndarray) -> xr.Dataset:
    variables = {name: (("run", "visit"), each) for name, each in values.items()}
    return xr.Dataset(variables, {"run": runs.outputs["run"].values, "visit": list(days)})
