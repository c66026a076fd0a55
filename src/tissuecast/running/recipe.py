"""The files and commands of an external program, checked once and then filled in for each run."""

import re
import shutil
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from tissuecast.core.errors import InputError
from tissuecast.running.fingerprints import digest, file_digest
from tissuecast.running.sources import imported_files
from tissuecast.running.templates import Template

LARGEST_TEMPLATE_BYTES = 50_000_000
_SCRIPTS = {".py", ".sh", ".m", ".r", ".jl", ".pl", ".awk"}
# An input deck may be in any encoding. Its bytes pass through unchanged.
_BYTES = ("utf-8", "surrogateescape")


class Commands:
    """Commands as lists of words. Each word is a template.

    A program or script that lies in `folder` is called there, unless it is among the `local` files
    that each run gets. No other word is taken for a file: `job.dat` is the run's own, even where a
    trial left one in `folder`.
    """

    def __init__(
        self, key: str, commands: Sequence[Sequence[str]], folder: Path, local: Collection[str]
    ) -> None:
        listed = isinstance(commands, list | tuple)
        if not (listed and all(isinstance(each, list | tuple) and each for each in commands)):
            raise InputError(
                f'{key} must be a list of commands, each a list of words: [["ccx", "-i", "job"]].'
            )
        self.written = [[str(word) for word in command] for command in commands]
        self.scripts: set[Path] = set()
        self.words: list[list[Template]] = []
        for command in self.written:
            words = [self._locate(word, i == 0, folder, local) for i, word in enumerate(command)]
            self.words.append([Template(key, word) for word in words])

    def fill(self, values: Mapping[str, Any]) -> list[list[str]]:
        return [[word.fill(values) for word in command] for command in self.words]

    def _locate(self, word: str, first: bool, folder: Path, local: Collection[str]) -> str:
        if not re.fullmatch(r"[^\0\n]{1,250}", word):
            return word
        path = folder / word
        if not ((first or path.suffix.lower() in _SCRIPTS) and path.is_file()):
            return word
        if first and Path(word).is_absolute():
            return word  # An installed solver, which may differ from node to node.
        self.scripts |= imported_files(path, path.parent) if path.suffix == ".py" else {path}
        if Path(word).as_posix() in local:
            return f"./{Path(word)}" if first else word
        return "{% raw %}" + str(path) + "{% endraw %}"


class Recipe:
    """What goes into a run's folder, and the commands that run there."""

    def __init__(
        self,
        folder: Path,
        templates: Sequence[str],
        copy: Sequence[str],
        solve: Sequence[Sequence[str]],
        extract: Sequence[Sequence[str]],
    ) -> None:
        self.templates = {_place(name): _template(folder, name) for name in templates}
        copied = {
            place: path
            for name in copy
            for place, path in _copies(folder, name)
            if place not in self.templates
        }
        self.solve = Commands("solve", solve, folder, {*self.templates, *copied})
        self.extract = Commands("extract", extract, folder, {*self.templates, *copied})
        if not self.solve.words:
            raise InputError('solve is empty; expected commands such as [["ccx", "-i", "job"]].')
        extracting = self.extract.scripts - self.solve.scripts
        self._for_extract = {place: path for place, path in copied.items() if path in extracting}
        self._for_solve = {place: path for place, path in copied.items() if path not in extracting}
        sources = {*copied.values(), *self.solve.scripts, *self.extract.scripts}
        self._stamps = {path: _stamp(path) for path in sources}
        self.solving = digest(
            self.solve.written,
            {place: template.text for place, template in self.templates.items()},
            {place: file_digest(path) for place, path in self._for_solve.items()},
            sorted(map(file_digest, self.solve.scripts)),
        )
        self.extracting = digest(
            self.extract.written, sorted(map(file_digest, self.extract.scripts))
        )

    def all_templates(self) -> list[Template]:
        commands = self.solve.words + self.extract.words
        return [*self.templates.values(), *(word for command in commands for word in command)]

    def lay_out_solve(self, folder: Path, values: Mapping[str, Any]) -> None:
        self._lay_out(folder, self._for_solve)
        for place, template in self.templates.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).write_bytes(template.fill(values).encode(*_BYTES))
            (folder / place).chmod(0o755 if template.text.startswith("#!") else 0o644)

    def lay_out_extract(self, folder: Path) -> None:
        self._lay_out(folder, self._for_extract)

    def _lay_out(self, folder: Path, files: Mapping[str, Path]) -> None:
        for path, stamp in self._stamps.items():
            if _stamp(path) != stamp:
                raise InputError(
                    f"{path} changed after the study started, or cannot be seen from this machine. "
                    "Leave it as it is while the study runs, on a disk that all workers share."
                )
        for place, path in files.items():
            (folder / place).parent.mkdir(parents=True, exist_ok=True)
            (folder / place).unlink(missing_ok=True)
            shutil.copy(path, folder / place)


def _stamp(path: Path) -> tuple[int, int] | None:
    return (path.stat().st_size, path.stat().st_mtime_ns) if path.is_file() else None


def _place(name: str) -> str:
    """Where a file goes in the run's folder. One from outside the study's keeps only its name."""
    path = Path(name)
    return path.name if path.is_absolute() or ".." in path.parts else path.as_posix()


def _template(folder: Path, name: str) -> Template:
    path = folder / name
    if not path.is_file():
        raise InputError(f"templates names {path}, which is not a file. Correct the name.")
    if path.stat().st_size > LARGEST_TEMPLATE_BYTES:
        raise InputError(
            f"{path} is over {LARGEST_TEMPLATE_BYTES // 10**6} MB, the limit for a template. Move "
            "the part that never changes, such as the mesh, to a file listed under copy."
        )
    return Template(str(path), path.read_bytes().decode(*_BYTES))


def _copies(folder: Path, name: str) -> Iterable[tuple[str, Path]]:
    path = folder / name
    if path.is_file():
        return [(_place(name), path)]
    if not path.is_dir() or folder.is_relative_to(path.resolve()):
        raise InputError(
            f"copy names {path}; expected a file, or a folder that does not hold the study itself."
        )
    files = (f for f in path.rglob("*") if f.is_file() and "__pycache__" not in f.parts)
    return [(f"{_place(name)}/{file.relative_to(path).as_posix()}", file) for file in files]
