"""The runs of an external program, each in a folder of its own."""

import json
import re
import shutil
import time
import uuid
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from tissuecast.core.atomic import write_whole
from tissuecast.core.errors import RunFailed
from tissuecast.running import logs
from tissuecast.running.batch import SECONDS, RunInterrupted
from tissuecast.running.files import disk_errors
from tissuecast.running.fingerprints import digest
from tissuecast.running.pool import THREAD_VARIABLES
from tissuecast.running.processes import Ending, execute
from tissuecast.running.results import read_results

if TYPE_CHECKING:
    from tissuecast.running.program import Program

_SOLVE_LOG, _EXTRACT_LOG, _RECORD = "solve.log", "extract.log", "tissuecast-solve.json"


@dataclass(frozen=True)
class _Record:
    """How a solve ended.

    Attributes:
        wrote: The output files that the solve itself made.
        reading: That of the extraction whose tables lie in the folder.
        pruned: Whether `keep` has been applied.
    """

    seconds: float
    problem: str | None
    transient: bool
    wrote: list[str]
    reading: str = ""
    pruned: bool = False


@dataclass(frozen=True)
class Solves:
    """A simulator that runs `program` in `folder`, and reuses the solves finished there.

    A solve runs in a folder of a unique name, renamed when it ends. So a solver left over from a
    killed study never writes among the files of the one that resumes it.
    """

    program: "Program"
    folder: Path
    kept: bool = True
    retry_failed: bool = False

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> xr.Dataset:
        values: dict[str, Any] = dict(inputs)
        if self.program.is_random:
            values["seed"] = int(rng.integers(1, 2**31))
        label = digest({name: f"{value:.13g}" for name, value in values.items()})[:8]
        numbers = getattr(rng.bit_generator.seed_seq, "spawn_key", ())
        place = self.folder / "-".join([*map(str, numbers), label])
        values |= {**self.program.constants, "cores": self.program.cores}
        with disk_errors(self.folder):
            earlier = self._reusable(place)
            if earlier is not None:
                try:
                    outputs = self._read(place, earlier, values)
                    return outputs.assign_attrs({SECONDS: earlier.seconds})
                except RunFailed:
                    if not (self.retry_failed and earlier.pruned):
                        raise
            return self._read(place, self._solve_with_retries(place, values), values)

    def _reusable(self, place: Path) -> _Record | None:
        if not ((place / _RECORD).is_file() and (place / _SOLVE_LOG).is_file()):
            return None
        record = _Record(**json.loads((place / _RECORD).read_bytes()))
        if record.transient or logs.had_less_time(record.problem or "", self.program.timeout):
            return None
        failed = record.problem or self._unfinished(place)
        return None if failed and self.retry_failed else record

    def _solve_with_retries(self, place: Path, values: Mapping[str, Any]) -> _Record:
        record = self._solve(place, values)
        for attempt in range(self.program.retries):
            if not record.transient:
                break
            time.sleep(self.program.retry_wait * 2**attempt)
            record = self._solve(place, values)
        return record

    def _solve(self, place: Path, values: Mapping[str, Any]) -> _Record:
        program = self.program
        for stale in place.parent.glob(f"{place.name}.*.partial"):
            shutil.rmtree(stale, ignore_errors=True)
        scratch = place.with_name(f"{place.name}.{uuid.uuid4().hex[:8]}.partial")
        scratch.mkdir(parents=True)
        program.recipe.lay_out_solve(scratch, values)
        start = time.perf_counter()
        ending = self._execute(program.recipe.solve.fill(values), scratch, _SOLVE_LOG)
        seconds = time.perf_counter() - start

        problem, transient = logs.describe(ending, program.timeout), logs.was_killed(ending)
        # A solver that waited for its licence and then ran out of time was not refused.
        if ending.status is not None and (problem or self._unfinished(scratch)):
            refusal = logs.refusal(scratch / _SOLVE_LOG, tuple(program.retry_on))
            if refusal:
                problem, transient = f"{ending.program} was refused", True
        wrote = [name for name in program.output_files if (scratch / name).exists()]
        record = _Record(seconds, problem, transient, wrote)
        _save(record, scratch)
        if place.exists():
            # The record goes first, so that a half-deleted folder is never taken for a solve.
            (place / _RECORD).unlink(missing_ok=True)
            shutil.rmtree(place)
        scratch.rename(place)
        return record

    def _read(self, place: Path, record: _Record, values: Mapping[str, Any]) -> xr.Dataset:
        program = self.program
        if problem := record.problem or self._unfinished(place):
            raise self._failure(problem, place / _SOLVE_LOG, record.transient)
        log = place / (_EXTRACT_LOG if program.extract else _SOLVE_LOG)
        pruned = ", and keep has removed some of the solve's files" if record.pruned else ""
        if program.extract and record.reading != program.reading:
            # An earlier extraction's table must not pass for this one's.
            _save(replace(record, reading=""), place)
            for name in set(program.output_files).difference(record.wrote):
                (place / name).unlink(missing_ok=True)
            program.recipe.lay_out_extract(place)
            ending = self._execute(program.recipe.extract.fill(values), place, _EXTRACT_LOG)
            if problem := logs.describe(ending, program.timeout):
                transient = logs.was_killed(ending) or logs.refusal(log, tuple(program.retry_on))
                raise self._failure(f"in extract, {problem}{pruned}", log, bool(transient))
        try:
            outputs = read_results(place, program.output_files)
        except RunFailed as error:
            raise self._failure(f"{error}{pruned}", log, False) from None
        prunes = program.keep is not None
        _save(replace(record, reading=program.reading, pruned=record.pruned or prunes), place)
        if program.keep is not None:
            _prune(place, [*program.keep, *program.output_files, _SOLVE_LOG, _EXTRACT_LOG, _RECORD])
        return outputs

    def _execute(self, commands: list[list[str]], folder: Path, log: str) -> Ending:
        threads = dict.fromkeys(THREAD_VARIABLES, str(self.program.cores))
        environment = {**threads, **self.program.environment}
        ending = execute(commands, folder, folder / log, environment, self.program.timeout)
        logs.check_space(folder / log)
        return ending

    def _unfinished(self, folder: Path) -> str | None:
        text, pattern, log = self.program.success, self.program.success_pattern, folder / _SOLVE_LOG
        if text and not any(text in line for line in logs.lines(log)):
            return f'the log lacks "{text}"'
        if pattern and not any(re.search(pattern, line) for line in logs.lines(log)):
            return f'no line of the log matches "{pattern}"'
        return None

    def _failure(self, problem: str, log: Path, transient: bool) -> RunFailed:
        said = (transient and logs.refusal(log, tuple(self.program.retry_on))) or logs.gist(log)
        said = said.replace(str(log.parent), ".")
        # The path starts at the store, so that the reason holds wherever the store is moved.
        where = f" [{Path(*log.parts[-4:]).as_posix()}]" if self.kept else ""
        reason = problem + (f'; the log says "{said}"' if said else "") + where
        return RunInterrupted(reason) if transient else RunFailed(reason)


def _save(record: _Record, folder: Path) -> None:
    write_whole(folder / _RECORD, json.dumps(asdict(record)).encode())


def _prune(folder: Path, patterns: list[str]) -> None:
    for path in list(folder.rglob("*")):
        within = path.relative_to(folder)
        wanted = any(p.match(pattern) for p in (within, *within.parents) for pattern in patterns)
        if not (wanted or path.is_dir()):
            path.unlink()
