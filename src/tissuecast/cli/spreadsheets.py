"""Tables of numbers under the user's own names, safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd

from tissuecast.core.cells import inert


def write_csv(table: pd.DataFrame, path: Path) -> None:
    table.to_csv(path, header=[inert(name) for name in table.columns])
