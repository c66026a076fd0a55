"""`tissuecast laser spots`, `learn`, `predict`, `simulate`, `track` and `plan`."""

from pathlib import Path
from typing import Literal

import tissuecast as tc
from tissuecast import laser
from tissuecast.cli.laser_options import (
    BeamOptions,
    Depths,
    ExposureOptions,
    RecordingOptions,
    TissueOptions,
    stamps,
    working,
)
from tissuecast.cli.options import Json, Out, Seed, commands, given
from tissuecast.cli.printing import note
from tissuecast.core.errors import InputError

app = commands("laser", "Tissue heating under a laser, from thermal video or from physics.")
_SHOT, _READING = ExposureOptions(), RecordingOptions()
_TISSUE, _BEAM = TissueOptions(), BeamOptions()


@app.command(sort_key=1)
def spots(
    recording: Path,
    /,
    *,
    gaussians: int = 4,
    validate: Path | None = None,
    out: Out = None,
    json: Json = False,
    shot: ExposureOptions = _SHOT,
    reading: RecordingOptions = _READING,
) -> None:
    """Fit Gaussians to each frame of a recording.

    With the exposure of a still beam, also learn how they heat and cool; with that of a straight
    scan, fit the profile along it. With neither --out nor --json, the report goes in laser-spots.

    Parameters
    ----------
    recording
        A file of thermal video, or a folder of frames.
    gaussians
        How many to fit along a scan.
    validate
        A separate recording of the same scan, on which to test the replay.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.report.laser import spots_page

    files = stamps([recording, validate, reading.times, *shot.exposure])
    output = claim("spots", out, json, files, gaussians, shot, reading)
    with working() as progress:
        exposure = shot.one() if shot.stated else None
        video = reading.read(recording, progress)
        again = reading.read(validate, progress) if validate else None
        found = laser.survey(video, exposure, gaussians=gaussians, again=again, progress=progress)
    data = found.spots, found.log_fits, found.scan, found.validation
    deliver(output, found.to_dict(), lambda: spots_page(found), *data)


@app.command(sort_key=2)
def learn(
    recordings: list[Path],
    /,
    *,
    method: Literal["auto", "diffusion", "spot", "scan"] = "auto",
    fit_clock: bool = False,
    gaussians: int = 4,
    out: Out = None,
    json: Json = False,
    shot: ExposureOptions = _SHOT,
    reading: RecordingOptions = _READING,
) -> None:
    """Learn a model from recordings of one camera, laser and material.

    With neither --out nor --json, model.nc and the report go in laser-model.

    Parameters
    ----------
    recordings
        Each a file of thermal video, or a folder of frames.
    method
        "diffusion" fits a heat equation; "spot" and "scan" replay Gaussians. By default the error
        on held-out frames decides.
    fit_clock
        Find the offset between the laser's clock and the video's.
    gaussians
        How many a scan's replay fits to each frame.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.report.laser import learning_page

    files = stamps([*recordings, reading.times, *shot.exposure])
    output = claim("learning", out, json, files, method, fit_clock, gaussians, shot, reading)
    with working() as progress:
        exposures = shot.each(len(recordings))
        videos = [reading.read(each, progress) for each in recordings]
        pairs = list(zip(videos, exposures, strict=True))
        model = laser.learn(
            pairs, method, fit_clock=fit_clock, gaussians=gaussians, progress=progress
        )
        found = laser.review(model, pairs)
    deliver(output, found.to_dict(), lambda: learning_page(found), model, found.fit.curves)
    saved = output.destination
    note(f"Model: {saved.folder / 'model.nc'}" if saved else "To keep the model, add --out DIR.")


@app.command(sort_key=3)
def predict(
    model: Path,
    /,
    *,
    recording: Path | None = None,
    until_s: float | None = None,
    frames: int = 101,
    depths_mm: Depths = None,
    out: Out = None,
    json: Json = False,
    shot: ExposureOptions = _SHOT,
    reading: RecordingOptions = _READING,
    material: TissueOptions = _TISSUE,
) -> None:
    """Predict an exposure, with a 95% band, and set it beside a recording if there is one.

    With neither --out nor --json, the report goes in laser-prediction.

    Parameters
    ----------
    model
        The model.nc that "tissuecast laser learn" wrote, or its folder.
    recording
        Of this exposure, to test the prediction.
    until_s
        The last time; by default the recording's, or as long again after the laser stops.
    frames
        How many even times to predict. The ends of pulses are added.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.report.laser import prediction_page

    files = stamps([_saved(model), recording, reading.times, *shot.exposure])
    options = until_s, frames, depths_mm, shot, reading, material
    output = claim("prediction", out, json, files, options)
    with working() as progress:
        learned = _load(model)
        found = laser.outlook(
            learned,
            shot.one(),
            material.named(depths_mm),
            video=reading.read(recording, progress, learned.pixel_mm) if recording else None,
            baseline_c=material.baseline_c,
            depths_mm=depths_mm,
            until_s=until_s,
            frames=frames,
            progress=progress,
        )
    compared, maps = found.comparison and found.comparison.frames, found.depth and found.depth.maps
    data = found.frames, found.curves, compared, found.validation, maps
    deliver(output, found.to_dict(), lambda: prediction_page(found), *data)


@app.command(sort_key=4)
def simulate(
    *,
    until_s: float | None = None,
    frames: int = 101,
    depths_mm: Depths = None,
    refine: float = 1.0,
    out: Out = None,
    json: Json = False,
    shot: ExposureOptions = _SHOT,
    material: TissueOptions = _TISSUE,
    beam: BeamOptions = _BEAM,
) -> None:
    """Solve the bioheat equation, with ablation and damage. It needs no recording.

    With neither --out nor --json, the report goes in laser-simulation.

    Parameters
    ----------
    until_s
        The last time to report; by default as long again after the laser stops. Damage is counted
        until the tissue has cooled.
    frames
        How many even times to report. The ends of pulses are added.
    refine
        Divides the size of cells and steps.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.laser.findings import summaries
    from tissuecast.laser.findings.outlooks import report_times
    from tissuecast.laser.findings.tracks import SHOWN_MM
    from tissuecast.report.laser import simulation_page

    options = until_s, frames, depths_mm, refine, shot, material, beam
    output = claim("simulation", out, json, stamps(shot.exposure), options)
    with working() as progress:
        exposure, tissue = shot.one(), material.named()
        if tissue is None or material.baseline_c is None:
            raise InputError("A simulation needs --tissue and --baseline-c. Give both.")
        result = laser.simulate(
            exposure,
            tissue,
            beam.optics(),
            baseline_c=material.baseline_c,
            times=report_times(exposure, until_s, frames),
            depths_mm=sorted(set(depths_mm or SHOWN_MM)),
            refine=refine,
            progress=progress,
        )
    data = result, summaries.simulated_peaks(result).rename("peak_c")
    summary = summaries.of_simulation(result, exposure)
    deliver(output, summary, lambda: simulation_page(result, exposure), *data)


