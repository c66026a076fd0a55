"""What the finite-element model says that each of a clinic's measurements would be."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import xarray as xr

from tissuecast.skin.case import Placement
from tissuecast.skin.model.growth import moment
from tissuecast.skin.model.mesh import Resolution
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.visits import Visit

SQUARE_MM = 10.0
"""The side of the square whose area stretch is measured."""

_RESOLUTION = Resolution()


class Gauge(NamedTuple):
    """How and when a measurement was made: all that the model needs to predict it."""

    kind: str
    day: float
    before_fill: bool
    direction: str | None = None
    marks_mm: float | None = None


class Measurement(NamedTuple):
    """One value from a visit, with its error."""

    expander: str
    gauge: Gauge
    value: float
    error: float


def measurements(placement: Placement) -> list[Measurement]:
    """Each value that the visits of an expander hold."""
    return [
        Measurement(
            placement.name,
            _gauge(visit, kind),
            getattr(visit, kind),
            visit.error(kind, placement.expander),
        )
        for visit in placement.visits
        for kind in visit.kinds
    ]


def _gauge(visit: Visit, kind: str) -> Gauge:
    line = (visit.direction, visit.marks_mm) if kind == "tape_mm" else ()
    return Gauge(kind, visit.day, visit.before_fill, *line)


def read(
    gauges: Sequence[Gauge],
    protocol: Protocol,
    parameters: Mapping[str, float],
    trace: Mapping[str, np.ndarray] | xr.Dataset,
    resolution: Resolution = _RESOLUTION,
) -> np.ndarray:
    """What each gauge shows in one run of `simulate(..., trace=True)` with these parameters."""
    rate = parameters["growth_rate_per_hour"]

    def at(gauge: Gauge, name: str) -> np.ndarray:
        place = moment(protocol, rate, resolution.steps_per_week, gauge.day, gauge.before_fill)
        states = np.asarray(trace[f"trace_{name}"])[int(place) : int(place) + 2]
        return states[0] + place % 1 * (states[-1] - states[0])

    def tape_mm(gauge: Gauge, direction: str | None, marks_mm: float) -> float:
        # Skin beyond the clamp does not stretch, so marks out there add only their own distance.
        lengthening = at(gauge, f"{direction}_mm")
        marks = np.linspace(0, float(trace[f"span_{direction}_mm"]), len(lengthening))
        return marks_mm + np.interp(marks_mm, marks, lengthening)

    def one(gauge: Gauge) -> float:
        if gauge.marks_mm:
            return tape_mm(gauge, gauge.direction, gauge.marks_mm)
        if gauge.kind == "stretch":
            sides = (tape_mm(gauge, way, SQUARE_MM) / SQUARE_MM for way in ("across", "along"))
            return float(np.prod(list(sides)))
        if gauge.kind == "shear_modulus_mpa":
            return parameters[gauge.kind]
        if gauge.kind == "gain_cm2":
            return float(trace["footprint_gain_cm2"][-1])
        return float(at(gauge, gauge.kind))

    return np.array([one(gauge) for gauge in gauges])


def at_rest(gauge: Gauge) -> float:
    """What a gauge shows on flat, unloaded skin."""
    return gauge.marks_mm or float(gauge.kind.endswith("stretch"))
