"""Small versions of the trials in validation/resilience.py."""

import signal

import numpy as np
import pytest
import xarray as xr

from tissuecast import InputError
from tissuecast.study import job_array
from tissuecast.study.cluster import dask_executor
from tissuecast.study.definition import read_study
from tissuecast.study.levels import Where, run_level, run_study
from validation import resilience


@pytest.fixture
def trial(tmp_path, monkeypatch):
    trial = resilience.Trial(tmp_path / "trial", cheap=16, costly=6, pause=0.01)
    monkeypatch.setenv("JOURNAL", trial.environment["JOURNAL"])
    return trial


@pytest.fixture(scope="module")
def assert_as_on_one_worker(tmp_path_factory):
    trial = resilience.Trial(tmp_path_factory.mktemp("reference"), cheap=16, costly=6, pause=0)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JOURNAL", trial.environment["JOURNAL"])
        reference = run_study(read_study(trial.file), Where(workers=1))

    def compare(ensembles):
        for ours, theirs in zip(ensembles, reference, strict=True):
            xr.testing.assert_identical(ours.outputs, theirs.outputs)
            assert ours.failures.equals(theirs.failures)

    return compare


def test_a_study_resumes_after_ctrl_c_and_after_sigkill(trial, assert_as_on_one_worker):
    process = trial.start("--workers", "2")
    trial.wait_for(0.05 * trial.work, process)
    assert not resilience.stop(process, signal.SIGINT, whole_group=True)
    assert "Traceback" not in process.communicate()[1]
    assert process.returncode == 130

    found = resilience.kill_repeatedly(trial, [0.4], np.random.default_rng(0))
    assert (found["repeated"], found["survivors"]) == (0, 0)
    assert found["most_seconds_lost"] <= 1
    stored, seen = trial.stored(), len(trial.journal())
    assert_as_on_one_worker(run_study(read_study(trial.file), Where(workers=2)))
    assert stored
    assert stored.isdisjoint((level, a) for level, a, *_ in trial.journal()[seen:])


def test_dask_gives_the_same_runs(trial, assert_as_on_one_worker):
    pytest.importorskip("distributed", reason="the extra 'cluster' is not installed")
    with resilience.dask_cluster(trial.folder, {}) as address, dask_executor(address) as executor:
        assert_as_on_one_worker(run_study(read_study(trial.file), Where(executor=executor)))


def test_tasks_in_any_order_give_the_same_runs(trial, assert_as_on_one_worker, monkeypatch):
    monkeypatch.setattr(job_array, "MOST_TASKS", 8)
    study = read_study(trial.file)
    assert [array.indices for array in job_array.prepare(study)] == [[0, 1, 2, 3], [4, 5, 6]]
    for index in (6, 1, 4, 1, 0):
        run_level(study, job_array.task(study, index), Where(workers=1))
    with pytest.raises(InputError, match=r"8 of 16 in cheap \(tasks 2-3\); 2 of 6 in costly"):
        job_array.collect(study)
    cheap, costly = job_array.prepare(study)
    assert "--array=2-3\n" in cheap.script.read_text()
    for index in costly.indices + cheap.indices:
        run_level(study, job_array.task(study, index), Where(workers=1))
    assert_as_on_one_worker(job_array.collect(study))
    assert len(trial.journal()) == 22
    assert job_array.prepare(study) == []
    with pytest.raises(InputError, match="its last is 6"):
        job_array.task(study, 7)
