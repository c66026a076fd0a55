import importlib
import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from threadpoolctl import threadpool_info

import tissuecast as tc

SPACE = tc.Space(a=(0, 1), b=(1, 2))
LINE = pd.DataFrame({"a": np.arange(8.0)})


def noisy(inputs, rng):
    return {"y": inputs["a"] + rng.normal(), "curve": inputs["b"] * np.arange(3)}


def test_each_run_has_the_generator_of_its_point_and_replicate():
    design = SPACE.sobol(10).iloc[[7, 2]]
    runs = tc.run(noisy, design, seed=5, replicates=2, workers=1)
    keys = [(7, 0), (7, 1), (2, 0), (2, 1)]
    noise = [np.random.default_rng(np.random.SeedSequence(5, spawn_key=k)).normal() for k in keys]
    assert list(zip(runs.outputs["point"], runs.outputs["replicate"], strict=True)) == keys
    np.testing.assert_array_equal(runs.outputs["y"], runs.inputs["a"] + noise)
    np.testing.assert_array_equal(runs.outputs["curve"][:, 2], 2 * runs.inputs["b"])


def test_an_ensemble_knows_whether_its_simulator_is_random():
    assert tc.run(noisy, SPACE.sobol(2), workers=1).random
    assert not tc.run(ramp, LINE, workers=1).random


def test_results_do_not_depend_on_the_workers():
    design = SPACE.sobol(500)
    alone = tc.run(noisy, design, workers=1)
    xr.testing.assert_identical(tc.run(noisy, design, workers=2).outputs, alone.outputs)
    with ThreadPoolExecutor(3) as threads:
        xr.testing.assert_identical(tc.run(noisy, design, executor=threads).outputs, alone.outputs)


def test_workers_stay_warm_and_use_one_blas_thread(monkeypatch):
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "2")

    def who(inputs, rng):
        return {"pid": os.getpid(), "threads": max(p["num_threads"] for p in threadpool_info())}

    first, second = (tc.run(who, LINE, workers=2).outputs for _ in range(2))
    assert set(first["pid"].values) == set(second["pid"].values) != {os.getpid()}
    assert (first["threads"] == 1).all()


def test_warm_workers_follow_the_folder_the_environment_and_edited_code(tmp_path, monkeypatch):
    source = "import os\ndef f(x, rng): return {'y': float(open('n').read() + os.getenv('M')) + %d}"
    tc.run(noisy, SPACE.sobol(2), workers=2)
    (tmp_path / "edited_model.py").write_text(source % 0)
    (tmp_path / "n").write_text("1")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("M", "2")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module("edited_model")
    assert (tc.run(module.f, LINE, workers=2).outputs["y"] == 12).all()
    (tmp_path / "edited_model.py").write_text(source % 100)
    assert (tc.run(importlib.reload(module).f, LINE, workers=2).outputs["y"] == 112).all()


def test_a_dataset_keeps_its_coordinates_and_units():
    def model(inputs, rng):
        field = (("side", "day"), inputs["a"] * np.ones((2, 3)), {"units": "mm"})
        return xr.Dataset({"height": field}, {"side": ["left", "right"], "day": [0, 7, 14]})

    outputs = tc.run(model, LINE, workers=1).outputs
    xr.testing.assert_identical(outputs.sel(run=3, drop=True), model({"a": 3.0}, None))


def test_failed_runs_stay_with_their_inputs_and_reasons():
    def model(inputs, rng):
        if inputs["a"] == 1:
            raise tc.RunFailed("no equilibrium")
        if inputs["a"] == 4:
            return {"z": 1.0}
        return {"y": np.nan if inputs["a"] == 2 else 1 / (inputs["a"] - 3)}

    runs = tc.run(model, LINE, workers=1)
    assert list(runs.inputs.index) == list(runs.outputs["run"]) == [0, 5, 6, 7]
    assert list(runs.failures["a"]) == [1, 2, 3, 4]
    expected = ["no equilibrium", "y is not finite", "ZeroDivisionError", "other runs gave y"]
    assert all(text in got for text, got in zip(expected, runs.failures["reason"], strict=True))


