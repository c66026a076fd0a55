"""One run of a skin model, as a labelled Dataset."""

from contextlib import suppress
from functools import partial
from typing import Literal

import numpy as np
import xarray as xr
from threadpoolctl import ThreadpoolController

from tissuecast.core.errors import InputError, RunFailed
from tissuecast.core.progress import Progress, silent
from tissuecast.skin.model.expanders import Expander
from tissuecast.skin.model.finite_element import FiniteElement
from tissuecast.skin.model.growth import march
from tissuecast.skin.model.mesh import Resolution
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

    Without a `resolution`, a run that the default mesh cannot resolve starts again on a finer one;
    the attribute `refinement` says which served. Raises `RunFailed` if none finds an equilibrium.
    """
    expander.check(protocol)
    attempt = partial(_simulate, expander, protocol, tissue or Skin(), model, fields, progress)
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
    progress: Progress,
    resolution: Resolution,
) -> xr.Dataset:
    mechanics: FiniteElement | PlaneStrain
    states: list[dict[str, tuple]] = []
    # The matrices are too small to share between threads, and one thread gives one rounding.
    with _THREADS.limit(limits=1, user_api="blas"):
        if model == "finite-element":
            mechanics = FiniteElement(expander, tissue, resolution)
        elif model == "plane-strain":
            mechanics = PlaneStrain(expander, tissue)
        else:
            raise InputError(f'model is {model!r}; expected "finite-element" or "plane-strain".')
        for stretch, growth in march(mechanics, protocol, tissue, resolution.steps_per_week):
            measures = mechanics.measure(stretch, growth)
            gained_arc_mm = max(measures.pop("arc_mm") - expander.across_mm, 0.0)
            measures["footprint_gain_cm2"] = expander.base_cm2 * (measures["growth_avg"] - 1)
            measures["advancement_mm"] = (1 - tissue.retraction) * gained_arc_mm
            state = {name: ((), measures[name]) for name in (*OUTPUTS, *measures)}
            states.append(state | (mechanics.fields(stretch, growth) if fields else {}))
            progress("Simulating the visits", len(states), len(protocol.days))
    return xr.Dataset(
        {
            name: (("day", *dims), np.array([state[name][1] for state in states]))
            for name, (dims, _) in states[0].items()
        },
        coords={
            "day": list(protocol.days),
            "volume_ml": ("day", list(protocol.volumes_ml)),
            **(mechanics.topology() if fields else {}),
        },
        attrs={"model": model, "refinement": resolution.refinement},
    )
