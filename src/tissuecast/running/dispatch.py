"""Hands runs to workers as they come free."""

import re
from collections import deque
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, Future
from queue import Empty, SimpleQueue

import cloudpickle
from threadpoolctl import threadpool_limits

from tissuecast.core.errors import InputError
from tissuecast.core.interrupts import ctrl_c_heeded
from tissuecast.core.simulator import Simulator
from tissuecast.running.batch import BATCH_SECONDS, Batch, Failure, Runs, work

Receiver = Callable[[list[Batch]], None]

_LONGEST_TASK = 2000
_SHORTEST_TASK_SECONDS = 0.01
_DEATHS_ALLOWED = 2
_LONGEST_WAIT_SECONDS = 0.25


def run_here(simulator: Simulator, runs: Runs, receive: Receiver) -> None:
    """Make `runs` in this process, on one BLAS thread as in a worker, for equal results."""
    with threadpool_limits(1):
        while len(runs):
            with ctrl_c_heeded():  # A run that Ctrl-C broke must not be stored as failed.
                batches = work(simulator, runs[:_LONGEST_TASK])
            receive(batches)
            runs = runs[sum(map(len, batches)) :]


def run_on(
    executor: Executor, slots: int, simulator: Simulator, runs: Runs, receive: Receiver
) -> None:
    """Make `runs` on `executor`, at most `slots` tasks at a time.

    A task is one run until runs prove quick. The runs of a task whose worker died are tried again
    singly, so that only one which kills its worker every time fails. While it waits, `receive` is
    called with no batches, so that it can raise and end the work in mid-run.
    """
    packed = _pack(simulator)
    waiting = _Waiting(runs, slots)
    running: dict[Future[list[Batch]], tuple[Runs, int]] = {}
    finished: SimpleQueue[Future[list[Batch]]] = SimpleQueue()
    try:
        while waiting or running:
            while waiting and len(running) < slots:
                task, deaths = waiting.take()
                future = executor.submit(_unpack_and_work, packed, task)
                running[future] = task, deaths
                future.add_done_callback(finished.put)
            batches: list[Batch] = []
            try:
                # Whatever has finished meanwhile goes along, so a slow disk holds nothing up.
                for _ in range(max(1, finished.qsize())):
                    future = finished.get(timeout=_LONGEST_WAIT_SECONDS)
                    batches += waiting.settle(future, *running.pop(future))
            except Empty:
                pass
            finally:
                receive(batches)
    finally:
        for future in running:
            future.cancel()


class _Waiting:
    """The runs that no worker has, each with the number of workers that died on it."""

    def __init__(self, runs: Runs, slots: int) -> None:
        self._queue = deque([(runs, 0)] if len(runs) else [])
        self._slots = slots
        self._seconds_each = BATCH_SECONDS

    def __bool__(self) -> bool:
        return bool(self._queue)

    def take(self) -> tuple[Runs, int]:
        runs, deaths = self._queue.popleft()
        # Tasks shrink towards the end, so that the workers finish together.
        share = max(len(runs) / (2 * self._slots), _SHORTEST_TASK_SECONDS / self._seconds_each)
        size = min(share, BATCH_SECONDS / 2 / self._seconds_each, _LONGEST_TASK)
        count = 1 if deaths else max(1, int(size))
        if count < len(runs):
            self._queue.appendleft((runs[count:], deaths))
        return runs[:count], deaths

    def settle(self, future: Future[list[Batch]], task: Runs, deaths: int) -> list[Batch]:
        """The runs that `future` finished. The rest of its `task` waits again."""
        try:
            batches = future.result()
        except Exception as error:
            # Dask's error is known by its name, since Dask need not be installed.
            if not (isinstance(error, BrokenExecutor) or type(error).__name__ == "KilledWorker"):
                raise
            if deaths == _DEATHS_ALLOWED:
                return [Batch.failed(task, _death(error))]
            self._queue.appendleft((task, deaths + 1))
            return []
        done = sum(map(len, batches))
        if done < len(task):
            self._queue.appendleft((task[done:], deaths))
        seconds = sum(float(batch.seconds.sum()) for batch in batches) / done
        self._seconds_each = max(seconds, self._seconds_each / 16, 1e-6)
        return batches


def _death(error: Exception) -> Failure:
    cause = re.search(r"exit codes of the workers are \{(.+)\}", str(error))
    crashed = cause is not None and not cause[1].startswith(("SIGKILL", "SIGTERM"))
    reason = f"the worker died on each of {_DEATHS_ALLOWED + 1} tries"
    return Failure(f"{reason}: {cause[1]}" if cause else reason, transient=not crashed)


def _pack(simulator: Simulator) -> bytes:
    try:
        return cloudpickle.dumps(simulator)
    except Exception as error:
        raise InputError(
            f"The simulator cannot be sent to other processes ({error}). Open files and "
            "connections inside it, or pass workers=1 to run it in this process."
        ) from error


def _unpack_and_work(packed: bytes, runs: Runs) -> list[Batch]:
    try:
        simulator = cloudpickle.loads(packed)
    except Exception as error:
        raise InputError(
            f"A worker cannot load the simulator ({error}). Make its module importable there, "
            "or pass workers=1 to run it in this process."
        ) from error
    return work(simulator, runs)
