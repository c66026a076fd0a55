"""A plan of fills in words and tables."""

from datetime import timedelta

from tissuecast.report import skin_visit_words
from tissuecast.report.skin_names import Table, counted, listed
from tissuecast.report.skin_words import (
    NARROW_PRIOR,
    all_defects,
    chance,
    first_sentence,
    ranged,
    shape,
)
from tissuecast.skin.plans import OVERRIDE, Plan
from tissuecast.skin.schedules import Schedule

NO_RACE = (
    "The day of removal is the earliest that the search found, and no target: nothing here shows "
    "that an earlier end is better for the patient."
)
CANDIDATES = (
    "Each candidate is taken to be put in today, under flat skin, so it starts later than the "
    "expander that is in place. Its figures come from the surrogates alone: to confirm them, enter "
    "it in the case and plan again."
)

_OBSTACLES = {
    None: "A plan exists",
    "size": "Too small",
    "stretch": "Too much stretch",
    "days": "Too few days",
    "confirmation": "Not confirmed",
}


def headline(plan: Plan) -> str:
    """One sentence: the plan and its chance of cover, or why there is none."""
    schedule, what = plan.schedule, all_defects(plan.case)
    none = f"no plan reaches a chance of {plan.goal.chance:.0%} of covering {what}"
    if plan.found:
        fills = counted(schedule.fills, "more fill") if schedule.fills else "no more fills"
        claim = (
            f"a plan of {fills} and removal on day {schedule.removal_day:g} gives a chance of "
            f"{chance(schedule.chance_of_cover)} of covering {what}"
        )
    elif plan.obstacle == "size":
        claim = (
            f"{none}: even at the most volume that is allowed, it is "
            f"{chance(schedule.chance_of_cover)}"
        )
    elif plan.obstacle == "stretch":
        claim = f"{none} while keeping to the limit on stretch"
    elif plan.obstacle == "days":
        claim = f"{none} on the possible days: it would take until day {schedule.removal_day:g}"
    else:
        claim = f"{none} once it is checked by finite-element runs"
    return first_sentence(claim, schedule.case, plan.fit)


def warnings(plan: Plan) -> list[str]:
    """What a reader must know before following the plan. The first is always the `OVERRIDE`."""
    found = [OVERRIDE, *([NARROW_PRIOR] if plan.goal.prior == "published" else [])]
    if loosened := plan.goal.safety.loosened:
        limits = listed([_limits(plan)[name] for name in loosened])
        found.append(f"These limits are looser than the defaults: {limits}.")
    return found + (skin_visit_words.warnings(plan.fit) if plan.fit else [])


def details(plan: Plan) -> list[str]:
    """Paragraphs on what would do instead, on the checks of the plan, and on its limits."""
    found = [_instead(plan)] if plan.obstacle in ("size", "stretch") else []
    if check := plan.confirmation:
        found.append(
            f"{'Confirmed' if check.confirmed else 'Not confirmed'} with the finite-element model "
            f"itself: of {check.patients} typical possible patients, {check.covered} were covered "
            f"and {check.within_limit} kept to the limit on stretch."
            + ("" if check.confirmed else " The surrogates had too few runs for this case.")
        )
    found.append(
        f"The limits: {listed(list(_limits(plan).values()))}. For at least "
        f"{plan.goal.safe_share:.0%} of possible patients, the elastic stretch just after every "
        "fill also stays under the peak that a published protocol for the lower face would give "
        "in the same tissue."
    )
    if slowed := (plan.larger or plan.schedule).slowed_by_margin:
        found.append(
            "That limit holds the fills back, and is tightest where the free margin is wide, as it "
            f"may be for {listed(slowed)}. If the margin is known to be narrow, or tape "
            "measurements show it, larger steps are allowed."
        )
    return [*found, NO_RACE] if plan.found else found


def visit_table(plan: Plan) -> Table:
    """The visits to come. Empty if there is no plan."""
    if not plan.found:
        return []
    schedule, trial = plan.schedule, plan.schedule.trial
    placements = schedule.placements
    start = placements[0].protocol.start if all(p.protocol.start for p in placements) else None
    names = [f"{each.name}: " if len(placements) > 1 else "" for each in placements]
    rows = [["Visit", *(f"{name}ml to add (total)" for name in names), "Chance if removed then"]]
    for visit, day in enumerate(trial.days[: schedule.visits]):
        cells = [
            _step(trial.added_ml[each.name][visit], trial.fills[each.name][visit])
            if visit < schedule.removal
            else "Removal"
            for each in placements
        ]
        when = f"Day {day:g}" + (f", {start + timedelta(day)}" if start else "")
        rows.append([when, *cells, chance(trial.chances[visit])])
    return rows


def candidate_table(plan: Plan) -> Table:
    """The case's own expander beside each candidate. Empty if there are none."""
    if not plan.candidates:
        return []
    header = ["Expander", "Result", "Fills to come", "Removal", "Last volume"]
    rows = [[*header, "Gain over the base, cm²", "Chance of cover"]]
    compared = [(plan.schedule, plan.obstacle), *((s, s.obstacle) for s in plan.candidates)]
    for schedule, obstacle in compared:
        (expander,) = (p.expander for p in schedule.placements if p.name == plan.instead_of)
        title = f"{shape(expander)}, {expander.nominal_ml:g} ml".capitalize()
        reached, unsafe = obstacle in (None, "days"), obstacle in ("stretch", "confirmation")
        volume = schedule.trial.until(schedule.removal)[1][plan.instead_of][-1]
        gain = ranged("footprint_gain_cm2", schedule.gain_cm2(plan.instead_of))
        rows.append(
            [
                title + (" (in place)" if schedule is plan.schedule else ""),
                _OBSTACLES[obstacle]
                + ", outside the evidence" * bool(schedule.case.outside_evidence),
                *([str(schedule.fills), f"Day {schedule.removal_day:g}"] if reached else "––"),
                *("–––" if unsafe else [f"{volume:g} ml", gain, chance(schedule.chance_of_cover)]),
            ]
        )
    return rows


def _step(added_ml: float, total_ml: float) -> str:
    return f"{f'+{added_ml:.1f}' if added_ml > 0 else 'None'} ({total_ml:.1f})"


def _instead(plan: Plan) -> str:
    if not plan.larger:
        return (
            "No larger expander of the same proportions was found that would do. Consider more "
            "expanders, or expansion in stages."
        )
    return (
        f"What would do, if put in today: {_sizes(plan.larger)}. With removal on day "
        f"{plan.larger.removal_day:g}, the chance of cover in this model would be "
        f"{chance(plan.larger.chance_of_cover)}{_outside(plan.larger)}. Enter the nearest size "
        "from the catalogue, and plan again."
    )


def _outside(schedule: Schedule) -> str:
    reasons = schedule.case.outside_evidence
    return f", outside the evidence: {'; '.join(reasons)}" if reasons else ""


def _sizes(schedule: Schedule) -> str:
    return "; ".join(
        f"in place of {each.name}, one of {each.expander.nominal_ml:g} ml ({shape(each.expander)})"
        for each in schedule.placements
    )


def _limits(plan: Plan) -> dict[str, str]:
    safety = plan.goal.safety
    return {
        "wait_days": f"no fill until {safety.wait_days:g} days after insertion",
        "gap_days": f"at least {safety.gap_days:g} days between fills",
        "step_share": f"at most {100 * safety.step_share:g}% of the nominal volume at a visit",
        "fill_share": f"no more than {100 * safety.fill_share:g}% of the nominal volume in all",
    }
