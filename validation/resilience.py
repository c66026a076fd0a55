"""A study survives kills, a dying worker, a full disk and a changed simulator, wherever it runs.

    python -m validation.resilience

Every trial drives the real command on one study: a random Python model with failing runs, and an
external program. Both write to a journal, apart from the store, each time that they finish a run.
Finished trials are cached in build/validation/resilience/, until the source changes.
"""

import io
import json
import os
import resource
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

import tissuecast as tc
from tissuecast import cli
from tissuecast.running.batch import Failure
from tissuecast.running.fingerprints import digest, file_digest
from tissuecast.study.definition import read_study
from tissuecast.study.levels import level_store

MODEL = """
import os, time
import tissuecast as tc

def cheap(inputs, rng):
    time.sleep({pause})
    with open("journal", "a") as journal:
        print("cheap", f"{{inputs['a']:.13g}}", os.getpid(), {pause}, file=journal)
    if inputs["a"] + inputs["b"] > 1.8:
        raise tc.RunFailed("too stiff")
    return {{"y": inputs["a"] ** 2 + inputs["b"] + 0.01 * rng.normal()}}
"""
SOLVER = """
sleep {pause}
awk 'BEGIN {{ print "y"; print 1.2 * {{{{ a }}}} ^ 2 + {{{{ b }}}} }}' > result.csv
echo costly {{{{ a }}}} $PPID {pause} >> "$JOURNAL"
"""
STUDY = """
[inputs]
a = {{ uniform = [0, 1] }}
b = {{ uniform = [0, 1] }}

[[level]]
name = "cheap"
python = "model.py:cheap"
runs = {cheap}

[[level]]
name = "costly"
templates = ["job.sh"]
solve = [["sh", "job.sh"]]
outputs = "result.csv"
runs = {costly}
"""


@dataclass(frozen=True)
class Trial:
    """A copy of the study in a folder of its own."""

    folder: Path
    cheap: int = 300
    costly: int = 30
    pause: float = 0.02

    def __post_init__(self):
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)
        (self.folder / "model.py").write_text(MODEL.format(pause=self.pause))
        (self.folder / "job.sh").write_text(SOLVER.format(pause=10 * self.pause))
        self.file.write_text(STUDY.format(cheap=self.cheap, costly=self.costly))
        (self.folder / "journal").touch()

    @property
    def file(self):
        return self.folder / "study.toml"

    @property
    def environment(self):
        return {"JOURNAL": str(self.folder.resolve() / "journal")}

    @property
    def work(self):
        """The seconds that all runs sleep for."""
        return self.pause * (self.cheap + 10 * self.costly)

    def start(self, *options, **popen):
        return subprocess.Popen(
            [sys.executable, "-m", "tissuecast", "study", self.file, *options],
            env=os.environ | self.environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            **popen,
        )

    def finish(self, *options, status=0, **popen):
        """Run the command to its end, and give what it said on standard error."""
        process = self.start(*options, **popen)
        said = process.communicate()[1]
        assert process.returncode == status, said
        return said

    def journal(self):
        """The level, first input, worker and seconds of each run that has finished."""
        return [line.split() for line in (self.folder / "journal").read_text().splitlines()]

    def wait_for(self, seconds, process):
        """Until the journal holds this much work, counting each run once."""
        while sum({(e[0], e[1]): float(e[3]) for e in self.journal()}.values()) < seconds - 1e-6:
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.01)

    def stored(self):
        study = read_study(self.file)
        return {
            (level.name, f"{a:.13g}")
            for level in study.levels
            for batch in level_store(study, level).load()
            if not (isinstance(batch.outcome, Failure) and batch.outcome.transient)
            for a in batch.inputs[:, 0]
        }

    def results(self):
        """All that the study reports, and every run, but for timings."""
        folder = self.folder / "study-results"
        runs = [tc.load(folder / "runs" / f"{name}.nc") for name in ("cheap", "costly")]
        return {
            "summary": json.loads((folder / "summary.json").read_text()),
            "runs": [each.outputs["y"].values.tolist() for each in runs],
        }


def stop(process, number, whole_group):
    """Send a signal, and give the processes of the study that were still alive 10 s later."""
    family = psutil.Process(process.pid).children(recursive=True)
    (os.killpg if whole_group else os.kill)(process.pid, number)
    process.wait()
    deadline = time.monotonic() + 10
    while (family := [p for p in family if _alive(p)]) and time.monotonic() < deadline:
        time.sleep(0.02)
    for survivor in family:
        survivor.kill()
    return family


