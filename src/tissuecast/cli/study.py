"""`tissuecast study`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from tissuecast.cli.options import Json, Out, Seed, Workers
from tissuecast.core.errors import InputError

Flag = Annotated[bool, Parameter(show_default=False)]


def study(
    file: Path,
    /,
    *,
    check: Flag = False,
    out: Out = None,
    store: Path | None = None,
    retry_failed: Flag = False,
    json: Json = False,
    seed: Seed = 0,
    workers: Workers = None,
    scheduler: str | None = None,
    prepare: Flag = False,
    run_index: Annotated[int | None, Parameter(validator=validators.Number(gte=0))] = None,
    collect: Flag = False,
) -> None:
    """Run your own simulator, fit a surrogate, and report its outputs' spread and what drives it.

    Finished runs are stored and never repeated, so the same command resumes or extends a study.
    Without --out, the report goes in NAME-results beside FILE.

    Parameters
    ----------
    file
        The study file (.toml).
    check
        Run one point of each level and show its outputs.
    store
        The folder that keeps the runs; by default NAME-store beside FILE.
    retry_failed
        Make the stored runs that failed again.
    scheduler
        The address of a Dask scheduler whose workers make the runs.
    prepare
        Write SLURM job-array scripts for the runs still to make.
    run_index
        Make the runs of one task of the job array.
    collect
        Report from the stored runs, and make none.
    """
    modes = {"--check": check, "--prepare": prepare, "--collect": collect}
    chosen = [name for name, on in (modes | {"--run-index": run_index is not None}).items() if on]
    if prepare or collect:
        chosen += ["--scheduler"] * bool(scheduler) + ["--retry-failed"] * (
            collect and retry_failed
        )
    if chosen[1:]:
        raise InputError(f"{chosen[0]} and {chosen[1]} do not go together. Give one of them.")

    from tissuecast.cli import study_steps as steps
    from tissuecast.study.cluster import dask_executor
    from tissuecast.study.definition import read_study
    from tissuecast.study.levels import Where

    given = read_study(file, seed=seed, store=store)
    with ExitStack() as stack:
        executor = stack.enter_context(dask_executor(scheduler)) if scheduler else None
        where = Where(workers, executor, retry_failed)
        if check:
            steps.check(given, where, json)
        elif prepare:
            steps.prepare(given, retry_failed, json)
        elif run_index is not None:
            steps.run_task(given, run_index, where, json)
        else:
            steps.report(given, None if collect else where, out, json)
