"""Tissues, the beam's optics, and the heat equation's coefficients that follow from them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tissuecast.core.errors import InputError, require_type
from tissuecast.core.limits import Limit
from tissuecast.laser.model.arrays import checked_axis
from tissuecast.laser.model.damage import LIVER, SKIN, Arrhenius

BOILING_C = 100.0
DRY_C = 130.0
"""A surface that is seen hotter than this is not held down by boiling water."""
LATENT_J_PER_MM3 = 2.26
BASELINE_C = Limit(0, 42, "Give the tissue's temperature before the laser, in °C")
DEPTH_MM = Limit(0, 100, "Give the depth below the surface in mm")
# Absorption in 1/mm at each wavelength in µm (Hale and Querry 1973).
WATER = {2.0: 6.9, 2.95: 1269.0, 9.3: 57.0, 10.6: 86.0}

_TISSUE_LIMITS = {
    "conductivity_w_per_m_k": Limit(0.02, 5, "Soft tissue has about 0.5"),
    "heat_capacity_j_per_m3_k": Limit(2e5, 1e7, "Give density times specific heat, about 4e6"),
    "perfusion_per_s": Limit(0, 0.2, "Give the volume of blood per volume of tissue and second"),
    "surface_loss_w_per_m2_k": Limit(0, 1e5, "Still air takes about 10"),
}
_RADIUS_MM = Limit(0.005, 50, "Give the radius at which the intensity is 1/e² of its peak, in mm")
_ABSORPTION = Limit(0.01, 1e4, "Give it in 1/mm, which is a tenth of the figure in 1/cm")
_WAVELENGTH = Limit(0.1, 20, "Give it in µm, as in 10.6")
_REFLECTANCE = Limit(0, 0.99, "Give the share of the power that the surface reflects")


@dataclass(frozen=True)
class Tissue:
    """A uniform half-space.

    Attributes:
        damage: Its Arrhenius law. Of several, the fastest at each temperature counts; so by
            default a tissue with no law of its own is as frail as skin or liver.
    """

    name: str
    conductivity_w_per_m_k: float
    heat_capacity_j_per_m3_k: float
    perfusion_per_s: float = 0.0
    surface_loss_w_per_m2_k: float = 0.0
    damage: tuple[Arrhenius, ...] = (SKIN, LIVER)

    def __post_init__(self) -> None:
        for name, limit in _TISSUE_LIMITS.items():
            limit.require(name, getattr(self, name))
        require_type("name", self.name, str, "text")
        require_type("damage", self.damage, tuple | list, "one or more Arrhenius laws in a tuple")
        for law in self.damage or [None]:
            require_type("A law of damage", law, Arrhenius, "an Arrhenius")

    @property
    def diffusivity_mm2_per_s(self) -> float:
        return 1e6 * self.conductivity_w_per_m_k / self.heat_capacity_j_per_m3_k

    @property
    def heat_capacity_j_per_mm3_k(self) -> float:
        return 1e-9 * self.heat_capacity_j_per_m3_k

    def removal_j_per_mm3(self, baseline_c: float) -> float:
        """The energy that brings tissue to the boil and turns it to vapour."""
        return self.heat_capacity_j_per_mm3_k * (BOILING_C - baseline_c) + LATENT_J_PER_MM3


TISSUES = {
    tissue.name: tissue
    for tissue in (
        Tissue("agar", 0.62, 4.3e6),
        Tissue("chicken", 0.476 + 0.0006 * 40, 1060 * 3500),
        Tissue("muscle", 0.49, 1090 * 3421, perfusion_per_s=6.7e-4),
        Tissue("skin", 0.37, 1109 * 3391, damage=(SKIN,)),
        Tissue("liver", 0.52, 1079 * 3540, damage=(LIVER,)),
    )
}


def checked_depths(depths_mm: ArrayLike) -> NDArray[np.float64]:
    depths = checked_axis("depths_mm", depths_mm)
    for depth in depths:
        DEPTH_MM.require("A depth", depth)
    return depths


def as_tissue(tissue: Tissue | str) -> Tissue:
    if isinstance(tissue, Tissue):
        return tissue
    if (name := str(tissue).strip().lower()) not in TISSUES:
        raise InputError(f"The tissue is {tissue!r}; expected one of {', '.join(TISSUES)}.")
    return TISSUES[name]


@dataclass(frozen=True)
class Optics:
    """A Gaussian beam, and how the tissue absorbs it.

    Attributes:
        radius_mm: Where the intensity is 1/e² of its peak.
    """

    radius_mm: float
    absorption_per_mm: float
    reflectance: float = 0.0

    def __post_init__(self) -> None:
        _RADIUS_MM.require("radius_mm", self.radius_mm)
        _ABSORPTION.require("absorption_per_mm", self.absorption_per_mm)
        _REFLECTANCE.require("reflectance", self.reflectance)

    @classmethod
    def in_water(cls, radius_mm: float, wavelength_um: float, reflectance: float = 0.0) -> "Optics":
        """A beam that the tissue's water absorbs."""
        _WAVELENGTH.require("wavelength_um", wavelength_um)
        for known, absorption in WATER.items():
            if abs(wavelength_um / known - 1) < 0.01:
                return cls(radius_mm, absorption, reflectance)
        cause = (
            "Below 1.4 µm blood and scattering decide the absorption, not water"
            if wavelength_um < 1.4
            else f"Water's absorption is listed only at {', '.join(map(str, WATER))} µm"
        )
        raise InputError(
            f"The wavelength is {wavelength_um:g} µm. {cause}. "
            "Give absorption_per_mm, or learn a model from a recording."
        )


def require_optics(optics: object) -> None:
    require_type("optics", optics, Optics, "Optics(radius_mm, absorption_per_mm)")


class Medium(NamedTuple):
    """The coefficients of the equation for the rise u above the baseline,

        ∂u/∂t = κ ∇²u − ω u + gain · P(t) · N(r; beam_variance) · μ exp(−μz),  ∂u/∂z = H u at z = 0,

    where N is the normal density in the plane. Each may be an array of draws.

    Attributes:
        diffusivity, absorption, loss, perfusion: κ, μ, H and ω.
        gain: (1 − R) / ρc, in K mm³/J.
    """

    diffusivity: Any
    gain: Any
    beam_variance: Any
    absorption: Any
    loss: Any = 0.0
    perfusion: Any = 0.0

    @classmethod
    def of(cls, tissue: Tissue, optics: Optics) -> "Medium":
        require_optics(optics)
        return cls(
            diffusivity=tissue.diffusivity_mm2_per_s,
            gain=(1 - optics.reflectance) / tissue.heat_capacity_j_per_mm3_k,
            beam_variance=optics.radius_mm**2 / 4,
            absorption=optics.absorption_per_mm,
            loss=1e-3 * tissue.surface_loss_w_per_m2_k / tissue.conductivity_w_per_m_k,
            perfusion=tissue.perfusion_per_s,
        )
