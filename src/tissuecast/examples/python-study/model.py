"""A drug spreads from a patch into tissue, which clears it. The values are synthetic."""

import numpy as np
import xarray as xr

THICKNESS_MM = 4.0
TARGET_MM = 1.0
HOURS = np.linspace(0, 24, 25)


def coarse(inputs: dict[str, float], rng: np.random.Generator) -> xr.Dataset:
    return spread(inputs, cells=8, steps_per_hour=1)


def fine(inputs: dict[str, float], rng: np.random.Generator) -> xr.Dataset:
    return spread(inputs, cells=160, steps_per_hour=100)


def spread(inputs: dict[str, float], cells: int, steps_per_hour: int) -> xr.Dataset:
    """Backward Euler on dc/dt = D d²c/dx² - k c, where c is a share of the fresh patch's."""
    step = 1 / steps_per_hour
    ratio = inputs["diffusivity_mm2_per_hour"] * step / (THICKNESS_MM / cells) ** 2
    matrix = (1 + 2 * ratio + inputs["clearance_per_hour"] * step) * np.eye(cells)
    matrix -= ratio * (np.eye(cells, k=1) + np.eye(cells, k=-1))
    matrix[-1, -2] -= ratio  # Nothing leaves through the far side.
    advance = np.linalg.inv(matrix)

    target = round(cells * TARGET_MM / THICKNESS_MM) - 1
    tissue, history = np.zeros(cells), [0.0]
    for hour in step * np.arange(1, HOURS[-1] * steps_per_hour + 1):
        tissue[0] += ratio * 0.5 ** (hour / inputs["patch_half_life_hours"])
        tissue = advance @ tissue
        history.append(tissue[target])
    return xr.Dataset(
        {"peak": max(history), "concentration": ("hour", history[::steps_per_hour])},
        {"hour": HOURS},
    )
