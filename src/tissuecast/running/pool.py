"""Worker processes on this machine, which stay warm between calls."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future
from contextlib import contextmanager, suppress
from multiprocessing import resource_tracker
from pathlib import Path
from typing import Any

import loky
import psutil

from tissuecast.core.interrupts import ctrl_c_held
from tissuecast.running.processes import GRACE_SECONDS
from tissuecast.running.sources import own_file

_IDLE_SECONDS = 300
_FILES_PER_WORKER = 10
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
)
_ONE_THREAD = dict.fromkeys(THREAD_VARIABLES, "1")

_lock = threading.Lock()
_warm: list[loky.ProcessPoolExecutor] = []
_source_times: dict[str, int] = {}


class Pool(Executor):
    """Starts each task at once, on a warm worker or a new one. The caller limits their number.

    Each worker is a loky executor of its own. In a shared one, a worker that dies takes the runs
    of all the others with it, and nothing tells which run was to blame.
    """

    def __init__(self) -> None:
        self._workers: dict[loky.ProcessPoolExecutor, Future[Any]] = {}
        self._setting = (Path.cwd(), list(sys.path), {**os.environ, **_ONE_THREAD})
        if _sources_changed():
            _end_warm_workers()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        while True:
            worker = self._free_worker()
            with suppress(BrokenExecutor), ctrl_c_held(), _sigint_blocked():
                future = worker.submit(_call, self._setting, fn, *args, **kwargs)
                self._workers[worker] = future
                return future
            self._workers.pop(worker, None)

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        """End the busy workers and keep the others warm. After Ctrl-C, keep none."""
        with ctrl_c_held():  # On its way out, Python would wait for a busy worker's run.
            busy = [worker for worker, future in self._workers.items() if not future.done()]
            with _lock:
                _warm.extend(worker for worker in self._workers if worker not in busy)
            self._workers.clear()
            _end_programs(busy)
            for worker in busy:
                worker.shutdown(kill_workers=True)
            if kind is KeyboardInterrupt:
                _end_warm_workers()

    def _free_worker(self) -> loky.ProcessPoolExecutor:
        for worker, future in self._workers.items():
            if future.done():
                return worker
        with _lock:
            if _warm:
                return _warm.pop()
        _allow_open_files(256 + _FILES_PER_WORKER * len(self._workers))
        return loky.ProcessPoolExecutor(
            1, timeout=_IDLE_SECONDS, env=_ONE_THREAD, initializer=_start, initargs=(os.getpid(),)
        )


def _end_programs(workers: Iterable[loky.ProcessPoolExecutor]) -> None:
    """Ask the programs that `workers` started to end. loky would kill them with no warning."""
    programs = []
    for pid in (pid for worker in workers for pid in list(worker._processes)):
        with suppress(psutil.Error):
            process = psutil.Process(pid)
            process.suspend()  # It would record a solve that is cut short as one that has ended.
            programs += process.children(recursive=True)
    for program in programs:
        with suppress(psutil.Error):
            program.terminate()
    deadline = time.monotonic() + GRACE_SECONDS
    while any(map(_lives, programs)) and time.monotonic() < deadline:
        time.sleep(0.02)


def _lives(process: psutil.Process) -> bool:
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def _end_warm_workers() -> None:
    with _lock:
        while _warm:
            _warm.pop().shutdown(kill_workers=True)


def _sources_changed() -> bool:
    """Whether the user has edited a module, whose old code a warm worker would go on running."""
    changed = False
    for path in filter(None, map(own_file, list(sys.modules.values()))):
        with suppress(OSError):
            modified = Path(path).stat().st_mtime_ns
            changed |= _source_times.get(path, modified) != modified
            _source_times[path] = modified
    return changed


def _allow_open_files(count: int) -> None:
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < count:
            with suppress(ValueError):
                resource.setrlimit(resource.RLIMIT_NOFILE, (count, hard))


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    """A worker started in here inherits the block, so Ctrl-C cannot break into its start-up."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # Starting it later would lift the block.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(parent: int) -> None:
    # Ctrl-C is the parent's to handle. Unlike SIG_IGN, a handler is not passed on to programs.
    signal.signal(signal.SIGINT, lambda *_: None)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    os.dup2(2, 1)  # What a simulator prints must not mix with the parent's results.


def _end_with(parent: int) -> None:
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while _lives(process):
            time.sleep(0.2)
    os._exit(1)


def _call(
    setting: tuple[Path, list[str], dict[str, str]],
    fn: Callable[..., Any],
    /,
    *args: Any,
    **kw: Any,
) -> Any:
    """Call `fn` in the parent's present folder, import path and environment."""
    folder, sys.path[:], environment = setting
    os.chdir(folder)
    if environment != os.environ:
        os.environ.clear()
        os.environ.update(environment)
    return fn(*args, **kw)
