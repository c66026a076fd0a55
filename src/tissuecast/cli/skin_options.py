"""The options of the skin commands, and the case, the days and the expanders that they describe."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Group, Parameter, validators

from tissuecast import skin
from tissuecast.cli.options import Seed, Workers, flag, given
from tissuecast.core.errors import InputError


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class RunOptions:
    prior: Literal["wide", "published"] = "wide"
    """What is assumed where nothing is known. The published prior varies only the skin's
    stiffness and rate of growth, so its ranges are too narrow to plan by."""
    runs: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None
    """Finite-element runs for each surrogate. More make it more accurate."""
    seed: Seed = 0
    workers: Workers = None


@Parameter(name="*", group=Group("Safety limits", sort_key=0.5))
@dataclass(frozen=True, kw_only=True)
class SafetyOptions:
    wait_days: float | None = None
    """From insertion, the first listed day, to the first planned fill. By default 10."""
    gap_days: float | None = None
    """The least between fills. By default 7."""
    step_share: float | None = None
    """The most that one visit adds, over the nominal volume. By default 0.1."""
    fill_share: float | None = None
    """The most that the expander is filled to, over the nominal volume. By default 1."""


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
    nominal_ml: float | None = None
    """The catalogue's volume. Only a plan needs it."""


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
    visits: Path | None = None
    """A table of measurements, with the columns day or date, and such as marks_mm and tape_mm."""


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
                f"{file}: {flag(name)} goes with a fills file. A case file describes its own "
                "expanders, skin and defects, so set it there."
            )
        return skin.read_case(file)
    patient, values = patient or PatientOptions(), given(sizes)
    with _naming_options(file):
        expander = make_expander(values.pop("shape", None), values)
    protocol = skin.read_protocol(file, expander)
    visits = skin.read_visits(patient.visits, expander, protocol) if patient.visits else ()
    with _naming_options(file, area_cm2="defect_cm2", width_mm="defect_width_mm"):
        if patient.defect_cm2 is None and patient.defect_width_mm is not None:
            raise InputError("width_mm needs the defect's area too. Add area_cm2.")
        areas = [] if patient.defect_cm2 is None else [patient.defect_cm2]
        defects = tuple(skin.Defect(area, patient.defect_width_mm) for area in areas)
        placement = skin.Placement(
            file.stem, patient.site, expander, protocol, {}, bool(patient.expanded_before), visits
        )
        return skin.Case(file.stem, patient.age_years, given(known), (placement,), defects)


def require_with_fills(file: Path, names: Sequence[str], *groups: object) -> None:
    """Refuse a fills file that comes without these options, which a case file would hold."""
    for name in () if is_case_file(file) else names:
        if not any(name in given(group) for group in groups):
            raise InputError(
                f"{file}: {flag(name)} is missing. With a fills file, this command needs it."
            )


def make_candidate(text: str) -> "skin.Expander":
    """The expander that a text such as "40x80:100" stands for."""
    from tissuecast.core.documents import located
    from tissuecast.skin.case_file import make_expander

    with located(f"--candidate {text:.60}"):
        try:
            sizes, nominal_ml = text.lower().replace("×", "x").removesuffix("ml").split(":")
            numbers = [float(each) for each in (nominal_ml, *sizes.split("x"))]
            shape, *names = _CANDIDATES[len(numbers) - 1]
        except (ValueError, KeyError):
            raise InputError(
                "expected the sizes in mm, a colon and the nominal ml: 40x80:100 for a rectangle, "
                "60:75 for a round one, or 50x130x49:150 for a crescent of 49 cm²."
            ) from None
        return make_expander(shape, dict(zip(("nominal_ml", *names), numbers, strict=True)))


_CANDIDATES = {
    1: ("round", "diameter_mm"),
    2: ("rectangle", "width_mm", "length_mm"),
    3: ("crescent", "width_mm", "length_mm", "area_cm2"),
}


def read_days(texts: list[str]) -> list[float]:
    """The days that are parted by commas or spaces."""
    try:
        return [float(each) for each in " ".join(texts).replace(",", " ").split()]
    except ValueError:
        raise InputError(
            f"--days is {' '.join(texts):.60}; expected days counted as the fills are, such as "
            "38,45,59."
        ) from None


@contextmanager
def naming_plan_options() -> Iterator[None]:
    """Make a message speak of a plan's options, where the library speaks of arguments."""
    names = "|".join(["chance", "today", "instead_of", *(f.name for f in fields(SafetyOptions))])
    try:
        yield
    except InputError as error:
        pattern = rf"(?:^|(?<=: ))(?:{names})(?= is )"
        raise InputError(re.sub(pattern, lambda name: flag(name[0]), str(error))) from None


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
        message = re.sub(pattern, lambda name: flag(renamed.get(name[0], name[0])), str(error))
        raise InputError(f"The options for {file}: {message}") from None
