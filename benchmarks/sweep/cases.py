"""What the sweep times. Each application lists its cases in a module of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

AREAS = ("engine", "skin", "stent", "laser")
_CASES = []


@dataclass(frozen=True)
class Case:
    is_command: bool
    names: tuple[str, ...]
    """What it times: a command, such as "laser learn", or functions, such as "laser.learn"."""
    usual: int
    of: str
    """What the size counts."""
    needs: str
    """How the method's work must grow with the size n: "1", "n", "n log n", "n²" and so on."""
    prepare: Callable

    @property
    def area(self):
        return self.prepare.__module__.rpartition(".")[2]

    @property
    def title(self):
        return f"{', '.join(self.names)} by {self.of}"


def command(name, *, usual, of, needs="n"):
    """Decorates `prepare(size)`, which writes inputs in this folder and returns arguments."""
    return lambda prepare: _CASES.append(Case(True, (name,), usual, of, needs, prepare))


def function(*names, usual, of, needs="n"):
    """Decorates `prepare(size)`, which makes the inputs and returns the call to time.

    That call is pickled and made twice in a new process, so it must not keep what it finds.
    """
    return lambda prepare: _CASES.append(Case(False, names, usual, of, needs, prepare))


def all_cases():
    for area in AREAS:
        import_module(f"benchmarks.sweep.{area}")
    return sorted(_CASES, key=lambda case: (AREAS.index(case.area), not case.is_command))
