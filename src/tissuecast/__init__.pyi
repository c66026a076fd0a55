from . import skin as skin
from .core.ensemble import Ensemble as Ensemble
from .core.errors import InputError as InputError
from .core.errors import RunFailed as RunFailed
from .core.simulator import Simulator as Simulator
from .core.space import Space as Space
from .running.runner import run as run
