"""A patient's case as the page's fields, and those fields as a case."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from tissuecast.skin.case import (
    MOST_EXPANDERS,
    OWN_PARAMETERS,
    PARAMETERS,
    Case,
    Defect,
    Known,
    Placement,
    parameters,
)
from tissuecast.skin.case_file import make_expander, shape_of
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.limits import require
from tissuecast.skin.model.protocol import Protocol, VisitError
from tissuecast.skin.visits import KINDS, Visit
from tissuecast.web.forms import Form, typed

SIZES = {
    "rectangle": ("width_mm", "length_mm"),
    "round": ("diameter_mm",),
    "crescent": ("width_mm", "length_mm", "area_cm2"),
}
_CATALOGUE = ("nominal_ml", "projection_mm")
_MEASURED = [each.name for each in fields(Visit) if each.default is None]
_USUAL, _NO_DEFECT = "usual", "none"


def read_case(form: Form) -> Case:
    """Raises `Problems` with all that is wrong."""
    age, skin = form.number("age_years"), _read_known(form.part("skin"), PARAMETERS)
    if not (rows := form.rows("expanders", MOST_EXPANDERS)):
        form.blame("expanders", "A case needs an expander. Add one.")
    names = [_name(row, number) for number, row in enumerate(rows, 1)]
    for index, row in enumerate(rows):
        if names[index] in names[:index]:
            row.blame("name", "Another expander has this name.")
    placements = [read_placement(row, name) for row, name in zip(rows, names, strict=True)]
    sizes = form.rows("defects")
    while sizes and not sizes[-1].filled("area_cm2", "width_mm"):
        sizes.pop()
    defects = list(map(_read_defect, sizes))
    form.finish()
    with form.checking():
        name = form.text("name") if form.filled("name") else "Unnamed patient"
        case = Case(name, age, skin, tuple(filter(None, placements)))
        chosen = {name: row.text("defect") or _USUAL for name, row in zip(names, rows, strict=True)}
        chosen |= {name: "1" for name in case.usual_expanders if chosen[name] == _USUAL}
        for index, defect in enumerate(defects):
            own = tuple(name for name in names if chosen[name] == str(index + 1))
            defects[index] = replace(defect, expanders=own)
            if not own:
                sizes[index].blame("", 'Give it an expander: see "Its skin goes to" under each.')
        form.finish()
        case = replace(case, defects=tuple(defects))
    form.finish()
    return case


def read_placement(form: Form, name: str) -> Placement | None:
    expander, fixed = read_expander(form), _read_known(form, OWN_PARAMETERS)
    protocol = _read_protocol(form, expander)
    rows = [row for row in form.rows("visits") if row.filled("day", *_MEASURED)]
    visits = tuple(filter(None, (_read_visit(row, expander, protocol) for row in rows)))
    if expander and protocol and form.sound:
        with form.checking():
            site, before = form.text("site").strip() or None, form.ticked("expanded_before")
            return Placement(name, site, expander, protocol, fixed, before, visits)
    return None


def read_expander(form: Form) -> Expander | None:
    shape = form.choice("shape", SIZES)
    values = {name: form.number(name, needed=name in SIZES[shape]) for name in SIZES[shape]}
    values |= {name: form.number(name) for name in _CATALOGUE}
    for name, value in values.items():
        with form.checking():
            if value is not None:
                require(name, value)
    if form.sound:
        with form.checking(otherwise="width_mm"):
            return make_expander(shape, values)
    return None


def _name(form: Form, number: int) -> str:
    return form.text("name") if form.filled("name") else f"Expander {number}"


def _read_known(form: Form, names: Sequence[str]) -> dict[str, Known]:
    known: dict[str, Known] = {}
    for name in names:
        with form.checking():
            if (value := form.known(name)) is not None:
                known |= parameters({name: value}, names)
    return known


def _read_protocol(form: Form, expander: Expander | None) -> Protocol | None:
    everything, start = form.rows("fills"), form.date("start_date")
    rows = [row for row in everything if row.filled("day", "volume_ml")] or everything[:1]
    days, volumes = ([row.number(n, needed=True) for row in rows] for n in ("day", "volume_ml"))
    if not all(row.sound for row in rows):
        return None
    with form.checking(otherwise="fills"):
        try:
            protocol = Protocol(days, volumes, start)  # type: ignore[arg-type]
            if expander:
                expander.check(protocol)
        except VisitError as error:
            field = "volume_ml" if error.problem.startswith("the volume") else "day"
            return rows[error.index].blame(field, error.problem)
        return protocol
    return None


def _read_visit(form: Form, expander: Expander | None, protocol: Protocol | None) -> Visit | None:
    values: dict[str, Any] = {name: form.number(name) for name in _MEASURED}
    values |= {"day": form.number("day", needed=True), "before_fill": form.ticked("before_fill")}
    if not form.filled(*KINDS):
        form.number("tape_mm", needed=True)
    if form.filled("tape_mm"):
        form.number("marks_mm", needed=True)
    if form.sound:
        with form.checking(otherwise="day"):
            visit = Visit(**values, direction=form.text("direction") or "across")  # type: ignore[arg-type]
            if expander and protocol:
                visit.check(expander, protocol)
            return visit
    return None


def _read_defect(form: Form) -> Any:
    area, width = form.known("area_cm2", needed=True), form.known("width_mm")
    if area is not None and form.sound:
        with form.checking():
            return Defect(area, width)
    return None


def case_fields(case: Case) -> dict[str, Any]:
    """The page's fields for `case`, from which `read_case` makes it again."""
    usual = all(defect.expanders == case.usual_expanders for defect in case.defects)
    goes_to = {name: str(n) for n, each in enumerate(case.defects, 1) for name in each.expanders}
    return {
        **_typed({"name": case.name, "age_years": case.age_years}),
        "skin": _typed(case.skin),
        "expanders": [
            _placement_fields(each)
            | {"defect": _USUAL if usual else goes_to.get(each.name, _NO_DEFECT)}
            for each in case.placements
        ],
        "defects": [_typed({"area_cm2": d.area_cm2, "width_mm": d.width_mm}) for d in case.defects],
    }


def expander_fields(expander: Expander) -> dict[str, Any]:
    shape = shape_of(expander)
    return {"shape": shape} | _typed({n: getattr(expander, n) for n in SIZES[shape] + _CATALOGUE})


def fills_fields(protocol: Protocol) -> dict[str, Any]:
    fills = zip(protocol.days, protocol.volumes_ml, strict=True)
    dated = _typed({"start_date": protocol.start}) if protocol.start else {}
    return {"fills": [_typed({"day": day, "volume_ml": ml}) for day, ml in fills], **dated}


def visits_fields(visits: Sequence[Visit]) -> dict[str, Any]:
    return {"visits": [_typed(vars(visit)) for visit in visits]}


def _placement_fields(placement: Placement) -> dict[str, Any]:
    return {
        **_typed({key: getattr(placement, key) for key in ("name", "site", "expanded_before")}),
        **expander_fields(placement.expander),
        **_typed(placement.fixed),
        **fills_fields(placement.protocol),
        **visits_fields(placement.visits),
    }


def _typed(values: Mapping[str, object]) -> dict[str, Any]:
    return {name: typed(value) for name, value in values.items()}
