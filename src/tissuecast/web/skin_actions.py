"""What the skin page can ask for."""

from dataclasses import replace
from typing import Any

from tissuecast import skin
from tissuecast.core.progress import Progress
from tissuecast.report.skin import forecast_page, plan_page
from tissuecast.skin.case import OWN_PARAMETERS, PARAMETERS
from tissuecast.skin.case_file import case_text
from tissuecast.skin.visits import KINDS
from tissuecast.web import skin_files, skin_views, skin_wishes
from tissuecast.web.forms import Form
from tissuecast.web.jobs import Action
from tissuecast.web.recent import Recent
from tissuecast.web.skin_fields import FIELDS
from tissuecast.web.skin_form import read_case
from tissuecast.web.views import file_name, view

_CACHE = skin.RunCache()
_FORECASTS: Recent[skin.Forecast] = Recent()
_PLANS: Recent[skin.Plan] = Recent()


def empty_page() -> str:
    return view(
        "skin.html",
        fields=FIELDS,
        actions=ACTIONS,
        parameters=PARAMETERS,
        own_parameters=OWN_PARAMETERS,
        kinds=KINDS,
        chances=skin_wishes.CHANCES,
    )


def preview(request: Form, progress: Progress) -> dict[str, Any]:
    case, earlier = _case_to_forecast(request), _FORECASTS.get(request.text("earlier"))
    if earlier and case_text(earlier.case) == case_text(case):
        return {"unchanged": True}
    return skin_views.provisional(case, skin.preview(case, earlier))


def forecast(request: Form, progress: Progress) -> dict[str, Any]:
    result = _forecast(request, progress)
    return skin_views.forecast(result) | {"ticket": _FORECASTS.keep(result)}


def report(request: Form, progress: Progress) -> dict[str, Any]:
    result = _FORECASTS.get(request.text("ticket")) or _forecast(request, progress)
    result = replace(result, case=_named(result.case, request))
    return {"name": file_name(result.case.name, "-report.html"), "text": forecast_page(result)}


def plan(request: Form, progress: Progress) -> dict[str, Any]:
    result = _planned(request, progress)
    return skin_views.plan(result) | {"ticket": _PLANS.keep(result)}


def plan_report(request: Form, progress: Progress) -> dict[str, Any]:
    result = _PLANS.get(request.text("ticket")) or _planned(request, progress)
    result = replace(result, case=_named(result.case, request))
    return {"name": file_name(result.case.name, "-plan.html"), "text": plan_page(result)}


def _named(case: skin.Case, request: Form) -> skin.Case:
    """With the patient's name, which is sent only for a report."""
    return replace(case, name=read_case(request.part("case")).name)


def _forecast(request: Form, progress: Progress) -> skin.Forecast:
    return skin.forecast(_case_to_forecast(request), cache=_CACHE, progress=progress)


def _planned(request: Form, progress: Progress) -> skin.Plan:
    case, wishes = skin_wishes.read_request(request)
    with request.part("wishes").checking():
        result = skin.plan(case, **wishes, cache=_CACHE, progress=progress)
    request.finish()
    return result


def _case_to_forecast(request: Form) -> skin.Case:
    form = request.part("case")
    case = read_case(form)
    for row, placement in zip(form.rows("expanders"), case.placements, strict=True):
        if len(placement.protocol.days) == 1:
            row.blame("fills", "A forecast needs a later day too. Add one, or make a plan.")
    form.finish()
    return case


ACTIONS = {
    "skin/example": Action(skin_files.example, "files", FIELDS),
    "skin/open": Action(skin_files.open_case, "files", FIELDS, most_mb=16),
    "skin/save": Action(skin_files.save_case, "files", FIELDS),
    "skin/fills": Action(skin_files.import_fills, "files", FIELDS, most_mb=16),
    "skin/visits": Action(skin_files.import_visits, "files", FIELDS, most_mb=16),
    "skin/preview": Action(preview, "preview", FIELDS),
    "skin/forecast": Action(forecast, "skin", FIELDS),
    "skin/report": Action(report, "skin", FIELDS),
    "skin/plan": Action(plan, "skin", FIELDS),
    "skin/plan-report": Action(plan_report, "skin", FIELDS),
}
