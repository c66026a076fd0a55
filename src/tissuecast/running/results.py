"""The tables of outputs that an external program leaves."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from tissuecast.core.errors import InputError, RunFailed
from tissuecast.core.tables import Table, read_table


def read_results(folder: Path, names: Sequence[str]) -> xr.Dataset:
    """The outputs in the files `names`: one row of scalars, or curves over a first column.

    A table that is missing or unreadable fails the run, since a solver may write one for some
    inputs and not for others.
    """
    outputs: dict[str, Any] = {}
    coords: dict[str, Any] = {}
    for name in names:
        if not (folder / name).is_file():
            raise RunFailed(f"{name} was not written")
        try:
            _add(read_table(folder / name), outputs, coords)
        except InputError as error:
            raise RunFailed(str(error).replace(f"{folder}/", "").rstrip(".")) from None
    return xr.Dataset(outputs, coords)


def _add(table: Table, outputs: dict[str, Any], coords: dict[str, Any]) -> None:
    columns = list(table.columns)
    if repeated := outputs.keys() & columns:
        raise InputError(f"{table.source}: {min(repeated)} is in another table too. Rename one.")
    if len(table) == 1:
        outputs |= {name: table.numbers(name)[0] for name in columns}
        return
    over, *curves = columns
    times = table.numbers(over, meaning="as a table of several rows holds curves over this column")
    if not curves:
        raise InputError(f"{table.source}: expected one row, or a first column of times.")
    # A solver prints the end of one step again as the start of the next. The later row holds.
    kept = np.append(np.diff(times) != 0, True)
    if not np.array_equal(coords.setdefault(over, times[kept]), times[kept]):
        raise InputError(f"{table.source}: its {over} differs from another table's. Join the two.")
    outputs |= {name: (over, table.numbers(name)[kept]) for name in curves}
