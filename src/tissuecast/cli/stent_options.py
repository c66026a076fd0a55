"""The options that the stent's commands share."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from cyclopts import Group, Parameter

from tissuecast import stent
from tissuecast.cli.options import Workers
from tissuecast.cli.progress import announce_compiling, show_progress
from tissuecast.core.durations import seconds_in
from tissuecast.core.errors import MOST_WORKERS, InputError

FlowName = Literal[
    "navier-stokes", "nearest-1", "nearest-2", "poiseuille", "scheduled", "on-demand"
]


@Parameter(name="*", group=Group("Running", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Where:
    """Where runs are made and kept.

    Parameters
    ----------
    store
        The folder that keeps finished runs, which are never repeated. Any cases can share one.
    scheduler
        The address of a Dask scheduler whose workers make the runs.
    store_version
        The version that a store's refusal names, if the model's change cannot alter any result.
    """

    workers: Workers = None
    store: Path = Path("stent-store")
    scheduler: str | None = None
    store_version: str | None = None

    @contextmanager
    def running(self) -> Iterator[dict[str, Any]]:
        """The arguments that say so to the library, with progress shown meanwhile."""
        from tissuecast.study.cluster import dask_executor, dask_threads

        with ExitStack() as stack:
            executor, workers = None, self.workers
            if self.scheduler:
                workers = workers or min(dask_threads(self.scheduler), MOST_WORKERS) or None
                executor = stack.enter_context(dask_executor(self.scheduler))
            stack.enter_context(announce_compiling())
            yield {
                "workers": workers,
                "executor": executor,
                "store": self.store,
                "version": self.store_version,
                "progress": stack.enter_context(show_progress()),
            }


def read(case: Path | None) -> "stent.Case":
    return stent.read_case(case) if case else stent.Case()


def seconds(budget: str) -> float:
    """A length of time such as "5 min"."""
    if (found := seconds_in(budget)) is not None:
        return found
    raise InputError(
        f'--budget is "{budget}"; expected a number and its unit, such as "90 s", "2.5 min" or '
        '"1 h".'
    )
