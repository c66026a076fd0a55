from .model.expanders import Crescent as Crescent
from .model.expanders import Expander as Expander
from .model.expanders import Rectangle as Rectangle
from .model.expanders import Round as Round
from .model.protocol import Protocol as Protocol
from .model.tissue import Skin as Skin
