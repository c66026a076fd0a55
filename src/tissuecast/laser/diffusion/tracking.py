"""Follows the temperature on and below the surface, frame by frame. It is no safety interlock."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError, require_room
from tissuecast.laser.diffusion.depths import Depths, require_depth
from tissuecast.laser.model import damage
from tissuecast.laser.model.arrays import as_numbers
from tissuecast.laser.model.axes import Axis
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.effective import SWEEP_S, shed_heat
from tissuecast.laser.model.exposure import POWER_W, Array, Exposure, as_point
from tissuecast.laser.model.kalman import POWER_DOUBT, Filters
from tissuecast.laser.model.tissues import BASELINE_C, BOILING_C, Tissue, as_tissue
from tissuecast.laser.recordings.video import clip_level

if TYPE_CHECKING:
    from tissuecast.laser.diffusion.model import DiffusionModel

Region = tuple[slice, slice]
Status = Literal["valid", "stale", "saturated", "ablating"]

DEPTHS_MM = (0.0, 0.1, 0.25, 0.5, 1.0)
MOST_PIXELS = 2_000_000
_RISE_DOUBT = 0.05
_HORIZON_S = 300.0
_MOST_STEPS = 200
_TRUST_FADES_S = 0.1
_BLIND_DRIFT_K = 1.0


class Beam(NamedTuple):
    """The laser's mean power since the last step, and its (x, y) now if it is not at the spot."""

    power_w: float
    at: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class State:
    """The tissue at one time. The last four are None unless the tracker was given a tissue.

    Attributes:
        mean, sd: Of the surface over (y, x), in °C, free of the camera's blur and lag.
        status: The first that holds of "stale" (no new frame), "saturated", "ablating", "valid".
        ablating: Whether the surface boils, whatever the status.
        below, below_sd: Over (depth, y, x), at the tracker's `depths_mm`.
        damage, damage_high: Ω so far over (depth, y, x), at `below` and 1.96 `below_sd` above it.
    """

    time_s: float
    mean: Array
    sd: Array
    status: Status
    ablating: bool
    below: Array | None = None
    below_sd: Array | None = None
    damage: Array | None = None
    damage_high: Array | None = None


