"""What a surgeon waits for: a provisional curve, a forecast after an edit, and a plan.

    python -m benchmarks.skin_plan

The first three are timed from Python, as the page calls them, on patient 1's three small expanders.
The plans are timed from the command line, report included, with the peak memory of all processes.
"""

import os
import sys
import tempfile
import time
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

from benchmarks.processes import watched
from tissuecast import skin
from validation.skin_cases import patient


def timed(title, work, *arguments, **options):
    start = time.perf_counter()
    result = work(*arguments, **options)
    print(f"{title:<52}{time.perf_counter() - start:7.2f} s", flush=True)
    return result


def editing():
    cache, stages = skin.RunCache(), set()
    first, second, third = patient(1).placements[:3]
    case = skin.Case("three expanders", placements=(first, second, third))
    volumes = [*third.protocol.volumes_ml[:-2], *[third.protocol.volumes_ml[-1] + 2] * 2]
    third = replace(third, protocol=replace(third.protocol, volumes_ml=volumes))
    edited = replace(case, placements=(first, second, third))
    earlier = timed("First forecast", skin.forecast, case, cache=cache)
    timed("Provisional curve after an edited fill", skin.preview, edited, earlier)
    options = {"cache": cache, "progress": lambda stage, *_: stages.add(stage)}
    timed("Forecast after that edit", skin.forecast, edited, **options)
    print(f"  Run again: {', '.join(s for s in stages if s.startswith('Simulating'))}")


def plans():
    with tempfile.TemporaryDirectory() as folder:
        (fills := Path(folder, "inserted.csv")).write_text("day,volume_ml\n0,15\n")
        sizes = ["--width-mm", "30", "--length-mm", "60", "--nominal-ml", "50"]
        jobs = {
            "Plan from day 31, fitted to visits": [
                files("tissuecast") / "examples/patient-with-visits.toml"
            ],
            "Plan from insertion": [fills, *sizes, "--defect-cm2", "3"],
        }
        for number, (title, arguments) in enumerate(jobs.items()):
            command = [sys.executable, "-m", "tissuecast", "skin", "plan", *arguments]
            seconds, megabytes, *_ = watched([*command, "--out", f"{folder}/{number}"], os.environ)
            print(f"{title:<52}{seconds:7.2f} s {megabytes:6.0f} MB", flush=True)


if __name__ == "__main__":
    editing()
    plans()
