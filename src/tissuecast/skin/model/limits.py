"""The range of each quantity that the models accept, set well beyond clinical use."""

from tissuecast.core.limits import Limit

_SIZE = Limit(15, 400, "Sizes are in millimetres: 6 cm is 60")
_IN_MM = "Give it in millimetres"

LIMITS = {
    "width_mm": _SIZE,
    "length_mm": _SIZE,
    "diameter_mm": _SIZE,
    "area_cm2": Limit(1, 1600, "Give the area of the base in square centimetres"),
    "empty_height_mm": Limit(1, 6, _IN_MM),
    "wall_n_per_mm": Limit(0.1, 5, "It is the wall's shear modulus in MPa times its thickness"),
    "nominal_ml": Limit(1, 5000, "Give the catalogue's volume in millilitres"),
    "projection_mm": Limit(10, 200, _IN_MM),
    "shear_modulus_mpa": Limit(0.02, 5, "Give it in megapascals: 550 kPa is 0.55"),
    "growth_rate_per_hour": Limit(0, 0.3, "Give it per hour: 1.44 per day is 0.06"),
    "critical_stretch": Limit(1.02, 2, "It is a ratio of areas: 15% is 1.15"),
    "margin_mm": Limit(5, 250, _IN_MM),
    "thickness_mm": Limit(0.8, 6, _IN_MM),
    "poisson": Limit(0, 0.495, "For incompressible skin use 0.49"),
    "retraction": Limit(0, 0.9, "It is a fraction: 30% is 0.3"),
}


def require(name: str, value: object) -> None:
    """Raise `InputError` unless `value` is a number within the limits of the quantity `name`."""
    LIMITS[name].require(name, value)
