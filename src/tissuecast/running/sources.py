"""The user's own source files, which may change between one run and the next."""

import ast
import site
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def own_file(module: object) -> str | None:
    """The source file of `module`, unless it has none or is part of Python or of a library."""
    # Going round the module's own attribute look-up keeps a lazy module from loading.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    path = names.get("__file__")
    return path if isinstance(path, str) and not path.startswith(_INSTALLED) else None


def imported_files(script: Path, root: Path) -> set[Path]:
    """`script`, and the Python files under `root` that it imports, directly or not."""
    found, waiting = {script}, [script]
    while waiting:
        for name in _imports(waiting.pop(), root):
            for path in (name.parent / f"{name.name}.py", name / "__init__.py"):
                if path not in found and path.is_file():
                    found.add(path)
                    waiting.append(path)
    return found


def _imports(script: Path, root: Path) -> Iterator[Path]:
    """Where each module that `script` names would lie, less the suffix."""
    try:
        tree = ast.parse(script.read_bytes())
    except (SyntaxError, ValueError):  # A compiled module, or a solver's own dialect of Python.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (root.joinpath(*alias.name.split(".")) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = script.parents[node.level - 1] if node.level else root
            module = base.joinpath(*(node.module or "").split("."))
            yield module
            yield from (module / alias.name for alias in node.names)
