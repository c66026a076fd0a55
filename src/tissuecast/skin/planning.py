"""From a patient's case to a plan of the remaining fills."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.limits import Limit
from tissuecast.core.progress import Progress, silent
from tissuecast.core.space import Space
from tissuecast.skin.case import Case, Placement, require_case
from tissuecast.skin.expansion import expansions
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.protocol import LAST_DAY
from tissuecast.skin.patient import prior_space
from tissuecast.skin.plans import Confirmation, Plan
from tissuecast.skin.prior import Prior
from tissuecast.skin.safety import Safety
from tissuecast.skin.schedules import MOST_VISITS, Goal, Schedule, being_filled, search
from tissuecast.skin.simulations import RunCache, Simulations
from tissuecast.skin.sizing import exchanged, large_enough
from tissuecast.skin.trials import simulated
from tissuecast.skin.visit_fit import fit_visits

MOST_CANDIDATES = 10
_CONFIRMING_PATIENTS = 32
_CHANCE = Limit(0.5, 0.99, "It is a share: 90% is 0.9")
_DAY = Limit(0, LAST_DAY - 200, "Count days as the fills do, from insertion")


def plan(
    case: Case,
    *,
    chance: float = 0.9,
    days: Sequence[float] | None = None,
    today: float | None = None,
    safety: Safety | None = None,
    candidates: Sequence[Expander] = (),
    instead_of: str | None = None,
    prior: Prior = "wide",
    runs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cache: RunCache | None = None,
    progress: Progress = silent,
) -> Plan:
    """The remaining fills that cover the case's defects soonest, and safely, with this `chance`.

    Every expander that serves a defect is planned, unless it has been removed, and needs its
    `nominal_ml`. They share their visits and their day of removal. The case's measurements count.

    Args:
        days: On which a visit is possible, counted as the fills are. By default, weekly.
        today: Fills and measurements after this day are dropped. By default all have been made.
        safety: The limits on filling.
        candidates: Other expanders to compare, each as if it were put in today.
        instead_of: The name of the expander that they would replace, if there are several.

    The other arguments are those of `forecast`.
    """
    require_case(case)
    _CHANCE.require("chance", chance)
    require_type("safety", safety, Safety | None, "a Safety")
    work = Simulations(runs, seed, workers, cache or RunCache(), progress)
    if today is not None:
        _DAY.require("today", today)
        case = replace(case, placements=tuple(_so_far(each, today) for each in case.placements))
    _check(case)
    work.check(case, MOST_VISITS * len(being_filled(case)))
    if today is None:
        today = max(each.protocol.days[-1] for each in being_filled(case))
    goal = Goal(chance, today, _possible(days, today), safety or Safety(), prior)
    replaced = _replaced(case, candidates, instead_of)

    simulators = expansions(case, prior)
    fit, space = fit_visits(case, simulators, work), prior_space(simulators, case)
    space = fit.space(space, seed) if fit else space
    schedule, confirmation = _confirmed(case, goal, space, work)
    larger = None
    if schedule.obstacle in ("size", "stretch"):
        larger = large_enough(case, goal, fit, work.staged("Finding a size"))
    compared = []
    for number, candidate in enumerate(candidates, 1):
        changed, known = exchanged(case, {replaced: candidate}, goal, fit, seed)
        compared.append(search(changed, goal, known, work.staged(f"Candidate {number}")))
    return Plan(case, goal, seed, fit, schedule, confirmation, larger, tuple(compared), replaced)


def _confirmed(
    case: Case, goal: Goal, space: Space, work: Simulations
) -> tuple[Schedule, Confirmation | None]:
    """The best schedule, and its check. If the model refutes the surrogates, they get more runs."""
    schedule = search(case, goal, space, work)
    if schedule.obstacle:
        return schedule, None
    points = schedule.trial.typical(_CONFIRMING_PATIENTS, schedule.removal)
    days, fills = schedule.trial.until(schedule.removal)
    trial = simulated(case, days, fills, goal.prior, points, work.staged("Confirming"))
    covers, keeps = (int(each[:, -1].sum()) for each in (trial.covers, trial.keeps))
    confirmation = Confirmation.of(len(points), covers, keeps, goal)
    if not confirmation.confirmed and (more := work.more()):
        return _confirmed(case, goal, space, more)
    return schedule, confirmation


def _so_far(placement: Placement, today: float) -> Placement:
    """The expander as it stands on a day. It was held to its last measurement."""
    protocol = placement.protocol
    visits = tuple(visit for visit in placement.visits if visit.day <= today)
    count = int(np.searchsorted(protocol.days, today, side="right"))
    if not count:
        raise InputError(
            f'today is {today:g}, but the fills of "{placement.name}" start on day '
            f"{protocol.days[0]:g}. Give a later day, or leave that expander out."
        )
    days, volumes = list(protocol.days[:count]), list(protocol.volumes_ml[:count])
    if (last := max((visit.day for visit in visits), default=0)) > days[-1]:
        days, volumes = [*days, last], [*volumes, volumes[-1]]
    protocol = replace(protocol, days=days, volumes_ml=volumes)
    return replace(placement, protocol=protocol, visits=visits)


def _check(case: Case) -> None:
    if not case.defects:
        raise InputError("The case has no defect to cover. Add a [[defect]] with its area_cm2.")
    if not (placements := being_filled(case)):
        raise InputError(
            "Every expander of the defects has been removed, as its gain_cm2 was measured. "
            "Add the expander that is to be filled."
        )
    for each in placements:
        _require_nominal(each.expander, f'"{each.name}"')
        _DAY.require(f'The last day of "{each.name}"', each.protocol.days[-1])
    if len(starts := sorted({p.protocol.start for p in placements if p.protocol.start})) > 1:
        raise InputError(
            f"The expanders count their days from different dates, {starts[0]} and {starts[1]}, "
            "but a plan gives them the same visits. List their fills by day, from one date."
        )


def _require_nominal(expander: Expander, name: str) -> None:
    if expander.nominal_ml is None:
        raise InputError(
            f"nominal_ml is missing for {name}. A plan's limits are shares of the catalogue's "
            "volume, so give it."
        )


def _possible(days: Sequence[float] | None, today: float) -> tuple[float, ...] | None:
    if days is None:
        return None
    if not (isinstance(days, Collection) and len(days) <= LAST_DAY):
        raise InputError(f"Expected the possible days as a list of up to {LAST_DAY:,} numbers.")
    listed = list(days)
    for day in listed:
        _DAY.require("A possible day", day)
    if not any(day > today for day in listed):
        raise InputError(
            f"None of the possible days is after day {today:g}. Count days as the fills do."
        )
    return tuple(sorted(set(map(float, listed))))


def _replaced(case: Case, candidates: Sequence[Expander], name: str | None) -> str:
    """The expander that the candidates stand in for."""
    listed = isinstance(candidates, Sequence) and len(candidates) <= MOST_CANDIDATES
    if not (listed and all(isinstance(each, Expander) for each in candidates)):
        raise InputError(f"Expected the candidates as a list of up to {MOST_CANDIDATES} expanders.")
    for number, candidate in enumerate(candidates, 1):
        _require_nominal(candidate, f"candidate {number}")
    names = [each.name for each in being_filled(case)]
    if name not in names and (name is not None or (candidates and len(names) > 1)):
        raise InputError(
            f"instead_of is {name or 'missing'}; expected the expander that the candidates would "
            f"replace: one of {', '.join(names)}."
        )
    return name or names[0]