def _alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill_repeatedly(trial, shares, rng):
    """SIGKILL the study as each share of its work is done, with or without its workers in turn.

    A share below 0 is a moment in its start-up, and one above 1 is a moment after its last run.
    """
    repeated, lost, survivors = 0, 0.0, 0
    for number, share in enumerate(shares):
        before, seen = trial.stored(), len(trial.journal())
        process = trial.start("--workers", "2")
        trial.wait_for(min(share, 1) * trial.work, process)
        time.sleep(rng.uniform(0, 10 * trial.pause if 0 <= share <= 1 else 1))
        survivors += len(stop(process, signal.SIGKILL, whole_group=number % 2 == 0))
        process.stderr.close()
        after, by_worker = trial.stored(), Counter()
        assert before <= after
        for level, a, worker, seconds in trial.journal()[seen:]:
            repeated += (level, a) in before
            by_worker[worker] += float(seconds) * ((level, a) not in after)
        lost = max([lost, *by_worker.values()])
    return {"repeated": repeated, "most_seconds_lost": round(lost, 3), "survivors": survivors}


@contextmanager
def dask_cluster(folder, environment):
    """The address of a real scheduler with two worker processes, all on the loopback interface."""
    file = folder / "scheduler.json"
    shared = ["--host", "127.0.0.1", "--scheduler-file", file]
    shared += ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    worker = ["worker", "--nthreads", "1", "--no-nanny", "--local-directory", folder]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *role, *shared], env=os.environ | environment, **quiet
        )
        for role in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        from distributed import Client

        with Client(scheduler_file=str(file), timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
            address = client.scheduler.address
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


def one_worker(trial, rng):
    trial.finish("--workers", "1")


def two_workers(trial, rng):
    trial.finish("--workers", "2")


def ten_kills(trial, rng):
    found = kill_repeatedly(trial, [-1, *np.sort(rng.random(8)), 2], rng)
    trial.finish()
    return found


def dying_workers(trial, rng):
    process = trial.start("--workers", "2")
    for share in (0.2, 0.7):
        trial.wait_for(share * trial.work, process)
        os.kill(int(trial.journal()[-1][2]), signal.SIGKILL)
    said = process.communicate()[1]
    assert process.returncode == 0, said


def ctrl_c(trial, rng):
    survivors, tracebacks = 0, 0
    for share in (0.2, 0.7):
        process = trial.start("--workers", "2")
        trial.wait_for(share * trial.work, process)
        survivors += len(stop(process, signal.SIGINT, whole_group=True))
        tracebacks += "Traceback" in process.stderr.read()
    trial.finish()
    return {"survivors": survivors, "tracebacks": tracebacks}


def refusals(trial, rng):
    """A limit on the size of files stands in for a full disk: writes stop part of the way."""
    kill_repeatedly(trial, [0.3], rng)
    before = trial.stored()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    journal = trial.folder / "journal"
    model = trial.folder / "model.py"
    source = model.read_text()
    journal.unlink()
    journal.symlink_to(os.devnull)  # The limit would stop the journal too.
    full = trial.finish(status=2, preexec_fn=limit)
    model.write_text(source.replace("0.01", "0.02"))
    changed = trial.finish(status=2)
    model.write_text(source)
    harmed = len(before - trial.stored())
    trial.finish()
    return {"full_disk": full.splitlines()[-1], "changed": changed.strip(), "harmed": harmed}


def on_dask(trial, rng):
    with dask_cluster(trial.folder, trial.environment) as address:
        trial.finish("--scheduler", address)
    return {"workers": len({entry[2] for entry in trial.journal()})}


def job_array(trial, rng):
    """Four tasks go through the batch scripts. The rest skip the start of a new interpreter."""
    trial.finish("--prepare")
    order = rng.permutation(trial.cheap + trial.costly).tolist()
    for index in order[:4]:
        script = (
            trial.folder / "study-store" / f"{'cheap' if index < trial.cheap else 'costly'}.sbatch"
        )
        environment = os.environ | trial.environment | {"SLURM_ARRAY_TASK_ID": str(index)}
        subprocess.run(["sh", script], env=environment, check=True, capture_output=True)
    trial.finish("--collect", status=2)
    with patch.dict(os.environ, trial.environment), _silenced():
        for index in order[4:]:
            cli.main(["study", str(trial.file), "--run-index", str(index)])
    trial.finish("--collect")
    return {"runs_made": len(trial.journal())}


@contextmanager
def _silenced():
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
        yield


def main():
    sources = [Path(__file__), *sorted(Path(tc.__file__).parent.rglob("*.py"))]
    cache = Path("build/validation/resilience") / digest(*map(file_digest, sources))
    reference = None
    trials = (
        one_worker,
        two_workers,
        ten_kills,
        dying_workers,
        ctrl_c,
        refusals,
        on_dask,
        job_array,
    )
    for seed, function in enumerate(trials):
        record = cache / f"{function.__name__}.json"
        if not record.exists():
            trial = Trial(cache / function.__name__)
            found = function(trial, np.random.default_rng(seed))
            record.write_text(json.dumps({"found": found or {}, "results": trial.results()}))
        outcome = json.loads(record.read_text())
        reference = reference or outcome["results"]
        same = "identical results" if outcome["results"] == reference else "DIFFERENT RESULTS"
        print(
            f"{function.__name__:14} {same}", *(f"  {k}: {v}" for k, v in outcome["found"].items())
        )


if __name__ == "__main__":
    main()
