"""What the model accepts, and the narrower ranges on which it was calibrated."""

from tissuecast.core.limits import Limit

RESTENOSIS_MM2 = 0.75
"""Half of the lumen before stenting."""

CALIBRATED = {
    "velocity_m_s": (0.432, 0.528),
    "depth_mm": (0.09, 0.13),
    "regeneration_days": (15.0, 23.0),
}
USUAL = {name: round((low + high) / 2, 6) for name, (low, high) in CALIBRATED.items()}

_IN_MM = "Give it in millimetres: 90 µm is 0.09"

LIMITS = {
    "velocity_m_s": Limit(
        0.02, 2, "It is the blood's peak speed at the inlet in metres a second: 48 cm/s is 0.48"
    ),
    "depth_mm": Limit(
        0, 0.2, "It is how far the strut is pressed into a wall 0.12 mm thick, in millimetres"
    ),
    "regeneration_days": Limit(1, 365, "It is the days until endothelium covers the injury"),
    "thickness_mm": Limit(0.02, 0.3, _IN_MM),
    "width_mm": Limit(0.03, 0.3, _IN_MM),
    "spacing_mm": Limit(0.03, 1.1, "It is the millimetres from one strut's centre to the next"),
    "threshold_pa": Limit(0, 100, "Give it in pascals: 10 dyn/cm² is 1"),
    "share_at_day_3": Limit(0, 1, "It is a fraction: 59% is 0.59"),
    "tear_strain": Limit(0, 1, "It is a fraction: 5% is 0.05"),
    "reach": Limit(0.9, 1.24, "It is a multiple of the sum of two cells' radii"),
}


def require(name: str, value: object) -> None:
    """Raise `InputError` unless `value` is a number within the limits of the quantity `name`."""
    LIMITS[name].require(name, value)
