from .model.deployment import Struts as Struts
from .model.endothelium import Endothelium as Endothelium
from .model.inhibition import NitricOxide as NitricOxide
from .model.lumen import Lumen as Lumen
from .model.restenosis import Restenosis as Restenosis
from .model.wall import Wall as Wall
