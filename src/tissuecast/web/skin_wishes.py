"""What is asked of a plan, read from the page's fields."""

from typing import Any

from tissuecast.skin.case import Case
from tissuecast.skin.planning import MOST_CANDIDATES
from tissuecast.skin.schedules import being_filled
from tissuecast.web.forms import Form
from tissuecast.web.skin_form import read_case, read_expander

CHANCES = {"0.9": "90%", "0.95": "95%", "0.8": "80%"}
_NO_NOMINAL = "A plan needs the catalogue's volume, as its limits are shares of it."


def read_request(request: Form) -> tuple[Case, dict[str, Any]]:
    """The case, and the other arguments of `skin.plan`. Raises `Problems`."""
    patient, form = request.part("case"), request.part("wishes")
    case = read_case(patient)
    filled = [each.name for each in being_filled(case)]
    if not case.defects:
        patient.blame("defects", "A plan needs a defect to cover. Give its area.")
    elif not filled:
        patient.blame("expanders", "These have all been removed. Add the one that is to be filled.")
    for row, each in zip(patient.rows("expanders"), case.placements, strict=True):
        if each.name in filled and each.expander.nominal_ml is None:
            row.blame("nominal_ml", _NO_NOMINAL)
    rows = form.rows("candidates", MOST_CANDIDATES)
    for row in rows:
        row.number("nominal_ml", needed=True)
    wishes: dict[str, Any] = {
        "chance": float(form.choice("chance", CHANCES)),
        "today": form.number("today"),
        "days": form.numbers("days") or None,
        "candidates": list(map(read_expander, rows)),
    }
    if (last := wishes["today"]) is None:
        last = max((each.protocol.days[-1] for each in being_filled(case)), default=0)
    if wishes["days"] and max(wishes["days"]) <= last:
        form.blame("days", f"Give days after day {last:g}, counted as the fills are.")
    if rows and len(filled) > 1:
        names = {str(index): p.name for index, p in enumerate(case.placements) if p.name in filled}
        wishes["instead_of"] = names[form.choice("instead_of", names)]
    request.finish()
    return case, wishes
