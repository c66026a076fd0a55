import numpy as np
import pytest

import tissuecast as tc
from validation import refinement
from validation.refinement_targets import PRICE_OF_A_COSTLY_RUN, TARGETS

SQUARE = tc.Space(a=(0, 1), b=(0, 1))
CALLS = []


def costly(x, rng):
    return {"y": np.sin(3 * x["a"]) + x["b"] ** 2}


def cheap(x, rng):
    return {"y": 0.7 * costly(x, rng)["y"] + 0.3 * x["a"]}


def counted(x, rng):
    CALLS.append(x)
    return costly(x, rng)


def test_a_cheap_level_reaches_the_target_where_twice_the_cost_in_costly_runs_does_not():
    result = refinement.refined("borehole", 0)
    assert result["true error"] <= TARGETS["borehole"]
    runs = int(2 * result["cost"] / PRICE_OF_A_COSTLY_RUN)
    assert refinement.fixed("borehole", runs, 0)["true error"] > TARGETS["borehole"]


def test_an_estimate_that_only_just_meets_the_target_does_not_end_it():
    assert refinement.refined("park", 6)["true error"] <= TARGETS["park"]


def test_the_worst_output_sets_the_error_of_a_single_simulator():
    def several(x, rng):
        return {"easy": 1e6 * x["a"], "curve": costly(x, rng)["y"] * np.arange(3), "flat": 2}

    result = tc.refine(several, SQUARE, target=0.02, workers=1)
    points = SQUARE.sobol(500)
    truth = costly(points, None)["y"].to_numpy()
    error = result.surrogate.predict(points).mean["curve"].values[:, 1] - truth
    assert result.reached
    assert np.sqrt(np.mean(error**2)) < 0.02 * truth.std()
    assert len(result.levels[0]) < 30


def test_the_budget_is_never_passed_and_a_miss_is_stated():
    result = tc.refine([cheap, costly], SQUARE, target=1e-9, budget=90, costs=(1, 10), workers=1)
    assert 79 < result.cost == len(result.levels[0]) + 10 * len(result.levels[1]) <= 90
    assert not result.reached
    assert "misses the target" in result.notes[-1]


def test_little_is_spent_on_a_useless_cheap_level():
    def useless(x, rng):
        return {"y": np.sin(1e4 * x["a"] * x["b"])}

    result = tc.refine([useless, costly], SQUARE, target=0.03, costs=(1, 5), workers=1)
    assert result.reached
    assert len(result.levels[0]) < 5 * len(result.levels[1])


def test_it_does_not_keep_running_where_the_simulator_fails():
    def fragile(x, rng):
        if x["a"] > 0.8:
            raise tc.RunFailed("mesh tangled")
        return costly(x, rng)

    result = tc.refine(fragile, SQUARE, target=0.03, workers=1)
    assert result.reached
    assert 0 < len(result.levels[0].failures) < 10
    assert any("failed" in note for note in result.notes)


def test_a_stored_study_is_repeated_without_a_new_run(tmp_path):
    first = tc.refine([cheap, counted], SQUARE, target=0.1, store=tmp_path, workers=1)
    calls = len(CALLS)
    second = tc.refine([cheap, counted], SQUARE, target=0.1, store=tmp_path, workers=1)
    assert len(CALLS) == calls
    assert second.history.equals(first.history)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Give target="),
        ({"target": 5}, "such as 0.01"),
        ({"target": 0.1, "costs": (1,)}, "2 positive numbers"),
        ({"budget": 20, "costs": (1, 10)}, "first 5 points"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.refine([cheap, costly], SQUARE, workers=1, **options)
