"""What a plan holds."""

from dataclasses import asdict, dataclass
from datetime import timedelta
from typing import Any

import numpy as np
from scipy import special

from tissuecast.skin.case import Case
from tissuecast.skin.case_file import SIZES, shape_of
from tissuecast.skin.schedules import Goal, Schedule
from tissuecast.skin.visit_fit import VisitFit

OVERRIDE = "Blanching, pain or a thinning flap overrides any plan."

_TOO_FEW = 0.1


@dataclass(frozen=True)
class Confirmation:
    """The plan in the finite-element model itself, for patients who stand for all possible ones.

    Attributes:
        covered, within_limit: For how many it covered the defects, and kept to the stretch limit.
        confirmed: False if the chances asked for would give so few less than 10% of the time, in
            a random sample. These patients vary much less than one.
    """

    patients: int
    covered: int
    within_limit: int
    confirmed: bool

    @staticmethod
    def of(patients: int, covered: int, within_limit: int, goal: Goal) -> "Confirmation":
        likely = special.bdtr([covered, within_limit], patients, [goal.chance, goal.safe_share])
        return Confirmation(patients, covered, within_limit, bool(likely.min() >= _TOO_FEW))


@dataclass(frozen=True, eq=False)
class Plan:
    """The remaining fills for one patient, or why there are none that would do.

    Its chances hold in this model, which has not been checked against patients' outcomes, and
    without complications. Blanching, pain or a thinning flap overrides it.

    Attributes:
        case: With the fills so far.
        fit: What the visits say, if the case has any.
        schedule: The best for the case's own expanders. It is a plan only if one was `found`.
        confirmation: Of a schedule that has no obstacle.
        larger: If the expanders cannot cover: the schedule of larger ones that would, if any.
        candidates: The schedule of each candidate, in order.
        instead_of: The name of the expander that the candidates stand in for.
    """

    case: Case
    goal: Goal
    seed: int
    fit: VisitFit | None
    schedule: Schedule
    confirmation: Confirmation | None
    larger: Schedule | None
    candidates: tuple[Schedule, ...]
    instead_of: str

    def __repr__(self) -> str:
        if not self.found:
            return f"Plan({self.case.name}: none, because of {self.obstacle})"
        return (
            f"Plan({self.case.name}: removal on day {self.schedule.removal_day:g}, chance of cover "
            f"{self.schedule.chance_of_cover:.2f}. {OVERRIDE})"
        )

    @property
    def obstacle(self) -> str | None:
        """The schedule's obstacle, or "confirmation" if the finite-element model disagreed."""
        refuted = self.confirmation and not self.confirmation.confirmed
        return "confirmation" if refuted else self.schedule.obstacle

    @property
    def found(self) -> bool:
        return self.obstacle is None

    @property
    def planned_case(self) -> Case | None:
        """The case with the planned fills and the day of removal, to forecast or to save."""
        return self.schedule.case if self.found else None

    def to_dict(self) -> dict[str, Any]:
        """The plan as plain data. Without one, no fills are listed."""
        return {
            "name": self.case.name,
            **_summary(self.schedule, self.obstacle),
            "override": OVERRIDE,
            "confirmation": self.confirmation and asdict(self.confirmation),
            "larger": self.larger and _summary(self.larger, self.larger.obstacle),
            "candidates": [_summary(each, each.obstacle) for each in self.candidates],
            "chance_wanted": self.goal.chance,
            "today": self.goal.today,
            "safety": asdict(self.goal.safety),
            "visits": self.fit.to_dict() if self.fit else None,
            "prior": self.goal.prior,
            "seed": self.seed,
        }


def _summary(schedule: Schedule, obstacle: str | None) -> dict[str, Any]:
    trial, reached = schedule.trial, obstacle in (None, "days")
    days, fills = trial.until(schedule.removal)
    expanders = []
    for each in schedule.placements:
        expander, volumes, start = each.expander, fills[each.name], each.protocol.start
        added = np.diff(volumes, prepend=each.protocol.volumes_ml[-1]).round(6).tolist()
        planned = {"days": list(days), "volumes_ml": list(volumes), "added_ml": added}
        if start:
            planned["dates"] = [str(start + timedelta(day)) for day in days]
        expanders.append(
            {
                "name": each.name,
                "shape": shape_of(expander),
                **{
                    key: vars(expander)[key]
                    for key in (*SIZES, "nominal_ml")
                    if key in vars(expander)
                },
                "start_ml": each.protocol.volumes_ml[-1],
                **{key: [] if obstacle else values for key, values in planned.items()},
                "footprint_gain_cm2": schedule.gain_cm2(each.name),
            }
        )
    return {
        "found": obstacle is None,
        "obstacle": obstacle,
        "removal_day": schedule.removal_day if reached else None,
        "visits_left": schedule.visits if reached else None,
        "fewest_visits": schedule.fewest_visits,
        "chance_of_cover": schedule.chance_of_cover,
        "chance_within_limit": schedule.chance_within_limit,
        "expanders": expanders,
        "outside_evidence": list(schedule.case.outside_evidence),
    }
