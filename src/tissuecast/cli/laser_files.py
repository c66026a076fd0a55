"""What the laser's commands print and write."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import xarray as xr

from tissuecast.cli.destination import Destination
from tissuecast.cli.printing import note, print_json, print_table, print_text, to_json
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


@dataclass(frozen=True)
class Output:
    """Where one command's results go. Claim it before the work."""

    kind: str
    json: bool
    destination: Destination | None

    @classmethod
    def claim(cls, kind: str, out: Path | None, json: bool, *study: object) -> "Output":
        names, study = ("report.html", f"{kind}.json", *NAMES[kind]), (kind, *study)
        if out:
            return cls(kind, json, Destination.claim(out, study=study, names=names))
        if json:
            return cls(kind, json, None)
        folder = Path(_FOLDERS.get(kind, f"laser-{kind}"))
        return cls(kind, json, Destination.first_free(folder, study=study, names=names))

    def deliver(self, summary: Mapping[str, Any], page: Callable[[], str], *data: Any) -> None:
        """Write and print. `data` has an item, or None, for each of this kind's `NAMES`."""
        if self.destination:
            with self.destination.writing() as folder:
                (folder / "report.html").write_text(page(), encoding="utf-8")
                (folder / f"{self.kind}.json").write_text(to_json(summary), encoding="utf-8")
                for name, item in zip(NAMES[self.kind], data, strict=True):
                    if item is not None:
                        _write(item, folder / name)
        if self.json:
            print_json(summary)
        else:
            _print(getattr(laser_words, self.kind)(summary))
        for caution in summary["cautions"]:
            (note if self.json else print_text)(f"Warning: {caution}")
        if self.destination:
            note(f"Report: {self.destination.folder / 'report.html'}")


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
    print_text()
