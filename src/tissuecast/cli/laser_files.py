"""What the laser's commands print and write."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tissuecast.cli.output import Output
from tissuecast.cli.printing import print_table, print_text
from tissuecast.report import laser_words

# Beside report.html and a JSON summary, the files that each kind of result may have.
NAMES = {
    "spots": ("spots.csv", "log-fits.nc", "scan.nc", "validation.nc"),
    "learning": ("model.nc", "curves.csv"),
    "prediction": ("prediction.nc", "curves.csv", "comparison.nc", "validation.nc", "maps.nc"),
    "tracking": ("curves.csv", "below.csv", "maps.nc"),
    "simulation": ("simulation.nc", "curves.csv"),
    "plan": ("curves.csv",),
}
_FOLDERS = {"learning": "laser-model"}


def claim(kind: str, out: Path | None, json: bool, *study: object) -> Output:
    return Output.claim(kind, NAMES[kind], study, out, json, _FOLDERS.get(kind, f"laser-{kind}"))


def deliver(
    output: Output, summary: Mapping[str, Any], page: Callable[[], str], *data: Any
) -> None:
    """Write and print. `data` has an item, or None, for each of this kind's `NAMES`."""

    def files(folder: Path) -> None:
        for name, item in zip(NAMES[output.kind], data, strict=True):
            if item is not None:
                _write(item, folder / name)

    output.write(summary, page, files)
    if not output.json:
        _print(getattr(laser_words, output.kind)(summary))
    output.finish(summary, summary["cautions"])


def _write(item: Any, path: Path) -> None:
    if path.suffix == ".csv":
        table: pd.DataFrame = item.to_dataframe()
        names = {"time": "time_s", "depth": "depth_mm"}
        table.reset_index().rename(columns=names).to_csv(path, index=False, float_format="%.7g")
    elif isinstance(item, xr.Dataset):
        item.to_netcdf(path, engine="h5netcdf")
    else:
        item.save(path)


def _print(account: laser_words.Account) -> None:
    print_text(account.headline + "\n")
    print_table(["Result", "", ""], account.figures)
    for table in account.tables.values():
        print_text(f"\n{table.caption}")
        print_table(table.titles, table.rows)
