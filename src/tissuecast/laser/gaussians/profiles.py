"""Sums of Gaussians, fitted to the temperature along an incision."""

import numpy as np
import pandas as pd
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError, require_room, require_whole
from tissuecast.laser.gaussians import kernels
from tissuecast.laser.gaussians.kernels import Array
from tissuecast.laser.gaussians.log_fit import frame_errors
from tissuecast.laser.model.arrays import as_numbers

MOST_GAUSSIANS = 12
MOST_VALUES = 25_000_000
_FAINTEST = 1e-3
"""Of the highest Gaussian in a sum: below this a Gaussian's place and width mean nothing."""


def fit_profiles(rise: ArrayLike, gaussians: int = 4, *, s: ArrayLike | None = None) -> xr.Dataset:
    """Fit rise = Σ amplitude·exp(-(s - centre)²/2σ²) to each profile, starting from the last's fit.

    Args:
        rise: Over the ambient, in K: one profile, or one in each row. NaN is ignored.
        s: The evenly spaced places of the columns; by default 0, 1, 2 and so on.

    Returns:
        `amplitude`, `centre` and `sigma` over (time, gaussian), in order of centre; `fitted` over
        (time, s); and over time `mse`, `nmse` and `degenerate`: whether some Gaussian has vanished
        or rests on a single point, so that fewer would do.
    """
    require_gaussians(gaussians)
    rise = as_numbers("rise", rise)
    require_room(MOST_VALUES, "Fit fewer profiles in each call", temperatures=rise.size)
    profiles = np.array(rise, ndmin=2, order="C")
    places = np.arange(profiles.shape[-1], dtype=float) if s is None else as_numbers("s", s)
    fits = profiles.ndim == 2 and len(profiles) and places.shape == profiles.shape[1:]
    if not fits or len(places) < 3 * gaussians:
        raise InputError(
            f"The profiles have the shape {profiles.shape}; expected a row for each, with a value "
            f"for each s, and {3 * gaussians} or more of those for {gaussians} Gaussians."
        )
    step = places[1] - places[0]
    if not (step > 0 and np.ptp(np.diff(places)) < 1e-3 * step):
        raise InputError("s must rise in equal steps.")
    profiles[np.isinf(profiles)] = np.nan
    terms = np.empty((len(profiles), gaussians, 3))
    kernels.fit_sums(profiles, terms.reshape(len(profiles), -1))
    terms = np.take_along_axis(terms, terms[:, :, 1:2].argsort(axis=1), axis=1)
    amplitude, centre, sigma = terms[..., 0], places[0] + step * terms[..., 1], step * terms[..., 2]
    fitted = np.zeros(profiles.shape)
    for g in range(gaussians):
        fitted += amplitude[:, g, None] * bells(places, centre[:, g], sigma[:, g])
    mse, nmse = frame_errors(profiles, fitted)
    faint = amplitude <= _FAINTEST * amplitude.max(axis=1, keepdims=True)
    by_gaussian = ("time", "gaussian")
    return xr.Dataset(
        {
            "amplitude": (by_gaussian, amplitude),
            "centre": (by_gaussian, centre),
            "sigma": (by_gaussian, sigma),
            "fitted": (("time", "s"), fitted),
            "mse": ("time", mse),
            "nmse": ("time", nmse),
            "degenerate": ("time", (faint | (sigma < 1.5 * kernels.NARROWEST * step)).any(axis=1)),
        },
        {"s": places},
    )


def require_gaussians(gaussians: object) -> None:
    require_whole("gaussians", gaussians, 1, MOST_GAUSSIANS)


def bells(s: Array, centre: Array, sigma: Array) -> Array:
    """Gaussians of height 1, with `s` along a new last axis."""
    return np.exp(-0.5 * ((s - centre[..., None]) / sigma[..., None]) ** 2)


def error_statistics(mse: ArrayLike) -> pd.Series:
    """How the mean square error, in K², varies over frames; and the mean and worst RMSE in K."""
    errors = pd.Series(np.asarray(mse, float))
    return pd.Series(
        {
            "max": errors.max(),
            "min": errors.min(),
            "mean": errors.mean(),
            "median": errors.median(),
            "iqr": errors.quantile(0.75) - errors.quantile(0.25),
            "rmse": errors.mean() ** 0.5,
            "rmse_max": errors.max() ** 0.5,
        }
    )
