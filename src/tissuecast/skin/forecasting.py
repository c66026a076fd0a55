"""From a patient's case to a forecast."""

import math
from dataclasses import dataclass

import pandas as pd
import xarray as xr

from tissuecast.analysis.propagation import propagate
from tissuecast.analysis.sensitivity import sobol_indices
from tissuecast.core.errors import InputError, RunFailed, require_whole
from tissuecast.core.progress import Progress, silent
from tissuecast.skin.case import Case, Known, Placement
from tissuecast.skin.emulation import Guess, emulate
from tissuecast.skin.expansion import Expansion
from tissuecast.skin.patient import Member, Patient
from tissuecast.skin.prior import Prior, assumptions
from tissuecast.skin.results import ExpanderForecast, Forecast

FEWEST_RUNS, MOST_RUNS = 5, 1000
_DRAWS = 2048


def forecast(
    case: Case,
    *,
    prior: Prior = "wide",
    runs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: Progress = silent,
) -> Forecast:
    """How much skin the case's expanders will grow, how sure that is, and the chance of cover.

    Args:
        prior: "wide" varies every parameter that is rarely known. "published" varies only the
            skin's modulus and growth rate, and gives ranges too narrow to plan by.
        runs: Of the finite-element model, for each expander. By default 45 on the wide prior and
            20 on the published one.
        workers: The cores to use; all by default. The result does not depend on them.

    Raises `RunFailed` if more than a fifth of an expander's runs fail. Fewer are kept, with their
    inputs and reasons, in the result.
    """
    if not isinstance(case, Case):
        raise InputError(f"The case is {case!r:.60}; expected a Case, such as read_case(path).")
    if runs is not None:
        require_whole("runs", runs, FEWEST_RUNS, MOST_RUNS)
    require_whole("seed", seed, 0, 2**63)
    for placement in case.placements:
        if len(placement.protocol.days) == 1:
            raise InputError(
                f'The fills of "{placement.name}" have one visit, so the skin has no time to grow. '
                "A forecast ends at the last visit: add the day of removal, with its volume."
            )
    learned = [
        _learn(placement, assumptions(case, placement, prior), runs, seed, workers, progress)
        for placement in case.placements
    ]
    patient = Patient(case, [member for member, _ in learned])
    space, steps = patient.space, len(learned) + 2

    expanders: list[ExpanderForecast] = []
    for placement, (member, central) in zip(case.placements, learned, strict=True):
        progress("Drawing outcomes", len(expanders), steps)
        outcomes = propagate(member, space, _DRAWS, seed=seed)
        expanders.append(ExpanderForecast(placement, member.emulator, outcomes, central))
    totals = propagate(patient, space, _DRAWS, seed=seed)
    progress("Drawing outcomes", steps - 1, steps)
    importance = _importance(patient, seed)
    progress("Drawing outcomes", steps, steps)

    covered = patient.covered(totals.inputs, totals.draws)
    chance = float(covered.all(axis=0).mean()) if case.defects else None
    each = tuple(covered.mean(axis=1).tolist())
    return Forecast(case, prior, seed, tuple(expanders), totals, chance, each, importance)


def _learn(
    placement: Placement,
    known: dict[str, Known],
    runs: int | None,
    seed: int,
    workers: int | None,
    progress: Progress,
) -> tuple[Member, xr.Dataset]:
    def advance(stage: str, done: int, total: int) -> None:
        progress(f"Simulating {placement.name}", done, total)

    expansion = Expansion(placement.expander, placement.protocol, known)
    try:
        # This run comes first so that the model is compiled once, before any worker needs it.
        central = expansion.simulate({}, fields=True)
        return Member(placement.name, emulate(expansion, runs, seed, workers, advance)), central
    except RunFailed as error:
        raise RunFailed(f'Expander "{placement.name}": {error}') from error


@dataclass(frozen=True)
class _MeanOf:
    """The patient's surrogate without its error, which a mere ranking need not pay to draw."""

    patient: Patient

    def predict(self, points: pd.DataFrame) -> Guess:
        mean = self.patient.predict(points).mean
        return Guess(mean, 0 * mean)

    def sample(self, points: pd.DataFrame, n: int, *, seed: int) -> xr.Dataset:
        return self.predict(points).mean.expand_dims(draw=n)


def _importance(patient: Patient, seed: int) -> dict[str, float]:
    groups = patient.parameters
    if not groups:
        return {}
    indices = sobol_indices(_MeanOf(patient), patient.space, 512, groups=groups, seed=seed)
    shares = {name: float(indices.total["new_skin_cm2"].sel(input=name)) for name in groups}
    defined = [(name, share) for name, share in shares.items() if not math.isnan(share)]
    return dict(sorted(defined, key=lambda pair: -pair[1]))
