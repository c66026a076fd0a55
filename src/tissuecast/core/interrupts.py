"""Ctrl-C, which must neither get lost nor fall between two steps that belong together."""

import _thread
import signal
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

_AGAIN_SECONDS = 0.01


def ctrl_c_held() -> AbstractContextManager[None]:
    """Ctrl-C takes effect only once the block has ended."""
    return _presses(holds=lambda frame: True)


@contextmanager
def ctrl_c_heeded() -> Iterator[None]:
    """After Ctrl-C the block ends soon, and with `KeyboardInterrupt`, whatever became of the first.

    Python drops an exception that is raised in a destructor, and an import or a compiled kernel
    turns it into an error of another kind. Within Numba's calls to LLVM it can crash the process.
    """
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    hook, timers = sys.unraisablehook, []

    def press_again() -> None:
        timers.append(threading.Timer(_AGAIN_SECONDS, _thread.interrupt_main))
        timers[-1].start()

    def in_llvm(frame: FrameType | None) -> bool:
        modules = (each.f_globals.get("__name__") for each, _ in traceback.walk_stack(frame))
        if inside := any(str(name).startswith("llvmlite.binding") for name in modules):
            press_again()
        return inside

    def dropped(what: Any) -> None:
        if isinstance(what.exc_value, KeyboardInterrupt):
            press_again()
        else:
            hook(what)

    with _presses(holds=in_llvm):
        try:
            sys.unraisablehook = dropped
            yield
        finally:
            sys.unraisablehook = hook
            for timer in timers:
                timer.cancel()


@contextmanager
def _presses(holds: Callable[[FrameType | None], bool]) -> Iterator[None]:
    """Act on Ctrl-C at once unless the frame that it meets `holds` it, and else on exit."""
    handler = signal.getsignal(signal.SIGINT)
    if not callable(handler) or threading.current_thread() is not threading.main_thread():
        yield
        return
    pressed = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal pressed
        pressed = True
        if not holds(frame):
            handler(number, frame)

    signal.signal(signal.SIGINT, note)
    try:
        yield
    except KeyboardInterrupt:
        pressed = False
        raise
    finally:
        signal.signal(signal.SIGINT, handler)
        if pressed:
            handler(signal.SIGINT, None)
