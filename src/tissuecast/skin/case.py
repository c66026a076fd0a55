"""A patient's case: the expanders, what is known of the skin, and the defects to cover."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from typing import Any

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.limits import Known, as_known, ends_of
from tissuecast.skin.model.expanders import Expander, require_filled
from tissuecast.skin.model.limits import require
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.model.tissue import Skin
from tissuecast.skin.visits import MOST_MEASUREMENTS, Visit

OWN_PARAMETERS = ("empty_height_mm", "wall_n_per_mm", "margin_mm", "thickness_mm")
PARAMETERS = tuple(dict.fromkeys([*(each.name for each in fields(Skin)), *OWN_PARAMETERS]))
MOST_EXPANDERS = 20
ADULT_YEARS = 18
MOST_STUDIED_ML = 250

_LIMB = re.compile(
    r"\b(limb|extremit(y|ie)|(fore)?arm|elbow|wrist|hand|finger|leg|thigh|knee|calf|calve|shin"
    r"|ankle|heel|foot|feet|toe|(pre)?tibial?|popliteal|(ante)?brachial|antecubital|deltoid)s?\b"
)
_HEAD_OR_TRUNK = re.compile(
    r"\b(head|scalp|forehead|brow|temple|temporal|parietal|occip\w+|face|facial|cheek|chin|nose"
    r"|ear|\w*auricular|mastoid|neck|\w*clavic\w+|shoulder|scapular?|chest|thorax|breast|back"
    r"|trunk|torso|flank|abdom\w+|lumbar|groin|buttock)s?\b"
)


@dataclass(frozen=True)
class Placement:
    """One expander in one patient.

    Attributes:
        site: Where on the body it lies, in English.
        fixed: What is known of this expander's `OWN_PARAMETERS`. It overrides the case's `skin`.
        expanded_before: Whether this skin has been expanded before.
        visits: What was measured. A forecast is fitted to it.
    """

    name: str
    site: str | None
    expander: Expander
    protocol: Protocol
    fixed: Mapping[str, Known] = field(default_factory=dict)
    expanded_before: bool = False
    visits: tuple[Visit, ...] = ()

    def __post_init__(self) -> None:
        _require_name(self.name)
        require_type("site", self.site, str | None, "text, or None")
        require_type("expanded_before", self.expanded_before, bool, "True or False")
        require_filled(self.expander, self.protocol)
        object.__setattr__(self, "fixed", parameters(self.fixed, OWN_PARAMETERS))
        object.__setattr__(self, "visits", _listed("visits", self.visits, Visit))
        for visit in self.visits:
            visit.check(self.expander, self.protocol)
        if (count := sum(len(visit.kinds) for visit in self.visits)) > MOST_MEASUREMENTS:
            raise InputError(
                f"visits holds {count} measurements; expected at most {MOST_MEASUREMENTS}. "
                "Give the mean of those that were repeated on one day."
            )

    @property
    def removed(self) -> bool:
        """Whether this expander is out, as the skin that it gained has been measured."""
        return any(visit.gain_cm2 is not None for visit in self.visits)


@dataclass(frozen=True)
class Defect:
    """An area to cover with the skin of the named `expanders`, by default all not `removed`."""

    area_cm2: Known
    width_mm: Known | None = None
    expanders: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name, most in (("area_cm2", 10_000), ("width_mm", 1000)):
            if name == "area_cm2" or self.width_mm is not None:
                object.__setattr__(self, name, as_known(name, getattr(self, name)))
                for end in ends_of(getattr(self, name)):
                    _require_positive(name, end, most)
        names = (self.expanders,) if isinstance(self.expanders, str) else self.expanders
        object.__setattr__(self, "expanders", _listed("expanders", names, str))


@dataclass(frozen=True)
class Case:
    """All that a forecast needs to know of one patient.

    Attributes:
        skin: What is known of any of the `PARAMETERS`, for every expander. The prior has the rest.
        defects: Once the case is made, each names its expanders.
    """

    name: str
    age_years: float | None = None
    skin: Mapping[str, Known] = field(default_factory=dict)
    placements: tuple[Placement, ...] = ()
    defects: tuple[Defect, ...] = ()

    def __post_init__(self) -> None:
        _require_name(self.name)
        require_type("age_years", self.age_years, Real | None, "a number")
        if self.age_years is not None and not 0 <= self.age_years <= 120:
            raise InputError(f"age_years is {self.age_years:g}; expected 0 to 120, in years.")
        object.__setattr__(self, "skin", parameters(self.skin, PARAMETERS))
        object.__setattr__(self, "placements", _listed("placements", self.placements, Placement))
        names = [placement.name for placement in self.placements]
        if not 1 <= len(names) <= MOST_EXPANDERS:
            raise InputError(
                f"The case has {len(names)} expanders; expected 1 to {MOST_EXPANDERS}. "
                "In a case file, give each an [[expander]] table."
            )
        for name in names:
            if names.count(name) > 1:
                raise InputError(f'Two expanders are named "{name}". Give each a name of its own.')
        defects = _listed("defects", self.defects, Defect)
        object.__setattr__(self, "defects", _resolved(defects, names, self.usual_expanders))

    @property
    def usual_expanders(self) -> tuple[str, ...]:
        """Those that cover a defect which names none. The skin of a removed one is used already."""
        left = [each for each in self.placements if not each.removed] or self.placements
        return tuple(each.name for each in left)

    @property
    def outside_evidence(self) -> tuple[str, ...]:
        """Each way in which this patient is unlike those that the model was built on."""
        adult = self.age_years is not None and self.age_years >= ADULT_YEARS
        reasons = [f"an adult, aged {self.age_years:g}"] if adult else []
        for placement in self.placements:
            where = (placement.site or placement.name).casefold().replace("_", " ")
            if _LIMB.search(where):
                reasons.append(f"a limb ({placement.name})")
            elif placement.site and not _HEAD_OR_TRUNK.search(where):
                reasons.append(f'a site, "{placement.site}", that may be a limb ({placement.name})')
            if placement.expanded_before:
                reasons.append(f"skin expanded before ({placement.name})")
            if max(placement.protocol.volumes_ml) > MOST_STUDIED_ML:
                reasons.append(f"a volume over {MOST_STUDIED_ML} ml ({placement.name})")
        return tuple(reasons)


def require_case(case: object) -> None:
    require_type("The case", case, Case, "a Case, such as read_case(path)")


def parameters(given: Mapping[str, Any], allowed: Sequence[str]) -> dict[str, Known]:
    """`given` as numbers and ranges, each within the limits of its quantity."""
    require_type("What is known", given, Mapping, 'a dict, such as {"margin_mm": (10, 15)}')
    checked = {}
    for name, value in given.items():
        if name not in allowed:
            raise InputError(f'"{name}" cannot be set here; expected one of {", ".join(allowed)}.')
        checked[name] = as_known(name, value)
        for end in ends_of(checked[name]):
            require(name, end)
    return checked


def _listed(name: str, given: Any, kind: type) -> tuple[Any, ...]:
    require_type(name, given, Iterable, f"a list of {kind.__name__}")
    listed = tuple(given)
    for each in listed:
        require_type(f"One of the {name}", each, kind, f"a {kind.__name__}")
    return listed


def _require_positive(name: str, value: float, most: float) -> None:
    if not 0 < value <= most:
        raise InputError(
            f"{name} is {value:g}; expected more than 0 and at most {most:g}. "
            f"Give it in {name.rpartition('_')[2].replace('2', '²')}."
        )


def _require_name(name: str) -> None:
    if not (isinstance(name, str) and name.strip() and len(name) <= 255):
        raise InputError(f"name is {name!r:.60}; expected text of 1 to 255 characters.")


def _resolved(
    defects: Sequence[Defect], names: list[str], usual: tuple[str, ...]
) -> tuple[Defect, ...]:
    resolved = tuple(replace(each, expanders=each.expanders or usual) for each in defects)
    taken: dict[str, int] = {}
    for number, defect in enumerate(resolved, start=1):
        for name in defect.expanders:
            if name not in names:
                raise InputError(
                    f'Defect {number} lists the expander "{name}", which the case does not have. '
                    f"Use one of these names: {', '.join(names)}."
                )
            if name in taken:
                raise InputError(
                    f'The expander "{name}" counts for defect {taken[name]} and again for defect '
                    f"{number}, but its skin can be used once. Give each defect its own "
                    'expanders = ["..."].'
                )
            taken[name] = number
    return resolved
