"""What every model that is learned from thermal video offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, require_room
from tissuecast.laser.model.exposure import Exposure
from tissuecast.laser.model.schedule import checked_times
from tissuecast.laser.model.tissues import BOILING_C

if TYPE_CHECKING:
    from tissuecast.laser.diffusion.model import DiffusionModel
    from tissuecast.laser.diffusion.tracking import Tracker

Pair = tuple[xr.DataArray, Exposure]
"""A recording, and what the laser did during it."""

MOST_VALUES = 250_000_000


@dataclass(frozen=True, kw_only=True, eq=False)
class LearnedModel(ABC):
    """A model of the surface temperature that one camera sees.

    A method is a subclass, a function from a sequence of `Pair`s to it, and an archive kind.
    It raises `InputError` for an exposure that it cannot learn from or predict.

    Attributes:
        y, x: The coordinates of the recording's pixels.
        pixel_mm: None if those coordinates are in pixels.
        held_out: The RMSE in K of each method that `learn` tried, on frames kept from its fit.
            NaN for a method that could not predict them.
        notes: What the user should know about this fit.
        runner_up: The diffusion model, where "auto" chose a replay over it. It tracks and plans.
    """

    method: ClassVar[str]
    y: NDArray[np.float64]
    x: NDArray[np.float64]
    pixel_mm: float | None
    held_out: Mapping[str, float] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    runner_up: "DiffusionModel | None" = None

    @abstractmethod
    def predict(self, exposure: Exposure, times: ArrayLike) -> xr.Dataset:
        """`mean` and `sd` in °C over (time, y, x), at `times` in seconds."""

    @abstractmethod
    def save(self, path: str | PathLike[str]) -> None:
        """Write an archive that `tissuecast.load` opens."""

    @property
    @abstractmethod
    def start_c(self) -> float:
        """The temperature that a prediction has before the laser."""

    @abstractmethod
    def starting_from(self, start_c: float) -> Self:
        """This model, for a surface that has another temperature before the laser."""

    def tracker(self, *args: Any, **options: Any) -> "Tracker":
        """See `DiffusionModel.tracker`."""
        return self.physical().tracker(*args, **options)

    def physical(self) -> "DiffusionModel":
        """The diffusion model with which this one tracks and plans."""
        if self.runner_up is None:
            raise InputError(
                f'A "{self.method}" model replays what it saw, and cannot track or plan. '
                'Learn with method="diffusion".'
            )
        return self.runner_up

    def _times(self, times: ArrayLike) -> NDArray[np.float64]:
        """The times of a prediction, checked."""
        checked = checked_times(times)
        pixels = len(self.y) * len(self.x)
        require_room(MOST_VALUES, "Predict fewer times", frames=len(checked), pixels=pixels)
        return checked

    def _prediction(
        self, times: NDArray[np.float64], mean: NDArray, sd: NDArray, saw_boiling: bool
    ) -> xr.Dataset:
        dims = ("time", "y", "x")
        attrs = {"method": self.method} | ({"pixel_mm": self.pixel_mm} if self.pixel_mm else {})
        if not saw_boiling and (peak_c := mean.max()) > BOILING_C:
            attrs["caution"] = (
                f"The prediction reaches {peak_c:.0f} °C, but the model never saw boiling. "
                "Wet tissue boils at 100 °C and ablates. Learn from a recording at this power."
            )
        return xr.Dataset(
            {"mean": (dims, mean, {"units": "°C"}), "sd": (dims, sd, {"units": "K"})},
            coords={"time": times, "y": self.y, "x": self.x},
            attrs=attrs,
        )

    def _shared_content(self) -> dict[str, Any]:
        """The attributes above, for an archive. `shared_fields` reads them back."""
        content: dict[str, Any] = {"y": self.y, "x": self.x, "pixel_mm": self.pixel_mm}
        content |= {"runner_up": self.runner_up and self.runner_up.content()}
        return content | {"held_out": dict(self.held_out), "notes": list(self.notes)}


def require_model(model: object) -> None:
    if not isinstance(model, LearnedModel):
        raise InputError(f"The model is a {type(model).__name__}; expected one from laser.learn.")


def shared_fields(content: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `LearnedModel` in an archive's content."""
    # That module builds on this one.
    from tissuecast.laser.diffusion.model import restore

    fields = {name: content[name] for name in ("y", "x", "pixel_mm", "held_out")}
    runner_up = content["runner_up"] and restore(content["runner_up"])
    return fields | {"notes": tuple(content["notes"]), "runner_up": runner_up}
