"""Opening the files that users bring."""

from pathlib import Path

from tissuecast.core.errors import InputError


def read_bytes(path: Path, most_mb: int) -> bytes:
    """The contents of a user's file, which may hold up to `most_mb` megabytes."""
    try:
        with path.open("rb") as file:
            data = file.read(most_mb * 10**6 + 1)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}). Check the file's name and folder."
        ) from None
    if len(data) > most_mb * 10**6:
        raise InputError(
            f"{path}: the file is over {most_mb} MB, the limit for its kind. "
            "Check that it is the right file, and remove what is not needed."
        )
    return data


def read_text(path: Path, most_mb: int) -> str:
    """The text of a user's UTF-8 file. A byte that is not UTF-8 shows as a replacement mark."""
    text = read_bytes(path, most_mb).decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise InputError(f"{path}: this is not UTF-8 text. Save it again with the encoding UTF-8.")
    return text
