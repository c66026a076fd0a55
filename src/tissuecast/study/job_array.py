"""A study as a SLURM job array: numbered tasks that share nothing but the store."""

import math
import shlex
import sys
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path

import numpy as np

from tissuecast.core.atomic import write_whole
from tissuecast.core.ensemble import Ensemble
from tissuecast.core.errors import InputError
from tissuecast.running.assembly import assemble
from tissuecast.running.files import disk_errors
from tissuecast.running.program import Program
from tissuecast.running.runner import missing, plan, settled
from tissuecast.study.definition import Level, Study
from tissuecast.study.levels import level_store

# SLURM's default MaxArraySize allows indices up to 1000.
MOST_TASKS = 1000


@dataclass(frozen=True)
class Array:
    """The tasks of one level that have runs to make, and the script that submits them."""

    level: str
    indices: list[int]
    script: Path


def task(study: Study, index: int) -> Level:
    """The part of a level that task `index` runs. It follows from the study file alone."""
    for level, first, size in _layout(study):
        if 0 <= (start := (index - first) * size) < len(level.design):
            return replace(level, design=level.design[start : start + size])
    raise InputError(
        f"{study.path} has no task {index}; its last is {first + (len(level.design) - 1) // size}. "
        "Use --prepare to list them."
    )


def prepare(study: Study, *, retry_failed: bool = False) -> list[Array]:
    """Write a batch script for each level that has runs to make."""
    arrays = []
    for level, first, size in _layout(study):
        runs = plan(level.design, study.seed, level.replicates)
        done = settled(level_store(study, level).load(), level.simulator, retry_failed)
        indices = np.unique(first + missing(runs, done).keys[:, 0] // size).tolist()
        script = study.store / f"{level.name}.sbatch"
        with disk_errors(study.store):
            script.unlink(missing_ok=True)
            if indices:
                (study.store_of(level) / "slurm").mkdir(exist_ok=True)
                write_whole(script, _script(study, level, indices, retry_failed).encode())
                arrays.append(Array(level.name, indices, script))
    return arrays


def collect(study: Study) -> list[Ensemble]:
    """Each level's stored runs. Nothing is run, and a study with runs still to make is refused."""
    ensembles, gaps = [], []
    for level, first, size in _layout(study):
        runs = plan(level.design, study.seed, level.replicates)
        batches = level_store(study, level).load()
        if len(absent := missing(runs, batches)):
            indices = np.unique(first + absent.keys[:, 0] // size).tolist()
            gaps.append(f"{len(absent)} of {len(runs)} in {level.name} (tasks {ranges(indices)})")
        else:
            ensembles.append(assemble(runs, batches, study.times))
    if gaps:
        raise InputError(
            f"{study.store} still lacks runs: {'; '.join(gaps)}. Wait for the jobs, or use "
            "--prepare again to submit only those."
        )
    return ensembles


def ranges(indices: list[int]) -> str:
    """Rising `indices` as SLURM writes them: "0-3,7"."""
    groups = groupby(enumerate(indices), key=lambda pair: pair[1] - pair[0])
    spans = ([index for _, index in group] for _, group in groups)
    return ",".join(f"{span[0]}-{span[-1]}" if span[1:] else str(span[0]) for span in spans)


def _layout(study: Study) -> list[tuple[Level, int, int]]:
    """Each level, the index of its first task, and the points in each of its tasks."""
    if study.accuracy:
        raise InputError(
            f"{study.path}: with [accuracy] each run depends on those before it, so there is no "
            "job array. Give each level its runs, or use --scheduler."
        )
    layout, first = [], 0
    for level in study.levels:
        size = math.ceil(len(level.design) / (MOST_TASKS // len(study.levels)))
        layout.append((level, first, size))
        first += math.ceil(len(level.design) / size)
    return layout


def _script(study: Study, level: Level, indices: list[int], retry_failed: bool) -> str:
    program = level.simulator if isinstance(level.simulator, Program) else None
    cap = f"%{program.at_once}" if program and program.at_once else ""
    logs = str((study.store_of(level) / "slurm").resolve()).replace("%", "%%")
    command = [
        *(sys.executable, "-m", "tissuecast", "study", str(study.path.absolute())),
        *("--store", str(study.store.resolve()), "--seed", str(study.seed), "--workers", "1"),
        *(["--retry-failed"] if retry_failed else []),
    ]
    return (
        "#!/bin/sh\n"
        f"#SBATCH --job-name={shlex.quote(level.name)}\n"
        f"#SBATCH --array={ranges(indices)}{cap}\n"
        f"#SBATCH --cpus-per-task={program.cores if program else 1}\n"
        f"#SBATCH --output={shlex.quote(logs + '/%A-%a.log')}\n"
        f'exec {shlex.join(command)} --run-index "$SLURM_ARRAY_TASK_ID"\n'
    )
