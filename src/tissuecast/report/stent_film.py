"""A simulation's frames, packed for the player in `templates/stent_film.js`."""

import base64
import json
import zlib
from itertools import pairwise
from typing import Any

import numpy as np

from tissuecast.stent.model.agents import LAMINA, RESTING
from tissuecast.stent.model.navier_stokes import FlowField
from tissuecast.stent.model.restenosis import Snapshot
from tissuecast.stent.simulation import Simulation

_SHADES = 40
_STREAMLINES = np.arange(1, 12) / 12
_PER_MM = 1000


def film(simulation: Simulation) -> str:
    """JSON, deflated and in base 64. Lengths are whole µm, and equal pictures are kept once."""
    fields = list(simulation.flow_fields())
    speeds = [np.hypot(field.u_m_s, field.v_m_s).max() for field in fields if field]
    # The jet through a closing lumen would otherwise leave all earlier frames pale.
    fastest = float(min(max(speeds, default=1), 3 * min(speeds, default=1)))
    threshold = getattr(simulation.case.model.inhibition, "threshold_pa", 0)
    pictures: list[dict[str, Any]] = []
    frames = []
    for snapshot, field in zip(simulation.frames, fields, strict=True):
        picture = _wall(snapshot, threshold) | _flow(field, fastest)
        if picture not in pictures[-1:]:
            pictures.append(picture)
        frames.append([snapshot.hour, len(pictures) - 1])
    content = {
        "frames": frames,
        "pictures": [_changes(now, last) for last, now in pairwise([{}, *pictures])],
        "struts": _whole(simulation.frames[0].struts_mm * _PER_MM),
        "fastest": fastest,
        "shades": _SHADES,
    }
    packed = zlib.compress(json.dumps(content, separators=(",", ":")).encode())
    return base64.b64encode(packed).decode()


def _wall(snapshot: Snapshot, threshold_pa: float) -> dict[str, Any]:
    agents = snapshot.agents
    # The order of the player's colours: lamina, at rest, in the cycle, under endothelium.
    kinds = np.select(
        [agents["state"] == LAMINA, agents["covered"], agents["state"] == RESTING], [0, 3, 1], 2
    )
    sheltered = (snapshot.shear_pa < threshold_pa) & (not snapshot.occluded)
    return {
        **{name: _whole(agents[name] * _PER_MM) for name in ("x", "y", "radius")},
        "kind": _whole(kinds),
        "walls": _whole(snapshot.lumen.walls_mm.ravel() * _PER_MM),
        "sheltered": _whole(sheltered.ravel()),
    }


def _flow(field: FlowField | None, fastest: float) -> dict[str, Any]:
    """Speeds row by row from the top, and each streamline's height in every column."""
    if field is None:
        return {"speed": [], "lines": []}
    stream = np.maximum.accumulate(field.stream_m2_s / field.stream_m2_s[-1], axis=0)
    lines = np.transpose([np.interp(_STREAMLINES, column, field.y_mm) for column in stream.T])
    speed = np.hypot(field.u_m_s, field.v_m_s).clip(max=fastest)
    return {
        "speed": _whole(speed[::-1].ravel() * _SHADES / fastest),
        "lines": _whole(lines.ravel() * _PER_MM),
    }


def _changes(picture: dict[str, Any], last: dict[str, Any]) -> dict[str, Any]:
    """Each number less the last picture's, which mostly leaves zeros, and these pack well."""
    changes = {}
    for name, values in picture.items():
        own, before = np.array(values, int), last.get(name, [])[: len(values)]
        own[: len(before)] -= np.array(before, int)
        changes[name] = own.tolist()
    return changes


def _whole(values: np.ndarray) -> list[Any]:
    return list(np.rint(values).astype(int).tolist())
