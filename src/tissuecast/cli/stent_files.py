"""The files that the stent's commands write."""

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

import pandas as pd

from tissuecast.cli.output import Output
from tissuecast.cli.spreadsheets import run_table
from tissuecast.core.ensemble import Ensemble
from tissuecast.stent.case import OUTPUTS
from tissuecast.stent.comparison import Comparison
from tissuecast.stent.estimates import restenosis
from tissuecast.stent.results import Forecast
from tissuecast.stent.sampling import model_version
from tissuecast.stent.simulation import Simulation

_DIGITS = "%.6g"


def claim(kind: str, study: object, out: Path | None, json: bool) -> Output:
    files = ["curves.csv"] if kind == "simulation" else ["curves.csv", "runs.csv"]
    return Output.claim(kind, files, (study, model_version()), out, json, f"stent-{kind}")


def write_simulation(output: Output, simulation: Simulation, summary: object) -> None:
    def files(folder: Path) -> None:
        curves = simulation.outputs[list(OUTPUTS)].to_dataframe()
        curves.to_csv(folder / "curves.csv", float_format=_DIGITS)

    output.write(summary, lambda: _pages().simulation_page(simulation), files)


def write_forecast(output: Output, forecast: Forecast, summary: object) -> None:
    def files(folder: Path) -> None:
        curves, runs = {}, {}
        for number, case in enumerate(filter(None, (forecast, forecast.other)), 1):
            columns = {
                f"{name}_{statistic}": case.curves[name].sel(statistic=statistic).to_series()
                for name in OUTPUTS
                for statistic in case.curves["statistic"].values
            }
            curves[number] = pd.DataFrame(columns)
            levels = {"true": case.runs, "cheap": case.cheap_runs}
            runs[number] = _runs({name: own for name, own in levels.items() if own}, "model")
        _write(folder, *(pd.concat(parts, names=["case"]) for parts in (curves, runs)))

    output.write(summary, lambda: _pages().forecast_page(forecast), files)


def write_comparison(output: Output, comparison: Comparison, summary: object) -> None:
    def files(folder: Path) -> None:
        curves = {name: own.curves for name, own in comparison.flows.items()}
        runs = _runs({name: own.runs for name, own in comparison.flows.items()}, "flow")
        _write(folder, pd.concat(curves, names=["flow"]), runs)

    output.write(summary, lambda: _pages().comparison_page(comparison), files)


def _pages() -> ModuleType:
    """Imported late, so that --json does not wait for plotly."""
    from tissuecast.report import stent

    return stent


def _write(folder: Path, curves: pd.DataFrame, runs: pd.DataFrame) -> None:
    curves.to_csv(folder / "curves.csv", float_format=_DIGITS)
    runs.to_csv(folder / "runs.csv", float_format=_DIGITS)


def _runs(ensembles: Mapping[str, Ensemble], title: str) -> pd.DataFrame:
    tables = {}
    for name, runs in ensembles.items():
        last = runs.outputs.isel(day=-1, drop=True).to_dataframe()
        last["restenosis"] = restenosis(runs.outputs).values.astype(int)
        tables[name] = run_table(runs, last)
    return pd.concat(tables, names=[title, "run"])
