"""The workers of a Dask scheduler, as an executor."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager
from typing import Any

from tissuecast.core.errors import InputError, RunFailed

_CONNECT_SECONDS = 10


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    with _client(address) as client:
        from distributed.client import ClosedClientError

        try:
            # By default Dask takes equal calls for one task, and would not repeat a retried run.
            yield client.get_executor(pure=False)
        except (CancelledError, ClosedClientError):
            raise RunFailed(
                f"The scheduler at {address} dropped the study's tasks. The finished runs are "
                "stored: start the study again to resume."
            ) from None


def dask_threads(address: str) -> int:
    """How many runs the scheduler's present workers can make at once."""
    with _client(address) as client:
        return int(sum(client.nthreads().values()))


def _client(address: str) -> Any:
    try:
        from distributed.client import Client
    except ImportError:
        raise InputError(
            '--scheduler needs Dask. Install the extra "cluster", or: pip install distributed'
        ) from None
    # On losing its scheduler the client logs a traceback, which the message below replaces.
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that "
            '"dask scheduler" printed, such as tcp://127.0.0.1:8786.'
        ) from None
