"""From a study's runs to its answers: a surrogate, the outputs' spread and the inputs' ranks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.columns import Columns
from tissuecast.analysis.estimate import Estimate
from tissuecast.analysis.outcomes import Outcomes
from tissuecast.analysis.propagation import propagate
from tissuecast.analysis.refinement import Refinement
from tissuecast.analysis.sensitivity import Sensitivity, sobol_indices
from tissuecast.core.documents import entry, located
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.running.curves import LAST_STEP
from tissuecast.study.accuracy import refine_study
from tissuecast.study.definition import Study
from tissuecast.study.levels import Where, run_study
from tissuecast.study.study_file import Chance
from tissuecast.surrogates.fitting import fit_multifidelity
from tissuecast.surrogates.surrogate import Surrogate
from tissuecast.surrogates.training import FEWEST_RUNS

# A fit's time grows with the cube of its points, and more than these rarely make it better.
MOST_FITTED = 2000
_POOR_ERROR_OVER_SD = 0.3


@dataclass(frozen=True, eq=False)
class Answers:
    """`chances` follows the study's. Each is at the last value of any coordinate not given.

    `yes_or_no` names the outputs that are 0 in some runs and 1 in all others.
    """

    surrogate: Surrogate
    outcomes: Outcomes
    sensitivity: Sensitivity
    chances: tuple[Estimate[xr.DataArray], ...]
    yes_or_no: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Findings:
    """A study, each level's runs, and sentences on whatever limits the trust that they deserve.

    `answers` is None where too few runs of the costliest level succeeded.
    """

    study: Study
    ensembles: tuple[Ensemble, ...]
    answers: Answers | None
    notes: tuple[str, ...]
    refinement: Refinement | None = None


def find(study: Study, where: Where, progress: Progress = silent) -> Findings:
    """Make the runs that the study still lacks, and analyse them all."""
    if study.accuracy is None:
        return analyse(study, run_study(study, where, progress), progress)
    refinement = refine_study(study, where, progress)
    findings = analyse(study, refinement.levels, progress)
    notes = findings.notes
    if study.accuracy.target is not None and not refinement.reached:
        notes = (refinement.notes[-1], *notes)
    return replace(findings, notes=notes, refinement=refinement)


def analyse(study: Study, ensembles: Sequence[Ensemble], progress: Progress = silent) -> Findings:
    """Fit, propagate and rank. `ensembles` holds the runs of each of the study's levels."""
    named = {level.name: runs for level, runs in zip(study.levels, ensembles, strict=True)}
    notes = [_failures(name, runs) for name, runs in named.items() if len(runs.failures)]
    for name, runs in list(named.items()):
        points = runs.inputs.drop_duplicates()
        if len(points) < FEWEST_RUNS:
            few = f"{name} succeeded at {len(points)} points, and a fit needs {FEWEST_RUNS}"
            if name == study.levels[-1].name:
                notes.insert(0, f"There is no answer: {few}.")
                return Findings(study, tuple(ensembles), None, tuple(notes))
            notes.append(f"A level is left out: {few}.")
            del named[name]
        elif len(points) > MOST_FITTED:
            named[name] = _at_points(runs, study.space.subset(points, MOST_FITTED))
            notes.append(f"The fit uses {MOST_FITTED:,} well-spread points of {name}.")

    check_chances(study, ensembles[-1].outputs)
    progress("Fitting the surrogate", 0, 1)
    with located(str(study.path)):
        levels = _on_common_times(named, notes)
        surrogate = fit_multifidelity(levels, noise="learn" if study.noisy else None)
    progress("Fitting the surrogate", 1, 1)
    outcomes = propagate(surrogate, study.space, seed=study.seed, progress=progress)
    sensitivity = sobol_indices(surrogate, study.space, seed=study.seed, progress=progress)
    chances = tuple(_chance(outcomes, chance) for chance in study.chances)
    errors = surrogate.check.table["rmse_over_sd"]
    noisy = [name for name, own in outcomes.variance.sel(source="simulator").items() if own.any()]
    binary = [
        str(k) for k, own in levels[-1].outputs.items() if np.array_equal(np.unique(own), [0, 1])
    ]
    notes += [
        f"{name} is only ever 0 or 1, so its mean is a rough chance of 1. For a better one, return "
        "the quantity that decides it, and ask for a [[chance]]."
        for name in binary
    ]
    if poor := errors.index[errors > _POOR_ERROR_OVER_SD].difference(noisy + binary).tolist():
        notes.append(
            f"The surrogate is poor for {', '.join(poor)}: its checked error is over "
            f"{_POOR_ERROR_OVER_SD:.0%} of the runs' SD. Raise runs; if the simulator has "
            "randomness of its own, set noisy = true."
        )
    notes += outcomes.notes
    answers = Answers(surrogate, outcomes, sensitivity, chances, tuple(binary))
    return Findings(study, tuple(ensembles), answers, tuple(notes))


