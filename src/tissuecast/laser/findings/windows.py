"""The part of a camera's view that an exposure heats."""

import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError
from tissuecast.laser.diffusion.samples import Sample
from tissuecast.laser.diffusion.tracking import Region
from tissuecast.laser.learned import LearnedModel
from tissuecast.laser.model.exposure import Exposure

_WHOLE_PIXELS = 128 * 160
_FAINTEST, _FAINTEST_K = 0.005, 0.2
"""A pixel warms if it rises by this share of the peak, or by this much."""
_MARGIN = 8


def heated_region(
    model: LearnedModel, exposure: Exposure, end_s: float, seen: Sample | None = None
) -> Region:
    """The rows and columns that warm by `end_s`, or were `seen` to. A small frame is kept whole."""
    whole = slice(None), slice(None)
    if len(model.y) * len(model.x) <= _WHOLE_PIXELS or end_s <= exposure.start_s:
        return whole
    lit = np.linspace(exposure.start_s, min(exposure.end_s, end_s), 12)
    frames = model.predict(exposure, np.unique([*lit, end_s]))["mean"].values
    rise = frames[1:] - frames[0]
    heated = (rise > min(_FAINTEST * rise.max(), _FAINTEST_K)).any(axis=0)
    if seen is not None:
        heated[np.ix_(model.y[:-1].searchsorted(seen.y), model.x[:-1].searchsorted(seen.x))] = True
    if not heated.any():
        return whole
    rows, columns = (
        slice(max(each.min() - _MARGIN, 0), each.max() + _MARGIN + 1) for each in heated.nonzero()
    )
    return rows, columns


def require_same_pixels(model: LearnedModel, video: xr.DataArray) -> None:
    sizes = model.pixel_mm, video.attrs.get("pixel_mm")
    if not np.isclose(sizes[0] or 0, sizes[1] or 0, rtol=1e-3):
        learned, given = (f"{each:g}" if each else "not given" for each in sizes)
        raise InputError(
            f"The recording's pixel_mm is {given}, and was {learned} when the model learned. "
            "A model holds for one camera at one distance."
        )
