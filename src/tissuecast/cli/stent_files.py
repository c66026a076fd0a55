"""The files that the stent's commands write."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from tissuecast.cli.printing import to_json
from tissuecast.core.ensemble import Ensemble
from tissuecast.stent.case import OUTPUTS
from tissuecast.stent.comparison import Comparison
from tissuecast.stent.estimates import AREA, restenosis
from tissuecast.stent.results import Forecast
from tissuecast.stent.simulation import Simulation

NAMES = {
    "simulation": ("report.html", "simulation.json", "curves.csv"),
    "forecast": ("report.html", "forecast.json", "curves.csv", "runs.csv"),
    "comparison": ("report.html", "comparison.json", "curves.csv", "runs.csv"),
}


def write_simulation(folder: Path, simulation: Simulation, summary: object) -> None:
    from tissuecast.report.stent import simulation_page

    curves = simulation.outputs[list(OUTPUTS)].to_dataframe()
    _write(folder, "simulation", simulation_page(simulation), summary, curves)


def write_forecast(folder: Path, forecast: Forecast, summary: object) -> None:
    from tissuecast.report.stent import forecast_page

    curves, runs = {}, {}
    for number, case in enumerate(filter(None, (forecast, forecast.other)), 1):
        columns = {
            f"{output}_{statistic}": case.curves[output].sel(statistic=statistic).to_series()
            for output in OUTPUTS
            for statistic in case.curves["statistic"].values
        }
        curves[number] = pd.DataFrame(columns)
        levels = {"true": case.runs, "cheap": case.cheap_runs}
        runs[number] = _runs({name: own for name, own in levels.items() if own}, "model")
    tables = (pd.concat(parts, names=["case"]) for parts in (curves, runs))
    _write(folder, "forecast", forecast_page(forecast), summary, *tables)


def write_comparison(folder: Path, comparison: Comparison, summary: object) -> None:
    from tissuecast.report.stent import comparison_page

    curves = {
        name: pd.DataFrame(
            {
                "mean_mm2": own.outcomes.mean[AREA].to_series(),
                "sd_mm2": own.outcomes.sd[AREA].to_series(),
                "aleatoric_sd_mm2": own.aleatoric_sd,
            }
        )
        for name, own in comparison.flows.items()
    }
    runs = _runs({name: own.runs for name, own in comparison.flows.items()}, "flow")
    page = comparison_page(comparison)
    _write(folder, "comparison", page, summary, pd.concat(curves, names=["flow"]), runs)


def _write(folder: Path, kind: str, page: str, summary: object, *tables: pd.DataFrame) -> None:
    report, json, *others = (folder / name for name in NAMES[kind])
    report.write_text(page, encoding="utf-8")
    json.write_text(to_json(summary), encoding="utf-8")
    for path, table in zip(others, tables, strict=True):
        table.to_csv(path, float_format="%.6g")


def _runs(ensembles: Mapping[str, Ensemble], title: str) -> pd.DataFrame:
    """Each run's inputs, and its outputs on the last day or else the reason for its failure."""
    tables = {}
    for name, runs in ensembles.items():
        last = runs.outputs.isel(day=-1, drop=True).to_dataframe()
        last["restenosis"] = restenosis(runs.outputs).values.astype(int)
        failed = runs.failures.drop(columns="transient").rename(columns={"reason": "failure"})
        tables[name] = pd.concat([runs.inputs.join(last), failed]).sort_index()
    return pd.concat(tables, names=[title, "run"])
