"""Work that the page asks for. Each job is a thread, which lasts as long as its request.

Its progress and its result go down the connection that started it, as lines of JSON, and nowhere
else. So there is nothing that another user of the machine could ask for. To cancel, hang up.
"""

import asyncio
import json
import logging
import threading
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple
from weakref import WeakSet

from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from tissuecast.core.errors import InputError, RunFailed
from tissuecast.core.progress import Progress, on_compiling
from tissuecast.web.forms import Field, Form, Problems

MOST_JOBS = 32
"""At once, waiting or at work. A tab has at most a few."""

_SECONDS_BETWEEN_LINES = 0.25
_WAITING = "Waiting for earlier work to end"
_COMPILING = "Preparing the model. This takes a minute or so, and only the first time"


class Action(NamedTuple):
    """Something that the page can ask for. Actions of one `queue` take turns."""

    perform: Callable[[Form, Progress], dict[str, Any]]
    queue: str
    fields: Mapping[str, Field]
    most_mb: int = 2


class Cancelled(BaseException):
    """Raised by a job's progress. No `except Exception` on the way may take it for a failure."""


class Job:
    """An ASGI response that performs an action.

    Its last line holds one of "result", "problems" (by field) and "failure".
    """

    def __init__(self, action: Action, values: object, turn: threading.Lock) -> None:
        self._action, self._values, self._turn = action, values, turn
        self._line: dict[str, Any] = {}
        self._last_line = ""
        self.cancelled = False
        self.thread = threading.Thread(target=self._work, daemon=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        self._loop, self._finished = asyncio.get_running_loop(), asyncio.Event()
        self.thread.start()
        try:
            response = StreamingResponse(self._lines(), media_type="application/x-ndjson")
            await response(scope, receive, send)
        finally:
            self.cancelled = True

    async def _lines(self) -> AsyncIterator[str]:
        while not self.cancelled:
            try:
                await asyncio.wait_for(self._finished.wait(), _SECONDS_BETWEEN_LINES)
            except TimeoutError:
                yield json.dumps(self._line) + "\n"
            else:
                yield self._last_line + "\n"
                return

    def _progress(self, stage: str, done: int, total: int) -> None:
        if self.cancelled:
            raise Cancelled
        self._line = {"stage": stage, "done": done, "total": total}

    def _compiling(self) -> None:
        self._line = {"stage": _COMPILING, "done": 0, "total": 0}

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        while not self._turn.acquire(timeout=_SECONDS_BETWEEN_LINES):
            self._progress(_WAITING, 0, 0)
        try:
            self._progress("Starting", 0, 0)
            yield
        finally:
            self._turn.release()

    def _work(self) -> None:
        try:
            with self._in_turn(), on_compiling(self._compiling):
                result = self._action.perform(
                    Form(self._values, self._action.fields), self._progress
                )
            self._last_line = json.dumps({"result": result}, allow_nan=False)
        except Cancelled:
            return
        except Problems as problems:
            self._last_line = json.dumps({"problems": problems.by_field})
        except (InputError, RunFailed) as error:
            self._last_line = json.dumps({"failure": str(error)})
        except Exception as error:
            logging.getLogger(__name__).exception("The page met a fault in tissuecast.")
            failure = f"This is a fault in tissuecast, and not in what you entered: {error!r:.200}"
            self._last_line = json.dumps({"failure": failure})
        with suppress(RuntimeError):  # The server has stopped meanwhile.
            self._loop.call_soon_threadsafe(self._finished.set)


class Jobs:
    """The jobs of one server."""

    def __init__(self) -> None:
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)
        self._jobs: WeakSet[Job] = WeakSet()
        self._closed = False

    @property
    def full(self) -> bool:
        return sum(not job.cancelled for job in self._jobs) >= MOST_JOBS

    def new(self, action: Action, values: object) -> Job:
        job = Job(action, values, self._turns[action.queue])
        self._jobs.add(job)
        job.cancelled = self._closed
        return job

    def close(self) -> None:
        """Cancel every job, and any that comes later."""
        self._closed = True
        for job in list(self._jobs):
            job.cancelled = True

    def ended(self, within_seconds: float) -> bool:
        """Wait for all work to stop, and say whether it has."""
        deadline = time.monotonic() + within_seconds
        threads = [job.thread for job in list(self._jobs) if job.thread.is_alive()]
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        return not any(thread.is_alive() for thread in threads)
