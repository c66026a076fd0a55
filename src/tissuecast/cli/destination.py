"""The folder of `--out`: results arrive whole, and never replace another study's."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import count, takewhile
from pathlib import Path

from tissuecast.core.errors import InputError
from tissuecast.core.interrupts import ctrl_c_held

_RECORD = ".tissuecast.json"
"""In each folder of results: the fingerprint of the study that wrote each file."""


@dataclass(frozen=True)
class Destination:
    """Where one study's results will go. Claim it before the long work, and write after.

    destination = Destination.claim(out, study=(case, seed), names=["report.html"])
    ...
    with destination.writing() as folder:
        (folder / "report.html").write_text(page, encoding="utf-8")
    """

    folder: Path
    fingerprint: str
    names: tuple[str, ...]

    @classmethod
    def claim(cls, folder: Path, *, study: object, names: Sequence[str]) -> "Destination":
        """Check that the files and subfolders `names` can be written in `folder`.

        The `repr` of `study` must hold, in full, all that the results depend on.
        """
        destination = cls(folder, _fingerprint(study), tuple(names))
        destination._check()
        return destination

    @classmethod
    def first_free(cls, folder: Path, *, study: object, names: Sequence[str]) -> "Destination":
        """Claim `folder`, or where that holds other results `folder-2`, `folder-3` and so on."""
        folders = (Path(f"{folder}-{number}") if number > 1 else folder for number in count(1))
        free = next(
            each
            for each in folders
            if not each.is_file() and not cls(each, _fingerprint(study), tuple(names))._taken()
        )
        return cls.claim(free, study=study, names=names)

    @contextmanager
    def writing(self) -> Iterator[Path]:
        """A scratch folder. What is written there moves into place if the block ends well."""
        new = self.folder / f".writing-{uuid.uuid4().hex}"
        made = list(takewhile(lambda each: not os.path.lexists(each), new.absolute().parents))
        try:
            new.mkdir(parents=True)
            yield new
            self._check()  # Another study may have finished here meanwhile.
            written = [name for name in self.names if (new / name).exists()]
            record = self._record() | dict.fromkeys(written, self.fingerprint)
            (new / _RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
            with ctrl_c_held():
                for name in (_RECORD, *written):
                    _move(new / name, self.folder / name)
                shutil.rmtree(new)
        except BaseException:
            with ctrl_c_held():
                shutil.rmtree(new, ignore_errors=True)
                for folder in made:
                    with suppress(OSError):  # It holds results.
                        folder.rmdir()
            raise

    def _record(self) -> dict[str, str]:
        try:
            return dict(json.loads((self.folder / _RECORD).read_bytes()))
        except (OSError, TypeError, ValueError):
            return {}

    def _taken(self) -> list[str]:
        record = self._record()
        others = [name for name in self.names if record.get(name) != self.fingerprint]
        return [name for name in others if os.path.lexists(self.folder / name)]

    def _check(self) -> None:
        nearest = next(filter(os.path.lexists, (self.folder, *self.folder.absolute().parents)))
        if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
            raise InputError(
                f"{nearest} is not a folder that can be written to. Choose another with --out."
            )
        if taken := self._taken():
            raise InputError(
                f"{self.folder} already holds {', '.join(taken)}, from other inputs or settings. "
                "Choose another folder with --out, or move those away first."
            )


def _fingerprint(study: object) -> str:
    return hashlib.sha256(ascii(study).encode()).hexdigest()


def _move(source: Path, target: Path) -> None:
    """Rename file by file, so that whatever else a user keeps in a subfolder stays."""
    if source.is_dir() and target.is_dir():
        for child in list(source.iterdir()):
            _move(child, target / child.name)
    else:
        source.replace(target)
