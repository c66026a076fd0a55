"""Opening the files that users bring."""

import io
import logging
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path, PurePath

from bs4 import UnicodeDammit

from tissuecast.core.errors import InputError

# It logs an empty file as one that it could not decode.
logging.getLogger("bs4").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class Upload:
    """A file that is already in memory. The readers take it in place of a path.

    Its name tells its format and opens messages, and is never looked for on a disk.
    """

    name: str
    data: bytes = field(repr=False)

    def __str__(self) -> str:
        return self.name

    @property
    def suffix(self) -> str:
        return PurePath(self.name).suffix

    def open(self, mode: str) -> io.BytesIO:
        return io.BytesIO(self.data)


File = Path | Upload


def as_file(path: str | PathLike[str] | Upload) -> File:
    return path if isinstance(path, Upload) else Path(path)


def read_bytes(path: File, most_mb: int) -> bytes:
    """The contents of a user's file, which may hold up to `most_mb` megabytes."""
    try:
        with path.open("rb") as file:
            data = file.read(most_mb * 10**6 + 1)
    except OSError as error:
        # In TOML, "data\fills.csv" holds a form feed.
        slash = "" if str(path).isprintable() else ", and write / between folders"
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Check the file's name and folder{slash}."
        ) from None
    if len(data) > most_mb * 10**6:
        raise InputError(
            f"{path}: the file is over {most_mb} MB, the limit for its kind. "
            "Check that it is the right file, and remove what is not needed."
        )
    return data


def read_text(path: File, most_mb: int) -> str:
    """The text of a user's file, in any encoding that Excel saves, with \\n between lines."""
    encodings = ["utf-8", "windows-1252", "latin-1"]  # Or as a byte-order mark says.
    text = UnicodeDammit(read_bytes(path, most_mb), user_encodings=encodings).unicode_markup or ""
    if "\0" in text:
        raise InputError(f"{path}: this is not plain text. Save it again with the encoding UTF-8.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text
