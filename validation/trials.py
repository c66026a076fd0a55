"""Repeats a seeded trial, and keeps each result so that an interrupted study resumes."""

import hashlib
import inspect
import json
from pathlib import Path

import pandas as pd

import tissuecast

CACHE = Path(__file__).parents[1] / "build" / "validation" / "trials"


def repeat(trial, seeds, *arguments, layers=("core", "surrogates", "analysis")):
    """`trial(*arguments, seed)`, which returns a dict of numbers, as a row for each seed.

    A change to the trial's file or to the package's `layers` starts the study afresh.
    """
    engine = Path(tissuecast.__file__).parent
    sources = [Path(inspect.getfile(trial))]
    for layer in layers:
        sources += sorted((engine / layer).rglob("*.py"))
    version = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    folder = CACHE / version / "-".join([trial.__name__, *map(str, arguments)])
    folder.mkdir(parents=True, exist_ok=True)
    rows = []
    for seed in seeds:
        path = folder / f"{seed}.json"
        if not path.exists():
            result = {name: float(value) for name, value in trial(*arguments, seed).items()}
            path.with_suffix(".part").write_text(json.dumps(result))
            path.with_suffix(".part").replace(path)
        rows.append(json.loads(path.read_text()))
    return pd.DataFrame(rows)
