"""Runs a program's commands so that none of its processes outlives the run."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tissuecast.core.errors import InputError

# A solver gets this long between SIGTERM and SIGKILL, to hand back its licence.
GRACE_SECONDS = 2.0
# The first process of the group waits on a pipe from its parent. The pipe closes however the
# parent ends, SIGKILL included, and the guard then ends the group.
_GUARD = f"trap '' TERM; read _; kill -s TERM 0; sleep {GRACE_SECONDS:g}; kill -s KILL 0"


class Ending(NamedTuple):
    """How the last command that ran ended. `status` is None after a time-out."""

    program: str
    status: int | None


def execute(
    commands: Sequence[Sequence[str]],
    folder: Path,
    log: Path,
    environment: Mapping[str, str],
    timeout: float | None,
) -> Ending:
    """Run `commands` in turn, without a shell, until one fails or `timeout` seconds have passed."""
    if sys.platform == "win32":
        raise InputError("External programs need process groups. On Windows, use WSL.")
    deadline = None if timeout is None else time.monotonic() + timeout
    ending = Ending("", 0)
    with (
        log.open("wb") as output,
        subprocess.Popen(
            ["/bin/sh", "-c", _GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        ) as guard,
    ):
        process = None
        try:
            for command in commands:
                # Like a shell's `python`, but never another installation than the one in use.
                program = sys.executable if command[0] == "python" else command[0]
                try:
                    process = subprocess.Popen(
                        [program, *command[1:]],
                        cwd=folder,
                        env={**os.environ, **environment, "PWD": str(folder)},
                        stdin=subprocess.DEVNULL,
                        stdout=output,
                        stderr=subprocess.STDOUT,
                        process_group=guard.pid,
                    )
                except (OSError, ValueError) as error:
                    raise InputError(
                        f'The program "{command[0]}" cannot be started ({error}). Check that it '
                        "is on the PATH and executable. No shell reads a command, so give each "
                        'word apart: ["ccx", "-i", "job"].'
                    ) from None
                ending = Ending(Path(command[0]).name, _wait(process, deadline))
                if ending.status != 0:
                    break
        finally:
            with suppress(ProcessLookupError, PermissionError):
                if process is not None and process.poll() is None:
                    os.killpg(guard.pid, signal.SIGTERM)
                    _wait(process, time.monotonic() + GRACE_SECONDS)
                os.killpg(guard.pid, signal.SIGKILL)
            if process is not None:
                process.kill()
                process.wait()
    return ending


def _wait(process: subprocess.Popen[bytes], deadline: float | None) -> int | None:
    try:
        return process.wait(None if deadline is None else max(0, deadline - time.monotonic()))
    except subprocess.TimeoutExpired:
        return None
