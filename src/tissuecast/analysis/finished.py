"""The outcomes of runs that have been made, alone or with a cheap model's."""

import numpy as np
import pandas as pd

from tissuecast.analysis import models
from tissuecast.analysis.columns import Array, Rows
from tissuecast.analysis.control_variates import CorrectedOutcomes, Guess
from tissuecast.analysis.models import Answer
from tissuecast.analysis.outcomes import Outcomes, Sample
from tissuecast.analysis.scrambles import FEWEST_POINTS, SCRAMBLES
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError


def of_ensembles(costly: Ensemble, cheap: Ensemble | None = None) -> Outcomes:
    """The errors take every eighth run to be one scramble, as `scrambles.points` lays them out.

    That holds for independent points too. `cheap` has the runs of `costly`, and any more.
    """
    points = _tried(costly)
    everywhere = points if cheap is None else _tried(cheap)
    rows = everywhere.index.get_indexer(points.index)
    paired = everywhere.reindex(index=points.index, columns=points.columns)
    if not np.allclose(paired, points, rtol=1e-12, atol=0):
        raise InputError(
            "Not every costly run has a cheap run with the same number and inputs. Run the cheap "
            "model on a design, and the costly one on its first rows."
        )
    answer = models.answer_of(costly, points)
    outcomes = alone(points, answer, answer.values[:0], rows)
    if cheap is None:
        return outcomes
    guesses = models.answer_of(cheap, everywhere, answer.columns)
    return corrected(outcomes, guesses, rows[answer.succeeded])


def alone(points: pd.DataFrame, answer: Answer, gaps: Array, rows: Rows) -> Outcomes:
    """From a simulator's answer at `points`, which are these `rows` of the scrambles."""
    good, n = answer.succeeded, len(points)
    if len(np.unique(rows[good] % SCRAMBLES)) < SCRAMBLES:
        why = f" The first failure: {models.reason(answer.failures)}." if not good.all() else ""
        raise InputError(f"Only {good.sum()} of {n} runs succeeded, too few for statistics.{why}")
    values = answer.values[good]
    total = values.var(axis=0)
    own = np.minimum(models.own_variance(gaps), total)
    variance = np.stack([total - own, own, 0 * total])
    sample = Sample(answer.columns, values, values, variance, rows[good] % SCRAMBLES)
    notes = models.cautions(answer.failures, 0, n)
    return Outcomes(points[good], (n,), answer.failures, notes, sample)


def corrected(costly: Outcomes, cheap: Answer, paired: Rows) -> Outcomes:
    """Multi-fidelity outcomes. `paired` are the rows of `cheap` at the successful costly runs."""
    many, notes = len(cheap.values), costly.notes
    if not cheap.succeeded.any():
        raise InputError(f"All cheap runs failed, the first so: {models.reason(cheap.failures)}.")
    if len(cheap.failures):
        notes += (
            f"{len(cheap.failures):,} of {many:,} cheap runs failed, which adds error but no "
            f"bias. The first: {models.reason(cheap.failures)}.",
        )
    guess = Guess.fit(cheap.values, costly._sample.outputs, paired)
    runs = (many, *costly.runs)
    return CorrectedOutcomes(
        costly.inputs, runs, costly.failures, notes, costly._sample, _guess=guess
    )


def _tried(runs: Ensemble) -> pd.DataFrame:
    """The inputs of every run, failed or not, in the order of their numbers."""
    points = pd.concat([runs.inputs, runs.failures[runs.inputs.columns]]).sort_index()
    if "replicate" in runs.outputs.coords:
        raise InputError(
            "The runs include replicates, which are not independent points. Pass one run for "
            "each point, or fit a surrogate to them all and propagate that."
        )
    if len(points) < FEWEST_POINTS:
        raise InputError(f"There are {len(points)} runs; statistics need {FEWEST_POINTS} or more.")
    return points
