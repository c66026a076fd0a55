"""Which of the imported modules are the user's own, and so may change."""

import site
import sysconfig
from types import ModuleType

_INSTALLED = (sysconfig.get_path("stdlib"), site.getusersitepackages(), *site.getsitepackages())


def own_file(module: object) -> str | None:
    """The source file of `module`, unless it has none or is part of Python or of a library."""
    # Going round the module's own attribute look-up keeps a lazy module from loading.
    names = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    path = names.get("__file__")
    return path if isinstance(path, str) and not path.startswith(_INSTALLED) else None
