"""Tables of numbers under the user's own names, safe to open in a spreadsheet."""

from pathlib import Path

import pandas as pd


def write_csv(table: pd.DataFrame, path: Path) -> None:
    """A name that a spreadsheet would take for a formula gets an apostrophe before it."""
    header = [f"'{name}" if name.startswith(tuple("=+-@\t\r")) else name for name in table.columns]
    table.to_csv(path, header=header)
