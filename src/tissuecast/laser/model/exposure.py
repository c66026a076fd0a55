"""What the laser does: its power and its place over time."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.files import Upload
from tissuecast.core.limits import Limit
from tissuecast.laser.model.arrays import as_numbers
from tissuecast.laser.model.exposure_table import read_exposure

Array = NDArray[np.float64]
Point = tuple[float, float]
Spans = Sequence[tuple[float, float]]

MOST_PULSES = 2_000_000
MOST_CORNERS = 2_000_000
POWER_W = Limit(0, 1e12, "Give the power while the laser is on, in watts")
TIME_S = Limit(-1e6, 1e6, "Count seconds from the video's first frame")
_PERIOD_S = Limit(1e-15, 1e6, "Give it in seconds")
_RATE_HZ = Limit(1e-6, 1e9, "Give the pulses per second")
_RADIUS = Limit(1e-6, 1e5, "Give it in the recording's unit of length")
_CORNERS_PER_TURN = 96


@dataclass(frozen=True, eq=False, repr=False)
class Exposure:
    """Pulses of constant power along a path. Make one with `spot`, `line`, `circle`, `from_table`.

    Times are seconds on the video's clock, and may be negative. Places are (x, y) in the
    recording's coordinates: mm, or pixels where it has no `pixel_mm`.

    Attributes:
        starts_s, lengths_s, powers_w: Of each pulse, in order. A continuous beam is one pulse.
        path: Rows of (time, x, y), between which the beam moves straight. None for a still spot
            with no stated place: a learned model puts it where it saw the spot.
    """

    starts_s: Array
    lengths_s: Array
    powers_w: Array
    path: Array | None = None

    @classmethod
    def spot(
        cls,
        power_w: float,
        on: Spans,
        *,
        at: Point | None = None,
        pulse_s: float | None = None,
        rate_hz: float | None = None,
    ) -> "Exposure":
        """A still beam, on during each (start, end) of `on`.

        With `pulse_s` and `rate_hz`, each span is a train of pulses of `power_w` each.
        """
        exposure = cls(*_pulses(power_w, on, pulse_s, rate_hz))
        return exposure if at is None else exposure.placed(at)

    @classmethod
    def line(
        cls,
        power_w: float,
        on: Spans,
        *,
        start: Point,
        end: Point,
        period_s: float | None = None,
        pulse_s: float | None = None,
        rate_hz: float | None = None,
    ) -> "Exposure":
        """A beam that goes from `start` to `end` and back every `period_s`, or else one way."""
        still = cls(*_pulses(power_w, on, pulse_s, rate_hz))
        times = still._corner_times(2 * still.duration_s if period_s is None else period_s, 2)
        ends = np.array([as_point("start", start), as_point("end", end)])
        return replace(still, path=np.column_stack([times, ends[np.arange(len(times)) % 2]]))

    @classmethod
    def circle(
        cls,
        power_w: float,
        on: Spans,
        *,
        centre: Point,
        radius: float,
        period_s: float | None = None,
        pulse_s: float | None = None,
        rate_hz: float | None = None,
    ) -> "Exposure":
        """A beam that goes round every `period_s`, or else once, from +x towards +y."""
        _RADIUS.require("radius", radius)
        still = cls(*_pulses(power_w, on, pulse_s, rate_hz))
        period_s = still.duration_s if period_s is None else period_s
        times = still._corner_times(period_s, _CORNERS_PER_TURN)
        angle = 2 * np.pi * np.arange(len(times)) / _CORNERS_PER_TURN
        places = as_point("centre", centre) + radius * np.column_stack(
            [np.cos(angle), np.sin(angle)]
        )
        return replace(still, path=np.column_stack([times, places]))

    @classmethod
    def from_table(cls, path: str | PathLike[str] | Upload) -> "Exposure":
        """A laser's log, with columns time_s and power_w, or a row per pulse with start_s, end_s
        and power_w. Columns x and y, if there, say where the beam is."""
        return cls(*read_exposure(path))

    def shifted(self, offset_s: float) -> "Exposure":
        """This exposure `offset_s` later: the video's time at which the laser's clock reads 0."""
        TIME_S.require("The clock offset", offset_s)
        path = None if self.path is None else self.path + np.array([offset_s, 0, 0])
        return replace(self, starts_s=self.starts_s + offset_s, path=path)

    def placed(self, at: ArrayLike) -> "Exposure":
        """This exposure, held still at `at` if it has no place of its own."""
        if self.path is not None:
            return self
        return replace(self, path=np.array([[self.start_s, *as_point("at", at)]]))

    def at_power(self, power_w: float) -> "Exposure":
        """This exposure scaled so that its highest power is `power_w`."""
        POWER_W.require("power_w", power_w)
        return replace(self, powers_w=self.powers_w * (power_w / self.power_w))

    def until(self, time_s: float) -> "Exposure":
        """This exposure with the laser stopped at `time_s`, which is after its start."""
        after = Limit(np.nextafter(self.start_s, np.inf), np.inf, "The laser must have started")
        after.require("time_s", time_s)
        kept = self.starts_s < time_s
        lengths = np.minimum(self.lengths_s, time_s - self.starts_s)
        return Exposure(self.starts_s[kept], lengths[kept], self.powers_w[kept], self.path)

    @property
    def start_s(self) -> float:
        return float(self.starts_s[0])

    @property
    def end_s(self) -> float:
        return float(self.starts_s[-1] + self.lengths_s[-1])

    @property
    def duration_s(self) -> float:
        return float(self.starts_s[-1] - self.starts_s[0] + self.lengths_s[-1])

    @property
    def power_w(self) -> float:
        """The highest power."""
        return float(self.powers_w.max())

    @cached_property
    def moves(self) -> bool:
        return bool(np.count_nonzero(self._route[1:] - self._route[1:, :1]))

    @cached_property
    def extent(self) -> tuple[Array, Array]:
        """The lowest and the highest (x, y) of the beam from its start to its end."""
        corners = self._corners[1]
        return corners.min(axis=0), corners.max(axis=0)

    @cached_property
    def speed(self) -> float:
        """The beam's highest speed while it is on, or its mean speed if that is higher."""
        if not self.moves:
            return 0.0
        if self._route.shape[1] == 2:  # As in every step of a tracker, which must be quick.
            (start, end), x, y = self._route.tolist()
            return math.hypot(x[1] - x[0], y[1] - y[0]) / max(end - start, 1e-15)
        times, corners = self._corners
        lengths, energy = np.hypot(*np.diff(corners, axis=0).T), np.diff(self.energy_j(times))
        lit = energy > 1e-6 * energy.max()
        mean = lengths.sum() / self.duration_s
        return float((lengths[lit] / np.diff(times)[lit]).max(initial=mean))

    def energy_j(self, times_s: ArrayLike = np.inf) -> Array:
        """The energy given up to each time; exact, however short the pulses are."""
        pulse, elapsed = self._within(times_s)
        return self._energy_before[pulse] + self.powers_w[pulse] * elapsed

    def is_on(self, times_s: ArrayLike) -> NDArray[np.bool_]:
        pulse, elapsed = self._within(times_s)
        return (np.asarray(times_s) >= self.start_s) & (elapsed < self.lengths_s[pulse])

    def position(self, times_s: ArrayLike) -> Array:
        """(x, y) along a last axis, at each time. A spot with no stated place is at (0, 0)."""
        times, x, y = self._route
        asked = np.asarray(times_s, float)
        places = np.empty((*asked.shape, 2))
        places[..., 0], places[..., 1] = np.interp(asked, times, x), np.interp(asked, times, y)
        return places

    def deposits(self, edges_s: Array) -> tuple[Array, Array]:
        """The energy given between successive `edges_s` (last axis), and its mean time."""
        pulse, elapsed = self._within(edges_s)
        part = self.powers_w[pulse] * elapsed
        moment = self._moment_before[pulse] + part * (self.starts_s[pulse] + elapsed / 2)
        total = self._energy_before[pulse] + part
        energy = total[..., 1:] - total[..., :-1]
        mean = (moment[..., 1:] - moment[..., :-1]) / np.where(energy > 0, energy, 1)
        return energy, np.minimum(np.maximum(mean, edges_s[..., :-1]), edges_s[..., 1:])

    def __repr__(self) -> str:
        return (
            f"Exposure({len(self.starts_s):,} x up to {self.power_w:g} W, {self.start_s:g} to "
            f"{self.end_s:g} s, {'moving' if self.moves else 'still'})"
        )

    @property
    def _corners(self) -> tuple[Array, Array]:
        times = np.empty(0) if self.path is None else self.path[:, 0]
        times = np.unique(np.append(times, [-np.inf, np.inf]).clip(self.start_s, self.end_s))
        return times, self.position(times)

    @cached_property
    def _route(self) -> Array:
        """The path's columns, each in one piece, which `interp` would otherwise copy each time."""
        return np.zeros((3, 1)) if self.path is None else np.ascontiguousarray(self.path.T)

    @cached_property
    def _energy_before(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.powers_w * self.lengths_s)])

    @cached_property
    def _moment_before(self) -> Array:
        middles = self.starts_s + self.lengths_s / 2
        return np.concatenate([[0], np.cumsum(self.powers_w * self.lengths_s * middles)])

    def _within(self, times_s: ArrayLike) -> tuple[NDArray[np.intp], Array]:
        """The latest pulse to start by each time, and how much of it has passed."""
        times = np.asarray(times_s, float)
        pulse = np.maximum(self.starts_s.searchsorted(times, side="right") - 1, 0)
        return pulse, np.minimum(np.maximum(times - self.starts_s[pulse], 0), self.lengths_s[pulse])

    def _corner_times(self, period_s: float, per_period: int) -> Array:
        _PERIOD_S.require("period_s", period_s)
        count = np.ceil(per_period * self.duration_s / period_s)
        if count > MOST_CORNERS:
            raise InputError(
                f"The beam repeats its path {self.duration_s / period_s:,.0f} times; the limit is "
                f"{MOST_CORNERS // per_period:,}. Check that period_s is in seconds."
            )
        return self.start_s + np.arange(count + 1) * period_s / per_period


