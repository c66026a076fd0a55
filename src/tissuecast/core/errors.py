"""The errors that users meet."""

from numbers import Integral


class InputError(ValueError):
    """Bad input. The message says what was found, what was expected and what to do."""


class RunFailed(RuntimeError):
    """A simulator could not finish one run. An ensemble keeps the run, with this reason."""


def require_whole(name: str, value: object, least: int, most: int) -> None:
    """Raise `InputError` unless the argument `name` is a whole number within these limits."""
    if not (isinstance(value, Integral) and least <= int(value) <= most):
        raise InputError(f"{name} is {value!r}; expected a whole number from {least} to {most:,}.")
