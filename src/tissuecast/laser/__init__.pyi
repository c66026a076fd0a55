from .learned import LearnedModel as LearnedModel
from .model.exposure import Exposure as Exposure
from .recordings.reading import RecordingWarning as RecordingWarning
from .recordings.reading import read_recording as read_recording
