"""Expanders: the shape of the base, and the balloon that stands on it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass

from tissuecast.core.errors import InputError, require_type
from tissuecast.skin.model.limits import require
from tissuecast.skin.model.protocol import Protocol, VisitError

DEEPEST_FILL = 3.0
"""The largest volume over base area that is accepted, in widths of the base."""


@dataclass(frozen=True, kw_only=True)
class Expander(ABC):
    """A closed, flat box of rubber with its base fixed. x runs across it and y along it.

    Attributes:
        empty_height_mm: Of the box when it is slack.
        wall_n_per_mm: The wall's shear modulus times its thickness, μb·hb.
        nominal_ml, projection_mm: From the maker's catalogue. The mechanics do not use them.
    """

    empty_height_mm: float = 2.5
    wall_n_per_mm: float = 0.873
    nominal_ml: float | None = None
    projection_mm: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None or name not in ("nominal_ml", "projection_mm"):
                require(name, value)

    @property
    @abstractmethod
    def across_mm(self) -> float:
        """The width of the base at its middle."""

    @property
    @abstractmethod
    def along_mm(self) -> float:
        """The length of the base."""

    @property
    @abstractmethod
    def base_cm2(self) -> float:
        """The area of the base."""

    @property
    def empty_ml(self) -> float:
        """The volume below which the expander does not press on the skin."""
        return self.base_cm2 * self.empty_height_mm / 10

    def check(self, protocol: Protocol) -> None:
        """Raise `VisitError` at the first volume that this expander cannot hold."""
        limit_ml = DEEPEST_FILL * self.across_mm * self.base_cm2 / 10
        for index, volume in enumerate(protocol.volumes_ml):
            if volume > limit_ml:
                raise VisitError(
                    index,
                    f"the volume is {volume:g} ml; expected at most {limit_ml:.4g} ml, which would "
                    f"stand {DEEPEST_FILL:g} times as deep as the base is wide "
                    f"({self.across_mm:g} mm). Check that sizes are in mm and volumes in ml.",
                )


def require_filled(expander: Expander, protocol: Protocol) -> None:
    """Raise `InputError` unless these are an expander and fills that it can hold."""
    require_type("expander", expander, Expander, "a Rectangle, a Round or a Crescent")
    require_type("protocol", protocol, Protocol, "a Protocol, such as read_protocol(path)")
    expander.check(protocol)


@dataclass(frozen=True)
class _Oblong(Expander):
    width_mm: float
    length_mm: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.length_mm > 10 * self.across_mm or self.width_mm > 10 * self.across_mm:
            raise InputError(
                f"The base is {self.width_mm:g} by {self.length_mm:g} mm; expected one side to be "
                "at most 10 times the other. Give both in millimetres."
            )

    @property
    def across_mm(self) -> float:
        return min(self.width_mm, self.length_mm)

    @property
    def along_mm(self) -> float:
        return max(self.width_mm, self.length_mm)


@dataclass(frozen=True)
class Rectangle(_Oblong):
    """A rectangular base. "Across" is its shorter side, whichever name that is given."""

    @property
    def base_cm2(self) -> float:
        return self.width_mm * self.length_mm / 100


@dataclass(frozen=True)
class Round(Expander):
    """A circular base."""

    diameter_mm: float

    @property
    def across_mm(self) -> float:
        return self.diameter_mm

    @property
    def along_mm(self) -> float:
        return self.diameter_mm

    @property
    def base_cm2(self) -> float:
        return math.pi * self.diameter_mm**2 / 400


@dataclass(frozen=True)
class Crescent(_Oblong):
    """The region between two circular arcs that share their tips.

    Attributes:
        width_mm: Between the arcs, at the middle.
        length_mm: From tip to tip.
        area_cm2: Of the base. More area, at the same width and length, bends the crescent more.
    """

    area_cm2: float

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.width_mm > 0.9 * self.length_mm:
            raise InputError(
                f"width_mm is {self.width_mm:g} and length_mm is {self.length_mm:g}; a crescent's "
                "width at the middle is at most 0.9 of its length from tip to tip. Swap them, "
                "or use a round expander."
            )
        least, most = self.areas_cm2(self.width_mm, self.length_mm)
        if not least <= self.area_cm2 <= most:
            raise InputError(
                f"area_cm2 is {self.area_cm2:g}; two arcs {self.width_mm:g} mm apart at the middle "
                f"and {self.length_mm:g} mm from tip to tip enclose {math.ceil(least * 100) / 100} "
                f"to {math.floor(most * 100) / 100} cm². Check the three sizes in the catalogue."
            )

    @property
    def base_cm2(self) -> float:
        return self.area_cm2

    @property
    def inner_rise_mm(self) -> float:
        """How far the inner arc's middle lies from the line of the tips, towards the outer arc."""
        from scipy.optimize import brentq

        sizes = self.width_mm, self.length_mm
        return brentq(lambda rise: _area_cm2(*sizes, rise) - self.area_cm2, *_rises_mm(*sizes))

    @staticmethod
    def areas_cm2(width_mm: float, length_mm: float) -> tuple[float, float]:
        """The least and the most area that a crescent of these sizes can have."""
        lens, bent = _rises_mm(width_mm, length_mm)
        return _area_cm2(width_mm, length_mm, lens), _area_cm2(width_mm, length_mm, bent)


def _rises_mm(width: float, length: float) -> tuple[float, float]:
    """From a symmetric lens to an inner arc that turns through a third of a circle."""
    return -width / 2, length / 2 * math.tan(math.pi / 6)


def _area_cm2(width: float, length: float, inner_rise: float) -> float:
    return (_segment_mm2(length, inner_rise + width) - _segment_mm2(length, inner_rise)) / 100


def _segment_mm2(chord: float, rise: float) -> float:
    """The signed area between a chord and its arc."""
    half_angle = 2 * math.atan(2 * rise / chord)
    if abs(half_angle) < 1e-4:
        return 2 / 3 * chord * rise
    return chord**2 / 4 * (half_angle / math.sin(half_angle) ** 2 - 1 / math.tan(half_angle))
