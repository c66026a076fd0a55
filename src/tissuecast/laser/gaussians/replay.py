"""What the two models that replay Gaussians share.

They know the laser only as on or off, and the temperature only as a rise over a level ambient.
"""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core.errors import InputError
from tissuecast.laser.learned import LearnedModel, Pair, shared_fields
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.recordings.video import as_video, frames_per_block

MOST_RECORDINGS = 50
_NEAR_BOILING_C = 80.0
"""A camera that sees this has probably seen boiling, since it averages over a pixel."""
_FRAMES_OF_AMBIENT = 10


class Bursts(NamedTuple):
    """When the laser is on, as a camera can tell: gaps shorter than a frame do not count."""

    starts: Array
    ends: Array
    mean_power_w: float

    @classmethod
    def of(cls, exposure: Exposure, frame_s: float) -> "Bursts":
        starts, ends = exposure.starts_s, exposure.starts_s + exposure.lengths_s
        gaps = starts[1:] - ends[:-1] >= frame_s * (1 - 1e-9)
        starts, ends = starts[np.r_[True, gaps]], ends[np.r_[gaps, True]]
        return cls(starts, ends, float(exposure.energy_j() / (ends - starts).sum()))

    def time_on(self, times: Array) -> Array:
        """The seconds for which the laser has been on by each time."""
        total = np.cumsum(self.ends - self.starts)
        sums = np.column_stack([np.r_[0, total[:-1]], total])
        return np.interp(times, np.column_stack([self.starts, self.ends]).ravel(), sums.ravel())

    def time_off(self, times: Array) -> Array:
        """The seconds since the laser was last on: 0 while it is, and NaN until it first is."""
        burst = self.starts.searchsorted(times) - 1
        since = (times - self.ends[burst]).round(9)
        return np.where(burst < 0, np.nan, np.maximum(since, 0))


def frame_interval(video: xr.DataArray) -> float:
    times = video["time"].values
    return float(np.median(np.diff(times))) if len(times) > 1 else 0.0


def ambient_of(video: xr.DataArray, exposure: Exposure) -> float:
    """The median of the last frames before the laser, or else of the first frame's border."""
    if before := int(video["time"].values.searchsorted(exposure.start_s, side="right")):
        return float(np.nanmedian(video[max(before - _FRAMES_OF_AMBIENT, 0) : before].values))
    first = video[0].values
    return float(np.nanmedian(np.concatenate([first[0], first[-1], first[:, 0], first[:, -1]])))


def checked_pairs(pairs: Sequence[Pair]) -> list[Pair]:
    """`pairs`, each with frames after its laser starts, and all of one size of pixel."""
    if not (
        isinstance(pairs, Sequence)
        and 1 <= len(pairs) <= MOST_RECORDINGS
        and all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs)
    ):
        raise InputError(
            f"Expected a list of 1 to {MOST_RECORDINGS} pairs, as in learn([(video, exposure)])."
        )
    checked = [(as_video(video), exposure) for video, exposure in pairs]
    for video, exposure in checked:
        require_exposure(exposure)
        first, last = video["time"].values[[0, -1]]
        if last <= exposure.start_s or exposure.end_s < first - max(last - first, 1.0):
            raise InputError(
                f"The exposure ({exposure.start_s:g} to {exposure.end_s:g} s) does not overlap the "
                f"video ({first:g} to {last:g} s). Give its times on the video's clock."
            )
    if len({video.attrs.get("pixel_mm") for video, _ in checked}) != 1:
        raise InputError("The recordings differ in pixel_mm; expected one camera at one distance.")
    return checked


def power_factor(power_w: Any, learned_w: Any, linear: bool) -> Any:
    """Below boiling the rise is in proportion to the power. Above, only a replay is possible."""
    return power_w / learned_w if linear else np.ones_like(power_w / learned_w)


