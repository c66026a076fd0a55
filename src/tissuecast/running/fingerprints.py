"""A short hash by which a store knows its simulator."""

import ast
import copyreg
import hashlib
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from tissuecast.running.sources import imported_files, own_file

_DEEPEST = 40


def digest(*parts: Any) -> str:
    """Twelve hexadecimal digits that stand for `parts`, which JSON can write."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:12]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def source_of(module: ModuleType) -> Any:
    """What stands for a module in a fingerprint: the user's files, or a library's name."""
    return sorted(map(file_digest, _files(module))) or module.__name__


def code_digest(paths: Iterable[Path]) -> str:
    """Changes with the code in these Python files, but not with comments, docstrings or layout."""
    trees = [ast.parse(path.read_bytes()) for path in paths]
    for node in (node for tree in trees for node in ast.walk(tree)):
        if isinstance(body := getattr(node, "body", None), list):
            body[:] = [each for each in body if not _is_text(each)]
    return digest(*map(ast.unparse, trees))


def _is_text(statement: ast.stmt) -> bool:
    return isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)


def fingerprint(simulator: object, source: Callable[[ModuleType], Any] = source_of) -> str:
    """Changes with the simulator's code, and with the values bound to it.

    Code in one of the user's modules counts as that source file and those of the user's modules
    that it imports. Code in a script or notebook counts as itself and the globals that it names,
    so that the lines round it may change. Libraries count by name.
    """
    return digest(_Walk(source).describe(simulator))


class _Walk:
    def __init__(self, source: Callable[[ModuleType], Any]) -> None:
        self._source = source
        self._above: list[int] = []
        self._known: dict[int, tuple[object, str]] = {}

    def describe(self, value: Any) -> Any:
        if value is None or isinstance(value, bool | int | float | complex | str):
            return repr(value)
        if id(value) in self._above or len(self._above) > _DEEPEST:
            return "..."
        if id(value) not in self._known:
            self._above.append(id(value))
            # Holding the value keeps its id from passing to another.
            self._known[id(value)] = value, digest(self._parts(value))
            self._above.pop()
        return self._known[id(value)][1]

    def _parts(self, value: Any) -> Any:
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return [str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()]
        if isinstance(value, bytes):
            return hashlib.sha256(value).hexdigest()
        if type(value) in (list, tuple):
            return [self.describe(item) for item in value]
        if type(value) is dict:
            return [self.describe(item) for pair in value.items() for item in pair]
        if isinstance(value, Set):
            return sorted(_Walk(self._source).describe(item) for item in value)
        if isinstance(value, CodeType):
            return self.describe((value.co_code, value.co_consts, value.co_names))
        if isinstance(value, ModuleType):
            return self._source(value)
        if isinstance(value, FunctionType | type):
            return self._definition(value)
        if hasattr(type(value), "py_func") or "py_func" in getattr(value, "__dict__", ()):
            return self.describe(value.py_func)  # Numba's own state holds a random number.
        return self._state(value)

    def _definition(self, value: FunctionType | type) -> Any:
        parts: list[Any] = [value.__qualname__]
        module = sys.modules.get(value.__module__)
        in_file = module is not None and value.__module__ != "__main__"
        if in_file:
            parts.append(module)
        if isinstance(value, FunctionType):
            for cell in value.__closure__ or ():
                with suppress(ValueError):  # An empty cell.
                    parts.append(cell.cell_contents)
            parts += [value.__defaults__, value.__kwdefaults__, value.__code__]
            if not in_file:
                parts += [value.__globals__.get(name) for name in _global_names(value.__code__)]
        elif not in_file:
            # From Python 3.14 annotations are a function, which holds the class's line number.
            members = [pair for pair in vars(value).items() if pair[0] != "__annotate_func__"]
            parts += [value.__bases__]
            parts += [v for name, v in members if callable(v) or not name.startswith("__")]
        return self.describe(parts)

    def _state(self, value: Any) -> Any:
        """What pickle would keep of an object."""
        if isinstance(value, property):
            return self.describe(value.fget)
        if isinstance(value, staticmethod | classmethod):
            return self.describe(value.__func__)
        try:
            reducer = copyreg.dispatch_table.get(type(value))
            reduced = reducer(value) if reducer else value.__reduce_ex__(4)
        except Exception:  # Such as an open file or a lock, which holds no parameter.
            return self.describe(dict(value) if isinstance(value, Mapping) else type(value))
        if isinstance(reduced, str):
            return self.describe((reduced, getattr(value, "__wrapped__", None)))
        return self.describe([list(p) if isinstance(p, Iterator) else p for p in reduced])


def _global_names(code: CodeType) -> list[str]:
    inner = [_global_names(const) for const in code.co_consts if isinstance(const, CodeType)]
    return sorted(set(code.co_names).union(*inner))


def _files(module: ModuleType) -> set[Path]:
    """The source of `module` and of the user's modules that it imports, directly or not."""
    path = own_file(module)
    if path is None or not Path(path).is_file():
        return set()
    root = Path(path).parents[module.__name__.count(".") + (Path(path).stem == "__init__")]
    return imported_files(Path(path), root)
