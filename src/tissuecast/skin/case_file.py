"""Case files: a `Case` written as TOML."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from pydantic import create_model

from tissuecast.core.documents import Section, entry, located, read_document
from tissuecast.core.errors import InputError
from tissuecast.skin.case import (
    OWN_PARAMETERS,
    PARAMETERS,
    Case,
    Defect,
    Placement,
    Visit,
    parameters,
)
from tissuecast.skin.fills import read_protocol
from tissuecast.skin.model.expanders import Crescent, Expander, Rectangle, Round
from tissuecast.skin.model.protocol import Protocol

_SHAPES: dict[str, type[Expander]] = {"rectangle": Rectangle, "round": Round, "crescent": Crescent}
_SIZES = ("width_mm", "length_mm", "diameter_mm", "area_cm2")


def _optional(title: str, names: tuple[str, ...]) -> Any:
    """A section of optional keys, whose values `Case` checks."""
    keys: dict[str, Any] = dict.fromkeys(names, (Any, None))
    return create_model(title, __base__=Section, **keys)


_Skin: Any = _optional("_Skin", PARAMETERS)
_OwnParameters: Any = _optional("_OwnParameters", OWN_PARAMETERS)


class _Visit(Section):
    day: float
    marks_mm: float
    tape_mm: float
    error_mm: float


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
    expanded_before: bool = False
    visits: list[_Visit] | None = None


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


def read_case(path: str | PathLike[str]) -> Case:
    """Read a case file. The fills files that it names are found from its own folder."""
    path = Path(path)
    document = read_document(path, _Case)
    with located(f"{path}, [skin]"):
        skin = parameters(document.skin.model_dump(exclude_unset=True), PARAMETERS)
    placements, defects = [], []
    for index, table in enumerate(document.expander or ()):
        with located(f"{path}, {entry('expander', index, table.name)}"):
            placements.append(_placement(table, f"expander {index + 1}", path.parent))
    for index, defect in enumerate(document.defect or ()):
        with located(f"{path}, {entry('defect', index)}"):
            if defect.expanders == []:
                raise InputError("expanders is empty. Name some, or remove the key to use all.")
            defects.append(Defect(defect.area_cm2, defect.width_mm, tuple(defect.expanders or ())))
    with located(str(path)):
        name = document.name or path.stem
        return Case(name, document.age_years, skin, tuple(placements), tuple(defects))


def make_expander(shape: str | None, values: Mapping[str, float | None]) -> Expander:
    """The expander of a named shape, from those of its fields that are not None in `values`.

    With no shape named, it is round if it has a diameter and otherwise a rectangle.
    """
    given = {name: value for name, value in values.items() if value is not None}
    shape = shape or ("round" if "diameter_mm" in given else "rectangle")
    needed = [each.name for each in fields(_SHAPES[shape]) if each.default is MISSING]
    for name in _SIZES:
        if (name in needed) != (name in given):
            raise InputError(
                f"{name} is {'missing' if name in needed else 'not a size of this shape'}; the "
                f'shape "{shape}" takes {" and ".join(needed)}. Give those, or another shape.'
            )
    return _SHAPES[shape](**given)


def _placement(table: _Expander, unnamed: str, folder: Path) -> Placement:
    sizes = table.model_dump(include={*_SIZES, "nominal_ml", "projection_mm"})
    expander = make_expander(table.shape, sizes)
    if table.fills is not None and table.days is None and table.volumes_ml is None:
        protocol = read_protocol(folder / table.fills, expander)
    elif table.fills is None and table.days is not None and table.volumes_ml is not None:
        protocol = Protocol(table.days, table.volumes_ml)
    else:
        raise InputError(
            'expected the fills once. Give either fills = "file.csv", '
            "or both days = [...] and volumes_ml = [...]."
        )
    return Placement(
        name=table.name or unnamed,
        site=table.site,
        expander=expander,
        protocol=protocol,
        fixed=table.model_dump(include=set(OWN_PARAMETERS), exclude_unset=True),
        expanded_before=table.expanded_before,
        visits=tuple(Visit(**visit.model_dump()) for visit in table.visits or ()),
    )
