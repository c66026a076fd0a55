"""The flow solver against closed forms, a published benchmark, and its own converged answer.

    python -m validation.stent_flow

It takes about a minute, and exits with 1 if a check misses its limit.
"""

import sys
from collections.abc import Iterator

import numpy as np

from tissuecast import stent
from tissuecast.core.errors import RunFailed
from tissuecast.stent.model.lumen import DENSITY_KG_M3, GRID_MM, VISCOSITY_PA_S, Array

VELOCITY_M_S = 0.48
THRESHOLD_PA = stent.NitricOxide().threshold_pa
ERTURK = {100: 2.922, 200: 4.982}
"""Reattachment in step heights by Reynolds number: Erturk, Computers & Fluids 37 (2008)."""

_CREEPING = stent.NavierStokes(viscosity_pa_s=1000 * VISCOSITY_PA_S)


def _channel_error(
    flow: stent.NavierStokes, lumen: stent.Lumen, gap_mm: float | Array, columns: slice
) -> float:
    """The largest relative departure from 6 mu Q / gap^2 in these columns."""
    rate = 2 / 3 * VELOCITY_M_S * (lumen.upper_mm[0] - lumen.lower_mm[0]) / 1e3
    exact = 6 * flow.viscosity_pa_s * rate / (gap_mm / 1e3) ** 2
    return float(np.abs(flow.start()(lumen, VELOCITY_M_S, 0) / exact - 1)[:, columns].max())


def straight_error(shift_mm: float = 0.0) -> float:
    """In the healthy vessel, moved sideways by `shift_mm` to place its walls between the nodes."""
    half = np.full(150, 0.5)
    lumen = stent.Lumen(shift_mm - half, shift_mm + half)
    return _channel_error(stent.NavierStokes(), lumen, 1.0, slice(None))


def narrowing_error() -> float:
    """In creeping flow through a gap that eases from 1 mm to 0.6 mm over 6 mm."""
    half = 0.4 + 0.1 * np.cos(np.linspace(0, np.pi, 600))
    return _channel_error(_CREEPING, stent.Lumen(-half, half), 2 * half, slice(None))


def slope_error(slope: float, gap_mm: float = 0.2) -> float:
    """In a straight, inclined channel, over the middle quarter, which its ends do not disturb."""
    half = gap_mm / 2 * np.hypot(1, slope)
    columns = min(200, int(2 * (0.75 - half) / slope / GRID_MM))
    middle = slope * GRID_MM * (np.arange(columns) - (columns - 1) / 2)
    lumen = stent.Lumen(middle - half, middle + half)
    return _channel_error(_CREEPING, lumen, gap_mm, slice(3 * columns // 8, 5 * columns // 8))


def reattachment(reynolds: int, step_columns: int = 40) -> float:
    """Where the flow meets the floor behind a step that doubles the channel, in step heights."""
    step_mm, inlet = step_columns * GRID_MM, 3 * step_columns
    lower = np.where(np.arange(inlet + 12 * step_columns) < inlet, 0.0, -step_mm)
    mean_m_s = reynolds * VISCOSITY_PA_S / DENSITY_KG_M3 / (2 * step_mm / 1e3)
    lumen = stent.Lumen(lower, np.full(lower.size, step_mm))
    flow = stent.NavierStokes().field(lumen, 1.5 * mean_m_s)
    # The stream function over the squared height tends to half the wall's shear rate.
    row = np.searchsorted(flow.y_mm, -step_mm)
    rate = 1.5 * flow.stream_m2_s[row] / 0.5**2 - 0.5 * flow.stream_m2_s[row + 1] / 1.5**2
    last = np.flatnonzero(rate < 0)[-1]
    return float(np.interp(0, rate[last : last + 2], flow.x_mm[last : last + 2]) / step_mm - 3)


def rough_throat(rng: np.random.Generator, gap_mm: float) -> stent.Lumen:
    """A synthetic narrowing of random place, length and roughness, with this narrowest opening."""
    blocks = np.repeat(rng.uniform(-1, 1, (2, 150)), rng.integers(1, 12), axis=1)[:, :150]
    bump = np.exp(-(((np.arange(150) - rng.uniform(40, 115)) / rng.uniform(4, 35)) ** 4))
    lower, upper = blocks * rng.uniform(0.01, 0.12) * bump + [[-0.5], [0.5]]
    share = rng.uniform(0.2, 0.8)
    for _ in range(5):
        inward = (stent.Lumen(lower, upper).narrowest_mm - gap_mm) * bump
        lower, upper = lower + share * inward, upper - (1 - share) * inward
    return stent.Lumen(lower, upper)


def hourly_lumens(seed: int, depth_mm: float, regeneration_days: float) -> list[stent.Lumen]:
    """The lumen of each hour of one run, until it ends or closes."""
    inputs = {
        "velocity_m_s": VELOCITY_M_S, "depth_mm": depth_mm, "regeneration_days": regeneration_days
    }  # fmt: skip
    hours = stent.Restenosis().hours(inputs, np.random.default_rng(seed))
    return [now.lumen for now in hours if not now.occluded]


def _failures(count: int) -> int:
    failures = 0
    for seed in range(count):
        lumen = rough_throat(np.random.default_rng(seed), (0.04, 0.06, 0.15)[seed % 3])
        try:
            stent.NavierStokes().start()(lumen, 0.528, 0)
        except RunFailed:
            failures += 1
    return failures


def _checks() -> Iterator[tuple[str, float, float]]:
    """Each check's name, error and limit."""
    yield "Straight channel", max(map(straight_error, (0, 0.002, 0.0049, 0.007))), 0.01
    yield "Slow narrowing", narrowing_error(), 0.03
    for slope in (0.02, 0.1, 0.3, 0.5, 1, 2):
        yield f"Slope {slope}", slope_error(slope), 0.05
    for reynolds, published in ERTURK.items():
        length = reattachment(reynolds)
        yield f"Step, Re {reynolds}: {length:.3f} heights", abs(length / published - 1), 0.02
    for seed, case in enumerate([(0.11, 19), (0.13, 23)]):
        lumens = hourly_lumens(seed, *case)
        usual, converged = (
            np.array([flow(lumen, VELOCITY_M_S, 0) for lumen in lumens])
            for flow in (stent.NavierStokes().start(), stent.NavierStokes(1e-4).start())
        )
        error = np.abs(usual - converged) / np.maximum(converged, THRESHOLD_PA)
        yield f"Run {seed + 1}: worst column of any hour", error.max(), 0.01
        sides = (usual < THRESHOLD_PA) != (converged < THRESHOLD_PA)
        yield (
            f"Run {seed + 1}: across the threshold, {sides.sum()} of {sides.size:,}",
            sides.mean(),
            1e-3,
        )
    yield "Unsolved, of 90 rough throats", _failures(90) / 90, 0.0


def main() -> int:
    missed = False
    for name, error, limit in _checks():
        missed |= not error <= limit
        print(f"{name:50} {error:7.2%}  (limit {limit:.1%})", flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
