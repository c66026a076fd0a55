"""The errors that users meet."""


class InputError(ValueError):
    """Bad input. The message says what was found, what was expected and what to do."""


class RunFailed(RuntimeError):
    """A simulator could not finish one run. An ensemble keeps the run, with this reason."""
