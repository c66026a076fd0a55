from . import skin as skin
from .core.errors import InputError as InputError
from .core.errors import RunFailed as RunFailed
