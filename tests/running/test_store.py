import errno
import importlib
import os
from dataclasses import dataclass
from functools import partial

import numba
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast.running.fingerprints import fingerprint

SPACE = tc.Space(a=(0, 1), b=(1, 2))
CALLS = []


def model(inputs, rng, scale=1.0):
    CALLS.append(inputs["a"])
    if inputs["a"] > 0.875:
        raise tc.RunFailed("too stiff")
    curve = ("day", scale * inputs["b"] * rng.random(2), {"units": "mm"})
    return xr.Dataset({"y": curve}, {"day": [0.1, 7]})


@pytest.fixture
def run(tmp_path):
    """Runs into one store, and gives the ensemble and the number of calls that it took."""

    def run(design, simulator=model, **options):
        CALLS.clear()
        return tc.run(simulator, design, store=tmp_path, workers=1, **options), len(CALLS)

    return run


def test_a_study_resumes_and_extends_to_what_one_call_gives(run):
    assert run(SPACE.sobol(8))[1] == 8
    assert run(SPACE.sobol(8)[["b", "a"]])[1] == 0
    assert run(SPACE.sobol(16))[1] == 8
    extended, calls = run(SPACE.sobol(16), replicates=2)
    whole = tc.run(model, SPACE.sobol(16), replicates=2, workers=1)
    assert calls == 16
    xr.testing.assert_identical(extended.outputs, whole.outputs)
    pd.testing.assert_frame_equal(extended.failures, whole.failures)
    assert run(SPACE.sobol(4))[1] == 0


def test_a_finished_study_needs_no_worker(run, tmp_path):
    first, _ = run(SPACE.sobol(4))
    again = tc.run(model, SPACE.sobol(4), store=tmp_path, workers=2)
    pd.testing.assert_series_equal(again.seconds, first.seconds)


def test_an_ensemble_is_saved_and_loaded_whole(run, tmp_path):
    for count in (1, 16):
        runs, _ = run(SPACE.sobol(count), replicates=2)
        runs.save(tmp_path / "runs.nc")
        loaded = tc.load(tmp_path / "runs.nc")
        xr.testing.assert_identical(loaded.outputs, runs.outputs)
        pd.testing.assert_frame_equal(loaded.inputs, runs.inputs)
        pd.testing.assert_frame_equal(loaded.failures, runs.failures)
        pd.testing.assert_series_equal(loaded.seconds, runs.seconds)


def test_failed_runs_are_repeated_only_on_request(run):
    assert len(run(SPACE.sobol(16))[0].failures) == 2
    assert run(SPACE.sobol(16))[1] == 0
    assert run(SPACE.sobol(16), retry_failed=True)[1] == 2


def test_interrupted_runs_are_repeated_unasked(run):
    def refused(inputs, rng):
        raise tc.RunInterrupted("no licence")

    assert run(SPACE.sobol(4), refused, version="1")[0].failures["transient"].all()
    assert run(SPACE.sobol(4), version="1")[1] == 4
    assert run(SPACE.sobol(4), version="1")[1] == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"simulator": partial(model, scale=2.0)}, "simulator has changed"),
        ({"seed": 1}, "its seed is 0"),
        ({"design": SPACE.latin_hypercube(8)}, "has a = "),
        ({"design": SPACE.sobol(8).assign(c=1)}, "its inputs are a, b"),
    ],
)
def test_another_study_is_refused_and_harms_nothing(run, change, message):
    run(SPACE.sobol(8))
    with pytest.raises(tc.InputError, match=message):
        run(**{"design": SPACE.sobol(8), **change})
    assert run(SPACE.sobol(8))[1] == 0


def test_the_version_that_a_refusal_offers_resumes_the_store(run):
    run(SPACE.sobol(8))
    with pytest.raises(tc.InputError) as refusal:
        run(SPACE.sobol(8), partial(model))
    assert run(SPACE.sobol(8), partial(model), version=str(refusal.value).split('"')[1])[1] == 0


def test_a_simulator_that_never_worked_may_be_corrected(run):
    run(SPACE.sobol(8), lambda inputs, rng: {"y": 1 / 0})
    assert len(run(SPACE.sobol(8))[0]) == 7


def test_a_simulator_that_changes_itself_by_running_is_still_the_same(run):
    seen = []

    def counting(inputs, rng):
        seen.append(inputs)
        return {"y": 1.0}

    run(SPACE.sobol(4), counting)
    run(SPACE.sobol(6), counting)
    assert len(seen) == 6


def test_a_full_disk_is_named_and_harms_no_stored_run(run, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    run(SPACE.sobol(8))
    before = sorted(tmp_path.rglob("*"))
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(tc.InputError, match=r"No space left.*Free some space"):
            run(SPACE.sobol(16))
    assert sorted(tmp_path.rglob("*")) == before
    assert run(SPACE.sobol(16))[1] == 8


def test_a_damaged_file_is_named(run, tmp_path):
    run(SPACE.sobol(8))
    path = next(tmp_path.rglob("*.npz"))
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(tc.InputError, match=path.name):
        run(SPACE.sobol(8))


def in_a_notebook(source):
    names = {"__name__": "__main__", "np": np, "numba": numba, "dataclass": dataclass, "tc": tc}
    exec(source, names)
    return fingerprint(names["f"])


@pytest.mark.parametrize(
    "source",
    [
        "def f(x, rng): return {'y': 1}",
        "K = np.array([1.0])\ndef f(x, rng): return {'y': [K * i for i in range(3)]}",
        "def g(): return 1\ndef f(x, rng): return {'y': g()}",
        "@numba.njit\ndef g(): return 1\ndef f(x, rng): return {'y': g()}",
        "def make(k): return lambda x, rng: {'y': k}\nf = make({'k': {'1', 'b'}})",
        "@dataclass\nclass M:\n k: float\n def __call__(s, x, r): return {'y': s.k}\nf = M(1)",
        "class M:\n def run(s, x, r): return {'y': 1}\nf = M().run",
        "T = tc.Space(a=(0, 1)).from_unit([[0.5]])\ndef f(x, rng): return {'y': T['a'][0]}",
    ],
)
def test_a_notebooks_simulator_is_known_by_its_code_and_values_alone(source):
    assert in_a_notebook(source) == in_a_notebook(f"runs = 500\n\n{source}")
    assert in_a_notebook(source) != in_a_notebook(source.replace("1", "2"))


def test_a_change_to_an_imported_file_changes_the_simulator(tmp_path, monkeypatch):
    (tmp_path / "its_law.py").write_text("K = 1")
    (tmp_path / "its_model.py").write_text("from its_law import K\ndef f(x, rng): return {'y': K}")
    monkeypatch.syspath_prepend(tmp_path)
    simulator = importlib.import_module("its_model").f
    before = fingerprint(simulator)
    (tmp_path / "its_law.py").write_text("K = 2")
    assert fingerprint(simulator) != before
