"""The options that describe a recording, an exposure, a tissue and a beam."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from tissuecast import laser
from tissuecast.cli.options import flag, given
from tissuecast.cli.progress import announce_compiling, show_progress
from tissuecast.core.errors import InputError
from tissuecast.core.progress import Progress

if TYPE_CHECKING:
    import xarray as xr

_OPTIONS = (
    "pixel_mm|frame_rate|kelvin_per_count|zero_count_c|saturation_c|time_axis|power_w|period_s|"
    "pulse_s|rate_hz|baseline_c|limit_c|limit_damage|depth_mm|until_s|radius_mm|absorption_per_mm|"
    "wavelength_um|conductivity_w_per_m_k|heat_capacity_j_per_m3_k|perfusion_per_s|"
    "surface_loss_w_per_m2_k"
)
_PHRASES = {
    'method="diffusion"': "--method diffusion",
    'times "names"': "--times names",
    'unit "': '--unit "',
    "at=(x, y)": "--point X Y",
    "a named tissue": "--tissue",
}


@Parameter(name="*", group=Group("Recording", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class RecordingOptions:
    pixel_mm: float | None = None
    """The width of a pixel on the tissue. Without it, lengths are in pixels."""
    frame_rate: float | None = None
    """Frames a second, for files that hold no times."""
    times: str | None = None
    """"names" if each file's name is its time in seconds, or a table with a column time_s."""
    emissivity: float | None = None
    """In place of the one in a FLIR file."""
    saturation_c: float | None = None
    """The temperature at which the camera clips."""
    unit: Literal["C", "K", "F"] | None = None
    """Of a file that states none; by default C."""
    kelvin_per_count: float | None = None
    """For a file of counts, such as 0.04."""
    zero_count_c: float | None = None
    """The temperature of a count of 0; by default absolute zero."""
    variable: str | None = None
    """The temperatures' name in a MATLAB or netCDF file."""
    time_axis: int | None = None
    """Of an array; by default the first, and in a MATLAB file the last."""

    def read(self, path: Path, progress: Progress, pixel_mm: float | None = None) -> "xr.DataArray":
        """The recording at `path`. `pixel_mm` serves if neither it nor the options give one."""
        from tissuecast.laser.recordings.timing import read_times

        options = given(self)
        if self.times not in (None, "names"):
            options["times"] = read_times(options["times"])
        video = laser.read_recording(path, progress=progress, **options)
        if pixel_mm and "pixel_mm" not in video.attrs:
            scaled = {name: video[name].values * pixel_mm for name in "yx"}
            video = video.assign_coords(scaled).assign_attrs(pixel_mm=pixel_mm)
        return video


