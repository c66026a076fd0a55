"""The errors that users meet."""

import math
from numbers import Integral
from typing import Any, TypeGuard

MOST_WORKERS = 1000


class InputError(ValueError):
    """Bad input. The message says what was found, what was expected and what to do."""


class RunFailed(RuntimeError):
    """A simulator could not finish one run. An ensemble keeps the run, with this reason."""


def require_whole(name: str, value: object, least: int, most: int) -> None:
    """Raise `InputError` unless the argument `name` is a whole number within these limits."""
    if not (_is_whole(value) and least <= int(value) <= most):
        raise InputError(
            f"{name} is {value!r:.60}; expected a whole number from {least:,} to {most:,}."
        )


def require_type(name: str, value: object, kind: Any, expected: str) -> None:
    """Raise `InputError` unless the argument `name` is an instance of `kind`."""
    if not isinstance(value, kind):
        raise InputError(f"{name} is {value!r:.60}; expected {expected}.")


def require_room(most: int, remedy: str, **counts: int) -> None:
    """Refuse `counts`, such as points and inputs, whose product is too many values to hold."""
    if math.prod(map(int, counts.values())) > most:
        sizes = " × ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
        raise InputError(f"{sizes} is over the limit of {most:,} values. {remedy}.")


def require_seed(seed: object) -> None:
    """The check of every `seed=`."""
    if not (_is_whole(seed) and 0 <= int(seed) <= 2**128):
        raise InputError(f"seed is {seed!r:.60}; expected a whole number from 0 to 2^128.")


def require_workers(workers: object) -> None:
    """The check of every `workers=`, where None stands for all cores."""
    if workers is not None:
        require_whole("workers", workers, 1, MOST_WORKERS)


def _is_whole(value: object) -> TypeGuard[Integral]:
    return isinstance(value, Integral) and not isinstance(value, bool)
