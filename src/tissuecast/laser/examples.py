"""Small synthetic recordings, made by the solver from the exposures that ship as examples."""

from importlib.resources import files

import numpy as np

from tissuecast.core.errors import InputError
from tissuecast.core.files import Upload
from tissuecast.laser.learned import Pair
from tissuecast.laser.model.exposure import Exposure
from tissuecast.laser.model.synthetic import Camera, synthetic_recording
from tissuecast.laser.model.tissues import Optics

# Each recording's exposure, its frames, and the frames a second.
EXAMPLES = {
    "spot": ("spot.csv", 101, 50),
    "pulses": ("pulses.csv", 101, 50),
    "scan": ("scan.csv", 131, 100),
    "scan-again": ("scan.csv", 131, 100),
}
_LABEL = (
    "This recording is synthetic: a simulated CO₂ laser on chicken at 25 °C, not a measurement."
)


def example(name: str = "spot") -> Pair:
    """A synthetic recording and its exposure: "spot", "pulses", "scan" or "scan-again"."""
    if not isinstance(name, str) or name not in EXAMPLES:
        raise InputError(f"The example is {name!r}; expected one of {', '.join(EXAMPLES)}.")
    table, frames, rate_hz = EXAMPLES[name]
    shipped = files("tissuecast") / "examples" / "laser" / table
    exposure = Exposure.from_table(Upload(table, shipped.read_bytes()))
    video = synthetic_recording(
        exposure,
        np.arange(frames) / rate_hz,
        "chicken",
        Optics.in_water(radius_mm=0.4, wavelength_um=10.6),
        Camera(shape=(41, 48)),
        baseline_c=25.0,
        seed=list(EXAMPLES).index(name),
    )
    return video.assign_attrs(source=f"synthetic-{name}", notes=_LABEL), exposure