@Parameter(name="*", group=Group("Exposure", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class ExposureOptions:
    exposure: Annotated[tuple[Path, ...], Parameter(show_default=False)] = ()
    """The laser's log, in place of the options below. To learn, give one or one per recording."""
    clock_offset_s: float = 0.0
    """The video's time at which the laser's clock reads 0."""
    power_w: float | None = None
    """While the laser is on."""
    on: list[tuple[float, float]] | None = None
    """START END, in seconds from the first frame. Repeat it for each span."""
    at: tuple[float, float] | None = None
    """X Y of a still beam; by default where the recording shows it."""
    line: tuple[float, float, float, float] | None = None
    """X Y X Y, the ends of a scan."""
    circle: tuple[float, float, float] | None = None
    """X Y RADIUS of a circular scan."""
    period_s: float | None = None
    """Of a scan there and back, or once round; by default the beam makes one pass."""
    pulse_s: float | None = None
    """The length of each pulse of a train."""
    rate_hz: float | None = None
    """Its pulses a second."""

    @property
    def stated(self) -> bool:
        return self != ExposureOptions()

    def one(self) -> "laser.Exposure":
        return self.each(1)[0]

    def each(self, count: int) -> "list[laser.Exposure]":
        """An exposure for each of `count` recordings, on the video's clock."""
        options = given(self)
        files, offset_s = options.pop("exposure"), options.pop("clock_offset_s")
        if files and options:
            raise InputError(f"Give either --exposure or {flag(next(iter(options)))}, not both.")
        if len(files) not in (0, 1, count):
            raise InputError(
                f"--exposure is given {len(files)} times; expected once"
                + f", or once for each of the {count} recordings" * (count > 1)
                + "."
            )
        exposures = [laser.Exposure.from_table(file) for file in files] or [_described(options)]
        return [each.shifted(offset_s) for each in exposures] * (count // len(exposures))


def _described(options: dict[str, Any]) -> "laser.Exposure":
    if not {"power_w", "on"} <= options.keys():
        raise InputError(
            "The exposure is needed: give --power-w and --on START END, or the laser's log as "
            "--exposure FILE."
        )
    if len(places := [flag(name) for name in ("at", "line", "circle") if name in options]) > 1:
        raise InputError(f"{' and '.join(places)} each say where the beam is. Give one of them.")
    if line := options.pop("line", None):
        return laser.Exposure.line(start=line[:2], end=line[2:], **options)
    if circle := options.pop("circle", None):
        return laser.Exposure.circle(centre=circle[:2], radius=circle[2], **options)
    if "period_s" in options:
        raise InputError("period_s goes with a scan. Add --line or --circle, or leave it out.")
    return laser.Exposure.spot(**options)


@Parameter(name="*", group=Group("Tissue", sort_key=3))
@dataclass(frozen=True, kw_only=True)
class TissueOptions:
    tissue: Literal["agar", "chicken", "muscle", "skin", "liver"] | None = None
    """Depth and damage need it, and --baseline-c."""
    baseline_c: float | None = None
    """The tissue's temperature before the laser."""
    conductivity_w_per_m_k: float | None = None
    """In place of the named tissue's, as are the next three."""
    heat_capacity_j_per_m3_k: float | None = None
    """Density times specific heat."""
    perfusion_per_s: float | None = None
    """The volume of blood per volume of tissue and second."""
    surface_loss_w_per_m2_k: float | None = None
    """To the air."""

    def named(self, *needing: object) -> "laser.Tissue | None":
        """The tissue, if one is named. It must be, if any of `needing` is given."""
        changes = given(replace(self, tissue=None, baseline_c=None))
        if self.tissue:
            return replace(laser.TISSUES[self.tissue], **changes)
        if given(self) or any(needing):
            raise InputError("Depth and damage need --tissue and --baseline-c. Give both.")
        return None


@Parameter(name="*", group=Group("Beam", sort_key=4))
@dataclass(frozen=True, kw_only=True)
class BeamOptions:
    radius_mm: float | None = None
    """At which the intensity is 1/e² of its peak."""
    wavelength_um: float | None = None
    """2.0, 2.95, 9.3 or 10.6, for a beam that the tissue's water absorbs."""
    absorption_per_mm: float | None = None
    """In place of a wavelength."""
    reflectance: float | None = None
    """The share of the power that the surface reflects; by default 0."""

    def optics(self) -> "laser.Optics":
        if self.radius_mm is None or (self.wavelength_um is None) == (
            self.absorption_per_mm is None
        ):
            raise InputError(
                "The beam needs --radius-mm, and one of --wavelength-um and --absorption-per-mm."
            )
        make = laser.Optics if self.wavelength_um is None else laser.Optics.in_water
        return make(**given(self))


Depths = Annotated[
    list[float] | None,
    Parameter(consume_multiple=True, help="Below the surface, to report; by default 0.25 0.5 1."),
]


@contextmanager
def working() -> Iterator[Progress]:
    """Show progress, and make a message speak of options where the library speaks of arguments."""
    try:
        with warnings.catch_warnings(), announce_compiling(), show_progress() as progress:
            # A recording keeps these as notes, which the results repeat.
            warnings.simplefilter("ignore", laser.RecordingWarning)
            yield progress
    except InputError as error:
        message = str(error)
        for phrase, option in _PHRASES.items():
            message = message.replace(phrase, option)
        # A table's message names its columns, which are spelled as the arguments are.
        if "header" not in message:
            message = re.sub(rf"(?<![\w/\"-])(?:{_OPTIONS})\b", lambda name: flag(name[0]), message)
        raise InputError(message) from None


def stamps(paths: Sequence[Path | str | None]) -> list[object]:
    """What tells files and folders from others, without reading recordings of many gigabytes."""
    found = [Path(each) for each in paths if each]
    files = [
        file for each in found for file in (sorted(each.iterdir()) if each.is_dir() else [each])
    ]
    return [
        (str(file.resolve()), file.stat().st_size, file.stat().st_mtime_ns)
        for file in files
        if file.is_file()
    ]
