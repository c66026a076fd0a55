"""The names of the skin's parameters, and how the skin's reports count and list things."""

from collections.abc import Sequence

Table = list[list[str]]
"""Rows of text, the header first."""

PARAMETER_NAMES = {
    "shear_modulus_mpa": ("Stiffness of the skin", "MPa"),
    "growth_rate_per_hour": ("Rate of growth", "per hour"),
    "critical_stretch": ("Stretch at which growth starts", ""),
    "margin_mm": ("Free skin round the base", "mm"),
    "thickness_mm": ("Thickness of the skin", "mm"),
    "poisson": ("Poisson's ratio of the skin", ""),
    "retraction": ("Retraction of the flap", ""),
    "empty_height_mm": ("Height of the empty expander", "mm"),
    "wall_n_per_mm": ("Stiffness of the expander's wall", "N/mm"),
}


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
