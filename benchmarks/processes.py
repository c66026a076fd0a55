"""Times a command, and watches its memory."""

import os
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil


class Watched(NamedTuple):
    seconds: float
    megabytes: float
    """The most that the command's processes held together."""
    output: str
    errors: str


def watched(command, environment=None, folder=None, status=0):
    """Run `command` in `folder`, and stop the script unless it ends with `status`."""
    peak, ended = 0, threading.Event()

    def watch():
        nonlocal peak
        while not ended.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = psutil.Popen(
            command,
            env=environment,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
        )
        threading.Thread(target=watch, daemon=True).start()
        _, ending, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        ended.set()
        output.seek(0)
        errors.seek(0)
        said = output.read(), errors.read()
    if (found := os.waitstatus_to_exitcode(ending)) != status:
        raise SystemExit(f"{command} ended with {found}, not {status}:\n{said[1][-2000:]}")
    # The kernel's record catches a peak between two looks. It starts at this script's own size.
    megabytes = max(peak, 1024 * usage.ru_maxrss) / 1e6
    return Watched(seconds, megabytes, *said)
