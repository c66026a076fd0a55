"""The options that describe an expander, its tissue and a patient, and the case that they make."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Literal

from cyclopts import Group, Parameter

from tissuecast import skin
from tissuecast.core.errors import InputError


@Parameter(name="*", group=Group("Expander", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ExpanderOptions:
    shape: Literal["rectangle", "round", "crescent"] | None = None
    """Of the base. By default a rectangle, or round if a diameter is given."""
    width_mm: float | None = None
    """Of a rectangle, or of a crescent at its middle."""
    length_mm: float | None = None
    """Of a rectangle, or of a crescent from tip to tip."""
    diameter_mm: float | None = None
    """Of a round expander."""
    area_cm2: float | None = None
    """Of a crescent's base."""


@Parameter(name="*", group=Group("Known values", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class KnownOptions:
    shear_modulus_mpa: float | None = None
    """The skin's stiffness."""
    growth_rate_per_hour: float | None = None
    """How fast stretched skin grows."""
    critical_stretch: float | None = None
    """The elastic area stretch above which skin grows."""
    margin_mm: float | None = None
    """The free skin round the base."""
    thickness_mm: float | None = None
    """Of the skin."""
    poisson: float | None = None
    """The skin's Poisson's ratio."""
    retraction: float | None = None
    """The share of its gain in length that a released flap loses."""
    empty_height_mm: float | None = None
    """Of the empty expander."""
    wall_n_per_mm: float | None = None
    """The shear modulus of the expander's wall times its thickness."""


@Parameter(name="*", group=Group("Patient", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class PatientOptions:
    defect_cm2: float | None = None
    """The area to cover."""
    defect_width_mm: float | None = None
    """The width of the defect, which the flap must advance."""
    age_years: float | None = None
    """An adult is outside the evidence."""
    site: str | None = None
    """Where the expander lies, such as scalp. A limb is outside the evidence."""
    expanded_before: bool | None = None
    """This skin has been expanded before, which is outside the evidence."""


def is_case_file(file: Path) -> bool:
    return file.suffix.lower() == ".toml"


def make_case(
    file: Path,
    sizes: ExpanderOptions | None,
    known: KnownOptions | None,
    patient: PatientOptions | None = None,
) -> "skin.Case":
    """The case in a case file, or the one that a fills file and the options describe."""
    from tissuecast.skin.case_file import make_expander

    if is_case_file(file):
        for name in given(sizes) | given(known) | given(patient):
            raise InputError(
                f"{file}: {_flag(name)} goes with a fills file. A case file describes its own "
                "expanders, skin and defects, so set it there."
            )
        return skin.read_case(file)
    patient, values = patient or PatientOptions(), given(sizes)
    with _naming_options(file):
        expander = make_expander(values.pop("shape", None), values)
    protocol = skin.read_protocol(file, expander)
    with _naming_options(file, area_cm2="defect_cm2", width_mm="defect_width_mm"):
        if patient.defect_cm2 is None and patient.defect_width_mm is not None:
            raise InputError("width_mm needs the defect's area too. Add area_cm2.")
        areas = [] if patient.defect_cm2 is None else [patient.defect_cm2]
        defects = tuple(skin.Defect(area, patient.defect_width_mm) for area in areas)
        placement = skin.Placement(
            file.stem, patient.site, expander, protocol, {}, bool(patient.expanded_before)
        )
        return skin.Case(file.stem, patient.age_years, given(known), (placement,), defects)


def given(options: object) -> dict:
    """The options of one group that were given."""
    values = vars(options) if options else {}
    return {name: value for name, value in values.items() if value is not None}


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


@contextmanager
def _naming_options(file: Path, **renamed: str) -> Iterator[None]:
    """Make a message speak of the options, where the library speaks of fields."""
    kinds = (ExpanderOptions, KnownOptions, PatientOptions)
    names = "|".join(each.name for kind in kinds for each in fields(kind))
    try:
        yield
    except InputError as error:
        # A one-word name is a field only where it opens the message.
        pattern = rf"^(?:{names})\b|\b(?=[a-z]+_)(?:{names})\b"
        message = re.sub(pattern, lambda name: _flag(renamed.get(name[0], name[0])), str(error))
        raise InputError(f"The options for {file}: {message}") from None
