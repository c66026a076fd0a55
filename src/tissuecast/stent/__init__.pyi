from .model.lumen import Lumen as Lumen
