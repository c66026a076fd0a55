"""Gives each command or function an input far past its limit, with 2 GB of address space.

    python -m validation.limits          # all
    python -m validation.limits laser    # those whose titles hold one of these words

Each must end with exit status 2 or an `InputError` that states the limit, within ten seconds, and
write nothing. Linux only.
"""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from benchmarks.processes import watched
from validation.limits.cases import all_cases

CAPPED = ["prlimit", f"--as={2 * 10**9}", "timeout", "60", sys.executable]
LONGEST_SECONDS = 10
PYTHON = """
import sys, numpy as np, tissuecast as tc
try:
    exec(sys.argv[1])
except tc.InputError as error:
    print(error, file=sys.stderr)
    sys.exit(2)
"""


def refusal(case):
    """Its seconds and megabytes, and what is wrong with it."""
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        given = case.prepare()
        before = set(Path().rglob("*"))
        tail = ["-c", PYTHON, given] if isinstance(given, str) else ["-m", "tissuecast", *given]
        try:
            run = watched([*CAPPED, *map(str, tail)], os.environ, status=2)
        except SystemExit as failure:
            return 0, 0, str(failure)[-600:]
        written = [p for p in set(Path().rglob("*")) - before if "__pycache__" not in p.parts]
    faults = {
        f"it says {run.errors.strip()[-300:]!r}": case.says not in " ".join(run.errors.split()),
        "too slow": run.seconds > LONGEST_SECONDS,
        f"it wrote {written[:3]}": written,
    }
    return run.seconds, run.megabytes, "; ".join(text for text, found in faults.items() if found)


def main():
    words, found = sys.argv[1:] or [""], []
    for case in all_cases():
        if any(word in case.title for word in words):
            found.append(refusal(case))
            print(f"{case.title:64}{{:5.1f}} s {{:5.0f}} MB  {{}}".format(*found[-1]), flush=True)
    seconds, megabytes, faults = zip(*found, strict=True)
    print(
        f"{faults.count('')} of {len(found)} refused as they should be, "
        f"in at most {max(seconds):.1f} s and {max(megabytes):.0f} MB."
    )
    sys.exit(any(faults))


if __name__ == "__main__":
    main()
