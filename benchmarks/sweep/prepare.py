"""Writes a case's inputs in the present folder, and pickles its arguments or its call."""

import sys
from pathlib import Path

import cloudpickle

from benchmarks.sweep.cases import all_cases

if __name__ == "__main__":
    title, size, file = sys.argv[1:]
    (case,) = [case for case in all_cases() if case.title == title]
    Path(file).write_bytes(cloudpickle.dumps(case.prepare(int(size))))
