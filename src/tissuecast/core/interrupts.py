"""Ctrl-C, which must neither get lost nor fall between two steps that belong together."""

import _thread
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType
from typing import Any

_AGAIN_SECONDS = 0.05


@contextmanager
def ctrl_c_held() -> Iterator[None]:
    """Ctrl-C takes effect only once the block has ended."""
    with _presses(pass_on=False):
        yield


@contextmanager
def ctrl_c_heeded() -> Iterator[None]:
    """After Ctrl-C the block ends soon, and with `KeyboardInterrupt`, whatever became of the first.

    Python drops an exception that is raised in a destructor or in a callback from C, as while Numba
    compiles. An import or a compiled kernel turns it into an error of another kind.
    """
    hook, timers = sys.unraisablehook, []

    def press_again(dropped: Any) -> None:
        if isinstance(dropped.exc_value, KeyboardInterrupt):
            timers.append(threading.Timer(_AGAIN_SECONDS, _thread.interrupt_main))
            timers[-1].start()
        else:
            hook(dropped)

    with _presses(pass_on=True) as watching:
        try:
            if watching:
                sys.unraisablehook = press_again
            yield
        finally:
            if watching:
                sys.unraisablehook = hook
            for timer in timers:
                timer.cancel()


@contextmanager
def _presses(pass_on: bool) -> Iterator[bool]:
    """Note each Ctrl-C, and act on it at the end. Gives whether Ctrl-C can reach this thread."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield False
        return
    usual: Callable[[int, FrameType | None], Any] = handler
    pressed = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        pressed = True
        if pass_on:
            usual(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield True
    except KeyboardInterrupt:
        pressed = False
        raise
    finally:
        signal.signal(signal.SIGINT, usual)
        if pressed:
            usual(signal.SIGINT, None)
