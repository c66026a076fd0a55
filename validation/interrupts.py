"""Presses Ctrl-C in each command, at moments spread over its whole run.

    python -m validation.interrupts                # the sweep's commands, at their usual size
    python -m validation.interrupts laser --large  # those that hold a word, at ten times the size

A first run goes to its end while a timer rings every 20 ms. The longest that Python took to hear it
bounds the wait of a Ctrl-C at any moment. Then the command is interrupted, as a terminal does it,
at random moments in its first `--within` seconds, and as its results are being written. It must
end with no traceback and no process left, and with all of its results or none. Finished runs
stay in a store, and `examples` writes whole files one by one. It resumes from build/validation.
"""

import argparse
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from benchmarks.processes import watched
from benchmarks.sweep.cases import all_cases

FOUND = Path(__file__).parents[1] / "build" / "validation" / "interrupts"
LISTENING = """
import signal, sys, time
heard = [time.perf_counter()]
signal.signal(signal.SIGALRM, lambda *_: heard.append(time.perf_counter()))
signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
from tissuecast.cli import main
main(sys.argv[1:])
signal.setitimer(signal.ITIMER_REAL, 0)
print(max(b - a for a, b in zip(heard, heard[1:])))
"""


def written(folder, inputs):
    """What is new in `folder`, apart from the runs in a store."""
    names = {path.relative_to(folder) for path in folder.rglob("*")}
    names -= {path.relative_to(inputs) for path in inputs.rglob("*")}
    kept = {n for n in names if n.parts[0].endswith("store") and n.suffix != ".partial"}
    return {name for name in names - kept if "__pycache__" not in name.parts}


def members(session):
    found = []
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            if os.getsid(process.pid) == session and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def press(arguments, folder, is_time):
    """Interrupt once `is_time(seconds)`. Gives the seconds until all has ended, and the faults."""
    with tempfile.TemporaryFile("w+") as errors:
        process = subprocess.Popen(
            [sys.executable, "-m", "tissuecast", *arguments],
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=errors,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        start = time.perf_counter()
        while process.poll() is None and not is_time(time.perf_counter() - start):
            time.sleep(0.005)
        pressed = time.perf_counter()
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)
        while (process.poll() is None or members(process.pid)) and (
            time.perf_counter() - pressed < 30
        ):
            time.sleep(0.02)
        seconds, left = time.perf_counter() - pressed, members(process.pid)
        for each in left:
            each.kill()
        status = process.wait()
        errors.seek(0)
        said = errors.read()
    faults = {
        f"{len(left)} processes left": left,
        f"status {status}": status not in (0, 130, -signal.SIGINT),
        f"it said {said[-1500:]}": "Traceback" in said or "Warning:" in said.partition("Interr")[2],
    }
    return seconds, [f"at {pressed - start:.2f} s, {t}" for t, found in faults.items() if found]


def trial(case, options):
    with tempfile.TemporaryDirectory() as scratch:
        inputs, folder = Path(scratch, "inputs"), Path(scratch, "run")
        inputs.mkdir()
        with contextlib.chdir(inputs):
            size = case.usual * (10 if options.large else 1)
            arguments = [*case.names[0].split(), *map(str, case.prepare(size))]
        shutil.copytree(inputs, folder)
        run = watched([sys.executable, "-c", LISTENING, *arguments], folder=folder)
        whole, waits, faults = written(folder, inputs), [], []

        span = min(run.seconds, options.within)
        shares = np.arange(options.presses) + np.random.default_rng(0).random(options.presses)
        moments = [lambda now, at=at: now > at for at in shares * span / options.presses]
        if run.seconds < options.within:
            moments.append(lambda _: any(folder.rglob(".writing-*")))
        for is_time in moments:
            shutil.rmtree(folder)
            shutil.copytree(inputs, folder)
            seconds, found = press(arguments, folder, is_time)
            left = written(folder, inputs)
            if left - whole or (left and left != whole and case.names != ("examples",)):
                found.append(f"it left {sorted(map(str, left))[:5]}")
            waits.append(seconds)
            faults += found
    return {"deaf": float(run.output.split()[-1]), "waits": waits, "faults": faults}


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--large", action="store_true")
    parser.add_argument("--presses", type=int, default=8)
    parser.add_argument("--within", type=float, default=20)
    options = parser.parse_args()
    FOUND.mkdir(parents=True, exist_ok=True)
    print(f"{'':50}Longest unheard, s  Presses  Longest end, s")
    faults = []
    for case in all_cases():
        if case.is_command and any(word in case.title for word in options.words):
            file = FOUND / f"{case.title}-{options.large}-{options.presses}-{options.within}.json"
            if not file.exists():
                file.write_text(json.dumps(trial(case, options)))
            found = json.loads(file.read_text())
            waits = found["waits"]
            print(f"{case.title:50.50}{found['deaf']:18.2f}{len(waits):9}", end="")
            print(f"{max(waits, default=np.nan):16.2f}", *found["faults"], sep="\n  ", flush=True)
            faults += found["faults"]
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
