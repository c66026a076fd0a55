"""The search for the schedule of fills that covers the defects soonest.

More volume sooner never grows less skin, and more growth leaves more room for the next fill. So
the best schedule adds all that is allowed at each visit, and only the allowance has to be found.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice, takewhile
from typing import Literal

import numpy as np

from tissuecast.core.space import Space
from tissuecast.skin.case import Case, Placement
from tissuecast.skin.model.protocol import LAST_DAY
from tissuecast.skin.patient import labelled
from tissuecast.skin.prior import Prior
from tissuecast.skin.safety import LEAST_SAFE_SHARE, Safety, tenths
from tissuecast.skin.simulations import Simulations
from tissuecast.skin.trials import Fills, Trial, continued, emulated

Obstacle = Literal["size", "stretch", "days"]
Allowance = Callable[[int, float], float]
"""The most to add at a visit, given its number and the volume that the expander holds."""

MOST_VISITS = 52
_HOLDS = 3
"""Visits after the last fill that are tried for removal. Growth has all but ended by then."""

_WIDE_MARGIN_MM = 20
_MOST_ROUNDS = 5
_SPARE = 0.005
_QUANTILES = np.array([0.1, 0.25, 0.5, 1, 2])
"""Over the share of patients who may pass the limit on stretch."""


@dataclass(frozen=True)
class Goal:
    """What a plan is asked for. `days` are the possible ones, or None if any will do."""

    chance: float
    today: float
    days: Sequence[float] | None
    safety: Safety
    prior: Prior

    @property
    def safe_share(self) -> float:
        return max(self.chance, LEAST_SAFE_SHARE)


@dataclass(frozen=True, eq=False)
class Schedule:
    """The best schedule that was found for one set of expanders.

    Attributes:
        trial: The schedule, run on past its removal.
        removal: The visit of the trial, from 0, that reaches the chance of cover; or its last.
        obstacle: Why this is no plan, if it is not. The expanders are too small ("size"), the limit
            on "stretch" stops the fills too soon, or the possible "days" run out.
        fewest_visits: What the largest steps would need, with no limit on stretch. No plan has
            fewer. It is None if they never cover.
    """

    trial: Trial
    removal: int
    obstacle: Obstacle | None
    fewest_visits: int | None

    @property
    def visits(self) -> int:
        """Still to come, with the removal."""
        return self.removal + 1

    @property
    def fills(self) -> int:
        """The visits at which something is added."""
        added = np.array(list(self.trial.added_ml.values()))[:, : self.removal]
        return int((added > 0).any(axis=0).sum())

    @property
    def removal_day(self) -> float:
        return self.trial.days[self.removal]

    @property
    def chance_of_cover(self) -> float:
        return float(self.trial.chances[self.removal])

    @property
    def chance_within_limit(self) -> float:
        """That every planned fill keeps to the limit on stretch."""
        return float(self.trial.keeps[:, self.removal].mean())

    @property
    def case(self) -> Case:
        """With these fills, and the day of removal."""
        return continued(self.trial.case, *self.trial.until(self.removal))

    @property
    def placements(self) -> list[Placement]:
        """The expanders that it fills."""
        return being_filled(self.trial.case)

    @property
    def slowed_by_margin(self) -> list[str]:
        """If the limit on stretch costs visits: the expanders whose unknown margin may be wide.

        Under a wide margin the small reference expander barely stretches the skin.
        """
        if self.obstacle != "stretch" and self.visits <= (self.fewest_visits or self.visits):
            return []
        margins = {
            p.name: self.trial.points.get(labelled("margin_mm", p.name)) for p in self.placements
        }
        return [
            name
            for name, each in margins.items()
            if each is not None and each.quantile(LEAST_SAFE_SHARE) > _WIDE_MARGIN_MM
        ]

    def gain_cm2(self, expander: str) -> dict[str, float]:
        """One expander's gain over its base at removal: its mean, and the range that holds 95%."""
        gains = self.trial.outputs[expander]["footprint_gain_cm2"].values[:, self.removal]
        low, high = np.quantile(gains, [0.025, 0.975]).tolist()
        return {"mean": float(gains.mean()), "low": low, "high": high}


def being_filled(case: Case) -> list[Placement]:
    """The expanders that are still in place and serve a defect."""
    serving = {name for defect in case.defects for name in defect.expanders}
    return [each for each in case.placements if each.name in serving and not each.removed]


