"""Times every command and public function, cold and warm, at the usual size and ten times that.

    python -m benchmarks.sweep                  # all; it resumes from build/sweep
    python -m benchmarks.sweep laser.plan stent # the cases whose titles hold one of these words
    python -m benchmarks.sweep --again --usual  # measure anew, and at the usual size alone

A cold command starts from an empty compilation cache, as after installing, and a warm one is its
second run in a new folder. A cold function is the first call in a process, imports included, and a
warm one the second. A case that takes over five seconds runs once at the larger size.
All inputs are synthetic, and none is an example or the input of another benchmark.
The page's actions are in `benchmarks.page`.
"""

import argparse
import json
import os
import pickle
import re
import shutil
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import watched
from benchmarks.sweep.cases import all_cases

ROOT = Path(__file__).parents[2]
FOUND = ROOT / "build" / "sweep"
LONG_SECONDS = 5


def python(*arguments, folder, **variables):
    environment = os.environ | {"PYTHONPATH": str(ROOT)} | variables
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    return watched([sys.executable, "-m", *map(str, arguments)], environment, folder)


def time_command(case, inputs, prepared, cold):
    """Also checks that a first run says if it compiles, and that a second does not compile."""
    arguments = [*case.names[0].split(), *pickle.loads(prepared.read_bytes())]
    cache = prepared.parent / "cache"
    variables = {"NUMBA_CACHE_DIR": str(cache)} if cold else {}
    seconds, kernels = [], [set()]
    for turn in range(1 + cold):
        folder = shutil.copytree(inputs, f"{inputs}-{turn}")
        run = python("tissuecast", *arguments, folder=folder, **variables)
        kernels.append(set(cache.rglob("*.nbc")))
        compiled, said = kernels[-1] != kernels[-2], "Compiling" in run.errors
        if cold and (compiled != said or (turn and compiled)):
            raise SystemExit(f"{case.title}, run {turn + 1}: compiled {compiled}, said so {said}")
        seconds.append(run.seconds)
    return {"cold": seconds[0] if cold else None, "warm": seconds[-1], "mb": run.megabytes}


def time_function(case, inputs, prepared, twice):
    run = python("benchmarks.sweep.call", prepared, 1 + twice, folder=inputs)
    seconds = json.loads(run.output.splitlines()[-1])
    return {"cold": seconds[0], "warm": seconds[1] if twice else None, "mb": run.megabytes}


def measure(case, size, twice, again):
    file = FOUND / f"{re.sub(r'[^a-zA-Z0-9.]+', '-', case.title)[:200]}-{size}.json"
    if again or not file.exists():
        with tempfile.TemporaryDirectory() as scratch:
            inputs, prepared = Path(scratch, "inputs"), Path(scratch, "prepared")
            inputs.mkdir()
            python("benchmarks.sweep.prepare", case.title, size, prepared, folder=inputs)
            timer = time_command if case.is_command else time_function
            found = timer(case, inputs, prepared, twice)
        FOUND.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(found))
    return json.loads(file.read_text())


def shown(*numbers):
    return ", ".join("–" if n is None else f"{float(f'{n:.2g}'):g}" for n in numbers)


def row(case, options):
    usual = measure(case, case.usual, True, options.again)
    cells = [", ".join(f"`{name}`" for name in case.names), f"{case.usual:,} {case.of}"]
    cells.append(shown(usual["cold"], usual["warm"]))
    if options.usual:
        return [*cells, "", "", case.needs, shown(usual["mb"] / 1000)]
    large = measure(case, 10 * case.usual, usual["warm"] < LONG_SECONDS, options.again)
    like = "cold" if large["warm"] is None else "warm"
    growth = f"×{shown(large[like] / usual[like])}"
    memory = shown(usual["mb"] / 1000, large["mb"] / 1000)
    return [*cells, shown(large["cold"], large["warm"]), growth, case.needs, memory]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("words", nargs="*", default=[""])
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--usual", action="store_true")
    options = parser.parse_args()
    print("| | Usual size | Cold, warm, s | At ten times | Growth | Method needs | GB at each |")
    print("|---" * 7 + "|")
    for case in all_cases():
        if any(word in f"{case.area}: {case.title}" for word in options.words):
            print("|", " | ".join(row(case, options)), "|", flush=True)


if __name__ == "__main__":
    main()
