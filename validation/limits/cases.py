"""The inputs that go past a limit. Each application lists its own in a module."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module

AREAS = ("files", "engine", "skin", "stent", "laser")
_CASES = []


@dataclass(frozen=True)
class Case:
    what: str
    says: str
    """What the refusal must hold: the limit, as the manual states it."""
    prepare: Callable

    @property
    def title(self):
        return f"{self.prepare.__module__.rpartition('.')[2]}: {self.what}"


def past(what, *, says):
    """Decorates `prepare()`, which writes any files in the present folder.

    It returns a command's arguments as a list, or Python that uses `tc` and `np` as a string.
    """
    return lambda prepare: _CASES.append(Case(what, says, prepare))


def all_cases():
    for area in AREAS:
        import_module(f"validation.limits.{area}")
    return _CASES
