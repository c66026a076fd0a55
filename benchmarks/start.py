"""How long tissuecast takes to start, beside `import numpy`: the median of 15 turns each.

python -m benchmarks.start
"""

import os
import statistics
import sys
from pathlib import Path

from benchmarks.processes import watched

PROGRAM = str(Path(sys.executable).with_name("tissuecast"))
COMMANDS = {
    "import numpy": [sys.executable, "-c", "import numpy"],
    "import tissuecast": [sys.executable, "-c", "import tissuecast"],
    "tissuecast --help": [PROGRAM, "--help"],
    **{
        f"tissuecast {command} --help": [PROGRAM, *command.split(), "--help"]
        for command in ("skin forecast", "stent forecast", "laser learn", "study", "fit", "serve")
    },
}


def main():
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    turns = [[watched(each, environment).seconds for each in COMMANDS.values()] for _ in range(15)]
    medians = [statistics.median(times) for times in zip(*turns, strict=True)]
    for name, seconds in zip(COMMANDS, medians, strict=True):
        print(f"{name:36}{seconds:6.2f} s {seconds / medians[0]:5.1f} times")


if __name__ == "__main__":
    main()
