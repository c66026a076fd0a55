"""Case files: a `Case` written as TOML."""

import datetime
import re
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, fields, replace
from numbers import Real
from os import PathLike
from pathlib import PurePath, PureWindowsPath
from typing import Any, Literal

import tomli_w
from pydantic import create_model

from tissuecast.core.documents import Section, entry, located, read_document
from tissuecast.core.errors import InputError
from tissuecast.core.files import File, Upload, as_file
from tissuecast.skin.case import (
    OWN_PARAMETERS,
    PARAMETERS,
    Case,
    Defect,
    Placement,
    parameters,
)
from tissuecast.skin.fills import read_protocol
from tissuecast.skin.model.expanders import Crescent, Expander, Rectangle, Round
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.visits import Visit
from tissuecast.skin.visits_file import read_visits

_SHAPES: dict[str, type[Expander]] = {"rectangle": Rectangle, "round": Round, "crescent": Crescent}
SIZES = ("width_mm", "length_mm", "diameter_mm", "area_cm2")


def _optional(title: str, names: tuple[str, ...]) -> Any:
    """A section of optional keys, whose values `Case` checks."""
    keys: dict[str, Any] = dict.fromkeys(names, (Any, None))
    return create_model(title, __base__=Section, **keys)


_Skin: Any = _optional("_Skin", PARAMETERS)
_OwnParameters: Any = _optional("_OwnParameters", OWN_PARAMETERS)
_VISIT_KEYS: dict[str, Any] = {each.name: (each.type, None) for each in fields(Visit)}
_Visit: Any = create_model("_Visit", __base__=Section, date=(datetime.date, None), **_VISIT_KEYS)


class _Expander(_OwnParameters):
    name: str | None = None
    site: str | None = None
    shape: Literal["rectangle", "round", "crescent"] | None = None
    width_mm: float | None = None
    length_mm: float | None = None
    diameter_mm: float | None = None
    area_cm2: float | None = None
    nominal_ml: float | None = None
    projection_mm: float | None = None
    fills: str | None = None
    days: list[float] | None = None
    volumes_ml: list[float] | None = None
    start_date: datetime.date | None = None
    expanded_before: bool = False
    visits: list[_Visit] | str | None = None


class _Defect(Section):
    area_cm2: Any
    width_mm: Any = None
    expanders: list[str] | None = None


class _Case(Section):
    name: str | None = None
    age_years: float | None = None
    skin: _Skin = _Skin()
    expander: list[_Expander] | None = None
    defect: list[_Defect] | None = None


def read_case(path: str | PathLike[str] | Upload, tables: Sequence[Upload] = ()) -> Case:
    """Read a case file. The tables that it names are found from its own folder.

    An `Upload` has no folder, so they are found among `tables`, and no path is opened.
    """
    path = as_file(path)
    document = read_document(path, _Case)
    names = [
        name
        for each in document.expander or ()
        for name in (each.fills, each.visits)
        if isinstance(name, str)
    ]
    named: Mapping[str, File]
    if isinstance(path, Upload):
        named = _among(tables, names, path)
    else:
        named = {name: path.parent / PureWindowsPath(name).as_posix() for name in names}
    with located(f"{path}, [skin]"):
        skin = parameters(document.skin.model_dump(exclude_unset=True), PARAMETERS)
    placements, defects = [], []
    for index, table in enumerate(document.expander or ()):
        with located(f"{path}, {entry('expander', index, table.name)}"):
            placements.append(_placement(table, f"expander {index + 1}", named))
    for index, defect in enumerate(document.defect or ()):
        with located(f"{path}, {entry('defect', index)}"):
            if defect.expanders == []:
                raise InputError("expanders is empty. Name some, or remove the key to use all.")
            defects.append(Defect(defect.area_cm2, defect.width_mm, tuple(defect.expanders or ())))
    with located(str(path)):
        name = document.name or PurePath(path.name).stem
        return Case(name, document.age_years, skin, tuple(placements), tuple(defects))


def parse_case(text: str, source: str = "case.toml") -> Case:
    """The case in a case file's text, which `source` names in messages. No path is opened."""
    return read_case(Upload(source, text.encode(errors="replace")))


def case_text(case: Case) -> str:
    """The text of a case file that holds all of `case`, with its fills and visits."""
    document: dict[str, Any] = {"name": case.name, "age_years": case.age_years}
    document |= {"skin": dict(case.skin), "expander": list(map(_table, case.placements))}
    document["defect"] = [
        _stated(vars(each) | ({"expanders": ()} if each.expanders == case.usual_expanders else {}))
        for each in case.defects
    ]
    text = tomli_w.dumps(_stated(document))
    # The library gives each number of a list a line. Text cannot match, as it holds no line break.
    return re.sub(r"\[\n(( +[-+.\de]+,\n)+)\]", lambda m: f"[{' '.join(m[1].split())[:-1]}]", text)


