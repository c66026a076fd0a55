"""From a patient's case to a forecast."""

import math
from collections.abc import Mapping
from dataclasses import replace

from tissuecast.analysis.parts import part
from tissuecast.analysis.sensitivity import sobol_indices
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.skin.case import Case, require_case
from tissuecast.skin.emulation import Emulator
from tissuecast.skin.expansion import expansions
from tissuecast.skin.patient import Patient, covered, prior_space, unknowns
from tissuecast.skin.prior import Prior
from tissuecast.skin.results import TOTALS, Calibration, ExpanderForecast, Forecast
from tissuecast.skin.simulations import RunCache, Simulations
from tissuecast.skin.visit_fit import fit_visits


def forecast(
    case: Case,
    *,
    prior: Prior = "wide",
    runs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cache: RunCache | None = None,
    progress: Progress = silent,
) -> Forecast:
    """How much skin the case's expanders will grow, how sure that is, and the chance of cover.

    If the case has visits, the forecast is fitted to them.

    Args:
        prior: "wide" varies every parameter that is rarely known. "published" varies only the
            skin's modulus and growth rate, and gives ranges too narrow to plan by.
        runs: Of the finite-element model, for each expander. By default 45 on the wide prior and
            20 on the published one, and up to three times that while a surrogate is rough.
        workers: The cores to use; all by default. The result does not depend on them.
        cache: Keeps the runs, so that a later call repeats only those of an expander that changed.
        progress: If it raises, the work stops at once.

    Raises `RunFailed` if more than a fifth of an expander's runs fail. Fewer are kept, with their
    inputs and reasons, in the result.
    """
    require_case(case)
    for placement in case.placements:
        if len(placement.protocol.days) == 1:
            raise InputError(
                f'The fills of "{placement.name}" have one visit, so the skin has no time to grow. '
                "A forecast ends at the last visit: add the day of removal, with its volume."
            )
    simulations = Simulations(runs, seed, workers, cache or RunCache(), progress)
    simulations.check(case)
    simulators = expansions(case, prior)
    centrals, emulators = {}, {}
    for name, each in simulators.items():
        centrals[name] = simulations.central(name, each)
        emulators[name] = simulations.curves(name, each)
    fit, space = fit_visits(case, simulators, simulations), prior_space(simulators, case)
    patient = Patient(emulators, TOTALS)
    outcomes = patient.draw(fit.space(space, seed) if fit else space, seed, progress)
    expanders = tuple(
        ExpanderForecast(p, emulators[p.name], patient.share(outcomes, p.name), centrals[p.name])
        for p in case.placements
    )
    chance, chances = None, ()
    if case.defects:
        ends = {each.name: each.outcomes.draws.isel(day=[-1]) for each in expanders}
        cover = covered(case, outcomes.inputs, ends)[..., 0]
        chance, chances = float(cover.all(axis=0).mean()), tuple(cover.mean(axis=1).tolist())
    totals = part(outcomes, {name: name for name in TOTALS})
    # The ranking is of the prior, so it lasts for as long as the emulators do.
    importance = simulations.cache.get(
        tuple(emulators.values()), lambda: _importance(emulators, seed, progress)
    )
    return Forecast(case, prior, seed, expanders, totals, chance, chances, importance, fit)


def calibrate(
    case: Case,
    *,
    prior: Prior = "wide",
    runs: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cache: RunCache | None = None,
    progress: Progress = silent,
) -> Calibration:
    """The forecast that is fitted to the case's visits, beside the one without them.

    The arguments are those of `forecast`.
    """
    require_case(case)
    if not any(placement.visits for placement in case.placements):
        raise InputError(
            "The case has no visits to calibrate to. Give an expander some, as in "
            "visits = [{ day = 28, marks_mm = 50, tape_mm = 66 }]."
        )
    unmeasured = replace(case, placements=tuple(replace(p, visits=()) for p in case.placements))
    cache = cache or RunCache()
    after, before = (
        forecast(
            each, prior=prior, runs=runs, seed=seed, workers=workers, cache=cache, progress=progress
        )
        for each in (case, unmeasured)
    )
    assert after.fit
    return Calibration(after.fit, after, before)


def _importance(
    emulators: Mapping[str, Emulator], seed: int, progress: Progress
) -> dict[str, float]:
    groups: dict[str, list[str]] = {}
    for expander, each in emulators.items():
        for parameter, name in unknowns(expander, each.expansion).items():
            groups[parameter] = list(dict.fromkeys([*groups.get(parameter, []), name]))
    if not groups:
        return {}
    indices = sobol_indices(
        Patient(emulators, ["new_skin_cm2"], curves=False),
        prior_space({name: each.expansion for name, each in emulators.items()}),
        512,
        groups=groups,
        surrogate_error=False,
        seed=seed,
        progress=lambda _, done, total: progress("Ranking the unknowns", done, total),
    )
    shares = {name: float(indices.total["new_skin_cm2"].sel(input=name)) for name in groups}
    defined = [(name, share) for name, share in shares.items() if not math.isnan(share)]
    return dict(sorted(defined, key=lambda pair: -pair[1]))
