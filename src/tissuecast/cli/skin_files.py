"""The files that the skin commands write."""

import re
from functools import partial
from pathlib import Path

import pandas as pd
import xarray as xr

from tissuecast import skin
from tissuecast.cli.output import Output
from tissuecast.cli.spreadsheets import run_table
from tissuecast.report import skin as pages
from tissuecast.skin.plans import OVERRIDE, Plan
from tissuecast.skin.results import Calibration, ExpanderForecast, Forecast

_OF_OUTCOMES = ("curves.csv", "draws.csv", "runs.csv", "fields")
# Beside the report and the JSON, what each kind of result writes.
FILES = {
    "simulation": ("curves.csv", "fields"),
    "forecast": _OF_OUTCOMES,
    "calibration": ("posterior.csv", *_OF_OUTCOMES),
    "plan": ("planned.toml",),
}
_DIGITS = "%.6g"


def write_simulation(
    output: Output,
    name: str,
    expander: skin.Expander,
    tissue: skin.Skin,
    result: xr.Dataset,
    summary: object,
) -> None:
    def files(folder: Path) -> None:
        columns = ("day", "volume_ml", *skin.OUTPUTS, "height_mm")
        curves = pd.DataFrame({column: result[column].values for column in columns})
        curves.to_csv(folder / "curves.csv", index=False, float_format=_DIGITS)
        if "position_mm" in result:
            (folder / "fields").mkdir()
            skin.write_fields(result, folder / "fields" / "skin.pvd")

    output.write(summary, partial(pages.simulation_page, name, expander, tissue, result), files)


def write_forecast(output: Output, forecast: Forecast) -> None:
    files = partial(_write_outcomes, forecast=forecast)
    output.write(forecast.to_dict(), partial(pages.forecast_page, forecast), files)


def write_calibration(output: Output, calibration: Calibration) -> None:
    def files(folder: Path) -> None:
        _write_outcomes(folder, calibration.forecast)
        # Each column starts with a parameter's name, so no user's text can open a formula.
        draws = calibration.forecast.totals.inputs.rename_axis("draw")
        draws.to_csv(folder / "posterior.csv", float_format=_DIGITS)

    output.write(calibration.to_dict(), partial(pages.calibration_page, calibration), files)


def write_plan(output: Output, plan: Plan) -> None:
    def files(folder: Path) -> None:
        if case := plan.planned_case:
            warning = f"# Fills after day {plan.goal.today:g} are planned, not made. {OVERRIDE}\n"
            (folder / "planned.toml").write_text(warning + skin.case_text(case), encoding="utf-8")

    output.write(plan.to_dict(), partial(pages.plan_page, plan), files)


def _write_outcomes(folder: Path, forecast: Forecast) -> None:
    expanders = {_key(number, each.name): each for number, each in enumerate(forecast.expanders, 1)}
    for name, table in (("curves", _curves), ("draws", _draws), ("runs", _runs)):
        tables = pd.concat(
            {key: table(each) for key, each in expanders.items()}, names=["expander"]
        )
        tables.to_csv(folder / f"{name}.csv", float_format=_DIGITS)
    (folder / "fields").mkdir()
    for key, each in expanders.items():
        skin.write_fields(each.central, folder / "fields" / f"{key}.pvd")


def _key(number: int, name: str) -> str:
    """Such as "1-lower-face": safe as a file's name, and never a formula in a spreadsheet."""
    return "-".join([str(number), *re.findall(r"[a-z0-9]+", name.lower())])[:60]


def _curves(expander: ExpanderForecast) -> pd.DataFrame:
    outcomes, protocol = expander.outcomes, expander.placement.protocol
    low, high = outcomes.interval(0.95)
    statistics = {"mean": outcomes.mean, "sd": outcomes.sd, "low": low, "high": high}
    columns = {
        f"{output}_{name}": values[output].values
        for output in skin.OUTPUTS
        for name, values in statistics.items()
    }
    days = pd.Index(protocol.days, name="day")
    return pd.DataFrame({"volume_ml": protocol.volumes_ml, **columns}, index=days)


def _draws(expander: ExpanderForecast) -> pd.DataFrame:
    return _last_day(expander.outcomes.draws).rename_axis("draw")


def _runs(expander: ExpanderForecast) -> pd.DataFrame:
    return run_table(expander.runs, _last_day(expander.runs.outputs))


def _last_day(outputs: xr.Dataset) -> pd.DataFrame:
    return outputs.isel(day=-1).to_dataframe()[list(skin.OUTPUTS)]
