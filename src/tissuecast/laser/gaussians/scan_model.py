"""The "scan" method: the Gaussians of each frame of a scan, replayed.

Each Gaussian also gets a width across the incision. For another exposure the frame replayed is
the one in which the beam was at the like point of its pass, laid along the new path.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import xarray as xr

from tissuecast.core import archive
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress, silent
from tissuecast.laser.gaussians import replay
from tissuecast.laser.gaussians.incision import Incision
from tissuecast.laser.gaussians.profiles import bells
from tissuecast.laser.gaussians.replay import Bursts, ReplayModel
from tissuecast.laser.gaussians.scans import fit_scan
from tissuecast.laser.learned import Pair
from tissuecast.laser.model.exposure import Array, Exposure
from tissuecast.laser.recordings.video import blocks, pixel_grid

_WIDTHS = np.geomspace(0.4, 20, 40)
"""The widths across the incision that are tried, in pixels."""
_SWEEPS = 3
_FAINTEST = 5
"""How far above its error of fit a scan must rise to count as seen."""


@dataclass(frozen=True, kw_only=True, eq=False)
class ScanModel(ReplayModel):
    """A library of fitted frames.

    Attributes:
        terms: Over (frame, gaussian): the amplitude, the centre as a share of the incision's
            length, and the standard deviations along and across it.
        moments: Over frame, what `_moments` gives.
    """

    method: ClassVar[str] = "scan"
    terms: Array
    moments: Array

    def rise(self, exposure: Exposure, times: Array, y: Array, x: Array) -> Array:
        incision = Incision.of(exposure)
        s, d = (each.ravel() for each in incision.locate(x, y[:, None]))
        rise = np.zeros((len(times), len(y), len(x)))
        for out, moment in zip(rise, _moments(exposure, times, self.frame_s), strict=True):
            if np.isnan(moment).any():
                continue
            frame, scale = self._most_like(moment)
            amplitude, centre, along, across = self.terms[frame].T[:, :, None]
            gap = s - centre * incision.length
            if incision.closed:
                gap -= incision.length * np.round(gap / incision.length)
            shapes = np.exp(-0.5 * ((gap / along) ** 2 + (d / across) ** 2))
            out.ravel()[:] = scale * amplitude[:, 0] @ shapes
        return rise

    def _most_like(self, moment: Array) -> tuple[int, float]:
        """The frame to replay at a moment, and the factor on its rise."""
        place, way, on_s, off_s, power_w = moment
        places, ways, ons_s, offs_s, powers_w = self.moments.T
        unlike = np.abs(places - place) + (ways != way) / 2
        # Past the first pass, the heat that has built up changes only slowly.
        unlike += 0.1 * np.abs(np.log(ons_s / on_s)) + 0.5 * np.abs(np.log(powers_w / power_w))
        unlike += 2 * np.abs(np.log((offs_s + self.frame_s) / (off_s + self.frame_s)))
        if off_s >= self.frame_s and not offs_s.any():
            raise InputError(
                'This "scan" model saw no cooling, so it cannot predict any. Learn from a '
                'recording that goes on after the laser stops, or with method="diffusion".'
            )
        frame = int(unlike.argmin())
        # Later than any frame, the rise falls as that of a line of heat does.
        fading = min((offs_s.max() + self.frame_s) / (off_s + self.frame_s), 1)
        return frame, fading * replay.power_factor(power_w, powers_w[frame], self.linear)

    def save(self, path: str | PathLike[str]) -> None:
        content = {"terms": self.terms, "moments": self.moments}
        archive.save(path, "laser scan model", self._replay_content() | content)


def restore(content: Mapping[str, Any]) -> ScanModel:
    fields = replay.replay_fields(content)
    return ScanModel(**fields, terms=content["terms"], moments=content["moments"])


def learn_scan(
    pairs: Sequence[Pair], gaussians: int = 4, *, progress: Progress = silent
) -> ScanModel:
    """Learn a straight scan from recordings of it."""
    pairs = replay.checked_pairs(pairs)
    frame_s = replay.frame_interval(pairs[0][0])
    terms, moments, near, hottest = [], [], [], -np.inf
    for video, exposure in pairs:
        scan = fit_scan(video, exposure, gaussians, progress=progress)
        if not (scan["fitted"].max("s") > _FAINTEST * np.sqrt(scan["mse"])).any():
            raise InputError(
                "No spot was found along the exposure's line. Check its ends against the video."
            )
        reach = 3 * _WIDTHS[-1] * pixel_grid(video)[1]
        window = {
            n: slice(scan[n].values.min() - reach, scan[n].values.max() + reach) for n in "xy"
        }
        near.append((video.sel(window), exposure))
        terms.append(_with_widths(near[-1][0][-scan.sizes["time"] :], Incision.of(exposure), scan))
        moments.append(_moments(exposure, scan["time"].values, frame_s))
        hottest = max(hottest, scan.attrs["ambient_c"] + float(scan["measured"].max()))
    fields = replay.first_fields(pairs, hottest)
    model = ScanModel(**fields, terms=np.concatenate(terms), moments=np.concatenate(moments))
    return replace(model, **replay.spread(model, near))


def _moments(exposure: Exposure, times: Array, frame_s: float) -> Array:
    """For each time: where the beam last was and its way, the time on and off, and the power."""
    bursts = Bursts.of(exposure, frame_s)
    off_s = bursts.time_off(times)
    place, way = Incision.of(exposure).progress(exposure, times - np.nan_to_num(off_s))
    power = np.full(len(times), bursts.mean_power_w)
    return np.column_stack([place, way, bursts.time_on(times), off_s, power])


def _with_widths(video: xr.DataArray, incision: Incision, scan: xr.Dataset) -> Array:
    """The terms of `scan`, with the widths across and the common gain that best fit each frame."""
    pixel = pixel_grid(video)[1]
    s, d = incision.locate(video["x"].values, video["y"].values[:, None])
    # Pixels are gathered into cells of s and d, a quarter of a pixel across, to sum them quickly.
    along, across = scan["s"].values, np.arange(0, 3 * _WIDTHS[-1], 0.25) * pixel
    row, column = np.round((s - along[0]) / pixel), np.round(4 * d / pixel)
    inside = ((row >= 0) & (row < len(along)) & (column < len(across))).ravel()
    cell = (row * len(across) + column).astype(int).ravel()[inside]
    shape = len(along), len(across)
    sides = bells(across, np.zeros(len(_WIDTHS)), _WIDTHS * pixel)
    counts = np.bincount(cell, minlength=np.prod(shape)).reshape(shape)
    overlaps = (sides * counts.mean(axis=0)) @ sides.T
    amplitude, centre, sigma = (scan[name].values for name in ("amplitude", "centre", "sigma"))
    terms = np.stack([amplitude, centre / incision.length, sigma, sigma], axis=-1)
    for frames, block in blocks(video):
        rises = np.nan_to_num(block.reshape(len(block), -1)[:, inside] - scan.attrs["ambient_c"])
        sums = np.array([np.bincount(cell, rise, counts.size) for rise in rises])
        shapes = amplitude[frames, :, None] * bells(along, centre[frames], sigma[frames])
        matches = shapes @ sums.reshape(-1, *shape) @ sides.T
        picks, gain = _best_widths(matches, shapes @ shapes.swapaxes(1, 2), overlaps)
        terms[frames, :, 0] *= gain[:, None]
        terms[frames, :, 3] = _WIDTHS[picks] * pixel
    return terms


def _best_widths(matches: Array, along: Array, across: Array) -> tuple[np.ndarray, Array]:
    """Least squares, a Gaussian at a time, over every frame at once.

    Args:
        matches: The product of the frame with each Gaussian at each width.
        along, across: The products of the Gaussians with one another, and of the widths.
    """
    count, gaussians, widths = matches.shape
    frame, gaussian = np.arange(count)[:, None, None], np.arange(gaussians)
    trials = np.broadcast_to(np.arange(widths)[:, None], (count, widths, gaussians)).copy()
    for turn in range(_SWEEPS * gaussians + 1):
        match = matches[frame, gaussian, trials].sum(axis=-1)
        pairs = across[trials[..., None], trials[..., None, :]]
        gain = np.maximum(match, 0) / (np.einsum("kwij,kij->kw", pairs, along) + 1e-300)
        best = frame[:, 0, 0], (gain * match).argmax(axis=1)
        picks = trials[best]
        trials[:] = picks[:, None]
        trials[:, :, turn % gaussians] = np.arange(widths)
    return picks, gain[best]
