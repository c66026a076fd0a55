"""Files in format 1, of synthetic runs of 2·sin(6a) + a, open whole. Never regenerate them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import tissuecast as tc

FOLDER = Path(__file__).parent / "format-1"
POINTS = np.linspace(0, 1, 9)
TRUTH = 2 * np.sin(6 * POINTS) + POINTS


def test_a_surrogate_predicts_between_its_runs():
    surrogate = tc.load(FOLDER / "surrogate.nc")
    assert (surrogate.method, surrogate.run_counts) == ("ar1", (20, 8))
    mean = surrogate.predict({"a": [0.3]}).mean["y"].item()
    assert mean == pytest.approx(2 * np.sin(1.8) + 0.3, abs=1e-3)


def test_an_ensemble_and_a_store_keep_their_runs_and_failures(tmp_path):
    def never(inputs, rng):
        raise AssertionError("a stored run was repeated")

    store = shutil.copytree(FOLDER / "store", tmp_path / "store")
    resumed = tc.run(never, pd.DataFrame({"a": POINTS}), workers=1, store=store, version="one")
    for runs in (tc.load(FOLDER / "runs.nc"), resumed):
        assert runs.outputs["y"].values == pytest.approx(TRUTH[1:])
        assert "synthetic failure" in runs.failures["reason"][0]
