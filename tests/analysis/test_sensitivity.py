import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import tissuecast as tc
from validation import intervals
from validation.formula import ISHIGAMI_SPACE, Formula, ishigami

SQUARE = tc.Space(a=(0, 1), b=(0, 1))
NORMALS = tc.Space(a=stats.norm(), b=stats.norm())


@pytest.mark.parametrize("model", [Formula(ishigami), lambda x, rng: {"y": ishigami(x)}])
def test_ishigami_has_its_published_indices(model):
    s = tc.sobol_indices(model, ISHIGAMI_SPACE, workers=1)
    assert list(s.first["input"]) == ["a", "b", "c"]
    assert s.first["y"].values == pytest.approx([0.3139, 0.4424, 0], abs=0.01)
    assert s.total["y"].values == pytest.approx([0.5576, 0.4424, 0.2437], abs=0.01)
    assert float(s.randomness["y"]) == 0


def test_intervals_hold_the_true_indices():
    trials = pd.DataFrame(intervals.sobol(seed) for seed in range(30))
    assert 0.88 <= trials.filter(regex="first|total").to_numpy().mean() < 1


def test_intervals_count_a_crude_surrogates_error():
    trials = pd.DataFrame(intervals.sobol_of_surrogate(60, seed) for seed in range(3))
    assert trials["worst error"].min() > 0.02
    assert trials.filter(regex="first|total").to_numpy().mean() >= 0.75


def test_a_group_holds_the_interactions_within_it():
    s = tc.sobol_indices(Formula(ishigami), ISHIGAMI_SPACE, groups={"pair": ["a", "c"]})
    assert list(s.first["input"]) == ["pair", "b"]
    assert s.first["y"].values == pytest.approx([0.5576, 0.4424], abs=0.01)


@settings(max_examples=10)
@given(st.floats(0.1, 10), st.sampled_from([1e-9, 1, 1e9]), st.sampled_from([0, 1e8]))
def test_a_linear_model_shares_its_variance_by_squared_slopes_at_any_scale(slope, scale, offset):
    model = Formula(lambda x: scale * (offset + x["a"] + slope * x["b"]))
    s = tc.sobol_indices(model, SQUARE, 1024)
    shares = np.array([1, slope**2]) / (1 + slope**2)
    assert s.first["y"].values == pytest.approx(shares, abs=0.015)
    assert s.total["y"].values == pytest.approx(shares, abs=0.015)


@pytest.mark.parametrize(
    "model",
    [
        lambda x, rng: {"y": 2 * x["a"] + x["b"] + rng.normal(0, np.sqrt(5))},
        Formula(lambda x: 2 * x["a"] + x["b"], noise_sd=np.sqrt(5)),
    ],
)
def test_a_simulators_own_randomness_is_charged_to_no_input(model):
    s = tc.sobol_indices(model, NORMALS, 4096, workers=1)
    assert float(s.randomness["y"]) == pytest.approx(0.5, abs=0.04)
    assert s.first["y"].values == pytest.approx([0.4, 0.1], abs=0.05)
    assert s.total["y"].values == pytest.approx([0.4, 0.1], abs=0.05)


@pytest.mark.parametrize("flat", [lambda a: 2.5, lambda a: 0.0, lambda a: (a + 0.3) - a])
def test_an_output_that_does_not_vary_has_no_indices(flat):
    s = tc.sobol_indices(lambda x, rng: {"y": flat(x["a"]), "z": x["a"]}, SQUARE, 256, workers=1)
    for shares in (s.first, s.total, *s.first_interval()):
        assert shares["y"].isnull().all()
    assert s.first["z"].values == pytest.approx([1, 0], abs=0.02)
    assert s.notes == ("No indices are defined for y: nothing varies.",)


def test_one_failed_run_is_reported_and_leaves_the_indices_right():
    calls = []

    def fails_once(x, rng):
        calls.append(x)
        if len(calls) == 7:
            raise tc.RunFailed("no convergence")
        return {"y": 2 * x["a"] + x["b"]}

    s = tc.sobol_indices(fails_once, SQUARE, 512, workers=1)
    assert s.first["y"].values == pytest.approx([0.8, 0.2], abs=0.02)
    assert len(s.failures) == 1
    assert "no convergence" in s.notes[0]


def test_many_failed_runs_are_refused():
    with pytest.raises(tc.InputError, match="Narrow the space"):
        tc.sobol_indices(lambda x, rng: {"y": 1 if x["a"] < 0.5 else np.nan}, SQUARE, 64, workers=1)


def test_each_day_of_a_curve_has_its_own_indices():
    s = tc.sobol_indices(Formula(lambda x: np.c_[x["a"], x["b"], x["a"] + x["b"]]), SQUARE, 1024)
    assert s.total["y"].sel(input="a").values == pytest.approx([1, 0, 0.5], abs=0.01)


def test_dependent_inputs_and_unknown_groups_are_refused():
    draws = tc.Space.from_draws(pd.DataFrame({"a": [1.0, 2, 3], "b": [1.0, 2, 4]}))
    with pytest.raises(tc.InputError, match="independent"):
        tc.sobol_indices(Formula(ishigami), draws)
    with pytest.raises(tc.InputError, match="expected some of a, b"):
        tc.sobol_indices(Formula(ishigami), SQUARE, groups={"g": ["a", "z"]})


def test_the_interval_of_a_learned_noises_share_counts_the_runs_that_it_was_learned_from():
    def noisy(x, rng):
        return {"y": 12**0.5 * x["a"] + rng.normal()}

    space = tc.Space(a=(0, 1))
    indices = tc.sobol_indices(tc.fit_gp(tc.run(noisy, space.sobol(50), workers=1)), space, 256)
    # Half of the variance is noise, and a variance from 50 runs is off by a fifth.
    assert float(indices.randomness_estimate.surrogate_error["y"]) > 0.9 * 0.25 * 0.2