@app.command(sort_key=5)
def track(
    model: Path,
    recording: Path,
    /,
    *,
    depths_mm: Depths = None,
    out: Out = None,
    json: Json = False,
    shot: ExposureOptions = _SHOT,
    reading: RecordingOptions = _READING,
    material: TissueOptions = _TISSUE,
) -> None:
    """Follow a recording frame by frame, on and below the surface. It is no safety interlock.

    With neither --out nor --json, the report goes in laser-tracking.

    Parameters
    ----------
    model
        The model.nc that "tissuecast laser learn" wrote, or its folder.
    recording
        A file of thermal video, or a folder of frames, from the model's camera.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.report.laser import tracking_page

    files = stamps([_saved(model), recording, reading.times, *shot.exposure])
    output = claim("tracking", out, json, files, depths_mm, shot, reading, material)
    with working() as progress:
        learned, exposure = _load(model), shot.one()
        found = laser.track(
            learned,
            reading.read(recording, progress, learned.pixel_mm),
            exposure,
            material.named(depths_mm),
            baseline_c=material.baseline_c,
            depths_mm=depths_mm,
            progress=progress,
        )
    data = found.curves, found.below, found.maps
    deliver(output, found.to_dict(), lambda: tracking_page(found), *data)


@app.command(sort_key=6)
def plan(
    model: Path | None = None,
    /,
    *,
    limit_c: float | None = None,
    limit_damage: float | None = None,
    depth_mm: float = 0.0,
    point: tuple[float, float] | None = None,
    vary: Literal["duration", "power"] = "duration",
    confidence: float = 0.95,
    out: Out = None,
    json: Json = False,
    seed: Seed = 0,
    shot: ExposureOptions = _SHOT,
    material: TissueOptions = _TISSUE,
    beam: BeamOptions = _BEAM,
) -> None:
    """Find the longest exposure or the highest power that keeps a point within a limit.

    Give a model, or a tissue and a beam, or both. With neither --out nor --json, the report goes
    in laser-plan.

    Parameters
    ----------
    model
        The model.nc that "tissuecast laser learn" wrote, or its folder.
    limit_c
        The highest temperature that the point may reach.
    limit_damage
        The highest Arrhenius damage, Ω. Tissue counts as dead at 1.
    depth_mm
        Of the point.
    point
        Its X Y; by default under the centre of a still beam.
    vary
        What to change in the exposure.
    confidence
        With which the limit is kept.
    """
    from tissuecast.cli.laser_files import claim, deliver
    from tissuecast.laser.findings import summaries
    from tissuecast.report.laser import plan_page

    options = limit_c, limit_damage, depth_mm, point, vary, confidence, seed, shot, material, beam
    files = stamps([model and _saved(model), *shot.exposure])
    output = claim("plan", out, json, files, options)
    with working() as progress:
        progress("Planning", 0, 1)
        found = laser.plan(
            shot.one(),
            material.named(),
            beam.optics() if given(beam) or not model else None,
            model=_load(model) if model else None,
            baseline_c=material.baseline_c,
            limit_c=limit_c,
            limit_damage=limit_damage,
            depth_mm=depth_mm,
            at=point,
            vary=vary,
            confidence=confidence,
            seed=seed,
        )
        progress("Planning", 1, 1)
    deliver(output, summaries.of_plan(found), lambda: plan_page(found), found.history)


def _saved(model: Path) -> Path:
    return model / "model.nc" if model.is_dir() else model


def _load(model: Path) -> "laser.LearnedModel":
    if not isinstance(loaded := tc.load(_saved(model)), laser.LearnedModel):
        raise InputError(f'{model} is not a laser\'s model. "tissuecast laser learn" makes one.')
    return loaded
