"""The pages of the laser's results, each as self-contained HTML."""

from collections.abc import Mapping
from pathlib import PurePath
from typing import TYPE_CHECKING, Any

import xarray as xr

from tissuecast.laser.findings import summaries
from tissuecast.laser.findings.comparisons import Review
from tissuecast.laser.findings.outlooks import Outlook
from tissuecast.laser.findings.surveys import Survey
from tissuecast.laser.findings.tracks import Track
from tissuecast.laser.model.exposure import Exposure
from tissuecast.report import laser_charts as charts
from tissuecast.report import laser_gaussian_charts as gaussians
from tissuecast.report import laser_words as words
from tissuecast.report.page import render

if TYPE_CHECKING:  # Planning needs scipy.stats, which is slow to import.
    from tissuecast.laser.planning import Plan


def spots_page(survey: Survey) -> str:
    summary = survey.to_dict()
    return _page("spots", _name(summary["recording"]), summary, survey=survey)


def learning_page(review: Review) -> str:
    summary = review.to_dict()
    return _page("learning", ", ".join(map(_name, summary["recordings"])), summary, review=review)


def prediction_page(outlook: Outlook) -> str:
    return _page("prediction", _dose(outlook.exposure), outlook.to_dict(), outlook=outlook)


def tracking_page(track: Track) -> str:
    summary = track.to_dict()
    return _page("tracking", _name(summary["recording"]), summary, track=track)


def simulation_page(result: xr.Dataset, exposure: Exposure) -> str:
    """Of what `laser.simulate` gives for `exposure`."""
    summary = summaries.of_simulation(result, exposure)
    title, peaks = f"{_dose(exposure)} on {summary['tissue']}", summaries.simulated_peaks(result)
    return _page("simulation", title, summary, result=result, exposure=exposure, peaks=peaks)


def plan_page(plan: "Plan") -> str:
    title = "The highest power" if plan.vary == "power" else "The longest exposure"
    return _page("plan", title, summaries.of_plan(plan), plan=plan)


def _page(kind: str, title: str, summary: Mapping[str, Any], **values: object) -> str:
    return render(
        f"laser_{kind}.html",
        title=title,
        summary=summary,
        account=getattr(words, kind)(summary),
        words=words,
        charts=charts,
        gaussians=gaussians,
        **values,
    )


def _name(recording: Mapping[str, Any]) -> str:
    return PurePath(recording["source"]).name or "Recording"


def _dose(exposure: Exposure) -> str:
    pulses = len(exposure.starts_s)
    length = f"in {pulses:,} pulses" if pulses > 1 else f"for {exposure.duration_s:.4g} s"
    return f"{exposure.power_w:.4g} W {length}"