def _pulses(
    power_w: float, on: Spans, pulse_s: float | None, rate_hz: float | None
) -> tuple[Array, Array, Array]:
    POWER_W.require("power_w", power_w)
    if power_w == 0:
        raise InputError(f"power_w is 0; expected more. {POWER_W.remedy}.")
    starts, ends = _spans(on).T
    if pulse_s is None and rate_hz is None:
        return starts, ends - starts, np.full(len(starts), float(power_w))
    if pulse_s is None or rate_hz is None:
        raise InputError("A train of pulses needs both pulse_s and rate_hz.")
    _PERIOD_S.require("pulse_s", pulse_s)
    _RATE_HZ.require("rate_hz", rate_hz)
    if pulse_s * rate_hz > 1:
        raise InputError(
            f"Pulses of {pulse_s:g} s at {rate_hz:g} Hz overlap. Check that pulse_s is in seconds."
        )
    # A pulse that only rounding puts before the end of its span is not fired.
    counts = np.ceil((ends - starts) * rate_hz * (1 - 1e-12)).astype(int)
    if counts.sum() > MOST_PULSES:
        raise InputError(
            f"The exposure has {counts.sum():,} pulses; the limit is {MOST_PULSES:,}. "
            "Give so fast a train as a continuous beam of its mean power."
        )
    number = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    fired = np.repeat(starts, counts) + number / rate_hz
    lengths = np.minimum(pulse_s, np.repeat(ends, counts) - fired)
    return fired, lengths, np.full(len(fired), float(power_w))


def _spans(on: Spans) -> Array:
    expected = f"(start, end) pairs in seconds, as in [(0, 2)], and at most {MOST_PULSES:,}"
    spans = np.atleast_2d(as_numbers("on", on, expected))
    if spans.ndim != 2 or spans.shape[1] != 2 or not 1 <= len(spans) <= MOST_PULSES:
        raise InputError(f"on is {on!r:.60}; expected {expected}.")
    for time in (spans.min(), spans.max()):
        TIME_S.require("A time in on", time)
    spans = spans[spans[:, 0].argsort()]
    if (spans[:, 1] <= spans[:, 0]).any() or (spans[1:, 0] < spans[:-1, 1]).any():
        raise InputError(
            f"on is {on!r:.60}; expected spans that each end after they start, and do not overlap."
        )
    return spans


def require_exposure(exposure: object) -> None:
    require_type("The exposure", exposure, Exposure, "one such as Exposure.spot makes")


def as_point(name: str, value: ArrayLike) -> Array:
    point = as_numbers(name, value, "(x, y)").copy()
    if point.shape != (2,) or not math.hypot(*point.tolist()) <= _RADIUS.high:
        raise InputError(f"{name} is {value!r}; expected (x, y) in the recording's coordinates.")
    return point
