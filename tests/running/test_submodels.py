from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tissuecast as tc
from tissuecast.running import recording

RNG = np.random.default_rng(0)


def double(x):
    return 2 * x


def by_keyword(inputs, rng, part=double):
    return {"y": part(inputs["a"])}


class Plain:
    def __init__(self):
        self.part = double

    def __call__(self, inputs, rng):
        return {"y": self.part(inputs["a"])}


class RunningTotal:
    step = 1

    def start(self):
        seen = []
        return lambda x: seen.append(x) or sum(seen)


@dataclass(frozen=True)
class Stepped:
    part: object

    def __call__(self, inputs, rng):
        part = self.part.start()
        return xr.Dataset({"y": [part(inputs["a"]) for _ in range(3)][-1]})


@pytest.mark.parametrize("simulator", [by_keyword, partial(by_keyword, part=double), Plain()])
def test_a_swap_changes_the_copy_alone(simulator):
    assert tc.swap(simulator, part=lambda x: -x)({"a": 3}, RNG) == {"y": -3}
    assert simulator({"a": 3}, RNG) == {"y": 6}


def test_a_function_can_replace_a_part_that_is_started():
    simulator = Stepped(RunningTotal())
    assert simulator({"a": 2}, RNG)["y"] == 6
    assert tc.swap(simulator, part=double)({"a": 2}, RNG)["y"] == 4


@pytest.mark.parametrize(
    ("parts", "message"),
    [
        ({"prat": double}, "no sub-model 'prat'; it has part"),
        ({"part": 3}, "expected a function"),
        ({"part": RunningTotal}, "expected a function"),
        ({"part": RunningTotal()}, "calls its part directly"),
    ],
)
def test_a_bad_swap_is_refused(parts, message):
    with pytest.raises(tc.InputError, match=message):
        tc.swap(by_keyword, **parts)


def test_timing_keeps_the_outputs_and_the_parts_attributes():
    def simulator(inputs, rng, part=RunningTotal()):  # noqa: B008
        return Stepped(part)(inputs, rng) * part.step

    runs = tc.run(tc.timed(simulator, "part"), pd.DataFrame({"a": [1, 2]}), workers=1).outputs
    assert runs["y"].values.tolist() == [3, 6]
    assert runs["part_calls"].values.tolist() == [3, 3]
    assert (runs["part_seconds"] < runs["run_seconds"]).all()


def test_runs_of_any_length_are_recorded_alike_by_workers_and_from_the_store(tmp_path):
    def field(x, *, scale):
        x[0] += 100  # What the sub-model does to its arguments is not recorded.
        return {"grid": np.full((2, 3), scale * (x[0] - 100)), "sum": scale}

    def simulator(inputs, rng, part=field):
        if inputs["n"] == 0:
            raise tc.RunFailed("nothing to do")
        for step in range(int(inputs["n"])):
            part(np.array([step // 2, 7.0]), scale=inputs["n"])
        return {"y": 0}

    design = pd.DataFrame({"n": [5, 0, 1]})
    made = tc.record(simulator, "part", design, workers=2, store=tmp_path)
    stored = tc.record(simulator, "part", design, workers=1, store=tmp_path)
    assert stored.times.equals(made.times)
    for calls in (made, stored):
        assert calls.run.tolist() == [0, 0, 0, 2]
        assert calls.number.tolist() == [0, 2, 4, 0]
        assert calls.features.tolist() == [[0, 7, 5], [1, 7, 5], [2, 7, 5], [0, 7, 1]]
        assert calls.results["grid"][:, 1, 2].tolist() == [0, 5, 10, 0]
        assert calls.times["part_calls"].tolist() == [5, 1]
        assert calls.failures.to_dict() == {1: "nothing to do"}
    with pytest.raises(tc.InputError, match="another study"):
        tc.record(simulator, "part", design, features=lambda x, scale: x, store=tmp_path)


@pytest.mark.parametrize(
    ("part", "argument", "message"),
    [
        (len, "text", "Pass features="),
        (repr, 1, "expected a number or an array"),
        (lambda x: None, 1, "expected a number or an array"),
        (np.ones, 2, "expected the same in all"),
        (lambda x: np.zeros(1000), 1, "over 1,500 numbers"),
    ],
)
def test_calls_that_cannot_be_recorded_say_why(monkeypatch, part, argument, message):
    def simulator(inputs, rng, part=part):
        return {"y": len([part(argument), part(2 * argument)])}

    monkeypatch.setattr(recording, "MOST_VALUES_PER_RUN", 1500)
    with pytest.raises(tc.InputError, match=message):
        tc.record(simulator, "part", pd.DataFrame({"a": [1]}), workers=1)
