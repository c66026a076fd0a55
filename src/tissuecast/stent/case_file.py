"""Case files: a `Case` written as TOML. Whatever a file leaves out keeps its usual value."""

from os import PathLike
from pathlib import Path
from typing import Any

from tissuecast.core.documents import Section, located, read_document
from tissuecast.stent.case import Case
from tissuecast.stent.model.deployment import Struts
from tissuecast.stent.model.endothelium import Endothelium
from tissuecast.stent.model.inhibition import NitricOxide
from tissuecast.stent.model.restenosis import Restenosis

_PARTS = {"struts": Struts, "endothelium": Endothelium, "inhibition": NitricOxide}


class _Inputs(Section):
    velocity_m_s: Any = None
    depth_mm: Any = None
    regeneration_days: Any = None


class _Struts(Section):
    thickness_mm: float | None = None
    width_mm: float | None = None
    count: int | None = None
    spacing_mm: float | None = None


class _Endothelium(Section):
    share_at_day_3: float | None = None


class _Inhibition(Section):
    threshold_pa: float | None = None


class _Case(Section):
    name: str | None = None
    days: int | None = None
    inputs: _Inputs = _Inputs()
    struts: _Struts = _Struts()
    endothelium: _Endothelium = _Endothelium()
    inhibition: _Inhibition = _Inhibition()


def read_case(path: str | PathLike[str]) -> Case:
    """Read a case file."""
    path = Path(path)
    given = read_document(path, _Case).model_dump(exclude_unset=True)
    name, inputs = given.pop("name", path.stem), given.pop("inputs", {})
    for key in _PARTS.keys() & given.keys():
        with located(f"{path}, [{key}]"):
            given[key] = _PARTS[key](**given[key])
    with located(str(path)):
        return Case(name=name, model=Restenosis(**given), **inputs)
