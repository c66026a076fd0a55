"""The "diffusion" method: a fitted heat equation, which predicts exposures that it never saw."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
import xarray as xr
from numpy.typing import ArrayLike

from tissuecast.core import archive
from tissuecast.laser.diffusion.band import Errors, Misfit
from tissuecast.laser.diffusion.posterior import NUDGE, Fit, moved
from tissuecast.laser.diffusion.samples import Sample
from tissuecast.laser.diffusion.tracking import DEPTHS_MM, Region, Tracker
from tissuecast.laser.learned import LearnedModel, shared_fields
from tissuecast.laser.model.camera import SATURATION_C
from tissuecast.laser.model.effective import Constants, Course, Resolution
from tissuecast.laser.model.exposure import Array, Exposure, require_exposure
from tissuecast.laser.model.tissues import BOILING_C, DRY_C, Tissue

_CRATER_SHARE = 0.2
"""About the misfit that a model with a cap leaves in a video of ablation."""
_NUMBERS = ("noise_k", "hottest_c", "saturation_c")


@dataclass(frozen=True, kw_only=True, eq=False)
class DiffusionModel(LearnedModel):
    """Effective constants, their uncertainty, and the error that they leave.

    A prediction's variance is the sum of that which `covariance` gives it, noise_k², that of
    `misfit` and, unless it boils, the square of the change that a finer grid makes.

    Attributes:
        constants: With the first recording's clock and ambient temperature, and the offset in place
            of the first whose exposure states a place.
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
    misfit: Misfit

    @classmethod
    def of(cls, fit: Fit, video: xr.DataArray) -> "DiffusionModel":
        """The model of a fit whose first sample came from `video`."""
        first = fit.samples[0]
        offsets = [np.array([own.x, own.y]) for own in fit.constants]
        stated = [
            o for o, s in zip(offsets, fit.samples, strict=True) if s.exposure.path is not None
        ]
        offset = stated[0] if stated else np.zeros(2)
        middle = np.mean(first.exposure.extent, axis=0) + offsets[0] - offset
        clipped = np.concatenate([sample.frames[sample.clipped] for sample in fit.samples])
        spans = [
            float(sample.times[-1] - own.clock_s - sample.exposure.start_s)
            for sample, own in zip(fit.samples, fit.constants, strict=True)
        ]
        powers = [sample.exposure.power_w for sample in fit.samples]
        boils = fit.constants[0].cap_c < math.inf
        assert fit.covariance is not None
        return cls(
            y=video["y"].values.astype(float),
            x=video["x"].values.astype(float),
            pixel_mm=video.attrs.get("pixel_mm"),
            constants=Constants(*map(float, fit.constants[0]._replace(x=offset[0], y=offset[1]))),
            free=tuple(fit.beliefs[0]),
            covariance=fit.covariance,
            resolution=fit.resolution,
            spot=middle,
            noise_k=first.noise_k,
            hottest_c=max(sample.peak_c for sample in fit.samples),
            saturation_c=float(clipped.min(initial=video.attrs.get("saturation_c", math.inf))),
            misfit=Misfit(max(spans), *((min(powers), max(powers)) if boils else ())),
        )

    @property
    def share(self) -> float:
        """The model's own error, as a share of the highest rise."""
        return self.misfit.share

    @property
    def boils_c(self) -> float:
        """Its cap, or else 100 °C; infinite for a material that was seen to pass that by far."""
        return min(self.constants.cap_c, BOILING_C if self.hottest_c <= DRY_C else math.inf)

    @property
    def start_c(self) -> float:
        return self.constants.ambient_c

    def starting_from(self, start_c: float) -> Self:
        return replace(self, constants=self.constants._replace(ambient_c=float(start_c)))

    def capped(self, exposure: Exposure) -> Self:
        """This model, which never saw boiling, for an exposure that boils a wet tissue."""
        return replace(
            self,
            constants=self.constants._replace(cap_c=BOILING_C),
            resolution=self.resolution.boiling(self.constants.diffusivity, exposure.duration_s),
            misfit=self.misfit._replace(share=max(self.share, _CRATER_SHARE)),
        )

    def predict(self, exposure: Exposure, times: ArrayLike) -> xr.Dataset:
        times = self._times(times)
        shape = (len(times), len(self.y), len(self.x))
        mean = np.full(shape, self.constants.ambient_c, np.float32)
        unheated = math.hypot(self.noise_k, self.sd_of("ambient_c"), self.misfit.floor_k)
        sd = np.full(shape, unheated, np.float32)
        course = self._course(exposure, times)
        stretch, pixel = self._stretch(exposure, times), self._pixel
        rows, columns = course.reach(self.constants, self.y, self.x)
        # A surface that boils lies between its baseline and its cap.
        widest = (self.constants.cap_c - self.constants.ambient_c) / 2
        near = replace(self, y=self.y[rows], x=self.x[columns])
        for frame, rise, variance in near._frames(course, times):
            mean[frame, rows, columns] += rise
            variance += self.misfit.variance(rise, pixel, stretch[frame])
            sd[frame, rows, columns] = np.minimum(np.sqrt(variance), widest)
        if self.constants.cap_c == math.inf:
            # The constants make up for the grid only at the pace of the exposures that were seen.
            finer = replace(self, resolution=self.resolution.finer())._course(exposure, times)
            for frame, rise in finer.frames([self.constants], times, near.y, near.x)[0]:
                at = frame, rows, columns
                sd[at] = np.hypot(sd[at], self.constants.ambient_c + rise - mean[at])
        saw_boiling = self.hottest_c >= BOILING_C or self.constants.cap_c < math.inf
        prediction = self._prediction(times, mean, sd, saw_boiling)
        low, high = np.add(course.exposure.extent, (self.constants.x, self.constants.y))
        if (high < (self.x[0], self.y[0])).any() or (low > (self.x[-1], self.y[-1])).any():
            prediction.attrs["caution"] = (
                "The beam is outside the camera's view. Give its place in the recording's "
                "coordinates, which count from the first pixel."
            )
        return prediction

    def tracker(
        self,
        tissue: Tissue | str | None = None,
        *,
        baseline_c: float | None = None,
        depths_mm: ArrayLike = DEPTHS_MM,
        region: Region | None = None,
        saturation_c: float | None = None,
    ) -> Tracker:
        """A fresh `Tracker`. With a tissue and its baseline it also follows depth and damage.

        Args:
            region: The rows and columns to follow, as slices, if not the whole frame.
            saturation_c: Where the camera clips, if the recording neither said nor showed it.
        """
        model = self
        if saturation_c is not None:
            SATURATION_C.require("saturation_c", saturation_c)
            model = replace(self, saturation_c=saturation_c)
        return Tracker(model, tissue, baseline_c, depths_mm, region)

    def physical(self) -> "DiffusionModel":
        return self

    def sd_of(self, name: str) -> float:
        """The standard deviation of a free constant, or of its log if it is positive."""
        return math.sqrt(self.covariance.diagonal()[self.free.index(name)])

    def factor_of(self, names: Sequence[str]) -> Array:
        """The Cholesky factor of the covariance of some free constants."""
        rows = [self.free.index(name) for name in names]
        return np.asarray(np.linalg.cholesky(self.covariance[np.ix_(rows, rows)]), float)

    def errors_on(self, samples: Sequence[Sample], constants: Sequence[Constants]) -> Errors:
        """Of each sample's heated frames, given its own constants."""
        parts = [Errors(np.empty((3, 0)), np.empty(0), np.empty(0))]
        for sample, own in zip(samples, constants, strict=True):
            seen = replace(self, y=sample.y, x=sample.x, constants=own, spot=np.zeros(2))
            stretch = seen._stretch(sample.exposure, sample.times)
            course = seen._course(sample.exposure, sample.times)
            for frame, rise, variance in seen._frames(course, sample.times):
                error = sample.misfit(own.ambient_c + rise, frame)
                kept = error != 0
                terms = self.misfit.terms(rise, seen._pixel, stretch[frame])
                parts.append(Errors(terms[:, kept], variance[kept], error[kept] ** 2))
        return Errors(*map(np.hstack, zip(*parts, strict=True)))

    def save(self, path: str | PathLike[str]) -> None:
        archive.save(path, "laser diffusion model", self.content())

    def content(self) -> dict[str, Any]:
        """What `restore` makes this model from."""
        content = {name: getattr(self, name) for name in (*_NUMBERS, "free", "covariance", "spot")}
        parts = {
            name: getattr(self, name)._asdict() for name in ("constants", "resolution", "misfit")
        }
        return self._shared_content() | content | parts

    @property
    def _pixel(self) -> float:
        return float(np.ptp(self.x) + np.ptp(self.y)) / max(len(self.x) + len(self.y) - 2, 1)

    def _stretch(self, exposure: Exposure, times: Array) -> Array:
        ages_s = times - self.constants.clock_s - exposure.start_s
        return self.misfit.stretch(ages_s, exposure.power_w)

    def _course(self, exposure: Exposure, times: Array) -> Course:
        require_exposure(exposure)
        end_s = times[-1] - self.constants.clock_s + 0.01 * self.resolution.first_s
        return Course.of(exposure.placed(self.spot), end_s, self.constants, self.resolution)

    def _frames(self, course: Course, times: Array) -> Iterator[tuple[int, Array, Array]]:
        """Each heated frame's number, its rise, and its variance from the fit and the noise."""
        constants = self.constants
        # With the camera's constants last, their nudges move no others, and so need no run.
        names = sorted(self.free, key=lambda name: not getattr(constants.unseen, name))
        nudges = NUDGE * self.factor_of(names).T
        variants = [constants, *(moved(constants, names, nudge) for nudge in nudges)]
        ambient = nudges[:, names.index("ambient_c"), None, None]
        # A nudge to the clock must not change which frames are heated.
        first = int(times.searchsorted(max(c.clock_s for c in variants) + course.steps[0], "right"))
        runs = course.frames(variants, times[first:], self.y, self.x)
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
        misfit=Misfit(**content["misfit"]),
    )
