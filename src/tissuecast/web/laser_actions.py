"""The laser page: a still beam on a tissue in, a simulation's or a plan's report out."""

from typing import Any

from tissuecast import laser
from tissuecast.core.progress import Progress
from tissuecast.laser.findings.outlooks import report_times
from tissuecast.laser.findings.tracks import SHOWN_MM
from tissuecast.laser.model.tissues import WATER
from tissuecast.laser.planning import LONGEST_S
from tissuecast.report.laser import plan_page, simulation_page
from tissuecast.web.forms import Field, Form
from tissuecast.web.jobs import Action
from tissuecast.web.views import report_result, view

_FIELDS = {
    "task": Field("What to find"),
    "tissue": Field("Tissue"),
    "baseline_c": Field("Starting temperature", "°C"),
    "wavelength_um": Field("Wavelength"),
    "absorption_per_mm": Field("Absorption", "per mm"),
    "radius_mm": Field("Beam radius", "mm"),
    "power_w": Field("Power", "W"),
    "duration_s": Field("Duration", "s"),
    "depth_mm": Field("Depth to protect", "mm"),
    "limit_c": Field("Temperature limit", "°C"),
}
_TASKS = {
    "simulation": "The heating and damage",
    "duration": "The longest exposure within a limit",
    "power": "The highest power within a limit",
}
_OTHER = "other"
_WAVELENGTHS = {str(um): f"{um:g} µm" for um in sorted(WATER, reverse=True)} | {_OTHER: "Other"}
_TISSUES = {name: name.capitalize() for name in sorted(laser.TISSUES, key=lambda n: n != "skin")}


def empty_page() -> str:
    return view(
        "laser.html", fields=_FIELDS, tasks=_TASKS, tissues=_TISSUES, wavelengths=_WAVELENGTHS
    )


def run(request: Form, progress: Progress) -> dict[str, Any]:
    form = request.part("form")
    task, tissue = form.choice("task", _TASKS), form.choice("tissue", _TISSUES)
    wavelength = form.choice("wavelength_um", _WAVELENGTHS)
    names = ["baseline_c", "radius_mm"]
    names += ["power_w"] * (task != "power") + ["duration_s"] * (task != "duration")
    names += ["depth_mm", "limit_c"] * (task != "simulation")
    names += ["absorption_per_mm"] * (wavelength == _OTHER)
    # What a plan varies needs only a value to start its search from.
    given: dict[str, Any] = {"power_w": 0.1, "duration_s": 1.0}
    given |= {name: form.number(name, needed=True) for name in names}
    if (seconds := given["duration_s"]) is not None and not 0 < seconds <= LONGEST_S:
        form.blame("duration_s", f"Give more than 0 and at most {LONGEST_S:g} seconds.")
    form.finish()
    with form.checking():
        absorption = (
            given["absorption_per_mm"] if wavelength == _OTHER else WATER[float(wavelength)]
        )
        optics = laser.Optics(given["radius_mm"], absorption)
        shot = laser.Exposure.spot(given["power_w"], [(0, seconds)])
        if task == "simulation":
            page = _simulated(shot, tissue, optics, given["baseline_c"], progress)
        else:
            progress("Planning", 0, 0)
            limits = {name: given[name] for name in ("limit_c", "depth_mm")}
            plan = laser.plan(
                shot, tissue, optics, baseline_c=given["baseline_c"], vary=task, **limits
            )
            page = plan_page(plan)
    form.finish()
    return report_result(page, f"laser {task}")


def _simulated(
    shot: laser.Exposure, tissue: str, optics: laser.Optics, baseline_c: float, progress: Progress
) -> str:
    result = laser.simulate(
        shot,
        tissue,
        optics,
        baseline_c=baseline_c,
        times=report_times(shot),
        depths_mm=SHOWN_MM,
        progress=lambda _, done, total: progress("Simulating", done, total),
    )
    return simulation_page(result, shot)


ACTIONS = {"laser/run": Action(run, "laser", _FIELDS)}
