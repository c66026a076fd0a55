"""Runs that already exist, and points to predict at, from the user's tables."""

from collections.abc import Sequence
from os import PathLike

import numpy as np
import pandas as pd

from tissuecast.core.errors import InputError
from tissuecast.core.tables import Table, read_table, words

Runs = tuple[pd.DataFrame, pd.DataFrame]

_LABELS = {("run",), ("run", "id"), ("id",), ("index",), ("point",), ("replicate",)}
_LABELS |= {("run", "no"), ("run", "number"), ("no",), ("unnamed", "0"), ()}


def read_points(path: str | PathLike[str], names: Sequence[str]) -> pd.DataFrame:
    """The columns `names` of a table, indexed by the file's own row numbers."""
    return _numbers(_read(path, names), names)


def read_runs(
    paths: Sequence[str | PathLike[str]], inputs: Sequence[str], outputs: Sequence[str] = ()
) -> list[Runs]:
    """The inputs and outputs in each table, cheapest first.

    By default the outputs are the costliest table's other columns of numbers, except those that
    number the runs. A cheaper table need not have them all.
    """
    *cheaper, costly = (_read(path, inputs) for path in paths)
    taken = [costly.column(name) for name in (*inputs, *outputs)]
    if repeated := [name for name in taken if taken.count(name) > 1]:
        raise InputError(
            f"{costly.source}: the column {repeated[0]} is named twice among the inputs and "
            "outputs. Name each once."
        )
    inputs, outputs = _with_units(costly, inputs), _with_units(costly, outputs)
    outputs = outputs or [
        name
        for name in costly.columns
        if name not in taken and words(name) not in _LABELS and costly.is_numeric(name)
    ]
    if not outputs:
        raise InputError(
            f"{costly.source}: no column of numbers is left for an output; the header has "
            f"{costly.listing}. Leave the outputs out of --inputs."
        )
    levels = [_runs(table, inputs, _shared(table, outputs)) for table in cheaper]
    return [*levels, _runs(costly, inputs, outputs)]


def _runs(table: Table, inputs: Sequence[str], outputs: Sequence[str]) -> Runs:
    runs = _numbers(table, inputs), _numbers(table, outputs)
    values = np.hstack(runs)
    if len(table) > 4 and values[-1].all() and np.allclose(values[:-1].sum(0), values[-1], 1e-3, 0):
        raise InputError(
            f"{table.place(len(table) - 1)}: this is the sum of the rows above, and so no run. "
            'Remove it, or open it with "Total".'
        )
    return runs


def _read(path: str | PathLike[str], names: Sequence[str]) -> Table:
    return read_table(path, prefer=lambda sheet: all(map(sheet.find, names)))


def _with_units(table: Table, names: Sequence[str]) -> list[str]:
    """A name takes its header's unit, so that a table in another unit does not match it."""
    headers = {name: table.column(name) for name in names}
    return [name if words(name) == words(header) else header for name, header in headers.items()]


def _numbers(table: Table, names: Sequence[str]) -> pd.DataFrame:
    asked: dict[str, str] = {}
    for name in names:
        if (other := asked.setdefault(table.column(name), name)) != name:
            raise InputError(
                f'{table.source}: one column could be "{other}" or "{name}"; the header has '
                f"{table.listing}. Give each its own, under exactly that name."
            )
    columns = {name: table.numbers(name) for name in names}
    return pd.DataFrame(columns, pd.Index(table.rows, name="row"))


def _shared(table: Table, outputs: Sequence[str]) -> list[str]:
    if not (present := list(filter(table.find, outputs))):
        raise InputError(
            f"{table.source}: no column is one of the outputs, {', '.join(outputs)}; the header "
            f"has {table.listing}. Give the same quantity the same name in every table."
        )
    return present
