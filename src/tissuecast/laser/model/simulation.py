"""Temperature and damage in three dimensions under a laser."""

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import require_room
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.model import damage, schedule
from tissuecast.laser.model.ablation import Ablation
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.model.half_space import COOLED_K, cooling_s
from tissuecast.laser.model.solver import Problem
from tissuecast.laser.model.tissues import (
    BOILING_C,
    Medium,
    Optics,
    Tissue,
    as_tissue,
    checked_depths,
)

MOST_VALUES = 100_000_000
HOTTER = 1 / 0.7
"""The steady rise in a tissue that conducts 30% less, over that in the named one."""


def simulate(
    exposure: Exposure,
    tissue: Tissue | str,
    optics: Optics,
    *,
    baseline_c: float,
    times: ArrayLike | None = None,
    depths_mm: ArrayLike = (),
    refine: float = 1.0,
    progress: Progress = silent,
) -> xr.Dataset:
    """Solve the bioheat equation, with ablation if the tissue reaches 100 °C.

    Whatever `times` are, the run goes on until the tissue has cooled, since damage does too.

    Args:
        times: In seconds. By default 101, over twice the exposure's length.
        depths_mm: Below the first surface, at which to report `below`.
        refine: Divides the size of cells and steps.

    Returns:
        Over (time, y, x) `surface`, and over (time, depth, y, x) `below`, in °C. Over (z, y, x):
        `peak` in °C, `damage` (Ω), `damage_high` (Ω if every rise were `HOTTER` times as large)
        and `cem43` in minutes. `crater_mm` over (y, x). Lengths are in mm, on cells that grow away
        from the beam. Tissue that has boiled away stays at 100 °C. The attributes give the
        depth of damage and where the energy went.
    """
    require_exposure(exposure)
    tissue = as_tissue(tissue)
    if times is None:
        times = exposure.start_s + np.linspace(0, max(2 * exposure.duration_s, 0.1), 101)
    times, depths = schedule.checked_times(times), checked_depths(depths_mm)
    cooled_s = exposure.end_s + cooling_s(exposure, Medium.of(tissue, optics))
    problem = Problem(exposure, tissue, optics, baseline_c, times, max(times[-1], cooled_s), refine)
    block = problem.start()
    z, y, x = block.grid
    shape = (len(times), 1 + len(depths), len(y), len(x))
    remedy = "Ask for fewer times or depths"
    require_room(MOST_VALUES, remedy, times=len(times), layers=shape[1], cells=len(y) * len(x))
    frames, maps = np.zeros(shape), _Maps(block, tissue, baseline_c)
    to_depths = np.array([np.interp(depths, z.nodes, unit) for unit in np.eye(len(z))]).T
    if isinstance(block, Conduction):
        to_depths = z.interpolation(depths)
    last, stage = problem.steps[0], "Simulating"
    for number, time in enumerate(problem.march(block)):
        progress(stage, number, len(problem.steps))
        rise = block.rise if isinstance(block, Ablation) else block.layers(block.depth_modes)
        maps.add(rise, time - last)
        if times[frame := min(int(times.searchsorted(time)), len(times) - 1)] == time:
            frames[frame, 0] = block.surface if isinstance(block, Ablation) else rise[0]
            frames[frame, 1:] = np.tensordot(to_depths, rise, 1)
        last = time
        if time >= max(times[-1], exposure.end_s) and maps.hottest(rise) < COOLED_K:
            break
    progress(stage, len(problem.steps), len(problem.steps))
    frames += baseline_c
    celsius = {"units": "°C"}
    result = maps.dataset().assign(
        surface=(("time", "y", "x"), frames[:, 0], celsius),
        below=(("time", "depth", "y", "x"), frames[:, 1:], celsius),
    )
    result.attrs |= _energy(block, tissue, float(exposure.energy_j()) * (1 - optics.reflectance))
    result = result.assign_coords(time=times, depth=depths)
    return result if len(depths) else result.drop_dims("depth")


def _energy(block: Conduction | Ablation, tissue: Tissue, absorbed_j: float) -> dict[str, float]:
    capacity = tissue.heat_capacity_j_per_mm3_k
    if isinstance(block, Ablation):
        kept, vapour, lost = (capacity * part for part in (*block.heat(), block.lost))
    else:
        z, y, x = (axis.widths for axis in block.grid)
        kept = capacity * float(block.layers(block.depth_modes) @ x @ y @ z)
        vapour, lost = 0.0, absorbed_j - kept
    return {"absorbed_j": absorbed_j, "kept_j": kept, "vapour_j": vapour, "lost_j": lost}


class _Maps:
    """The peak and the damage of every cell so far."""

    def __init__(self, block: Conduction | Ablation, tissue: Tissue, baseline_c: float):
        self._block, self._tissue, self._baseline_c = block, tissue, baseline_c
        shape = tuple(map(len, block.grid))
        self._last, self._peak, self._omega, self._high, self._minutes = np.zeros((5, *shape))

    def hottest(self, rise: Array) -> float:
        """The highest rise in the tissue that is left."""
        if isinstance(self._block, Ablation):
            return rise[np.arange(len(rise))[:, None, None] >= self._block.top].max()
        return rise.max()

    def add(self, rise: Array, step_s: float) -> None:
        np.maximum(self._peak, rise, out=self._peak)
        harmless = (damage.HARMLESS_C - self._baseline_c) / HOTTER
        warm = np.flatnonzero(np.maximum(self._last, rise) > harmless)
        rises = np.stack([self._last.ravel()[warm], rise.ravel()[warm]])
        self._last[:] = rise
        celsius = self._baseline_c + rises
        hotter = np.minimum(self._baseline_c + HOTTER * rises, BOILING_C)
        for total, (before, after) in ((self._omega, celsius), (self._high, hotter)):
            omega = np.zeros(len(warm))
            damage.add_damage(omega, self._tissue.damage, before, after, step_s)
            total.ravel()[warm] += omega
        harmful = celsius.max(axis=0) > damage.HARMLESS_C
        minutes = damage.mean_rate(*damage.cem43_log_rate(celsius))
        self._minutes.ravel()[warm] += step_s * harmful * minutes

    def dataset(self) -> xr.Dataset:
        block, dims = self._block, ("z", "y", "x")
        z, y, x = block.grid
        crater = z.edges[block.top] if isinstance(block, Ablation) else 0 * self._peak[0]
        attrs = {
            "tissue": self._tissue.name,
            "baseline_c": float(self._baseline_c),
            "ablated": int(isinstance(block, Ablation)),
            "removed_mm3": float(crater @ x.widths @ y.widths),
            "damage_depth_mm": _deepest(z.nodes, self._omega),
            "damage_depth_high_mm": _deepest(z.nodes, self._high),
            "caution": damage.NOT_VALIDATED,
        }
        variables = {
            "peak": (dims, self._baseline_c + self._peak, {"units": "°C"}),
            "damage": (dims, self._omega),
            "damage_high": (dims, self._high),
            "cem43": (dims, self._minutes, {"units": "min"}),
            "crater_mm": (dims[1:], crater),
        }
        return xr.Dataset(variables, {"z": z.nodes, "y": y.nodes, "x": x.nodes}, attrs)


def _deepest(depths: Array, omega: Array) -> float:
    """The greatest depth at which Ω is 1."""
    logs = np.log(np.maximum(omega.max(axis=(1, 2)), 1e-30))
    if not len(dead := np.flatnonzero(logs >= 0)):
        return 0.0
    layers = [min(dead[-1] + 1, len(depths) - 1), dead[-1]]
    return float(np.interp(0, logs[layers], depths[layers]))
