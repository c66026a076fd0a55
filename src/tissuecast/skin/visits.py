"""What a clinic measures over an expander, and how exactly."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

from tissuecast.core.errors import InputError
from tissuecast.core.limits import Limit
from tissuecast.skin.model.expanders import Crescent, Expander
from tissuecast.skin.model.protocol import LAST_DAY, Protocol

MOST_MEASUREMENTS = 200
"""Of one expander."""


class Kind(NamedTuple):
    """One kind of measurement. `error_key` is the field of a `Visit` that holds its error."""

    title: str
    unit: str
    error_key: str
    usual_error: float


KINDS = {
    "tape_mm": Kind("tape", "mm", "error_mm", 2.0),
    "height_mm": Kind("height", "mm", "error_mm", 2.0),
    "stretch": Kind("area stretch", "", "stretch_error", 0.1),
    "elastic_stretch": Kind("elastic stretch", "", "elastic_stretch_error", 0.03),
    "shear_modulus_mpa": Kind("stiffness", "MPa", "shear_modulus_error_mpa", 0.15),
    "gain_cm2": Kind("skin gained", "cm²", "gain_error_cm2", 0.05),
}
"""By the field that holds the value. The usual error of a gain is a share of the base's area."""

# A value in the wrong unit passes these limits, so that a calibration can say what it expected.
_VALUE = Limit(0, 1e7, "Give it in the unit that its name ends with")
_ERROR = Limit(1e-4, 1000, "It is one standard deviation, in the measurement's own unit")
_LIMITS = {
    "day": Limit(0, LAST_DAY, "Count days as the fills do"),
    "marks_mm": Limit(10, 1000, "Give it in millimetres: 5 cm is 50"),
    **dict.fromkeys(KINDS, _VALUE),
    **{kind.error_key: _ERROR for kind in KINDS.values()},
}


@dataclass(frozen=True)
class Visit:
    """One day's measurements of one expander. An error is one standard deviation.

    Attributes:
        marks_mm: How far apart two ink marks were on flat skin, centred on the expander.
        tape_mm: Their distance now, along the skin over the dome.
        error_mm: Of the tape and of the height.
        direction: Of the line between the marks. Across is the base's shorter way.
        height_mm: How far the top of the dome has risen above flat skin.
        stretch: The area of a square of about 1 cm on top of the dome, over its area when flat.
        elastic_stretch: That square's area, over its area when the expander is briefly emptied.
        shear_modulus_mpa: From a suction test: about a third of Young's modulus.
        gain_cm2: The gain over the base, found when the expander was removed.
        before_fill: Whether these were measured before that day's fill. By default, just after it.
    """

    day: float
    marks_mm: float | None = None
    tape_mm: float | None = None
    error_mm: float | None = None
    direction: Literal["across", "along"] = "across"
    height_mm: float | None = None
    stretch: float | None = None
    stretch_error: float | None = None
    elastic_stretch: float | None = None
    elastic_stretch_error: float | None = None
    shear_modulus_mpa: float | None = None
    shear_modulus_error_mpa: float | None = None
    gain_cm2: float | None = None
    gain_error_cm2: float | None = None
    before_fill: bool = False

    def __post_init__(self) -> None:
        for name, limit in _LIMITS.items():
            if (value := getattr(self, name)) is not None or name == "day":
                limit.require(name, value)
                object.__setattr__(self, name, float(value))
        if self.direction not in ("across", "along"):
            raise InputError(f'direction is {self.direction!r:.60}; expected "across" or "along".')
        if not isinstance(self.before_fill, bool):
            raise InputError(f"before_fill is {self.before_fill!r:.60}; expected true or false.")
        if not self.kinds:
            raise InputError(
                f"nothing was measured on day {self.day:g}. Give one of {', '.join(KINDS)}."
            )
        if self.tape_mm is not None and self.marks_mm is None:
            raise InputError(
                "marks_mm is missing. Give the distance between the marks on flat skin."
            )

    @property
    def kinds(self) -> tuple[str, ...]:
        """Those of `KINDS` that were measured."""
        return tuple(kind for kind in KINDS if getattr(self, kind) is not None)

    def error(self, kind: str, expander: Expander) -> float:
        """The error that was given for a measurement, or else the usual one."""
        usual = KINDS[kind].usual_error * (expander.base_cm2 if kind == "gain_cm2" else 1)
        return getattr(self, KINDS[kind].error_key) or usual

    def check(self, expander: Expander, protocol: Protocol) -> None:
        """Raise `InputError` unless this visit can belong to that expander and its fills."""
        first, last = protocol.days[0], protocol.days[-1]
        if not first <= self.day <= last:
            raise InputError(
                f"there is a measurement on day {self.day:g}; expected a day of the fills, "
                f"{first:g} to {last:g}. Count days as the fills do, or add this day to them "
                "with the volume that the expander held."
            )
        if self.gain_cm2 is not None and self.day != last:
            raise InputError(
                f"gain_cm2 is given on day {self.day:g}, but the fills go on to day {last:g}. "
                "It is the skin gained at removal, so end the fills on that day."
            )
        if self.tape_mm and self.direction == "along" and isinstance(expander, Crescent):
            raise InputError(
                f"the tape on day {self.day:g} runs along a crescent, where no line is straight. "
                "Measure across its middle."
            )
