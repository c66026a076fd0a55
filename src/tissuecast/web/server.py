"""Serves the page on this machine's loopback address, until Ctrl-C."""

import errno
import os
import socket
import sys
from collections.abc import Callable
from types import FrameType

import uvicorn

from tissuecast.core.errors import InputError
from tissuecast.web.jobs import Jobs
from tissuecast.web.site import make_site

LOOPBACK = "127.0.0.1"
USUAL_PORT = 8742
_GRACE_SECONDS = 3


def listen(port: int | None) -> socket.socket:
    """A socket on `port`. With None, it is on the usual port or, if that is busy, a free one."""
    try:
        return socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return socket.create_server((LOOPBACK, 0))
        busy = error.errno == errno.EADDRINUSE
        problem = "another program is using it" if busy else "this user may not listen on it"
        raise InputError(
            f"Port {port} cannot be used: {problem}. Leave out --port to take a free one."
        ) from None


def address(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


class Server(uvicorn.Server):
    """`run([listener])` answers requests, and calls `ready` once it does."""

    def __init__(self, ready: Callable[[], None]) -> None:
        self.jobs, self._ready = Jobs(), ready
        config = uvicorn.Config(
            make_site(self.jobs),
            log_level="warning",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self._ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self.jobs.close()
        super().handle_exit(sig, frame)


def serve(listener: socket.socket, ready: Callable[[], None]) -> None:
    """Answer on `listener` until Ctrl-C, which ends all work and raises `KeyboardInterrupt`."""
    server = Server(ready)
    try:
        server.run([listener])
    except KeyboardInterrupt:
        if not server.jobs.ended(within_seconds=_GRACE_SECONDS):
            # Python would wait for the run in hand. Workers end when their parent has gone.
            sys.stdout.flush()
            os._exit(130)
        raise
