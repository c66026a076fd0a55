"""The "spot" method: one Gaussian, whose parameters follow first-order dynamics."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from tissuecast.core import archive
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.gaussians import replay
from tissuecast.laser.gaussians.dynamics import PHASES, Dynamics, Series, step_phases
from tissuecast.laser.gaussians.log_fit import (
    ALPHA,
    around_spot,
    fit_log_spots,
    frame_errors,
    surfaces,
    to_alpha,
)
from tissuecast.laser.gaussians.replay import Bursts, ReplayModel
from tissuecast.laser.gaussians.spots import fit_spots, spots_of
from tissuecast.laser.learned import Pair
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.recordings.video import blocks


@dataclass(frozen=True, kw_only=True, eq=False)
class SpotModel(ReplayModel):
    """α rolled forward from its first value, about the beam's place.

    Attributes:
        centre: Where the spot was seen, (x, y).
        offset: From the exposure's stated place to there.
    """

    method: ClassVar[str] = "spot"
    dynamics: Dynamics
    centre: Array
    offset: Array

    @property
    def constants(self) -> xr.Dataset:
        """`c1` and `c0` of α(k+1) = c1·α(k) + c0, over (phase, term), at a step of `frame_s`."""
        c1, c0 = self.dynamics.constants(self.frame_s)
        dims = ("phase", "term")
        coords = {"phase": list(PHASES), "term": list(ALPHA)}
        return xr.Dataset({"c1": (dims, c1), "c0": (dims, c0)}, coords, {"frame_s": self.frame_s})

    def rise(self, exposure: Exposure, times: Array, y: Array, x: Array) -> Array:
        bursts = Bursts.of(exposure, self.frame_s)
        alpha = self.dynamics.roll(times, bursts)
        if np.isnan(alpha).any():
            raise InputError(
                'This "spot" model saw too little cooling to predict any. Learn from a recording '
                'that goes on after the laser stops, or with method="diffusion".'
            )
        alpha[:, 3:] = np.minimum(alpha[:, 3:], 0)
        places = np.tile(self.centre, (len(times), 1))
        if exposure.path is not None:
            places = exposure.position(times - np.nan_to_num(bursts.time_off(times))) + self.offset
        # Until the first frame that it saw, the rise is taken to grow in step with the energy.
        grown = np.minimum(bursts.time_on(times) / self.dynamics.first_s, 1)
        scale = grown * replay.power_factor(bursts.mean_power_w, self.power_w, self.linear)
        return scale[:, None, None] * surfaces(alpha, y - places[:, 1:], x - places[:, :1])

    def save(self, path: str | PathLike[str]) -> None:
        content = {"dynamics": asdict(self.dynamics), "centre": self.centre, "offset": self.offset}
        archive.save(path, "laser spot model", self._replay_content() | content)


def restore(content: Mapping[str, Any]) -> SpotModel:
    places = {name: content[name] for name in ("centre", "offset")}
    dynamics = Dynamics(**content["dynamics"])
    return SpotModel(**replay.replay_fields(content), **places, dynamics=dynamics)


def learn_spot(pairs: Sequence[Pair], *, progress: Progress = silent) -> SpotModel:
    """Learn the heating and cooling of a still spot from recordings of it."""
    pairs = _still(pairs)
    spots = [fit_spots(video, progress=progress) for video, _ in pairs]
    fields = replay.first_fields(pairs, max(float(each["peak"].max()) for each in spots))
    series, near, centres = [], [], []
    for (video, exposure), found in zip(pairs, spots, strict=True):
        ambient = replay.ambient_of(video, exposure)
        fits = fit_log_spots(video, ambient_c=ambient, spots=found, progress=progress)
        alpha, bursts = fits["alpha"].values, Bursts.of(exposure, fields["frame_s"])
        factor = replay.power_factor(bursts.mean_power_w, fields["power_w"], fields["linear"])
        alpha[:, 0] -= np.log(factor)
        series.append(Series(video["time"].values, alpha, fits["theta"].values[:, 0], bursts))
        centres.append(fits.attrs["centre"])
        near.append(
            (around_spot(video, found)[0], replace(exposure, path=None).placed(centres[-1]))
        )
    dynamics = Dynamics.learn(series)
    model = SpotModel(**fields, dynamics=dynamics, centre=centres[0], offset=np.zeros(2))
    # A phase with too few frames to learn has none to be judged on either.
    known = [np.isfinite(dynamics.roll(times, bursts)[:, 0]) for times, _, _, bursts in series]
    judged = [(video[mask], exposure) for (video, exposure), mask in zip(near, known, strict=True)]
    stated = pairs[0][1].placed(centres[0]).position(0.0)
    return replace(model, offset=centres[0] - stated, **replay.spread(model, judged))


def spot_dynamics(
    video: xr.DataArray,
    exposure: Exposure,
    *,
    spots: xr.Dataset | None = None,
    progress: Progress = silent,
) -> xr.Dataset:
    """The log-linear fits of one recording, and their dynamics written both in α and in θ.

    Returns:
        What `fit_log_spots` gives, and for each of `alpha` and `theta`: `*_c1` and `*_c0` over
        phase; `*_rolled`, the parameters rolled forward from the first; and `*_rolled_rmse` and
        `*_rolled_nmse`, the error of the frames that those make. `step` is the phase that the
        step from each frame to the next was counted in, or "".
    """
    ((video, exposure),) = _still([(video, exposure)])
    spots = spots_of(video, spots, progress)
    ambient, frame_s = replay.ambient_of(video, exposure), replay.frame_interval(video)
    result = fit_log_spots(video, ambient_c=ambient, spots=spots, progress=progress)
    times, bursts = video["time"].values, Bursts.of(exposure, frame_s)
    rolled = {}
    for way in ("alpha", "theta"):
        dims = result[way].dims
        series = Series(times, result[way].values, result["theta"].values[:, 0], bursts)
        dynamics = Dynamics.learn([series])
        values = dynamics.roll(times, bursts)
        values[bursts.time_on(times) < dynamics.first_s] = np.nan
        c1, c0 = dynamics.constants(frame_s)
        result[f"{way}_rolled"] = dims, values
        result[f"{way}_c1"], result[f"{way}_c0"] = (
            (("phase", dims[1]), c1),
            (("phase", dims[1]), c0),
        )
        with np.errstate(invalid="ignore"):
            rolled[way] = values if way == "alpha" else to_alpha(values)

    near, centre = around_spot(video, spots)
    y, x = near["y"].values - centre[1], near["x"].values - centre[0]
    errors = {way: np.empty((2, len(times))) for way in rolled}
    for frames, block in blocks(near):
        for way, alpha in rolled.items():
            errors[way][:, frames] = frame_errors(block, ambient + surfaces(alpha[frames], y, x))
    for way, (mse, nmse) in errors.items():
        result[f"{way}_rolled_rmse"] = "time", np.sqrt(mse), {"units": "K"}
        result[f"{way}_rolled_nmse"] = "time", nmse
    result["step"] = "time", step_phases(series)
    return result.assign_coords(phase=list(PHASES)).assign_attrs(frame_s=frame_s)


def _still(pairs: Sequence[Pair]) -> list[Pair]:
    pairs = replay.checked_pairs(pairs)
    if any(exposure.moves for _, exposure in pairs):
        raise InputError('The "spot" method learns from a still beam. Use "scan" or "diffusion".')
    return pairs
