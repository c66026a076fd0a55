"""Results go to standard output and all else to standard error. Text is never read as markup."""

import json
import re
import sys
from collections.abc import Iterable, Sequence

_CONTROLS = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """`text` without the control characters that a terminal would obey."""
    return _CONTROLS.sub(" ", text)


def note(message: str) -> None:
    """Tell the user something that is not a result."""
    sys.stdout.flush()  # Keeps the order where both streams go to one log.
    print(printable(message), file=sys.stderr, flush=True)


def print_text(text: str = "") -> None:
    """Print one paragraph of a result."""
    print(printable(text))


def print_table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Print a table whose first column holds names and whose others hold figures."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, title in enumerate(header):
        justify = "right" if index else "left"
        table.add_column(Text(printable(title)), justify=justify, overflow="fold")  # type: ignore[arg-type]
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def to_json(result: object) -> str:
    """Strict JSON: arrays become lists, and a number that is not finite becomes null."""
    loose = json.dumps(result, default=lambda array: array.tolist())
    return json.dumps(json.loads(loose, parse_constant=lambda _: None), indent=2) + "\n"


def print_json(result: object) -> None:
    sys.stdout.write(to_json(result))
