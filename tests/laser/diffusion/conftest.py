from functools import cache

import numpy as np
import pytest

from tissuecast import laser


class Bench:
    """A small camera over agar, and the models that are learned there."""

    shape = (24, 28)
    centre = laser.Camera(shape).centre
    optics = laser.Optics(0.25, 86.0)
    times = np.arange(50) / 50

    @classmethod
    def shot(cls, power_w=0.02):
        return laser.Exposure.spot(power_w, [(0.0, 0.6)])

    @classmethod
    def film(cls, exposure, seed=0, **camera):
        camera = laser.Camera(cls.shape, **camera)
        return laser.synthetic_recording(exposure, cls.times, camera=camera, seed=seed)

    @classmethod
    @cache
    def model(cls, power_w=0.02, method="auto"):
        return laser.learn([(cls.film(cls.shot(power_w)), cls.shot(power_w))], method)


@pytest.fixture
def bench():
    return Bench
