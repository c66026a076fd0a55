"""A skin forecast in words. The report and the terminal both use these, so they cannot differ."""

import math
from collections.abc import Mapping

from tissuecast.core.limits import Known
from tissuecast.report import skin_visit_words
from tissuecast.report.skin_names import PARAMETER_NAMES as PARAMETER_NAMES
from tissuecast.report.skin_names import Table
from tissuecast.skin.case import Case
from tissuecast.skin.emulation import ROUGH
from tissuecast.skin.model.expanders import Crescent, Expander, Round
from tissuecast.skin.results import TOTALS, Calibration, Forecast
from tissuecast.skin.visit_fit import VisitFit

CAVEAT = (
    "in this model, which has not been checked against patients' outcomes, "
    "and without complications"
)

NARROW_PRIOR = "This uses the published prior, so its ranges are too narrow to plan by."

OUTPUT_NAMES = {
    "stretch_max": "Area stretch, largest",
    "stretch_avg": "Area stretch, average",
    "growth_max": "Area growth, largest",
    "growth_avg": "Area growth, average",
    "new_skin_cm2": "New skin, cm²",
    "footprint_gain_cm2": "Gain over the base, cm²",
    "advancement_mm": "Advancement, mm",
}


def amount(value: float) -> str:
    """An area or a length to the digits that a forecast supports. None is below zero."""
    return f"{value:.0f}" if value >= 19.95 else f"{max(value, 0.0):.1f}"


def figure(output: str, value: float) -> str:
    """A value of one of the outputs."""
    return f"{value:.2f}" if output.startswith(("stretch", "growth")) else amount(value)


def span(output: str, summary: Mapping[str, float]) -> str:
    """The range that holds 95% of an output's outcomes."""
    return f"{figure(output, summary['low'])} to {figure(output, summary['high'])}"


def ranged(output: str, summary: Mapping[str, float]) -> str:
    """An output's mean, with its range in brackets."""
    return f"{figure(output, summary['mean'])} ({span(output, summary)})"


def percent(share: float) -> str:
    return f"{share:.0%}" if share >= 0.0995 else f"{share:.1%}" if math.isfinite(share) else "–"


def chance(share: float) -> str:
    """A chance of cover. The model cannot tell apart those near certainty."""
    return "over 95%" if share > 0.95 else "under 5%" if share < 0.05 else f"{share:.0%}"


def known(value: Known) -> str:
    return f"{value[0]:g} to {value[1]:g}" if isinstance(value, tuple) else f"{value:g}"


def shape(expander: Expander) -> str:
    if isinstance(expander, Round):
        return f"round, {expander.diameter_mm:g} mm"
    kind = "crescent" if isinstance(expander, Crescent) else "rectangle"
    return f"{kind}, {expander.across_mm:g} × {expander.along_mm:g} mm"


def all_defects(case: Case) -> str:
    count = len(case.defects)
    return {1: "the defect", 2: "both defects"}.get(count, f"all {count} defects")


def first_sentence(claim: str, case: Case, fit: VisitFit | None) -> str:
    """A result's `claim`, with what it was fitted to and whether the evidence applies."""
    if reasons := case.outside_evidence:
        evidence = f"this patient is outside the evidence: {'; '.join(reasons)}"
    else:
        evidence = "nothing that was entered puts this patient outside the evidence"
    opening = f"{skin_visit_words.fitted_to(fit)}, {claim}" if fit else claim
    return f"{opening[0].upper()}{opening[1:]} {CAVEAT}; {evidence}."


def headline(forecast: Forecast) -> str:
    """One sentence: the new skin, the chance of cover, and whether the evidence applies."""
    new_skin, case = forecast.to_dict()["new_skin_cm2"], forecast.case
    day, *others = {each.protocol.days[-1] for each in case.placements}
    when = "" if others else f" for day {day:g}"
    claim = (
        f"the forecast{when} is {amount(new_skin['mean'])} cm² of new skin "
        f"(95% range {span('new_skin_cm2', new_skin)} cm²)"
    )
    if (share := forecast.chance_of_cover) is not None:
        claim += f", and the chance of covering {all_defects(case)} is {chance(share)}"
    return first_sentence(claim, case, forecast.fit)


def narrowing(calibration: Calibration) -> str:
    """How much the visits narrowed the forecast."""
    return (
        f"With the visits, the 95% range of new skin is {calibration.width_ratio:.2f} times as "
        "wide as without them."
    )


def narrowing_table(calibration: Calibration) -> Table:
    """The totals and the chance of cover, without the visits and with them."""
    both = [each.to_dict() for each in (calibration.before, calibration.forecast)]
    rows = [["Mean (95% range)", "Without the visits", "With the visits"]]
    rows += [[OUTPUT_NAMES[name], *(ranged(name, each[name]) for each in both)] for name in TOTALS]
    if calibration.forecast.case.defects:
        rows.append(["Chance of cover", *(chance(each["chance_of_cover"]) for each in both)])
    return rows


def cover_basis(forecast: Forecast) -> str:
    """What the chance of cover counts, which is less than all the new skin."""
    gain, defects = forecast.to_dict()["footprint_gain_cm2"], forecast.case.defects
    base = "expander's base" if len(forecast.expanders) == 1 else "expanders' bases"
    if not defects:
        against = ". No defect was entered, so the chance of cover was not worked out."
    elif len(defects) == 1 and len(defects[0].expanders) == len(forecast.expanders):
        width = f" and {known(defects[0].width_mm)} mm across" if defects[0].width_mm else ""
        against = f", against a defect of {known(defects[0].area_cm2)} cm²{width}."
    else:
        against = " in all, of which a defect can use only what its own expanders gain."
    return (
        f"Only the skin gained over the {base} counts towards cover: {amount(gain['mean'])} cm² "
        f"({span('footprint_gain_cm2', gain)}){against}"
    )


def warnings(forecast: Forecast) -> list[str]:
    """What a reader must know before trusting the figures, other than `failures`."""
    found = [NARROW_PRIOR] if forecast.prior == "published" else []
    if rough := [f"{e.name} ({len(e.runs)} runs)" for e in forecast.expanders if e.emulator.rough]:
        found.append(
            f"The surrogate is rough for {', '.join(rough)}: its error is over {ROUGH:.0%} of "
            "the spread of new skin. The ranges include that error, and are wider for it."
        )
    return found + (skin_visit_words.warnings(forecast.fit) if forecast.fit else [])


def failures(forecast: Forecast) -> str | None:
    """A warning of failed runs, if there were any."""
    if not forecast.failed_runs:
        return None
    counts = ", ".join(
        f"{failed} of {failed + len(each.runs)} for {each.name}"
        for each in forecast.expanders
        if (failed := len(each.runs.failures))
    )
    return (
        f"Some finite-element runs failed: {counts}. For tissue like theirs the forecast rests on "
        "the other runs, and may be wrong."
    )


def grouped(forecast: Forecast, parameter: str) -> dict[str, list[str]]:
    """Each value or range that a parameter was given, with the expanders that have it."""
    groups: dict[str, list[str]] = {}
    for each in forecast.expanders:
        groups.setdefault(known(each.assumptions[parameter]), []).append(each.name)
    return groups