class Tracker:
    """Made by a diffusion model's `tracker`. Call `step` once for each frame or tick.

    Attributes:
        y, x, depths_mm: The coordinates of each `State`.
        notes: What the user should know about its estimates.
    """

    def __init__(
        self,
        model: "DiffusionModel",
        tissue: Tissue | str | None,
        baseline_c: float | None,
        depths_mm: ArrayLike,
        region: Region | None,
    ):
        self._model, self._region = model, (slice(None), slice(None)) if region is None else region
        if not isinstance(self._region, tuple) or list(map(type, self._region)) != [slice, slice]:
            raise InputError(f"region is {region!r}; expected a slice of rows and one of columns.")
        if baseline_c is not None:
            BASELINE_C.require("baseline_c", baseline_c)
        self.y, self.x = model.y[self._region[0]], model.x[self._region[1]]
        if min(len(self.y), len(self.x)) < 4:
            raise InputError("The region has fewer than 4 rows or columns. Make it larger.")
        require_room(MOST_PIXELS, "Follow a region", rows=len(self.y), columns=len(self.x))
        constants = model.constants._replace(
            ambient_c=model.constants.ambient_c if baseline_c is None else baseline_c
        )
        if tissue is not None:
            require_depth(model, tissue, baseline_c)
            constants = constants._replace(cap_c=min(constants.cap_c, BOILING_C))
        self._constants = constants
        z = model.resolution.depths(constants, max(_HORIZON_S, 1e3 * model.resolution.first_s))
        grid = (z, Axis.even(self.y - constants.y), Axis.even(self.x - constants.x))
        block = self._block = Conduction(constants.medium, grid, constants.aspect, growth=0.3)
        self._filters = Filters(block, constants.blur, constants.lag_s, model.noise_k)
        self._below = None
        if tissue is not None:
            self._below = Depths(model, as_tissue(tissue), constants.ambient_c, block, depths_mm)
        self.depths_mm = self._below.depths_mm if self._below else np.empty(0)
        self.notes = (damage.NOT_VALIDATED,) if self._below else ()
        self._boils_c = min(constants.cap_c, model.boils_c)
        self._time_s: float | None = None
        self._boiled = False
        self._given: tuple[Exposure, ...] | tuple[None] = (None,)
        self._place, self._frame = model.spot, b""
        self._variance = np.zeros(block.surface.shape)
        self._blind_s = np.full(block.surface.shape, np.inf)

    def step(
        self, time_s: float, beam: Beam | Exposure | float | None, frame: ArrayLike | None
    ) -> State:
        """The state at `time_s`, which may be any time after the last step's.

        Args:
            beam: What the laser did since the last step: a `Beam`, its power alone, None for off,
                or a whole `Exposure`, to which a fitted clock offset applies as in `predict`.
            frame: °C over the model's (y, x), with NaN where masked; None if there is no new one.
        """
        pixels = None if frame is None else self._pixels(frame)
        step_s, energy = self._advance(time_s, beam)
        if step_s:
            self._filters.age(step_s, energy)
        status: Status = "stale"
        # A camera that is recalibrating repeats its last frame.
        if pixels is not None and (content := pixels.tobytes()) != self._frame:
            self._frame, status = content, self._observe(pixels)
        return self._state(status, _BLIND_DRIFT_K**2 * step_s if status == "stale" else None)

    def foresee(self, time_s: float, beam: Beam | Exposure | float | None) -> State:
        """As `step`, where no frame is due: before an exposure is tried, or after the last frame.

        The band is then of the laser's heat alone, and fades with it. That of a missing frame also
        allows for whatever else may have happened unseen, and so never stops growing.
        """
        self._advance(time_s, beam)
        return self._state("stale", None)

    def _advance(self, time_s: float, beam: Beam | Exposure | float | None) -> tuple[float, float]:
        """Run the model on to `time_s`. Returns how long that was, and the laser's energy in it."""
        given = as_numbers("time_s", time_s, "a number of seconds")
        if given.ndim or not math.isfinite(given):
            raise InputError(f"time_s is {time_s!r}; expected a number of seconds.")
        time_s, last_s = float(given), self._time_s
        if last_s is None:
            began_s = beam.start_s if isinstance(beam, Exposure) else math.inf
            last_s = min(began_s + self._constants.clock_s, time_s)
        elif time_s <= last_s:
            raise InputError(f"time_s is {time_s:g}; expected a time after the last, {last_s:g}.")
        exposure = self._exposure(beam, last_s, time_s)
        energy = self._march(exposure, last_s, time_s) if time_s > last_s else 0.0
        self._time_s = time_s
        self._blind_s += time_s - last_s
        return time_s - last_s, energy

    def _pixels(self, frame: ArrayLike) -> Array:
        pixels = as_numbers("The frame", frame, "°C")
        if np.ma.isMaskedArray(frame):
            pixels = np.where(np.ma.getmaskarray(frame), np.nan, pixels)
        shape = (len(self._model.y), len(self._model.x))
        if pixels.shape != shape:
            raise InputError(
                f"The frame has the shape {pixels.shape}; expected the model's camera's, {shape}."
            )
        return np.array(pixels[self._region], dtype=np.float32)

    def _exposure(self, beam: Beam | Exposure | float | None, start: float, end: float) -> Exposure:
        if isinstance(beam, Exposure):
            if beam is not self._given[0]:
                self._given = beam, beam.placed(self._model.spot).shifted(self._constants.clock_s)
            return self._given[1]
        if not isinstance(beam, Beam | Real | None):
            raise InputError(
                f"The beam is {beam!r}; expected an Exposure, Beam(power_w, (x, y)), a power in "
                "watts, or None."
            )
        power, at = beam if isinstance(beam, Beam) else Beam(beam or 0.0)
        POWER_W.require("The beam's power", power)
        before, self._place = self._place, self._model.spot if at is None else as_point("at", at)
        if self._time_s is None:
            before = self._place
        path = np.array([[start, *before], [end, *self._place]])
        return Exposure(np.array([start]), np.array([end - start]), np.array([float(power)]), path)

    def _march(self, exposure: Exposure, start: float, end: float) -> float:
        block, constants, below = self._block, self._constants, self._below
        times = self._steps(exposure, start, end)
        self._boiled, energy = False, 0.0
        for i, given in enumerate(block.march(exposure, times)):
            step_s, energy = times[i + 1] - times[i], energy + given
            if shed_heat(block, constants, step_s, given > 0):
                self._boiled = True
                if below:
                    below.drill(exposure, times[i], times[i + 1])
            self._filters.follow(step_s)
            if below and i < len(times) - 2:
                below.pass_time(times[i + 1])
        return energy

    def _steps(self, exposure: Exposure, start: float, end: float) -> Array:
        first, last = exposure.starts_s.searchsorted([start, end])
        resolution = self._model.resolution
        longest_s = min(resolution.longest_s, 3 * resolution.first_s)
        latest = max(last - 1, 0)
        on_s = exposure.starts_s[latest]
        off_s = on_s + exposure.lengths_s[latest]
        if off_s > start and exposure.moves:
            # Damage is counted at the ends of steps, which must not miss the passing beam.
            crossing_s = resolution.cell / max(exposure.speed, 1e-30)
            longest_s = min(longest_s, max(crossing_s, 3 * SWEEP_S))
        elif off_s <= start or not self._boiled:
            # Long after a switch, little changes.
            longest_s = max(longest_s, 0.05 * (start - (off_s if off_s < end else on_s)))
        count = min(max(round((end - start) / longest_s), 1), _MOST_STEPS)
        times = start + (end - start) / count * np.arange(count + 1)
        times[-1] = end
        # A pulse is hottest as it ends, which is seldom when a frame is taken.
        pulses = slice(max(first - 1, 0), last, (last - first) // _MOST_STEPS + 1)
        ends = np.nextafter(exposure.starts_s[pulses] + exposure.lengths_s[pulses], np.inf)
        ends = ends[(ends > start + 1e-12) & (ends < end - 1e-9)]
        return np.union1d(times, ends) if len(ends) else times

    def _observe(self, pixels: Array) -> Status:
        surprise = pixels - (self._filters.expected() + self._constants.ambient_c)
        known = np.isfinite(surprise)
        if not known.any():
            return "stale"
        surprise[~known] = 0
        clipped = pixels >= np.float32(clip_level(pixels, self._model.saturation_c))
        surprise[clipped] = np.maximum(surprise[clipped], 0)
        self._filters.correct(surprise)
        self._blind_s[known & ~clipped] = 0
        return "saturated" if clipped.any() else "valid"

    def _state(self, status: Status, growth: float | None) -> State:
        """`growth` is the least by which the variance grows, if a frame is missing."""
        block, baseline_c, time_s = self._block, self._constants.ambient_c, self._time_s
        assert time_s is not None
        rise = block.to_cells(block.surface)
        doubt = _RISE_DOUBT**2 + (POWER_DOUBT * np.expm1(self._blind_s / -_TRUST_FADES_S)) ** 2
        # The camera cannot tell a narrow beam behind its blur from a wide one.
        hidden = (rise - self._filters.expected()) / 2
        variance = doubt * rise**2 + hidden**2 + self._filters.variance(block.at_surface[None])
        if growth is not None:
            variance = np.maximum(variance, self._variance + growth)
        self._variance, mean = variance, rise + baseline_c
        ablating = self._boiled or bool(mean.max() >= self._boils_c)
        status = "ablating" if ablating and status == "valid" else status
        deep = self._below.estimate(time_s, doubt, self._filters, growth) if self._below else ()
        return State(time_s, mean, np.sqrt(variance), status, ablating, *deep)
