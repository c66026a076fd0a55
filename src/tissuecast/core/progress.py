"""How the silent library tells a caller that long work is advancing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps of it done so far and its total steps."""


def silent(stage: str, done: int, total: int) -> None:
    """The default `Progress`, which shows nothing."""


@contextmanager
def on_compiling(tell: Callable[[], None]) -> Iterator[None]:
    """Call `tell`, once, if this thread has to compile a kernel that is not in Numba's cache."""
    from numba.core import event

    class Announcer(event.Listener):
        thread: int | None = threading.get_ident()

        def on_start(self, _: event.Event) -> None:
            if self.thread == threading.get_ident():
                self.thread = None
                tell()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Announcer()):
        yield
