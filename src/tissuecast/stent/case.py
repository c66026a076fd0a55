"""A stent in an artery, and how well its three inputs are known."""

from dataclasses import dataclass, field, fields, is_dataclass
from typing import Any

import numpy as np
import pandas as pd

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Known, as_known, ends_of
from tissuecast.core.space import Space
from tissuecast.stent.model.limits import CALIBRATED, require
from tissuecast.stent.model.lumen import Array
from tissuecast.stent.model.navier_stokes import NavierStokes
from tissuecast.stent.model.restenosis import Restenosis

OUTPUTS = ("neointima_mm2", "thickness_mm", "stenosis_percent")
_LONGEST_NAME = 200


@dataclass(frozen=True, kw_only=True)
class Case:
    """What a forecast or a comparison is about. By default, the paper's stent and ranges."""

    name: str = "Reference stent"
    model: Restenosis = field(default_factory=Restenosis)
    velocity_m_s: Known = CALIBRATED["velocity_m_s"]
    depth_mm: Known = CALIBRATED["depth_mm"]
    regeneration_days: Known = CALIBRATED["regeneration_days"]

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and 0 < len(self.name.strip()) <= _LONGEST_NAME):
            raise InputError(
                f"name is {self.name!r:.60}; expected text of 1 to {_LONGEST_NAME} characters."
            )
        if not isinstance(self.model, Restenosis):
            raise InputError(f"model is {self.model!r:.60}; expected a stent.Restenosis().")
        for name in CALIBRATED:
            object.__setattr__(self, name, as_known(name, getattr(self, name)))
            for end in ends_of(getattr(self, name)):
                require(name, end)

    @property
    def ranges(self) -> dict[str, tuple[float, float]]:
        """Each input's lowest and highest value, which are equal if it is fixed."""
        return {name: ends_of(getattr(self, name)) for name in CALIBRATED}

    @property
    def middle(self) -> dict[str, float]:
        return {name: round((low + high) / 2, 12) for name, (low, high) in self.ranges.items()}

    @property
    def space(self) -> Space | None:
        """The inputs that are uncertain, if any is."""
        uncertain = {name: ends for name, ends in self.ranges.items() if ends[0] < ends[1]}
        return Space(uncertain) if uncertain else None

    @property
    def scope(self) -> str:
        """What a chance of restenosis does and does not mean. It goes wherever the chance does."""
        days = f"{self.model.days} day{'s' * (self.model.days > 1)}"
        return (
            "This chance is for a bare-metal strut in a two-dimensional, 1 mm vessel at "
            f"{days}, in a model calibrated to another simulation. It is not a patient's risk."
        )

    @property
    def cautions(self) -> tuple[str, ...]:
        """A sentence for each input or setting that lies outside what the model was fitted on."""
        notes = [
            note
            for corner in zip(*self.ranges.values(), strict=True)
            for note in self.model.cautions(dict(zip(CALIBRATED, corner, strict=True)))
        ]
        if self.model.days > Restenosis.days:
            notes.append(f"days is {self.model.days}, past the calibrated {Restenosis.days}.")
        if not isinstance(self.model.flow, NavierStokes):
            notes.append("The flow model is not the true one, and its bias is not corrected.")
        return tuple(dict.fromkeys(notes))

    def points(self, unit: Array) -> pd.DataFrame:
        """Points of the unit cube as inputs. A fixed input keeps its axis, so any cases pair up."""
        low, high = np.transpose(list(self.ranges.values()))
        return pd.DataFrame(low + unit * (high - low), columns=list(CALIBRATED)).rename_axis("run")

    def to_dict(self) -> dict[str, Any]:
        """The case as JSON can write it, under the keys of a case file."""
        parts = {key: getattr(self.model, key) for key in ("struts", "endothelium", "inhibition")}
        return {
            "name": self.name,
            "days": self.model.days,
            "inputs": {name: getattr(self, name) for name in CALIBRATED},
            **{
                key: {each.name: getattr(part, each.name) for each in fields(part)}
                for key, part in parts.items()
                if is_dataclass(part)
            },
        }


def checked_case(case: object) -> Case:
    """`case`, or for None the usual one."""
    if not (case is None or isinstance(case, Case)):
        raise InputError(
            f"The case is {case!r:.60}; expected stent.Case(...) or stent.read_case(path)."
        )
    return case or Case()
