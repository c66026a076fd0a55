"""Writing that a kill or a full disk cannot leave half done."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tissuecast.core.errors import InputError


def write_whole(path: Path, content: bytes) -> None:
    """Put `content` at `path` by one rename, which is atomic on a cluster's shared disk too."""
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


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
