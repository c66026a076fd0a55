"""What is assumed of the tissue and the expander where a case does not say."""

from dataclasses import fields, replace
from typing import Any, Literal

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Known
from tissuecast.skin.case import OWN_PARAMETERS, PARAMETERS, Case, Placement
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.tissue import Skin

Prior = Literal["wide", "published"]

_PUBLISHED: dict[str, Known] = {
    "shear_modulus_mpa": (0.1, 1.0),
    "growth_rate_per_hour": (0.02, 0.1),
}
_WIDE: dict[str, Known] = _PUBLISHED | {
    "critical_stretch": (1.1, 1.2),
    "thickness_mm": (1.5, 3.0),
    "empty_height_mm": (1.5, 3.5),
    "wall_n_per_mm": (0.4, 1.3),
}


def assumptions(case: Case, placement: Placement, prior: Prior) -> dict[str, Known]:
    """Every parameter of one expander's model: a number if it is fixed, else a uniform range.

    The case overrides the prior, and so does a height or a wall given to the expander itself.
    """
    expander = placement.expander
    if prior == "wide":
        ranges = _WIDE | {"margin_mm": (10.0, max(20.0, expander.across_mm / 2))}
    elif prior == "published":
        ranges = _PUBLISHED
    else:
        raise InputError(f'prior is {prior!r}; expected "wide" or "published".')
    defaults: dict[str, Any] = {each.name: each.default for each in fields(Expander)}
    defaults |= vars(Skin())
    given = {
        name: value
        for name, value in vars(expander).items()
        if name in OWN_PARAMETERS and value != defaults[name]
    }
    known = defaults | ranges | dict(case.skin) | given | dict(placement.fixed)
    return {name: known[name] for name in PARAMETERS}


def realise(expander: Expander, values: dict[str, float]) -> tuple[Expander, Skin]:
    """The expander and the skin that have these values of the `PARAMETERS`."""
    own = {name: value for name, value in values.items() if hasattr(expander, name)}
    rest = {name: value for name, value in values.items() if name not in own}
    return replace(expander, **own), Skin(**rest)
