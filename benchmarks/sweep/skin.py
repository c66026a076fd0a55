"""The skin's commands and functions. The patients are synthetic."""

from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.sweep.cases import command, function
from tissuecast import skin
from tissuecast.report import skin as pages

OBLONG = skin.Rectangle(width_mm=35, length_mm=55, nominal_ml=50)
SIZES = ["--width-mm", "35", "--length-mm", "55"]
QUICK = {"prior": "published", "runs": 6}


def fills(count, most_ml=48):
    """Weekly, or closer if they would take over a year. The last visit is the removal."""
    volumes = np.linspace(16, most_ml, count - 1).round(2)
    return skin.Protocol(np.arange(count) * min(7, 365 // count), [*volumes, volumes[-1]])


def fills_file(count):
    protocol = fills(count)
    table = pd.DataFrame({"day": protocol.days, "volume_ml": protocol.volumes_ml})
    table.to_csv("fills.csv", index=False)
    return "fills.csv"


def expanders(count):
    """No two are alike, so none can use another's runs."""
    placements = [
        skin.Placement(f"part {n}", "scalp", skin.Round(44 + n / 2), fills(3, 30 + n))
        for n in range(count)
    ]
    return skin.Case("Synthetic", 5, placements=placements, defects=[skin.Defect(3 * count)])


def heights(count):
    """One run's, with errors of 1 mm, on days between its six visits."""
    result = skin.simulate(OBLONG, fills(6), skin.Skin(margin_mm=13, thickness_mm=2))
    days = np.linspace(1, 34, count).round(2)
    errors = np.random.default_rng(41).normal(size=count)
    values = result["height_mm"].sel(day=days, method="ffill").values + errors
    return pd.DataFrame({"day": days, "height_mm": values.round(1)})


def patient(protocol, visits=()):
    placement = skin.Placement("neck", "neck", OBLONG, protocol, visits=visits)
    return skin.Case("Synthetic", 5, placements=[placement], defects=[skin.Defect(2.5)])


def case_file(case):
    Path("case.toml").write_text(skin.case_text(case), encoding="utf-8")
    return "case.toml"


@command("skin simulate", usual=12, of="fills")
def _(size):
    return [fills_file(size), *SIZES, "--out", "result"]


@command("skin forecast", usual=8, of="fills")
def _(size):
    return [fills_file(size), *SIZES, "--defect-cm2", "5"]


@command("skin forecast", usual=2, of="expanders of 3 fills")
def _(size):
    return [case_file(expanders(size))]


@command("skin calibrate", usual=10, of="measurements", needs="n²")
def _(size):
    heights(size).to_csv("visits.csv", index=False)
    return [fills_file(6), *SIZES, "--visits", "visits.csv"]


@command("skin plan", usual=3, of="steps to the nominal volume")
def _(size):
    return [case_file(patient(skin.Protocol([0], [20]))), "--step-share", f"{0.6 / size:g}"]


@function("skin.simulate", usual=12, of="fills")
def _(size):
    protocol = fills(size)
    return lambda: skin.simulate(OBLONG, protocol)


@function("skin.simulate", usual=12, of="fills, in plane strain")
def _(size):
    protocol = fills(size)
    return lambda: skin.simulate(OBLONG, protocol, model="plane-strain")


@function("skin.simulate", usual=240, of="elements", needs="n²")
def _(size):
    protocol, resolution = fills(4), skin.Resolution(refinement=(size / 240) ** 0.5)
    return lambda: skin.simulate(OBLONG, protocol, resolution=resolution)


@function("skin.write_fields", usual=12, of="fills")
def _(size):
    result = skin.simulate(OBLONG, fills(size), fields=True)
    return lambda: skin.write_fields(result, "skin.pvd")


@function("skin.forecast", "forecast_page", usual=20, of="runs of 3 fills")
def _(size):
    case = patient(fills(3))
    return lambda: pages.forecast_page(skin.forecast(case, runs=size))


@function("skin.calibrate", "calibration_page", usual=10, of="measurements, on 6 runs", needs="n²")
def _(size):
    case = patient(fills(6), [skin.Visit(**row) for row in heights(size).to_dict("records")])
    return lambda: pages.calibration_page(skin.calibrate(case, **QUICK))


@function("skin.plan", "plan_page", usual=1, of="candidate, on 6 runs")
def _(size):
    case = patient(skin.Protocol([0], [30]))
    others = [skin.Rectangle(36 + n / 2, 56 + n, nominal_ml=55 + 2 * n) for n in range(size)]
    return lambda: pages.plan_page(skin.plan(case, candidates=others, **QUICK))


@function("skin.preview", usual=2, of="expanders")
def _(size):
    case = expanders(size)
    return lambda: skin.preview(case)


@function("skin.read_protocol", usual=12, of="fills")
def _(size):
    file = fills_file(size)
    return lambda: skin.read_protocol(file)


@function("skin.read_visits", usual=10, of="measurements")
def _(size):
    heights(size).to_csv("visits.csv", index=False)
    protocol = fills(6)
    return lambda: skin.read_visits("visits.csv", OBLONG, protocol)


@function("skin.read_case", "skin.case_text", "skin.parse_case", usual=2, of="expanders")
def _(size):
    file = case_file(expanders(size))
    return lambda: skin.parse_case(skin.case_text(skin.read_case(file)))
