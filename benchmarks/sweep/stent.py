"""The stent's commands and functions."""

from pathlib import Path

import numpy as np
import pandas as pd
import xarray as xr

import tissuecast as tc
from benchmarks.sweep.cases import command, function
from tissuecast import stent
from tissuecast.analysis.scrambles import unit_points
from tissuecast.stent.case import OUTPUTS
from tissuecast.stent.comparison import FlowRuns

CASE = """name = "Two narrow struts"
days = {days}
inputs = {{ velocity_m_s = [0.4, 0.5], depth_mm = [0.1, 0.12], regeneration_days = [14, 20] }}
struts = {{ thickness_mm = 0.08, width_mm = 0.07, count = 2, spacing_mm = 0.35 }}
"""


def case_file(days):
    Path("case.toml").write_text(CASE.format(days=days))
    return "case.toml"


def case_of(days):
    return stent.read_case(case_file(days))


def lumens(columns, hours):
    """A rough narrowing every 1.5 mm, which grows by the hour."""
    x_mm = 0.01 * np.arange(columns)
    bumps = np.sin(np.pi * x_mm / 1.5) ** 6 * (1 + 0.05 * np.sin(70 * x_mm))
    heights_mm = 0.1 + 0.001 * np.arange(hours)
    return [stent.Lumen(0.8 * mm * bumps - 0.5, 0.5 - mm * bumps) for mm in heights_mm]


def finished(case, count, seed):
    """Synthetic runs, which take no time to make."""
    inputs, day = case.points(unit_points(count, 3, 0)), np.arange(case.model.days + 1)
    noise = np.random.default_rng(seed).lognormal(0, 0.1, count)
    final = 0.3 * inputs["regeneration_days"].to_numpy() * inputs["depth_mm"].to_numpy() * noise
    curves = dict.fromkeys(OUTPUTS, (("run", "day"), np.outer(final, 1 - np.exp(-day / 9))))
    others = dict.fromkeys(("run_cpu_seconds", "flow_cpu_seconds"), ("run", noise))
    outputs = xr.Dataset(
        curves | others | {"occluded": ("run", 0 * noise)}, {"run": inputs.index, "day": day}
    )
    failures = inputs.iloc[:0].assign(reason="", transient=False)
    return tc.Ensemble(inputs, outputs, failures, pd.Series(noise, inputs.index))


@command("stent simulate", usual=60, of="days")
def _(size):
    return [case_file(size)]


@command("stent forecast", usual=16, of="runs of 2 days")
def _(size):
    return [case_file(2), "--runs", size]


@command("stent compare", usual=16, of="samples of 1 day, with three flow models")
def _(size):
    return [case_file(1), "--samples", size, "--flows", "scheduled", "nearest-2"]


@function(
    *(f"stent.{name}" for name in ("Restenosis", "Struts", "Wall", "Endothelium", "NitricOxide")),
    usual=60,
    of="days of one true run",
)
def _(size):
    case = case_of(size)
    return lambda: case.model(case.middle, np.random.default_rng(5))


@function("stent.simulate", "Simulation.flow_fields", usual=20, of="days")
def _(size):
    case = case_of(size)
    return lambda: list(stent.simulate(case, seed=5).flow_fields())


@function("NavierStokes.field", usual=150, of="columns, from cold")
def _(size):
    (lumen,) = lumens(size, 1)
    return lambda: stent.NavierStokes().field(lumen, 0.45)


@function(
    *(f"stent.{name}" for name in ("NavierStokes", "Scheduled", "OnDemand", "Poiseuille")),
    usual=150,
    of="columns, for 48 hours each",
)
def _(size):
    hours = lumens(size, 48)
    flows = stent.NavierStokes(), stent.Scheduled(), stent.OnDemand(), stent.Poiseuille()

    def follow():
        for flow in flows:
            started = flow.start()
            for hour, lumen in enumerate(hours):
                started(lumen, 0.45, hour)

    return follow


@function("stent.NearestNeighbour", usual=5, of="training runs of 3 days, and one run")
def _(size):
    flow = stent.NearestNeighbour(shape_columns=8, training_runs=size, pooled_columns=12)
    case = case_of(3)
    return lambda: stent.sample(case, 1, flow=flow)


@function("stent.sample", usual=4, of="runs of 60 days with Poiseuille's flow")
def _(size):
    case = case_of(60)
    return lambda: stent.sample(case, size, flow="poiseuille")


@function("stent.forecast", usual=16, of="true runs of 1 day, and as many cheap ones")
def _(size):
    case = case_of(1)
    return lambda: stent.forecast(case, runs=(size, size))


@function("stent.compare", usual=16, of="samples of 1 day, with the true flow alone")
def _(size):
    case = case_of(1)
    return lambda: stent.compare(case, flows=[], samples=size)


@function("Forecast.to_dict", "stent.restenosis", usual=96, of="finished runs of 60 days")
def _(size):
    case = case_of(60)
    runs = finished(case, size, 1)
    return lambda: stent.Forecast(case, runs).to_dict()


@function("Forecast.to_dict", usual=1000, of="finished cheap runs, and a tenth as many true")
def _(size):
    case = case_of(60)
    true, cheap = finished(case, size // 10, 1), finished(case, size, 1)
    return lambda: stent.Forecast(case, true, cheap).to_dict()


@function("Comparison.to_dict", usual=960, of="finished samples of six flow models")
def _(size):
    case = case_of(60)
    runs = {name: finished(case, size, seed) for seed, name in enumerate(stent.FLOWS)}
    repeats = finished(case, size // 16, 9)

    def summarise():
        flows = {name: FlowRuns(own, repeats, 0.0) for name, own in runs.items()}
        return stent.Comparison(case, 0, flows).to_dict()

    return summarise


@function("stent.read_case", "stent.model_version", usual=60, of="days", needs="1")
def _(size):
    file = case_file(size)
    return lambda: (stent.read_case(file), stent.model_version())
