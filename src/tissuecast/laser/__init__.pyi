from .learned import LearnedModel as LearnedModel
from .model.exposure import Exposure as Exposure
