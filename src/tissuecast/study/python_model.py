"""A function in the user's Python file, as a simulator."""

import inspect
import os
import sys
import traceback
from collections.abc import Callable, Mapping
from contextlib import chdir, redirect_stdout, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.core.files import read_bytes
from tissuecast.running.batch import is_numerical
from tissuecast.running.fingerprints import digest, file_digest
from tissuecast.running.sources import imported_files

_MOST_MB = 10


@dataclass(frozen=True)
class PythonModel:
    """It carries the file's text, so an edit made during a study cannot reach a worker."""

    path: Path
    function: str
    source: bytes
    fingerprint: str

    @classmethod
    def read(cls, folder: Path, reference: str) -> "PythonModel":
        """The function that `reference`, such as "model.py:coarse", names."""
        name, _, function = reference.rpartition(":")
        if not (name.endswith(".py") and function.isidentifier()):
            raise InputError(
                f'python is "{reference}"; expected a file and a function, as in "model.py:run".'
            )
        path = (folder / name).resolve()
        source = read_bytes(path, _MOST_MB)
        files = sorted(map(file_digest, imported_files(path, path.parent)))
        model = cls(path, function, source, digest(function, files))
        try:
            with chdir(path.parent):
                inspect.signature(model._load()).bind({}, None)
        except TypeError:
            raise InputError(
                f"{path}: {function} must take two arguments. Define it as "
                f"def {function}(inputs, rng), even if it uses no random numbers."
            ) from None
        return model

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A worker moves to the model's folder and imports it before any run is timed."""
        vars(self).update(state)
        with suppress(OSError):  # A worker on another machine need not see the folder.
            os.chdir(self.path.parent)
        self._load()

    def __call__(self, inputs: Mapping[str, float], rng: np.random.Generator) -> Mapping[Any, Any]:
        function = self._load()
        try:
            return function(inputs, rng)
        except Exception as error:
            if is_numerical(error):
                raise
            raise InputError(
                f"{_explain(error, self.path)}. The inputs were {dict(inputs)}. Correct the model; "
                "to fail just one run, raise tissuecast.RunFailed."
            ) from error

    def _load(self) -> Callable[..., Any]:
        module = _module(self.path, self.source)
        if not callable(function := getattr(module, self.function, None)):
            own = [
                name
                for name, value in vars(module).items()
                if inspect.isfunction(value) and value.__module__ == module.__name__
            ]
            raise InputError(
                f"{self.path} has no function {self.function}; it has {', '.join(own) or 'none'}."
            )
        return function


@lru_cache(maxsize=32)
def _module(path: Path, source: bytes) -> ModuleType:
    # Under a name of its own, the file hides no library, and no other study's model.py.
    module = ModuleType(f"tissuecast_model_{digest(str(path))}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module
    if str(path.parent) not in sys.path:
        sys.path.insert(0, str(path.parent))
    try:
        with redirect_stdout(sys.stderr):
            exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(
            f"{_explain(error, path)}. Correct the file, and put what it does as a script under "
            'if __name__ == "__main__".'
        ) from error
    return module


def _explain(error: BaseException, path: Path) -> str:
    """The error, at the last line of the user's file that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [f", line {frame.lineno}" for frame in frames if frame.filename == str(path)]
    return f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"
