import numpy as np
import pandas as pd
import pytest

import tissuecast as tc
from validation import intervals
from validation.formula import Formula, holds
from validation.intervals import BIASED_CHEAP, LOGNORMAL, NORMALS, random_costly

CUBE = tc.Space({f"x{i}": (0, 1) for i in range(20)})


def rough(x):
    """So rough that Sobol points do no better than random ones."""
    return np.sin(300 * sum(value * (1 + i / 7) for i, value in enumerate(x.values())))


def rough_costly(x, rng):
    return {"y": rough(x) + 0.1 * rng.normal()}


def test_intervals_hold_although_the_cheap_model_is_a_fifth_off():
    trials = pd.DataFrame(intervals.multifidelity_random(seed) for seed in range(50)).astype(float)
    assert trials[["mean", "sd", "quantile", "chance"]].mean().min() >= 0.86
    errors = trials["mean's error / SD"]
    assert abs(errors.mean()) < 3 * errors.sem()


def test_the_error_is_that_of_the_textbook_formula():
    pair = [Formula(lambda x: 5 - 2 * rough(x)), rough_costly]
    out = tc.propagate(pair, CUBE, runs=(4000, 400), workers=1).bootstrap(400)
    expected = np.sqrt(0.01 / 400 + 0.5 / 4000)
    assert float(out.mean_estimate.sampling_error["y"]) == pytest.approx(expected, rel=0.15)
    assert float(out.sd["y"]) == pytest.approx(np.sqrt(0.51), rel=0.03)
    assert out.runs == (4000, 400)
    assert len(out.draws["run"]) == 400


def test_a_pilot_splits_the_budget_and_its_counts_repeat_the_result():
    calls = []

    def costly(x, rng):
        calls.append(x)
        return rough_costly(x, rng)

    pair = [Formula(rough), costly]
    out = tc.propagate(pair, CUBE, budget=400, costs=(0.01, 1), workers=1)
    many, few = out.runs
    assert 390 < 0.01 * many + len(calls) <= 400
    # The best ratio is sqrt(ρ² / ((1 - ρ²) w)), with ρ² = 0.5 / 0.51 and w = 0.01.
    assert many / few == pytest.approx(np.sqrt(50 / 0.01), rel=0.5)
    assert 0.002 < float(out.variance["y"].sel(source="simulator")) < 0.03
    again = tc.propagate(pair, CUBE, runs=out.runs, workers=1)
    assert again.mean.equals(out.mean)
    assert again.sd.equals(out.sd)


def test_a_pilot_drops_a_cheap_model_that_knows_nothing():
    pair = [lambda x, rng: {"y": x["x0"]}, rough_costly]
    out = tc.propagate(pair, CUBE, budget=200, costs=(0.2, 1), workers=1)
    assert out.runs[0] == 0
    assert 170 < out.runs[1] < 200


def test_a_failing_cheap_model_adds_no_bias():
    def cheap(x, rng):
        if x["a"] > 0.5:
            raise tc.RunFailed("too coarse")
        return {"y": np.exp(0.35 * x["a"] + 0.3 * x["b"])}

    out = tc.propagate([cheap, random_costly], NORMALS, runs=(2048, 512), workers=1)
    assert float(out.mean["y"]) == pytest.approx(LOGNORMAL.mean(), abs=0.04)
    assert "too coarse" in out.notes[0]


def test_curves_with_a_constant_start_and_a_perfect_cheap_model_are_handled():
    def curve(x, rng):
        return {"y": np.array([1, x["x0"]]), "z": x["x1"]}

    def reordered(x, rng):
        return dict(reversed(curve(x, rng).items()))

    out = tc.propagate([reordered, curve], CUBE, runs=(1024, 16), workers=1)
    assert out.sd["y"].values == pytest.approx([0, 12**-0.5], abs=1e-3)
    assert out.interval(0.5)[1]["y"].values == pytest.approx([1, 0.75], abs=5e-3)
    assert holds(out.chance("y", above=0.9), np.array([1, 0.1])).all()


@pytest.mark.parametrize(
    ("pair", "options", "message"),
    [
        ([BIASED_CHEAP, random_costly], {}, "either runs="),
        ([BIASED_CHEAP, random_costly], {"runs": (50, 100)}, "cheap runs is 50"),
        ([BIASED_CHEAP, random_costly], {"budget": 10, "costs": (0.1, 1)}, "pilot alone"),
        ([BIASED_CHEAP, random_costly], {"budget": -1}, "positive number"),
        ([random_costly, BIASED_CHEAP], {"runs": (200, 20)}, "must be a simulator"),
        ([lambda x, rng: {"z": 1}, random_costly], {"runs": (200, 20)}, "the same outputs"),
        (random_costly, {"runs": (200, 20)}, "give n="),
    ],
)
def test_bad_requests_are_refused(pair, options, message):
    with pytest.raises(tc.InputError, match=message):
        tc.propagate(pair, NORMALS, workers=1, **options)
