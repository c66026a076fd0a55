"""The stent page: one or two stents in, the forecast's report out."""

from dataclasses import replace
from typing import Any

from tissuecast import stent
from tissuecast.core.progress import Progress
from tissuecast.report.stent import forecast_page
from tissuecast.report.stent_words import INPUT_NAMES
from tissuecast.web.forms import Field, Form, typed
from tissuecast.web.jobs import Action
from tissuecast.web.views import report_result, view

_STRUTS = {
    "thickness_mm": Field("Strut thickness", "mm"),
    "width_mm": Field("Strut width", "mm"),
    "count": Field("Struts in each wall"),
    "spacing_mm": Field("Their spacing", "mm"),
}
_FIELDS = {
    "name": Field("Name"),
    "runs": Field("Runs of each stent"),
    "days": Field("Days to follow"),
    **_STRUTS,
    **{name: Field(*words) for name, words in INPUT_NAMES.items()},
}
RUNS = {"96": "96, as usual", "32": "32, for a first look", "320": "320", "960": "960"}


def empty_page() -> str:
    case = stent.Case()
    usual = vars(case.model.struts) | vars(case)
    values = {name: typed(usual[name]) for name in (*_STRUTS, *INPUT_NAMES)}
    days = case.model.days
    return view("stent.html", fields=_FIELDS, usual=values, days=days, runs=RUNS)


def forecast(request: Form, progress: Progress) -> dict[str, Any]:
    form = request.part("form")
    if not (rows := form.rows("stents", 2)):
        form.blame("stents", "Give one stent, or two to compare.")
    model = stent.Restenosis()
    with form.checking():
        if (days := form.whole("days")) is not None:
            model = stent.Restenosis(days=days)
    cases = [_read_case(row, f"Stent {number}", model) for number, row in enumerate(rows, 1)]
    runs = int(form.choice("runs", RUNS))
    form.finish()
    result = stent.forecast(*cases, runs=runs, progress=progress)
    return report_result(forecast_page(result), result.case.name)


def _read_case(form: Form, unnamed: str, model: stent.Restenosis) -> stent.Case | None:
    sizes: dict[str, Any] = {name: form.number(name, needed=True) for name in _STRUTS}
    sizes["count"] = form.whole("count")
    inputs: dict[str, Any] = {name: form.known(name, needed=True) for name in INPUT_NAMES}
    if not form.sound:
        return None
    with form.checking(otherwise="count"):
        model = replace(model, struts=stent.Struts(**sizes))
        return stent.Case(name=form.text("name").strip() or unnamed, model=model, **inputs)
    return None


ACTIONS = {"stent/run": Action(forecast, "stent", _FIELDS)}
