"""A study that chooses its own runs, until its surrogate is accurate enough."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import xarray as xr

from tissuecast.analysis.refinement import Refinement, refine
from tissuecast.core.errors import RunFailed
from tissuecast.core.progress import Progress, silent
from tissuecast.running.batch import LAST_POINT, SECONDS, RunInterrupted
from tissuecast.running.fingerprints import digest
from tissuecast.running.runner import slots_for
from tissuecast.study.definition import Level, Study
from tissuecast.study.levels import Where, check_stores, run_into_store


def refine_study(study: Study, where: Where, progress: Progress = silent) -> Refinement:
    """Run the levels as the study's [accuracy] asks. Stored runs are not repeated."""
    assert study.accuracy is not None
    check_stores(study)
    bare = replace(study, levels=())
    local = where.executor is None
    slots = min(slots_for(level.simulator, where.workers, local) for level in study.levels)
    with where.options() as options:
        return refine(
            [_Stored(bare, level, where.retry_failed) for level in study.levels],
            study.space,
            target=study.accuracy.target,
            budget=study.accuracy.budget,
            batch=study.accuracy.batch,
            costs=[level.cost for level in study.levels],
            noise="learn" if study.noisy else None,
            seed=study.seed,
            workers=slots,
            executor=options["executor"],
            progress=progress,
        )


@dataclass(frozen=True)
class _Stored:
    """A level whose runs are stored under a number that follows from their inputs.

    The choice of points depends on earlier results, and so on the target, the budget and which
    runs failed. Numbered in order, stored runs would clash with those of a study that resumes.
    """

    study: Study
    level: Level
    retry_failed: bool

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        number = int(digest({name: f"{value:.13g}" for name, value in inputs.items()}), 16)
        level = replace(self.level, design=pd.DataFrame(dict(inputs), [number % LAST_POINT]))
        runs = run_into_store(self.study, level, workers=1, retry_failed=self.retry_failed)
        if not len(runs):
            failure = runs.failures.iloc[0]
            raise (RunInterrupted if failure["transient"] else RunFailed)(failure["reason"])
        if runs.random:
            rng.random()  # A draw from this generator is how the caller learns of the noise.
        return runs.outputs.isel(run=0, drop=True).assign_attrs({SECONDS: runs.seconds.iloc[0]})
