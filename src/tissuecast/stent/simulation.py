"""One run, with pictures of its cells and its flow."""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.analysis.models import Running
from tissuecast.core.errors import RunFailed
from tissuecast.core.progress import Progress, silent
from tissuecast.stent.case import OUTPUTS, Case, checked_case
from tissuecast.stent.estimates import AREA, restenosis
from tissuecast.stent.flows import FlowModel, flow_model, name_of
from tissuecast.stent.model.navier_stokes import FlowField, NavierStokes
from tissuecast.stent.model.restenosis import Restenosis, Snapshot
from tissuecast.stent.sampling import Sampler

_FRAMES = 120


def simulate(
    case: Case | None = None,
    *,
    flow: FlowModel | str | None = None,
    seed: int = 0,
    workers: int | None = None,
    executor: Executor | None = None,
    store: str | Path | None = None,
    version: str | None = None,
    progress: Progress = silent,
    **inputs: float,
) -> "Simulation":
    """`model(inputs, default_rng(seed))`, at the middle of the case's ranges but for `inputs`.

    Args:
        flow: In place of the case's own.
        workers, executor, store, version: As in `sample`, for a flow model that needs training.
    """
    case = checked_case(case)
    sampler = Sampler(case, seed, Running(workers, executor, store, progress), version)
    inputs = case.middle | inputs
    case.model.cautions(inputs)  # Bad inputs are refused before any training.
    model = case.model if flow is None else sampler.with_flow(flow_model(flow)).model
    settings = {each.name: getattr(model, each.name) for each in fields(Restenosis)}
    filmed = _Filmed(**settings, progress=progress)
    outputs = filmed(inputs, np.random.default_rng(seed))
    fixed: dict[str, Any] = {"model": model, **inputs}
    return Simulation(replace(case, **fixed), seed, outputs, tuple(filmed.frames))


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """What `simulate` returns.

    Attributes:
        case: With the inputs fixed at the values that were run.
        outputs: Those of `Restenosis`.
        frames: About 120 snapshots, evenly spaced from the first hour to the last.
    """

    case: Case
    seed: int
    outputs: xr.Dataset
    frames: tuple[Snapshot, ...]

    def __repr__(self) -> str:
        head = f"Simulation({self.case.name}: {float(self.outputs[AREA][-1]):.3f} mm² of neointima)"
        return "\n".join([head, *self.case.cautions])

    @property
    def restenosis(self) -> bool:
        return bool(restenosis(self.outputs))

    def flow_fields(self) -> Iterator[FlowField | None]:
        """The true flow in each frame's lumen, whichever model gave the shear. None if closed."""
        solver, velocity = NavierStokes().start(), self.case.middle["velocity_m_s"]
        for frame in self.frames:
            try:
                yield None if frame.occluded else solver.field(frame.lumen, velocity)
            except RunFailed:
                yield None

    def to_dict(self) -> dict[str, Any]:
        """The run as JSON can write it."""
        return {
            "case": self.case.to_dict(),
            **{name: self.outputs[name].values.tolist() for name in ("day", *OUTPUTS)},
            "restenosis": self.restenosis,
            "occluded": bool(self.outputs["occluded"]),
            "injury_mm": float(self.outputs["injury_mm"]),
            "flow": name_of(self.case.model.flow),
            "seed": self.seed,
            "cautions": list(self.case.cautions),
        }


@dataclass(frozen=True, kw_only=True)
class _Filmed(Restenosis):
    """Keeps some of the snapshots of its one run."""

    progress: Progress
    frames: list[Snapshot] = field(default_factory=list)

    def hours(self, inputs: Mapping[str, float], rng: np.random.Generator) -> Iterator[Snapshot]:
        last = 24 * self.days
        for now in super().hours(inputs, rng):
            if now.hour % -(-last // _FRAMES) == 0 or now.hour == last or now.occluded:
                self.frames.append(replace(now, agents=now.agents.copy()))
                self.progress("Days", self.days if now.occluded else now.hour // 24, self.days)
            yield now
