"""The "diffusion" method: a fitted heat equation, which predicts exposures that it never saw."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core import archive
from tissuecast.laser.diffusion.posterior import NUDGE, Fit, moved
from tissuecast.laser.diffusion.samples import Sample
from tissuecast.laser.diffusion.tracking import DEPTHS_MM, Region, Tracker
from tissuecast.laser.learned import LearnedModel, shared_fields
from tissuecast.laser.model.effective import Constants, Course, Resolution
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.model.tissues import BOILING_C, Tissue

_NUMBERS = ("noise_k", "share", "hottest_c", "saturation_c")


@dataclass(frozen=True, kw_only=True, eq=False)
class DiffusionModel(LearnedModel):
    """Effective constants, their uncertainty, and the error that they leave.

    A prediction's variance is the sum of three: that which `covariance` gives it, noise_k², and
    share² × the pixel's rise × the frame's highest rise.

    Attributes:
        constants: With the first recording's place, clock and ambient temperature.
        covariance: Of the constants named in `free`, or of their logs if they are positive.
        spot: Where a spot with no stated place goes, in the exposure's coordinates.
        hottest_c: The highest temperature that it learned from.
        saturation_c: At which the camera clips; infinite if that is not known.
    """

    method: ClassVar[str] = "diffusion"
    constants: Constants
    free: tuple[str, ...]
    covariance: Array
    resolution: Resolution
    spot: Array
    noise_k: float
    hottest_c: float
    saturation_c: float
    share: float = 0.0

    @classmethod
    def of(cls, fit: Fit, video: xr.DataArray) -> "DiffusionModel":
        """The model of a fit whose first sample came from `video`."""
        first = fit.samples[0]
        middle = (first.exposure.extent[0] + first.exposure.extent[1]) / 2
        clipped = np.concatenate([sample.frames[sample.clipped] for sample in fit.samples])
        assert fit.covariance is not None
        return cls(
            y=video["y"].values.astype(float),
            x=video["x"].values.astype(float),
            pixel_mm=video.attrs.get("pixel_mm"),
            constants=Constants(*map(float, fit.constants[0])),
            free=tuple(fit.beliefs[0]),
            covariance=fit.covariance,
            resolution=fit.resolution,
            spot=middle,
            noise_k=first.noise_k,
            hottest_c=max(sample.peak_c for sample in fit.samples),
            saturation_c=float(clipped.min(initial=video.attrs.get("saturation_c", math.inf))),
        )

    def predict(self, exposure: Exposure, times: ArrayLike) -> xr.Dataset:
        times = self._times(times)
        shape = (len(times), len(self.y), len(self.x))
        mean = np.full(shape, self.constants.ambient_c, np.float32)
        sd = np.full(shape, math.hypot(self.noise_k, self.sd_of("ambient_c")), np.float32)
        for frame, rise, variance in self._frames(exposure, times):
            mean[frame] += rise
            sd[frame] = np.sqrt(variance + self.share**2 * _envelope(rise))
        prediction = self._prediction(times, mean, sd)
        if mean.max() > BOILING_C > self.hottest_c and self.constants.cap_c == math.inf:
            prediction.attrs["caution"] = (
                f"The prediction reaches {mean.max():.0f} °C, but the model saw nothing above "
                f"{self.hottest_c:.0f} °C. It does not know that wet tissue boils and ablates."
            )
        return prediction

    def tracker(
        self,
        tissue: Tissue | str | None = None,
        *,
        baseline_c: float | None = None,
        depths_mm: ArrayLike = DEPTHS_MM,
        region: Region | None = None,
    ) -> Tracker:
        """A fresh `Tracker`. With a tissue and its baseline it also follows depth and damage.

        Args:
            region: The rows and columns to follow, as slices, if not the whole frame.
        """
        return Tracker(self, tissue, baseline_c, depths_mm, region)

    def sd_of(self, name: str) -> float:
        """The standard deviation of a free constant, or of its log if it is positive."""
        return math.sqrt(self.covariance.diagonal()[self.free.index(name)])

    def least_share(self, sample: Sample, constants: Constants) -> float:
        """The `share` at which the 95% band holds 95% of the sample's heated pixels."""
        seen = replace(self, y=sample.y, x=sample.x, constants=constants)
        frames = np.full(sample.frames.shape, constants.ambient_c)
        variance, envelope = np.full(frames.shape, self.noise_k**2), np.zeros(frames.shape)
        for frame, rise, own in seen._frames(sample.exposure, sample.times):
            frames[frame] += rise
            variance[frame], envelope[frame] = own, _envelope(rise)
        heated = envelope > max(0.01 * envelope.max(), 1e-12)
        needed = ((sample.misfit(frames) / 1.96) ** 2 - variance)[heated] / envelope[heated]
        return math.sqrt(max(np.quantile(needed, 0.95), 0)) if heated.any() else 0.0

    def save(self, path: str | PathLike[str]) -> None:
        content = {name: getattr(self, name) for name in (*_NUMBERS, "free", "covariance", "spot")}
        content |= {"constants": self.constants._asdict(), "resolution": self.resolution._asdict()}
        archive.save(path, "laser diffusion model", self._shared_content() | content)

    def _frames(self, exposure: Exposure, times: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each heated frame's number, its rise, and its variance from the fit and the noise."""
        constants = self.constants
        end_s = times[-1] - constants.clock_s + 0.01 * self.resolution.first_s
        course = Course.of(exposure.placed(self.spot), end_s, constants, self.resolution)
        nudges = NUDGE * np.linalg.cholesky(self.covariance).T
        variants = [constants, *(moved(constants, self.free, nudge) for nudge in nudges)]
        ambient = nudges[:, self.free.index("ambient_c"), None, None]
        # A nudge to the clock must not change which frames are heated.
        first = int(times.searchsorted(max(c.clock_s for c in variants) + course.steps[0], "right"))
        runs: Sequence[Iterator[tuple[int, Array]]] = [
            course.frames(variant, times[first:], self.y, self.x) for variant in variants
        ]
        for (frame, rise), *nudged in zip(*runs, strict=True):
            changes = np.array([each for _, each in nudged]) - rise + ambient
            variance = np.einsum("kji,kji->ji", changes, changes) / NUDGE**2
            yield first + frame, rise, variance + self.noise_k**2


def restore(content: Mapping[str, Any]) -> DiffusionModel:
    return DiffusionModel(
        **shared_fields(content),
        **{name: content[name] for name in (*_NUMBERS, "covariance", "spot")},
        free=tuple(content["free"]),
        constants=Constants(**content["constants"]),
        resolution=Resolution(**content["resolution"]),
    )


def _envelope(rise: Array) -> Array:
    """What the model's own error scales with, squared: a misplaced spot errs most on its flanks."""
    return np.abs(rise) * max(rise.max(), 0)
