"""How the silent library tells a caller that long work is advancing."""

from collections.abc import Callable

Progress = Callable[[str, int, int], None]
"""Called with the name of a stage, the steps of it done so far and its total steps."""


def silent(stage: str, done: int, total: int) -> None:
    """The default `Progress`, which shows nothing."""
