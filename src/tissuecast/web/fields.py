"""What the page calls each field. A field is named as in the files and in Python."""

from typing import NamedTuple

from tissuecast.report.skin_words import PARAMETER_NAMES

_OTHER_SPELLINGS = {"ml": ("cc",), "cm²": ("cm2",)}


class Field(NamedTuple):
    label: str
    unit: str = ""

    @property
    def spellings(self) -> tuple[str, ...]:
        """Of the unit, which may be typed after a number."""
        return (self.unit, *_OTHER_SPELLINGS.get(self.unit, ())) if self.unit else ()


FIELDS = {
    "name": Field("Name"),
    "age_years": Field("Age", "years"),
    "notes": Field("Notes"),
    "site": Field("Site"),
    "shape": Field("Shape"),
    "width_mm": Field("Width", "mm"),
    "length_mm": Field("Length", "mm"),
    "diameter_mm": Field("Diameter", "mm"),
    "area_cm2": Field("Area", "cm²"),
    "nominal_ml": Field("Nominal volume", "ml"),
    "projection_mm": Field("Projection", "mm"),
    "start_date": Field("Date of day 0"),
    "expanded_before": Field("This skin has been expanded before"),
    "defect": Field("Its skin goes to"),
    "day": Field("Day"),
    "volume_ml": Field("Total in the expander", "ml"),
    "marks_mm": Field("Marks when flat", "mm"),
    "tape_mm": Field("Tape over the dome", "mm"),
    "direction": Field("The tape runs"),
    "height_mm": Field("Height of the dome", "mm"),
    "error_mm": Field("Error of tape and height", "mm"),
    "stretch": Field("Area stretch at the top"),
    "stretch_error": Field("Error of the area stretch"),
    "elastic_stretch": Field("Elastic stretch"),
    "elastic_stretch_error": Field("Error of the elastic stretch"),
    "shear_modulus_error_mpa": Field("Error of the stiffness", "MPa"),
    "gain_cm2": Field("Skin gained at removal", "cm²"),
    "gain_error_cm2": Field("Error of the skin gained", "cm²"),
    "before_fill": Field("Measured before that day's fill"),
    **{name: Field(*words) for name, words in PARAMETER_NAMES.items()},
}
