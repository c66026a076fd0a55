"""Tables of numbers under the user's own names, safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from tissuecast.core.cells import inert
from tissuecast.core.ensemble import Ensemble


def run_table(runs: Ensemble, outputs: pd.DataFrame) -> pd.DataFrame:
    """Each run's inputs, and its row of `outputs` or else the reason for its `failure`."""
    failed = runs.failures.drop(columns="transient").rename(columns={"reason": "failure"})
    return pd.concat([runs.inputs.join(outputs), failed]).sort_index().rename_axis("run")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, header=[inert(name) for name in table.columns])
