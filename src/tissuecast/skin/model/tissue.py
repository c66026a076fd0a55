"""The patient's skin."""

from dataclasses import dataclass

from tissuecast.core.errors import InputError
from tissuecast.skin.model.limits import require


@dataclass(frozen=True, kw_only=True)
class Skin:
    """A flat sheet of neo-Hookean skin that grows in area while it is stretched.

    Attributes:
        shear_modulus_mpa: μ.
        growth_rate_per_hour: k in dθg/dt = k·max(θ/θg − θcrit, 0).
        critical_stretch: θcrit, the elastic area stretch above which skin grows.
        margin_mm: Free skin round the expander's base, clamped beyond. One value, or the
            margins across and along the expander.
        thickness_mm: Of the unloaded skin.
        poisson: Poisson's ratio.
        retraction: The share of the gain in arc length that a released flap loses.
    """

    shear_modulus_mpa: float = 0.55
    growth_rate_per_hour: float = 0.06
    critical_stretch: float = 1.15
    margin_mm: float | tuple[float, float] = 15.0
    thickness_mm: float = 3.0
    poisson: float = 0.4
    retraction: float = 0.3

    def __post_init__(self) -> None:
        if isinstance(self.margin_mm, list | tuple):
            if len(self.margin_mm) != 2:
                raise InputError(
                    f"margin_mm has {len(self.margin_mm)} values; expected one, "
                    "or two: across and along the expander."
                )
            object.__setattr__(self, "margin_mm", tuple(self.margin_mm))
        for name, value in vars(self).items():
            for number in self.margins_mm if name == "margin_mm" else [value]:
                require(name, number)

    @property
    def margins_mm(self) -> tuple[float, float]:
        """The margins across and along the expander."""
        margin = self.margin_mm
        return margin if isinstance(margin, tuple) else (margin, margin)

    @property
    def lame_mpa(self) -> float:
        """λ, the first Lamé constant."""
        return 2 * self.shear_modulus_mpa * self.poisson / (1 - 2 * self.poisson)
