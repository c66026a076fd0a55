"""What users are told when runs cannot be stored."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tissuecast.core.errors import InputError


@contextmanager
def disk_errors(folder: Path) -> Iterator[None]:
    """Turn the operating system's refusals in `folder` into a message with a remedy."""
    try:
        yield
    except OSError as error:
        full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if full else "Make it a folder that you can write to"
        raise InputError(
            f"{folder}: runs cannot be stored ({error.strerror or error}). The runs already "
            f"stored are unharmed. {remedy}, then start again to resume."
        ) from error
