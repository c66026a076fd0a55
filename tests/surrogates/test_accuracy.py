"""Surrogates are accurate, choose their method sensibly, and know their own error."""

import numpy as np
import pytest

import tissuecast as tc
from benchmarks.surrogate_cases import CASES, scores
from validation import indentation
from validation.surrogate_intervals import OTHER_CASES


def scored(surrogate, function, points):
    prediction = surrogate.predict(points)
    return scores(function(points), prediction.mean, prediction.sd)


@pytest.mark.parametrize(
    ("name", "error"), [("forrester", 0.04), ("sine", 0.02), ("currin", 0.07), ("park", 0.012)]
)
def test_standard_pairs_are_accurate_and_their_intervals_hold(name, error):
    case, results = CASES[name], []
    for seed in range(500, 510):
        surrogate = tc.fit_multifidelity(case.levels(seed))
        results.append(scored(surrogate, case.functions[-1], case.test_set(seed, 500)[0]))
    assert np.mean([result["error"] for result in results]) < error
    assert np.mean([result["coverage"] for result in results]) > 0.85


def test_auto_finds_linear_nonlinear_and_useless_cheap_levels():
    assert tc.fit_multifidelity(CASES["borehole"].levels(0)).method == "ar1"
    assert tc.fit_multifidelity(CASES["sine"].levels(0)).method == "nargp"
    (x, _), costly = CASES["park"].levels(0)
    surrogate = tc.fit_multifidelity([(x, np.sin(9 * x[:, 0] * x[:, 3])), costly])
    assert (surrogate.method, surrogate.cheap_helped) == ("single", False)


@pytest.mark.parametrize(("name", "method"), [("forrester", "ar1"), ("sine", "nargp")])
def test_the_papers_kernel_and_methods_beat_the_costly_runs_alone(name, method):
    case, points = CASES[name], np.linspace(0, 1, 200)[:, None]
    both = tc.fit_multifidelity(case.levels(0), method, kernel="squared_exponential")
    alone = tc.fit_gp(*case.levels(0)[1], kernel="squared_exponential")
    errors = [scored(surrogate, case.functions[1], points)["error"] for surrogate in (both, alone)]
    assert both.method == method
    assert errors[0] < 0.1 * errors[1]


def test_each_of_three_levels_helps_though_none_is_nested():
    case, results = OTHER_CASES["three levels"], []
    for seed in range(500, 508):
        levels, points = case.levels(seed), case.test_set(seed, 300)[0]
        fits = [tc.fit_multifidelity(chosen) for chosen in (levels, levels[1:], levels[::2])]
        results.append([list(scored(fit, case.functions[2], points).values()) for fit in fits])
    errors, coverages, _ = np.mean(results, axis=0).T
    assert errors[0] < 0.2 * errors[1:].min()
    assert coverages[0] > 0.85


def test_the_checked_error_counts_the_cheap_levels_own_error():
    # At the costly runs the relation is exact, but the cheap runs are too few to resolve it.
    x, points = np.split(np.random.default_rng(0).random((1040, 3)), [40])

    def ridged(x):
        return np.abs(np.sin(4 * x[:, 0] + 2 * x[:, 1])) + x[:, 2]

    surrogate = tc.fit_multifidelity([(x, 2 * ridged(x)), (x[:20], ridged(x[:20]))], "ar1")
    fresh = scored(surrogate, ridged, points)["error"]
    assert 0.3 * fresh < surrogate.check.table.rmse_over_sd.item() < 3 * fresh


@pytest.mark.parametrize("how", ["repeats", "learn", "stated"])
def test_noise_is_measured_and_kept_apart_from_the_surrogates_error(how):
    points, noises, coverages = np.linspace(0, 1, 50), [], []
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = np.repeat(np.linspace(0, 1, 20), 4) if how == "repeats" else rng.random(80)
        noise = {"repeats": None, "learn": "learn", "stated": 0.2}[how]
        surrogate = tc.fit_gp(x, np.sin(6 * x) + rng.normal(0, 0.2, 80), noise=noise)
        prediction = surrogate.predict(points)
        assert np.median(prediction.sd) < 0.1
        noises.append(prediction.noise_sd[0])
        coverages.append(scored(surrogate, lambda x: np.sin(6 * x), points)["coverage"])
    assert np.mean(noises) == pytest.approx(0.2, rel=0.1)
    assert np.mean(coverages) > 0.88


def test_undeclared_noise_is_smoothed_noted_and_counted_as_error():
    rng = np.random.default_rng(0)
    x = rng.random(80)
    surrogate = tc.fit_gp(x, np.sin(6 * x) + rng.normal(0, 0.2, 80))
    prediction = surrogate.predict(x)
    assert np.std(prediction.mean - np.sin(6 * x)) < 0.1 < prediction.sd.min()
    assert prediction.noise_sd is None
    assert "say that it is noisy" in surrogate.notes[0]


def test_each_point_of_a_curve_keeps_its_own_noise():
    x, sd = np.repeat(np.linspace(0, 1, 15), 10), np.geomspace(0.003, 0.3, 16)
    y = np.sin(3 * x)[:, None] + np.random.default_rng(0).normal(0, sd, (150, 16))
    np.testing.assert_allclose(tc.fit_gp(x, y).predict(0.5).noise_sd[0], sd, rtol=0.25)


def test_real_indentation_runs_are_predicted_as_well_as_by_emukit(data_dir):
    errors, inside = indentation.held_out(data_dir / "indentation", indentation.tissuecast)
    assert errors.mean() <= 0.031
    assert inside >= 36