def test_an_ensemble_of_failures_alone_is_empty():
    runs = tc.run(lambda inputs, rng: {"y": np.inf}, LINE, workers=1)
    assert (len(runs), len(runs.failures)) == (0, 8)


def test_a_mistake_in_the_simulator_stops_the_call():
    with pytest.raises(KeyError, match="typo"):
        tc.run(lambda inputs, rng: {"y": inputs["typo"]}, LINE, workers=2)


def test_only_the_run_that_kills_its_worker_every_time_fails(tmp_path):
    marker = tmp_path / "killed once"

    def model(inputs, rng):
        if inputs["a"] == 2 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        if inputs["a"] == 5:
            os._exit(7)
        return {"y": inputs["a"]}

    runs = tc.run(model, LINE, workers=2)
    assert list(runs.outputs["y"]) == [0, 1, 2, 3, 4, 6, 7]
    assert "worker died" in runs.failures.loc[5, "reason"]


def ramp(inputs, rng):
    """A straight line, sampled differently in each run. Run 3 stops half-way."""
    time = np.linspace(0, 0.5 if inputs["a"] == 3 else 1, 4 + int(inputs["a"]))
    return xr.Dataset({"y": ("time", inputs["a"] * time)}, {"time": time})


@pytest.mark.parametrize("times", [None, [0.1, 0.55, 1.0]])
def test_curves_come_to_common_times_and_a_short_one_fails(times):
    runs = tc.run(ramp, LINE, workers=1, times=times)
    grid = np.linspace(0, 1, 11) if times is None else times
    np.testing.assert_allclose(runs.outputs["y"], np.outer(runs.inputs["a"], grid))
    assert list(runs.failures.index) == [3]
    assert "ends early" in runs.failures.loc[3, "reason"]


def test_short_arrays_fail_even_where_they_are_the_majority():
    runs = tc.run(lambda inputs, rng: {"y": np.ones(5 if inputs["a"] < 2 else 3)}, LINE, workers=1)
    assert runs.outputs["y"].shape == (2, 5)


def test_progress_can_end_the_work_before_any_run_has_finished():
    calls = []

    def progress(stage, done, total):
        calls.append(done)
        if len(calls) == 2:
            raise InterruptedError

    def waiting(inputs, rng):
        threading.Event().wait(60)
        return {"y": 1.0}

    with pytest.raises(InterruptedError):
        tc.run(waiting, LINE[:1], workers=2, progress=progress)
    assert calls == [0, 0]


def test_progress_counts_up_to_the_total():
    calls = []
    tc.run(noisy, SPACE.sobol(50), workers=2, progress=lambda *call: calls.append(call[1:]))
    assert calls == sorted(calls)
    assert (calls[0], calls[-1]) == ((0, 50), (50, 50))


@pytest.mark.parametrize(
    ("simulator", "design", "options", "message"),
    [
        (noisy, pd.DataFrame({"a": [1, np.nan]}), {}, "row 1: a"),
        (noisy, np.ones((2, 2)), {}, "DataFrame"),
        (noisy, LINE, {"replicates": 0}, "replicates"),
        (noisy, LINE, {"seed": -1}, "seed"),
        (noisy, LINE, {"times": [2, 1]}, "times"),
        (lambda inputs, rng: 1.0, LINE, {}, "mapping"),
        (lambda inputs, rng: {"y": "high"}, LINE, {}, "real number"),
        (lambda i, r, lock=threading.Lock(): {}, LINE, {"workers": 2}, "workers=1"),  # noqa: B008
    ],
)
def test_bad_input_is_refused(simulator, design, options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.run(simulator, design, **{"workers": 1, **options})