def _table(placement: Placement) -> dict[str, Any]:
    expander, protocol = placement.expander, placement.protocol
    return _stated(
        {
            "name": placement.name,
            "site": placement.site,
            "shape": shape_of(expander),
            **_changed(expander),
            **placement.fixed,
            "expanded_before": placement.expanded_before or None,
            "start_date": protocol.start,
            "days": protocol.days,
            "volumes_ml": protocol.volumes_ml,
            "visits": [_stated(_changed(visit)) for visit in placement.visits],
        }
    )


def _changed(value: Expander | Visit) -> dict[str, Any]:
    """The fields that differ from their defaults, with those that have none first."""
    ordered = sorted(fields(value), key=lambda each: each.default is not MISSING)
    return {f.name: getattr(value, f.name) for f in ordered if getattr(value, f.name) != f.default}


def _stated(values: Mapping[str, Any]) -> dict[str, Any]:
    """`values` without the empty ones, and with whole numbers as such."""

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(each) for each in value]
        if isinstance(value, Real) and not isinstance(value, bool):
            return round(value) if float(value).is_integer() else float(value)
        return value

    plains = {key: plain(value) for key, value in values.items()}
    return {key: value for key, value in plains.items() if value not in (None, [], {})}


def make_expander(shape: str | None, values: Mapping[str, float | None]) -> Expander:
    """The expander of a named shape, from those of its fields that are not None in `values`.

    With no shape named, it is round if it has a diameter and otherwise a rectangle.
    """
    given = {name: value for name, value in values.items() if value is not None}
    shape = shape or ("round" if "diameter_mm" in given else "rectangle")
    needed = [each.name for each in fields(_SHAPES[shape]) if each.default is MISSING]
    for name in SIZES:
        if (name in needed) != (name in given):
            raise InputError(
                f"{name} is {'missing' if name in needed else 'not a size of this shape'}; the "
                f'shape "{shape}" takes {" and ".join(needed)}. Give those, or another shape.'
            )
    return _SHAPES[shape](**given)


def shape_of(expander: Expander) -> str:
    """The name that a case file gives to an expander's shape."""
    return next(name for name, kind in _SHAPES.items() if isinstance(expander, kind))


def _placement(table: _Expander, unnamed: str, named: Mapping[str, File]) -> Placement:
    sizes = table.model_dump(include={*SIZES, "nominal_ml", "projection_mm"})
    expander = make_expander(table.shape, sizes)
    if table.fills is not None and table.days is None and table.volumes_ml is None:
        protocol = read_protocol(named[table.fills], expander)
    elif table.fills is None and table.days is not None and table.volumes_ml is not None:
        protocol = Protocol(table.days, table.volumes_ml)
    else:
        raise InputError(
            'expected the fills once. Give either fills = "file.csv", '
            "or both days = [...] and volumes_ml = [...]."
        )
    if table.start_date and protocol.start not in (None, table.start_date):
        raise InputError(
            f"start_date is {table.start_date}, but the fills start on {protocol.start}. "
            "Remove start_date: fills by date count from their first row."
        )
    protocol = replace(protocol, start=protocol.start or table.start_date)
    if isinstance(table.visits, str):
        visits = read_visits(named[table.visits], expander, protocol)
    else:
        visits = tuple(_visit(i, each, protocol) for i, each in enumerate(table.visits or ()))
    return Placement(
        name=table.name or unnamed,
        site=table.site,
        expander=expander,
        protocol=protocol,
        fixed=table.model_dump(include=set(OWN_PARAMETERS), exclude_unset=True),
        expanded_before=table.expanded_before,
        visits=visits,
    )


def _visit(index: int, table: Section, protocol: Protocol) -> Visit:
    given = table.model_dump(exclude_unset=True)
    with located(entry("visits", index)):
        if ("day" in given) == ("date" in given):
            raise InputError("expected the day once. Give either day = 28 or date = 2027-04-03.")
        if "date" in given:
            given["day"] = protocol.day_of(given.pop("date"))
        return Visit(**given)


def _among(tables: Sequence[Upload], names: list[str], case: Upload) -> dict[str, Upload]:
    """The table for each name. A browser gives no folders, so only the name's end is compared."""
    chosen = {table.name.casefold(): table for table in tables}
    ends = {name: PureWindowsPath(name).name.casefold() for name in names}
    if missing := [f'"{name}"' for name, end in ends.items() if end not in chosen]:
        raise InputError(
            f"{case} keeps its fills or measurements in other files, and lacks "
            f"{', '.join(missing)}. Open it together with those files, or write the fills in it "
            "as days = [...] and volumes_ml = [...], and the visits as visits = [{ day = ... }]."
        )
    if len(set(ends.values())) < len(set(map(PureWindowsPath, names))):
        raise InputError(
            f"{case} names files of one name in different folders, which cannot be told "
            "apart here. Rename one, in the case file too."
        )
    return {name: chosen[end] for name, end in ends.items()}
