"""A folder of finished runs, from which a study resumes.

Each file is written once and renamed into place. So any number of processes may add runs at the
same time, and a kill at any moment harms none.
"""

import io
import json
import re
import time
import uuid
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tissuecast.core.atomic import write_whole
from tissuecast.core.errors import InputError
from tissuecast.running.batch import Batch, Failure, Runs, identities
from tissuecast.running.files import disk_errors
from tissuecast.running.fingerprints import digest
from tissuecast.running.outputs import Layout

MANIFEST = "tissuecast-store.json"
_FORMAT = 1
# Inputs computed on two machines may differ in their last digits.
_SAME_INPUT = 1e-12


class Store:
    """The runs in `folder` of one simulator, seed and set of inputs. Any other is refused.

    `simulator` is a fingerprint or version. `reading` stands for the way in which outputs are
    taken from finished solves: each reading has runs of its own.
    """

    def __init__(self, folder: Path, runs: Runs, simulator: str, reading: str = "") -> None:
        self._folder, self._runs = folder, runs
        self._by_name = np.argsort(runs.names)
        wanted = {"simulator": [simulator], "seed": runs.seed, "inputs": sorted(runs.names)}
        with disk_errors(folder):
            folder.mkdir(parents=True, exist_ok=True)
            self._manifest = self._read_manifest()
            problem = self._mismatch(wanted) if self._manifest else "new"
            if problem and self._manifest and self._holds_a_success():
                raise InputError(f"{folder} holds the runs of another study: {problem}")
            if problem:
                self._manifest = {"format": _FORMAT, **wanted}
                self._write_manifest()
            study = digest(self._manifest["simulator"][0], runs.seed, wanted["inputs"], reading)
            self._files = folder / "runs" / study
            self._files.mkdir(parents=True, exist_ok=True)

    def also_known_as(self, simulator: str) -> None:
        """Accept this fingerprint too: the simulator came to it by running, as a cache does."""
        if simulator not in self._manifest["simulator"]:
            self._manifest["simulator"].append(simulator)
            with disk_errors(self._folder):
                self._write_manifest()

    def add(self, batches: Sequence[Batch]) -> None:
        keys = np.concatenate([batch.keys for batch in batches])
        outcomes = [(len(b), isinstance(b.outcome, Failure), b.outcome) for b in batches]
        content = io.BytesIO()
        np.savez(
            content,
            keys=keys,
            inputs=np.concatenate([batch.inputs for batch in batches])[:, self._by_name],
            seconds=np.concatenate([batch.seconds for batch in batches]),
            values=np.concatenate([batch.values.ravel() for batch in batches]),
            outcomes=np.array(json.dumps(outcomes).encode()),
        )
        # The range of points in the name lets a job that needs a few runs skip the other files.
        name = f"{keys[:, 0].min()}-{keys[:, 0].max()}-{time.time_ns()}-{uuid.uuid4().hex[:8]}.npz"
        with disk_errors(self._folder):
            write_whole(self._files / name, content.getvalue())

    def load(self) -> list[Batch]:
        """The stored runs among those asked for, each once: a success, else its last failure."""
        points = self._runs.keys[:, 0]
        first, last = points.min(), points.max()
        newest_first = sorted(self._listed(self._files), key=lambda path: -_numbers(path)[2])
        files = [p for p in newest_first if _numbers(p)[0] <= last and _numbers(p)[1] >= first]
        stored = [batch for path in files for batch in _read(path)]
        stored.sort(key=lambda batch: isinstance(batch.outcome, Failure))
        wanted = pd.Index(identities(self._runs.keys))
        taken = np.zeros(len(wanted), bool)
        batches = []
        for batch in stored:
            rows = wanted.get_indexer(identities(batch.keys))
            use = (rows >= 0) & ~taken[rows]
            use[use] = self._same_inputs(batch[use], rows[use])
            if use.any():
                taken[rows[use]] = True
                batches.append(replace(batch[use], inputs=self._runs.inputs[rows[use]]))
        return batches

    def _same_inputs(self, batch: Batch, rows: NDArray[np.intp]) -> NDArray[np.bool_]:
        inputs = self._runs.inputs[rows][:, self._by_name]
        same = np.isclose(batch.inputs, inputs, rtol=_SAME_INPUT, atol=0)
        if isinstance(batch.outcome, Layout) and not same.all():
            row, column = np.argwhere(~same)[0]
            raise InputError(
                f"{self._folder} holds the runs of another study: its point {batch.keys[row, 0]} "
                f"has {self._manifest['inputs'][column]} = {batch.inputs[row, column]:.13g}, and "
                f"this design's has {inputs[row, column]:.13g}. To extend a study, keep its points "
                "and add new ones after them, as a longer Sobol design does. For another design "
                "or other ranges, use a new store."
            )
        return np.asarray(same.all(axis=1))

    def _mismatch(self, wanted: dict[str, Any]) -> str | None:
        stored = self._manifest
        if stored["inputs"] != wanted["inputs"]:
            return f"its inputs are {', '.join(stored['inputs'])}. Use a new store."
        if stored["seed"] != wanted["seed"]:
            return f"its seed is {stored['seed']}. Use that seed, or a new store."
        if wanted["simulator"][0] not in stored["simulator"]:
            return (
                "the simulator has changed since they were made. Undo the change, or use a new "
                f'store. If it cannot alter any result, set version = "{stored["simulator"][0]}".'
            )
        return None

    def _holds_a_success(self) -> bool:
        folders = (self._folder / "runs").glob("*/")
        batches = (b for folder in folders for path in self._listed(folder) for b in _read(path))
        return any(isinstance(batch.outcome, Layout) for batch in batches)

    @staticmethod
    def _listed(folder: Path) -> Iterator[Path]:
        return (path for path in folder.iterdir() if re.fullmatch(r"(\d+-){3}\w+\.npz", path.name))

    def _read_manifest(self) -> dict[str, Any]:
        path = self._folder / MANIFEST
        if not path.exists():
            return {}
        try:
            manifest = json.loads(path.read_bytes())
            if manifest["format"] == _FORMAT and {"simulator", "seed", "inputs"} <= set(manifest):
                return manifest
        except (ValueError, TypeError, KeyError):
            pass
        raise InputError(
            f"{path} is damaged, or was written by a later version of tissuecast. Restore it, "
            "upgrade, or use a new store."
        )

    def _write_manifest(self) -> None:
        write_whole(self._folder / MANIFEST, json.dumps(self._manifest, indent=2).encode())


def _numbers(path: Path) -> list[int]:
    """From a file's name: its first point, its last point and the time of writing."""
    return [int(part) for part in path.name.split("-")[:3]]


def _read(path: Path) -> list[Batch]:
    try:
        with path.open("rb") as stream, np.load(stream, allow_pickle=False) as file:
            keys, inputs, seconds, values = (
                file[name] for name in ("keys", "inputs", "seconds", "values")
            )
            outcomes = json.loads(file["outcomes"].item())
    except (OSError, EOFError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(
            f"{path} cannot be read ({error}). Delete that file, and its runs will be made again."
        ) from None
    batches, row, start = [], 0, 0
    for count, failed, fields in outcomes:
        outcome = Failure(*fields) if failed else Layout.from_lists(fields)
        size = 0 if isinstance(outcome, Failure) else outcome.size
        rows, table = slice(row, row + count), values[start : start + count * size]
        batches.append(
            Batch(keys[rows], inputs[rows], seconds[rows], outcome, table.reshape(count, size))
        )
        row, start = row + count, start + count * size
    return batches
