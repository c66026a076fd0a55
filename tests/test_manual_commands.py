"""Each page's shell examples run as they stand, in an empty folder. `make manual` runs these."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])

# These set up, measure or wait for a browser. CI itself, or another test, runs them.
OTHERS = r"make |\.ci/run|pip |python3 -m venv|python -m (benchmarks|validation)|tissuecast serve"

# In place of SLURM: each task of a job array, in turn.
SBATCH = r"""
sbatch() {
    local file=${!#} task
    for task in $(seq $(sed -n 's/^#SBATCH --array=\([0-9]*\)-\([0-9]*\).*/\1 \2/p' "$file")); do
        SLURM_ARRAY_TASK_ID=$task bash "$file"
    done
}
"""


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", "").splitlines()
    return [line for line in lines if not re.match(OTHERS, line)]


@pytest.mark.commands
@pytest.mark.parametrize("page", [*filter(commands, PAGES)], ids=lambda page: page.name)
def test_the_commands_of_a_page_succeed(page, tmp_path):
    saved = re.findall(r"`([\w-]+\.\w+)`:\s+```\w*\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    for name, text in saved:
        (tmp_path / name).write_text(text, encoding="utf-8")
    script = "\n".join([SBATCH, "set -ex", *commands(page)])
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    shell = subprocess.Popen(
        ["bash", "-c", script],
        cwd=tmp_path,
        env=os.environ | {"PATH": path},
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        assert shell.wait() == 0
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGKILL)  # What the page left running in the background.