def search(case: Case, goal: Goal, space: Space, work: Simulations) -> Schedule:
    """Try the largest steps, then cut them to the limit on stretch as the runs reveal it."""
    placements, safety = being_filled(case), goal.safety
    calendar = safety.visit_days([each.protocol for each in placements], goal.today, goal.days)
    days = list(takewhile(lambda day: day <= LAST_DAY, islice(calendar, MOST_VISITS)))
    most = {each.name: safety.most_step_ml(each.expander) for each in placements}

    def filled(allowances: dict[str, Allowance]) -> Fills:
        return {p.name: _volumes(p, safety, allowances[p.name], len(days)) for p in placements}

    def attempt(fills: Fills, enough_ml: dict[str, float]) -> Trial:
        """Try as many visits as the fills take to reach these volumes, and a few more."""
        count = _HOLDS + max(
            int(np.searchsorted([p.protocol.volumes_ml[-1], *v], min(v[-1], enough_ml[p.name])))
            for p, v in zip(placements, fills.values(), strict=True)
        )
        fills = {name: volumes[:count] for name, volumes in fills.items()}
        return emulated(case, days[:count], fills, goal.prior, space, work)

    largest = filled({name: partial(_allowed, [0], [step]) for name, step in most.items()})
    trial = attempt(largest, dict.fromkeys(most, np.inf))
    if (fewest := trial.soonest(goal.chance)) is None:
        return Schedule(trial, len(trial.days) - 1, "size", None)
    best: Schedule | None = None
    aim = goal.safe_share + _SPARE
    for round_ in range(_MOST_ROUNDS + 1):
        if (removal := trial.soonest(goal.chance)) is None:
            break
        found = Schedule(trial, removal, None, fewest + 1)
        if found.chance_within_limit < goal.safe_share:
            aim = min(aim + _SPARE * bool(round_), 1)
        elif best is None or removal < best.removal:
            best = found
        if round_ == _MOST_ROUNDS or (best and best.removal <= fewest):
            break
        fills = filled(_allowances(trial, removal, most, aim))
        if best and _likely_chance(trial, fills, best.removal - 1) < goal.chance:
            break
        trial = attempt(fills, {name: each[-1] for name, each in trial.until(removal)[1].items()})
    if best is None:
        return Schedule(trial, len(trial.days) - 1, "stretch", fewest + 1)
    if goal.days is not None and best.removal_day not in goal.days:
        return Schedule(best.trial, best.removal, "days", fewest + 1)
    return best


def _volumes(placement: Placement, safety: Safety, allowance: Allowance, count: int) -> list[float]:
    volumes, top = [placement.protocol.volumes_ml[-1]], safety.most_ml(placement.expander)
    for visit in range(count):
        step = tenths(min(allowance(visit, volumes[-1]), top - volumes[-1]))
        volumes.append(round(volumes[-1] + step, 9) if step > 0 else volumes[-1])
    return volumes[1:]


def _allowed(held: Sequence[float], steps: Sequence[float], visit: int, volume: float) -> float:
    """The first visit has a step of its own, as it follows fills that the plan did not choose."""
    later = slice(min(1, len(held) - 1), None)
    return float(np.interp(volume, held[later], steps[later])) if visit else steps[0]


def _likely_chance(trial: Trial, fills: Fills, removal: int) -> float:
    """The chance of cover with other fills, if it depended on the volume reached alone."""
    return max(
        np.interp(fills[name][max(removal - 1, 0)], each - trial.added_ml[name], trial.chances)
        for name, each in trial.fills.items()
    )


def _allowances(
    trial: Trial, removal: int, most: dict[str, float], share: float
) -> dict[str, Allowance]:
    """The steps by which `share` of patients keep to the limit at every fill before `removal`.

    Stretch rises about in proportion to the step, which tells the step that each patient could
    take at each volume. A quantile of those shapes the steps, and one factor then cuts them all.
    The quantile that needs the fewest visits is taken.
    """
    takes, rises = {}, {}
    for name, added in trial.added_ml.items():
        at = np.flatnonzero(added > 0)
        if len(at) > 2 and added[at[-1]] < added[at[-2]]:
            at = at[:-1]  # A last, short step shows mostly what the one before left over.
        room, rise = trial.room(name)[:, at], trial.outputs[name]["rise"].values[:, at]
        takes[name], rises[name] = added[at] * (1 + room / rise.clip(min=1e-6)), at

    def steps(quantile: float) -> dict[str, np.ndarray]:
        shapes = {name: np.quantile(each, quantile, axis=0) for name, each in takes.items()}
        factors = np.full(len(trial.points), np.inf)
        for name, shape in shapes.items():
            counted = (rises[name] < removal) & (shape > 0)
            ratios = takes[name][:, counted] / shape[counted]
            ratios[takes[name][:, counted] >= most[name]] = np.inf
            factors = np.minimum(factors, ratios.min(axis=1, initial=np.inf))
        factor = np.clip(np.quantile(factors, 1 - share, method="lower"), 0, 2)
        return {name: (factor * shape).clip(0, most[name]) for name, shape in shapes.items()}

    def visits(steps: dict[str, np.ndarray]) -> float:
        return sum(
            (trial.added_ml[name][at] / steps[name].clip(min=1e-3))[at < removal].sum()
            for name, at in rises.items()
        )

    allowances: dict[str, Allowance] = {}
    for name, each in min(map(steps, (1 - share) * _QUANTILES), key=visits).items():
        held = (np.array(trial.fills[name]) - trial.added_ml[name])[rises[name]]
        allowances[name] = partial(_allowed, held.tolist() or [0], each.tolist() or [0])
    return allowances
