"""Progress on standard error: bars in a terminal, and a few plain lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

from rich import progress as bars
from rich.console import Console

from tissuecast.cli.printing import note, printable
from tissuecast.core.progress import Progress, on_compiling

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def show_progress() -> Iterator[Progress]:
    """A `Progress` to pass to the library. Print results after leaving the block."""
    if not sys.stderr.isatty():
        yield _lines()
        return
    tasks: dict[str, bars.TaskID] = {}
    with bars.Progress(
        bars.SpinnerColumn(finished_text="✓"),
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        bars.MofNCompleteColumn(),
        bars.TimeElapsedColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
        refresh_per_second=4,
    ) as display:

        def advance(stage: str, done: int, total: int) -> None:
            if stage not in tasks:
                tasks[stage] = display.add_task(printable(stage), total=total)
            display.update(tasks[stage], completed=done, total=total)

        yield advance


def announce_compiling() -> AbstractContextManager[None]:
    """Say so, once, if Numba has to compile within the block and cannot load from its cache."""
    return on_compiling(
        lambda: note("Compiling the model. This happens once, and later runs start sooner.")
    )


def _lines() -> Progress:
    shown: dict[str, tuple[float, int]] = {}

    def advance(stage: str, done: int, total: int) -> None:
        now = time.monotonic()
        when, last = shown.get(stage, (-float("inf"), -1))
        if done != last and (done == total or now - when >= _SECONDS_BETWEEN_LINES):
            shown[stage] = now, done
            note(f"{stage}: {done} of {total}")

    return advance