def check_chances(study: Study, outputs: xr.Dataset) -> None:
    """Refuse a [[chance]] that `outputs`, which lie over `run`, cannot answer."""
    for index, chance in enumerate(study.chances):
        with located(f"{study.path}, {entry('chance', index)}"):
            Columns.of(outputs).select(chance.output, chance.at)


def place_of(chance: Chance, outputs: xr.Dataset) -> dict[str, object]:
    """Where a chance is taken: as it says, and else at the end of the curve."""
    return end_of(outputs[chance.output]) | (chance.at or {})


def end_of(output: xr.DataArray) -> dict[str, object]:
    """The last value of each of an output's own coordinates."""
    return {str(dim): output[dim].values[-1].item() for dim in output.dims}


def failing_inputs(study: Study, runs: Ensemble) -> list[str]:
    """The inputs, starting with those whose extremes the failures gather at most."""
    own = runs.failures[~runs.failures["transient"]]
    quantiles = study.space.to_unit(own)
    # The first two moments of a uniform quantile, whose shifts show one end or both.
    shifts = np.abs((quantiles - 0.5).sum(axis=0)) + np.abs(
        ((quantiles - 0.5) ** 2 - 1 / 12).sum(0)
    )
    return [study.space.names[i] for i in np.argsort(-shifts, kind="stable")]


def _chance(outcomes: Outcomes, chance: Chance) -> Estimate[xr.DataArray]:
    limits = chance.model_dump(include={"above", "below"}, exclude_none=True)
    return outcomes.chance(chance.output, at=place_of(chance, outcomes.mean), **limits)


def _failures(name: str, runs: Ensemble) -> str:
    failed, transient = len(runs.failures), int(runs.failures["transient"].sum())
    note = f"{failed:,} of {failed + len(runs):,} runs of {name} failed."
    if transient:
        note += f" {transient:,} were refused or killed, and will be tried again on resuming."
    if transient < failed:
        first = runs.failures.loc[~runs.failures["transient"], "reason"].iloc[0]
        note += f" Results for inputs like theirs rest on the other runs. The first: {first}."
    return note


def _at_points(runs: Ensemble, points: pd.DataFrame) -> Ensemble:
    rows = np.flatnonzero(
        pd.MultiIndex.from_frame(runs.inputs).isin(pd.MultiIndex.from_frame(points))
    )
    inputs, seconds = runs.inputs.iloc[rows], runs.seconds.iloc[rows]
    return replace(runs, inputs=inputs, outputs=runs.outputs.isel(run=rows), seconds=seconds)


def _on_common_times(named: dict[str, Ensemble], notes: list[str]) -> list[Ensemble]:
    """The levels at the costliest's times, as far as all of them reach."""
    levels = list(named.values())
    for dim, times in levels[-1].outputs.indexes.items():
        if dim == "run" or times.dtype.kind not in "iuf":
            continue
        axes = [runs.outputs.indexes[dim] for runs in levels if dim in runs.outputs.indexes]
        if all(axis.equals(times) for axis in axes):
            continue
        start, end = max(axis.min() for axis in axes), min(axis.max() for axis in axes)
        if start >= end:
            raise InputError(
                f"the levels' curves share no range of {dim}. Give it one unit in all."
            )
        if end - start < (1 - LAST_STEP) * np.ptp(times):
            notes.append(f"Curves are cut to {dim} {start:g} to {end:g}, which all levels span.")
        grid = {dim: np.unique(np.clip(times.to_numpy(float), start, end))}
        levels = [
            replace(runs, outputs=runs.outputs.interp(grid))
            if dim in runs.outputs.indexes
            else runs
            for runs in levels
        ]
    return levels