@dataclass(frozen=True, kw_only=True, eq=False)
class ReplayModel(LearnedModel):
    """A model that gives the rise over `ambient_c`.

    Attributes:
        frame_s: The time between the frames that it learned from.
        power_w: Their laser's mean power while on.
        linear: Whether they stayed below boiling, so that the rise can be scaled with power.
        floor_k, share: Its error on those frames was sqrt(floor_k² + (share · rise)²). That is the
            `sd` of a prediction, which is too small for an exposure unlike theirs.
    """

    ambient_c: float
    frame_s: float
    power_w: float
    linear: bool
    floor_k: float = 0.0
    share: float = 0.0

    @abstractmethod
    def rise(self, exposure: Exposure, times: Array, y: Array, x: Array) -> Array:
        """The rise in K over (time, y, x)."""

    @property
    def start_c(self) -> float:
        return self.ambient_c

    def starting_from(self, start_c: float) -> Self:
        return replace(self, ambient_c=float(start_c))

    def predict(self, exposure: Exposure, times: ArrayLike) -> xr.Dataset:
        require_exposure(exposure)
        times = self._times(times)
        ratio = Bursts.of(exposure, self.frame_s).mean_power_w / self.power_w
        # Where the rise cannot be scaled, the truth lies between the replay and the scaled one.
        share = np.hypot(self.share, 0 if self.linear else (ratio - 1) / 2)
        mean, sd = np.empty((2, len(times), len(self.y), len(self.x)), np.float32)
        step = frames_per_block(mean.shape)
        for start in range(0, len(times), step):
            some = slice(start, start + step)
            rise = self.rise(exposure, times[some], self.y, self.x)
            mean[some], sd[some] = self.ambient_c + rise, np.hypot(self.floor_k, share * rise)
        return self._prediction(times, mean, sd, saw_boiling=not self.linear)

    def _replay_content(self) -> dict[str, Any]:
        return self._shared_content() | {name: getattr(self, name) for name in _REPLAY_FIELDS}


_REPLAY_FIELDS = ("ambient_c", "frame_s", "power_w", "linear", "floor_k", "share")


def replay_fields(content: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of `ReplayModel` in an archive's content."""
    return shared_fields(content) | {name: content[name] for name in _REPLAY_FIELDS}


def first_fields(pairs: Sequence[Pair], hottest_c: float) -> dict[str, Any]:
    """The arguments of `ReplayModel` for the camera and laser of the first pair."""
    video, exposure = pairs[0]
    frame_s, linear = frame_interval(video), bool(hottest_c < _NEAR_BOILING_C)
    unscaled = (
        f"The recording reaches {hottest_c:.0f} °C, at or near boiling, so another power is "
        "replayed at the same temperatures, with a wider band."
    )
    return {
        "y": video["y"].values.astype(float),
        "x": video["x"].values.astype(float),
        "pixel_mm": video.attrs.get("pixel_mm"),
        "notes": () if linear else (unscaled,),
        "ambient_c": ambient_of(video, exposure),
        "frame_s": frame_s,
        "power_w": Bursts.of(exposure, frame_s).mean_power_w,
        "linear": linear,
    }


def spread(model: ReplayModel, pairs: Sequence[Pair], most_frames: int = 40) -> dict[str, Any]:
    """`floor_k` and `share`, from a sample of the frames that `model` learned from."""
    rises, errors = [], []
    for video, exposure in pairs:
        lit = np.flatnonzero(video["time"].values > exposure.start_s)
        some = video[lit[:: len(lit) // most_frames + 1]]
        rise = model.rise(exposure, *(some[name].values.astype(float) for name in some.dims))
        error = some.values - ambient_of(video, exposure) - rise
        near = (rise.max(axis=0) >= 1e-3 * rise.max()) & np.isfinite(error)
        rises.append(rise[near])
        errors.append(error[near])
    rise, error = np.concatenate(rises), np.concatenate(errors)
    hot = rise > np.quantile(rise, 0.9)
    floor = float(np.sqrt(np.mean(error[~hot] ** 2)))
    excess = np.sum(error[hot] ** 2 - floor**2) / np.sum(rise[hot] ** 2) if hot.any() else 0.0
    return {"floor_k": floor, "share": float(np.sqrt(max(excess, 0)))}
