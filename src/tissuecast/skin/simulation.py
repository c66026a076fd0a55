"""One run of a skin model, as a labelled Dataset."""

from contextlib import suppress
from functools import partial
from typing import Any, Literal

import numpy as np
import xarray as xr
from threadpoolctl import ThreadpoolController

from tissuecast.core.errors import InputError, RunFailed, require_room, require_type
from tissuecast.core.progress import Progress, silent
from tissuecast.skin.model.expanders import Expander, require_filled
from tissuecast.skin.model.finite_element import FiniteElement
from tissuecast.skin.model.growth import march, step_count
from tissuecast.skin.model.mesh import Resolution, build_mesh, hexahedra
from tissuecast.skin.model.plane_strain import PlaneStrain
from tissuecast.skin.model.protocol import Protocol
from tissuecast.skin.model.tissue import Skin

Model = Literal["finite-element", "plane-strain"]

OUTPUTS = (
    "stretch_max",
    "stretch_avg",
    "growth_max",
    "growth_avg",
    "new_skin_cm2",
    "footprint_gain_cm2",
    "advancement_mm",
)

MOST_STEPS = 20_000
MOST_FIELD_VALUES = 3_000_000

_RESOLUTIONS = [Resolution(refinement=each) for each in (1.0, 1.6, 2.4)]
_THREADS = ThreadpoolController()


def simulate(
    expander: Expander,
    protocol: Protocol,
    tissue: Skin | None = None,
    *,
    model: Model = "finite-element",
    resolution: Resolution | None = None,
    fields: bool = False,
    trace: bool = False,
    progress: Progress = silent,
) -> xr.Dataset:
    """Follow one expander through its fills, with known tissue.

    Returns a Dataset over `day`, holding the state just after each visit's fill: the `OUTPUTS`,
    the dome's `height_mm`, and the model's `pressure_mpa`, which is no clinical pressure.

    With `fields`, it also holds the shape on each day. For the finite-element model that is
    `position_mm` of each node, `stretch` and `growth` of each of the `hexahedra`, and
    `surface_stretch` and `surface_growth` of each quadrilateral of the outer `surface`; `balloon`
    lists the expander's triangles. For plane strain it is `skin_outline_mm` and
    `expander_outline_mm`.

    With `trace`, the finite-element model also gives what a clinic could measure over `moment`:
    at rest, after each fill and after each time step. `readings.read` takes a visit's values from
    that.

    Without a `resolution`, a run that the default mesh cannot resolve starts again on a finer one;
    the attribute `refinement` says which served. Raises `RunFailed` if none finds an equilibrium.
    """
    require_filled(expander, protocol)
    require_type("tissue", tissue, Skin | None, "a Skin")
    require_type("resolution", resolution, Resolution | None, "a Resolution")
    if resolution and (steps := step_count(protocol.days, resolution.steps_per_week)) > MOST_STEPS:
        raise InputError(
            f"This resolution gives {steps:,} time steps; expected at most {MOST_STEPS:,}. "
            "Lower its steps_per_week."
        )
    if trace and model != "finite-element":
        raise InputError(f'model is {model!r}; only "finite-element" gives a trace.')
    tissue = tissue or Skin()
    attempt = partial(_simulate, expander, protocol, tissue, model, fields, trace, progress)
    *first, last = [resolution] if resolution else _RESOLUTIONS
    for coarse in first:
        with suppress(RunFailed):
            return attempt(coarse)
    return attempt(last)


def _simulate(
    expander: Expander,
    protocol: Protocol,
    tissue: Skin,
    model: Model,
    fields: bool,
    trace: bool,
    progress: Progress,
    resolution: Resolution,
) -> xr.Dataset:
    mechanics: FiniteElement | PlaneStrain
    states: list[dict[str, tuple]] = []
    moments: list[dict[str, Any]] = []

    def advancement_mm(arc_mm: float) -> float:
        return (1 - tissue.retraction) * max(arc_mm - expander.across_mm, 0.0)

    def watch(stretch: np.ndarray, growth: np.ndarray) -> None:
        if trace and isinstance(mechanics, FiniteElement):
            moments.append(gauges := mechanics.gauges(stretch, growth))
            gauges["advancement_mm"] = advancement_mm(gauges.pop("arc_mm"))

    # The matrices are too small to share between threads, and one thread gives one rounding.
    with _THREADS.limit(limits=1, user_api="blas"):
        if model == "finite-element":
            if fields:
                elements = len(hexahedra(build_mesh(expander, tissue, resolution).skin))
                sizes = {"elements": elements, "visits": len(protocol.days)}
                require_room(MOST_FIELD_VALUES, "Ask for no fields, or use a coarser mesh", **sizes)
            mechanics = FiniteElement(expander, tissue, resolution)
        elif model == "plane-strain":
            mechanics = PlaneStrain(expander, tissue)
        else:
            raise InputError(f'model is {model!r}; expected "finite-element" or "plane-strain".')
        for stretch, growth in march(mechanics, protocol, tissue, resolution.steps_per_week, watch):
            measures = mechanics.measure(stretch, growth)
            measures["footprint_gain_cm2"] = expander.base_cm2 * (measures["growth_avg"] - 1)
            measures["advancement_mm"] = advancement_mm(measures.pop("arc_mm"))
            state = {name: ((), measures[name]) for name in (*OUTPUTS, *measures)}
            states.append(state | (mechanics.fields(stretch, growth) if fields else {}))
            progress("Simulating the visits", len(states), len(protocol.days))
    variables: dict[str, Any] = {
        name: (("day", *dims), np.array([state[name][1] for state in states]))
        for name, (dims, _) in states[0].items()
    }
    if trace and isinstance(mechanics, FiniteElement):
        for name in moments[0]:
            values = np.array([each[name] for each in moments])
            variables[f"trace_{name}"] = ("moment", "marks")[: values.ndim], values
        variables |= {f"span_{way}_mm": tape.span_mm for way, tape in mechanics.tapes.items()}
    return xr.Dataset(
        variables,
        coords={
            "day": list(protocol.days),
            "volume_ml": ("day", list(protocol.volumes_ml)),
            **(mechanics.topology() if fields else {}),
        },
        attrs={"model": model, "refinement": resolution.refinement},
    )
