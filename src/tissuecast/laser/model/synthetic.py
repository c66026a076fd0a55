"""Synthetic thermal video: the 3-D solver, seen through a camera with blur, lag and noise."""

import math
from dataclasses import dataclass

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import require_room, require_seed, require_type, require_whole
from tissuecast.core.limits import Limit
from tissuecast.laser.model import schedule
from tissuecast.laser.model.camera import SATURATION_C, readings
from tissuecast.laser.model.conduction import Conduction
from tissuecast.laser.model.exposure import Exposure, require_exposure
from tissuecast.laser.model.solver import Problem
from tissuecast.laser.model.tissues import BASELINE_C, Optics, Tissue, as_tissue

MOST_VALUES = 250_000_000
_LIMITS = {
    "pixel_mm": Limit(1e-3, 20, "Give the width of a pixel on the tissue"),
    "noise_k": Limit(0, 50, "Give the standard deviation of a pixel's noise"),
    "blur_mm": Limit(0, 50, "Give the standard deviation of the lens's blur"),
    "lag_s": Limit(0, 10, "Give the detector's time constant"),
}
_CO2 = Optics(radius_mm=0.25, absorption_per_mm=86.0)


@dataclass(frozen=True)
class Camera:
    """A thermal camera. Its first pixel is at (0, 0), and `shape` is (rows, columns)."""

    shape: tuple[int, int] = (54, 63)
    pixel_mm: float = 0.177
    noise_k: float = 0.1
    blur_mm: float = 0.1
    lag_s: float = 0.008
    saturation_c: float | None = None

    def __post_init__(self) -> None:
        require_type("shape", self.shape, tuple | list, "(rows, columns)")
        require_whole("The length of shape", len(self.shape), 2, 2)
        if self.saturation_c is not None:
            SATURATION_C.require("saturation_c", self.saturation_c)
        for count in self.shape:
            require_whole("The number of rows or columns", count, 4, 4096)
        for name, limit in _LIMITS.items():
            limit.require(name, getattr(self, name))

    @property
    def centre(self) -> tuple[float, float]:
        """(x, y) of the middle of the view, in mm."""
        rows, columns = self.shape
        return self.pixel_mm * (columns - 1) / 2, self.pixel_mm * (rows - 1) / 2


def synthetic_recording(
    exposure: Exposure,
    times: ArrayLike,
    tissue: Tissue | str = "agar",
    optics: Optics = _CO2,
    camera: Camera = Camera(),
    *,
    baseline_c: float = 25.0,
    seed: int = 0,
    refine: float = 1.0,
) -> xr.DataArray:
    """A made-up recording over (time, y, x) in °C, like one from `read_recording`.

    A spot with no stated place is in the middle of the view. The camera sees the floor of a crater.
    """
    require_exposure(exposure)
    times = schedule.checked_times(times)
    require_type("camera", camera, Camera, "a Camera")
    require_seed(seed)
    BASELINE_C.require("baseline_c", baseline_c)
    require_room(
        MOST_VALUES, "Ask for fewer frames", frames=len(times), pixels=math.prod(camera.shape)
    )
    exposure = exposure.placed(camera.centre)
    y, x = (camera.pixel_mm * np.arange(count) for count in camera.shape)
    rng = np.random.default_rng(seed)
    video = rng.standard_normal((len(times), *camera.shape), np.float32)
    video *= camera.noise_k
    video += baseline_c
    if times[-1] > exposure.start_s:
        problem = Problem(exposure, as_tissue(tissue), optics, baseline_c, times, times[-1], refine)
        block = problem.start()
        modes = block if isinstance(block, Conduction) else Conduction(block.medium, block.grid)
        blur = camera.blur_mm**2 + camera.pixel_mm**2 / 12
        rows, columns = block.grid[1].view(y, blur), block.grid[2].view(x, blur)
        surfaces = (
            block.surface if block is modes else modes.to_modes(block.surface)
            for _ in problem.march(block)
        )
        for frame, seen in readings(surfaces, problem.steps, times, camera.lag_s):
            video[frame] += rows @ seen @ columns.T
    attrs = {"units": "°C", "pixel_mm": camera.pixel_mm, "source": "synthetic"}
    if camera.saturation_c is not None:
        np.minimum(video, camera.saturation_c, out=video)
        attrs["saturation_c"] = camera.saturation_c
    return xr.DataArray(video, {"time": times, "y": y, "x": x}, name="temperature", attrs=attrs)
