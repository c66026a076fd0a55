"""What a program's log says about how it ended."""

import errno
import os
import re
import shutil
import signal
from collections import deque
from collections.abc import Iterator
from pathlib import Path

from tissuecast.running.processes import Ending

# Solvers announce the licences that they did get, so the word alone proves nothing.
_REFUSAL = re.compile(
    r"licen[cs]\w*\b.{0,60}"
    r"\b(denied|refused|unavailable|not available|exceeded|error|failed|down)\b"
    r"|\b(no|insufficient|unable to|cannot|could not|failed to)\b.{0,40}\blicen[cs]e"
    r"|licensed number of users",
    re.IGNORECASE,
)
_ERROR = re.compile(r"error|exception|fatal|abort", re.IGNORECASE)
_KILLS = ("SIGKILL", "SIGTERM", "SIGHUP")
_LONGEST_LINE = 10_000
_LEAST_FREE_BYTES = 100_000


def lines(log: Path) -> Iterator[str]:
    with log.open(encoding="utf-8", errors="replace") as file:
        yield from iter(lambda: file.readline(_LONGEST_LINE), "")


def gist(log: Path) -> str:
    """The last line that speaks of an error, or else the last of all."""
    last = deque((line for line in lines(log) if line.strip()), maxlen=200)
    errors = [line for line in last if _ERROR.search(line)]
    return _short((errors or last or [""])[-1])


def describe(ending: Ending, timeout: float | None) -> str | None:
    """What went wrong, if anything."""
    if ending.status is None:
        return f"timed out after {timeout:g} s"
    if ending.status < 0:
        return f"{ending.program} was ended by {_signal_name(-ending.status)}"
    return f"{ending.program} exited with status {ending.status}" if ending.status else None


def had_less_time(reason: str, timeout: float | None) -> bool:
    """Whether `reason` tells of a time-out that was shorter than `timeout`."""
    limit = re.search(r"^(?:in extract, )?timed out after (\S+) s", reason)
    return limit is not None and (timeout is None or float(f"{timeout:g}") > float(limit[1]))


def was_killed(ending: Ending) -> bool:
    """Whether someone ended the program. A wrapper script reports that as 128 + the signal."""
    status = ending.status or 0
    return _signal_name(-status if status < 0 else status - 128) in _KILLS


def refusal(log: Path, texts: tuple[str, ...]) -> str | None:
    """The line that tells of a licence refusal, or holds one of `texts`."""
    found = (line for line in lines(log) if _REFUSAL.search(line) or any(t in line for t in texts))
    return next(map(_short, found), None)


def check_space(log: Path) -> None:
    """Raise if the disk filled up, since a solver may then cut its files short and carry on."""
    for code in (errno.ENOSPC, errno.EDQUOT):
        if any(os.strerror(code) in line for line in lines(log)):
            raise OSError(code, os.strerror(code))
    disk = shutil.disk_usage(log.parent)
    if disk.free < _LEAST_FREE_BYTES < disk.total:  # Some network disks report no size at all.
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


def _signal_name(number: int) -> str:
    return next((known.name for known in signal.Signals if known == number), f"signal {number}")


def _short(line: str) -> str:
    return "".join(filter(str.isprintable, " ".join(line.split())))[:200]
