"""From a FLIR camera's raw counts to the temperature of a surface."""

import math
import struct
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from numpy.typing import NDArray

from tissuecast.laser.recordings.clips import KELVIN

RECORD_BYTES = 784
"""The part of a calibration record that holds the constants."""
_FULL_COUNT = 65535


@dataclass(frozen=True)
class Calibration:
    """T = b / ln(gain / (count - dark) + f) in kelvin, with the air and reflections folded in.

    Attributes:
        last_count: The count of a black body at the top of the calibrated range, if it is stated.
    """

    b: float
    f: float
    gain: float
    dark: float
    emissivity: float
    last_count: float | None

    def convert(self, counts: NDArray[np.uint16], out: NDArray[np.float32]) -> None:
        """Write °C into `out`, and NaN for a count of 0 or one that no temperature gives."""
        with np.errstate(all="ignore"):
            np.subtract(counts, np.float32(self.dark), out=out)
            np.divide(self.gain, out, out=out)
            out += self.f
            np.log(out, out=out)
            np.divide(self.b, out, out=out)
            out -= KELVIN
        if counts.min() <= (lowest := max(self.dark + 0.5, 0)):
            out[counts <= lowest] = np.nan
        # With some constants the logarithm reaches 0 before the counts end.
        if self.gain < (1.001 - self.f) * (_FULL_COUNT - self.dark):
            out[(out <= -KELVIN) | np.isinf(out)] = np.nan

    @cached_property
    def limits(self) -> dict[str, float]:
        """The readings at which pixels clip, and past which they are merely out of calibration.

        The record also names "clip" and "saturated" temperatures a little above the calibrated
        range. Those are not used: stored counts go on rising smoothly well past them.
        """
        readings = np.empty(2, np.float32)
        self.convert(np.array([_FULL_COUNT, round(self.last_count or 0)], np.uint16), readings)
        named = zip(("saturation_c", "calibrated_to_c"), readings.tolist(), strict=True)
        known = {name: reading for name, reading in named if math.isfinite(reading)}
        return known | {"emissivity": round(self.emissivity, 6)}


@lru_cache(maxsize=64)
def read_calibration(record: bytes, order: str, emissivity: float | None) -> Calibration:
    """The calibration in a record, with `emissivity` in place of its own. Raises ValueError."""
    stored, distance_m, reflected_k, air_k, _, window, _, humidity = struct.unpack_from(
        order + "8f", record, 32
    )
    r1, b, f = struct.unpack_from(order + "3f", record, 88)
    a1, a2, b1, b2, x = struct.unpack_from(order + "5f", record, 112)
    (top_k,) = struct.unpack_from(order + "f", record, 144)
    o, r2 = struct.unpack_from(order + "if", record, 776)
    emissivity = emissivity or stored
    if not math.isclose(window, 1, abs_tol=1e-4):
        raise ValueError(
            f"it was filmed through a window of transmission {window:g}, and only 1 is handled"
        )
    if not 0 < emissivity <= 1:
        raise ValueError(f"its emissivity is {emissivity:g}, which is not above 0 and up to 1")

    def signal(kelvin: float) -> float:
        """The count of a black body."""
        return r1 / (r2 * (math.exp(b / kelvin) - f)) - o

    try:
        c = air_k - KELVIN
        # Some cameras store a percentage.
        share = humidity / 100 if humidity > 2 else humidity
        water = share * math.exp(1.5587 + 0.06939 * c - 2.7816e-4 * c**2 + 6.8455e-7 * c**3)
        path, damp = math.sqrt(distance_m / 2), math.sqrt(water)
        air = x * math.exp(-path * (a1 + b1 * damp)) + (1 - x) * math.exp(-path * (a2 + b2 * damp))
        tau = air**2
        stray = (1 - tau) * signal(air_k) + tau * (1 - emissivity) * signal(reflected_k)
        gain, dark = emissivity * tau * r1 / r2, stray - emissivity * tau * o
        last = signal(top_k) if top_k > KELVIN else math.nan
    except (ArithmeticError, ValueError):
        gain = dark = last = math.nan
    if not (0 < gain < 1e12 and abs(dark) < 1e9 and 0 < b < 1e6 and abs(f) < 1e3):
        raise ValueError("its calibration is missing or damaged")
    return Calibration(b, f, gain, dark, emissivity, last if 0 < last <= _FULL_COUNT else None)
