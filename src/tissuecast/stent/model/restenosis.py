"""The coupled model: each hour the cells shape the lumen, and the flow through it checks them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, RunFailed, require_whole
from tissuecast.stent.model import cycle
from tissuecast.stent.model.agents import COLUMNS, LUMEN_MM, Agents
from tissuecast.stent.model.deployment import Struts, deploy
from tissuecast.stent.model.endothelium import Endothelium, cover
from tissuecast.stent.model.flow import Flow
from tissuecast.stent.model.inhibition import Inhibition, NitricOxide
from tissuecast.stent.model.limits import CALIBRATED, require
from tissuecast.stent.model.lumen import GRID_MM, Array, Lumen
from tissuecast.stent.model.mechanics import TOLERANCE, relax
from tissuecast.stent.model.navier_stokes import NavierStokes
from tissuecast.stent.model.surface import trace
from tissuecast.stent.model.wall import Wall

OCCLUDED_MM = 0.04
"""A gap narrower than this is closed: the grid cannot carry a flow through it."""

_MOST_DAYS = 730


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The artery at the end of one hour.

    Attributes:
        agents: A record per disc, with the fields of `agents.AGENT`. The next hour overwrites
            them, so copy what you keep.
        struts_mm: A row per strut: its centre's x and y, its half width and half thickness.
        shear_pa: Of shape (2, columns), the lower wall first. It is zero once the lumen is closed.
        injury_mm: The length of lamina torn from each wall.
    """

    hour: int
    agents: Agents
    struts_mm: Array
    lumen: Lumen
    shear_pa: Array
    injury_mm: float
    occluded: bool


@dataclass(frozen=True, kw_only=True)
class Restenosis:
    """A simulator of muscle growing into a 1 mm artery, in section, round a bare-metal stent.

    Its inputs are `velocity_m_s`, the blood's peak speed at the inlet; `depth_mm`, how far the
    struts are pressed into the wall; and `regeneration_days`, the time until endothelium covers
    the injury. It returns, over `day`:

    - `neointima_mm2`: the lumen's area just after stenting, less its area now.
    - `thickness_mm`: the furthest that either wall has grown into the lumen.
    - `stenosis_percent`: the share of the healthy diameter lost at the narrowest place.

    It also returns `injury_mm`, the lamina torn from each wall, and `occluded`. A run whose lumen
    closes ends there, and keeps that day's values.
    """

    flow: Flow = field(default_factory=NavierStokes)
    struts: Struts = field(default_factory=Struts)
    wall: Wall = field(default_factory=Wall)
    endothelium: Endothelium = field(default_factory=Endothelium)
    inhibition: Inhibition = field(default_factory=NitricOxide)
    days: int = 60

    def __post_init__(self) -> None:
        require_whole("days", self.days, 1, _MOST_DAYS)
        for name, needs, example in [
            ("flow", "start", "NavierStokes()"),
            ("struts", "placed", "Struts(thickness_mm=0.05)"),
            ("wall", "tear_strain", "Wall()"),
            ("endothelium", "share", "Endothelium()"),
            ("inhibition", "stops", "NitricOxide()"),
        ]:
            if isinstance(part := getattr(self, name), type) or not hasattr(part, needs):
                raise InputError(f"{name} is {part!r}; expected one such as stent.{example}.")

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        walls = np.empty((self.days + 1, 2, COLUMNS))
        for now in self.hours(inputs, rng):
            if now.hour % 24 == 0 or now.occluded:
                walls[-(-now.hour // 24) :] = -now.lumen.lower_mm, now.lumen.upper_mm
        gap = walls.sum(axis=1)
        return xr.Dataset(
            {
                "neointima_mm2": ("day", GRID_MM * (gap[0] - gap).sum(axis=1)),
                "thickness_mm": ("day", (walls[0] - walls).max(axis=(1, 2))),
                "stenosis_percent": ("day", 100 * (1 - gap.min(axis=1) / LUMEN_MM).clip(min=0)),
                "injury_mm": now.injury_mm,
                "occluded": float(now.occluded),
            },
            {"day": np.arange(self.days + 1)},
        )

    def hours(self, inputs: Mapping[str, float], rng: np.random.Generator) -> Iterator[Snapshot]:
        """The run hour by hour, from just after stenting to the last day or the lumen's closing."""
        velocity, depth, regeneration = _values(inputs)
        agents, injury = deploy(self.struts, depth, self.wall)
        agents["growth_hours"] = cycle.growth_hours(len(agents), rng)
        struts, flow, changed = self.struts.placed(depth), self.flow.start(), True
        for hour in range(24 * self.days + 1):
            if changed:
                relax(agents, struts, self.wall.reach, TOLERANCE)
                (lower, upper), exposed, places = trace(agents, struts)
                lumen = Lumen(lower_mm=lower, upper_mm=np.maximum(upper, lower))
                occluded = lumen.narrowest_mm < OCCLUDED_MM
            shear = np.zeros((2, COLUMNS)) if occluded else _shear(flow(lumen, velocity, hour))
            cover(agents, exposed, self.endothelium.share(hour / 24, regeneration), rng)
            yield Snapshot(hour, agents, struts, lumen, shear, injury, occluded)
            if occluded:
                return
            stopped = self.inhibition.stops(agents, shear.take(places), hour)
            agents, changed = cycle.advance(
                agents, _flags(stopped, agents), self.wall.neighbours, rng
            )

    def cautions(self, inputs: Mapping[str, float]) -> tuple[str, ...]:
        """A sentence for each input or setting that lies outside what the model was fitted on."""
        notes = [
            f"{name} is {value:g}, outside the calibrated range of {low:g} to {high:g}."
            for (name, (low, high)), value in zip(CALIBRATED.items(), _values(inputs), strict=True)
            if not low <= value <= high
        ]
        usual = Restenosis()
        for name in ("struts", "wall", "endothelium", "inhibition"):
            part, fitted_with = getattr(self, name), getattr(usual, name)
            if type(part) is not type(fitted_with):
                notes.append(f"The model was not calibrated with this {name}.")
                continue
            notes += [
                f"{name}.{setting} is {getattr(part, setting)}; the model was calibrated "
                + ("without it." if value is None else f"with {value}.")
                for setting, value in vars(fitted_with).items()
                if getattr(part, setting) != value
            ]
        return tuple(notes)


def _shear(answer: ArrayLike) -> Array:
    shear = np.asarray(answer, float)
    if shear.shape != (2, COLUMNS):
        raise InputError(
            f"The flow model gave shear of shape {shear.shape}; expected (2, {COLUMNS}): the lower "
            "wall, then the upper."
        )
    if np.isnan(shear.sum()):
        raise RunFailed("The flow model gave a shear that is not a number.")
    return shear


def _flags(answer: ArrayLike, agents: Agents) -> NDArray[np.bool_]:
    stopped = np.asarray(answer, bool)
    if stopped.shape != agents.shape:
        raise InputError(
            f"The inhibition gave an answer of shape {stopped.shape}; expected one truth value for "
            f"each of the {len(agents)} agents."
        )
    return stopped


def _values(inputs: Mapping[str, float]) -> list[float]:
    if set(inputs) != set(CALIBRATED):
        raise InputError(
            f"The inputs are {', '.join(map(str, inputs)) or 'none'}; expected "
            f"{', '.join(CALIBRATED)}."
        )
    for name in CALIBRATED:
        require(name, inputs[name])
    return [float(inputs[name]) for name in CALIBRATED]
