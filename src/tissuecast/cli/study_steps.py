"""What `tissuecast study` does and prints in each of its modes."""

import shlex
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tissuecast.cli.destination import Destination
from tissuecast.cli.printing import note, print_json, print_table, print_text, to_json
from tissuecast.cli.progress import show_progress
from tissuecast.cli.spreadsheets import write_csv
from tissuecast.core.errors import RunFailed
from tissuecast.report import study_words as words
from tissuecast.study import job_array, summaries
from tissuecast.study.definition import Study
from tissuecast.study.findings import Findings, analyse, check_chances, find
from tissuecast.study.levels import Where, check_level, run_level


def check(study: Study, where: Where, json: bool) -> None:
    levels, total = [], 0.0
    for level in study.levels:
        note(f"{level.name}: running one point")
        runs = check_level(study, level, where)
        if not len(runs):
            reason = runs.failures["reason"].iloc[0]
            raise RunFailed(f"{level.name} failed: {reason}{_logs(study, reason)}")
        seconds, count = runs.seconds.iloc[0], len(level.design) * level.replicates
        total += seconds * count
        levels.append({"name": level.name, "seconds": seconds, **summaries.of_first_run(runs)})
        if not json:
            _print_run(levels[-1])
    check_chances(study, runs.outputs)
    if json:
        print_json({"levels": levels, "estimated_seconds": None if study.accuracy else total})
    elif not study.accuracy:
        print_text(f"At this pace the study takes {words.duration(total)}, one run at a time.")


def _print_run(run: dict[str, Any]) -> None:
    inputs = ", ".join(f"{name} = {value:.6g}" for name, value in run["inputs"].items())
    print_text(f"{run['name']} took {words.duration(run['seconds'])} at {inputs}")
    rows = []
    for name, value in (run["coordinates"] | run["outputs"]).items():
        shown = [v if isinstance(v, str) else f"{v:.6g}" for v in np.ravel(value).tolist()]
        count = f" ({len(shown)} values)" if np.ndim(value) else ""
        rows.append(
            [
                words.axis(name),
                ", ".join([*shown[:3], "…", shown[-1]] if shown[5:] else shown) + count,
            ]
        )
    print_table(["Output", "Value"], rows)
    print_text()


def prepare(study: Study, retry_failed: bool, json: bool) -> None:
    arrays = job_array.prepare(study, retry_failed=retry_failed)
    if json:
        listed = [{"level": a.level, "indices": a.indices, "script": str(a.script)} for a in arrays]
        print_json({"tasks": sum(len(array.indices) for array in arrays), "arrays": listed})
        return
    for array in arrays:
        print_text(f"# {array.level}: tasks {job_array.ranges(array.indices)}")
        print_text(f"sbatch {shlex.quote(str(array.script))}")
    first = "When the jobs have ended" if arrays else "No run is left to make. Now"
    print_text(f"# {first} give this command again, with --collect in place of --prepare.")


def run_task(study: Study, index: int, where: Where, json: bool) -> None:
    level = job_array.task(study, index)
    with show_progress() as progress:
        runs = run_level(study, level, where, progress)
    if json:
        print_json({"task": index, **summaries.of_runs(level.name, runs)})
        return
    print_text(f"Task {index}, {level.name}: {len(runs)} succeeded, {len(runs.failures)} failed.")
    for run, reason in runs.failures["reason"].items():
        print_text(f"Run {run}: {reason}")


def report(study: Study, where: Where | None, out: Path | None, json: bool) -> None:
    """Make the runs, or with no `where` collect them, and then write and print the findings."""
    names = ["report.html", "summary.json", "surrogate.nc", "runs"]
    # More runs, or another reading of the same solves, continue a study and may replace its report.
    identity = (study.descriptions, [level.version for level in study.levels], study.seed)
    if out is None:
        usual = study.path.with_name(f"{study.path.stem}-results")
        destination = Destination.first_free(usual, study=identity, names=names)
    else:
        destination = Destination.claim(out, study=identity, names=names)
    with show_progress() as progress:
        if where:
            findings = find(study, where, progress)
        else:
            findings = analyse(study, job_array.collect(study), progress)
    summary = summaries.of_findings(findings)
    with destination.writing() as folder:
        _write(folder, findings, summary)
    page = destination.folder / "report.html"
    if findings.answers is None:
        (destination.folder / "surrogate.nc").unlink(missing_ok=True)
        problem = " ".join(findings.notes)
        raise RunFailed(f"{problem}{_logs(study, problem)} The runs are shown in {page}.")
    if json:
        print_json(summary)
    else:
        print_table(words.ROW_TITLES, words.rows(summary))
        print_text()
        for chance in summary["chances"]:
            print_text(words.chance(chance))
        print_text(words.basis(summary["surrogate"]))
        if "accuracy" in summary:
            print_text(words.accuracy(summary["accuracy"]))
    for warning in findings.notes:
        note(f"Warning: {warning}{_logs(study, warning)}")
    note(f"Report: {page}")


def _write(folder: Path, findings: Findings, summary: dict[str, Any]) -> None:
    from tissuecast.report.study import study_page

    (folder / "report.html").write_text(study_page(findings, summary), encoding="utf-8")
    (folder / "summary.json").write_text(to_json(summary), encoding="utf-8")
    if findings.answers:
        findings.answers.surrogate.save(folder / "surrogate.nc")
    (folder / "runs").mkdir()
    for level, runs in zip(findings.study.levels, findings.ensembles, strict=True):
        runs.save(folder / "runs" / f"{level.name}.nc")
        scalars = {str(k): v.values for k, v in runs.outputs.items() if v.dims == ("run",)}
        table = pd.concat([runs.inputs, pd.DataFrame(scalars, runs.inputs.index)], axis=1)
        write_csv(table, folder / "runs" / f"{level.name}.csv")


def _logs(study: Study, reason: str) -> str:
    return f" The path in brackets lies in {study.store}." if ".log]" in reason else ""
