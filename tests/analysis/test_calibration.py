import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tissuecast as tc
from validation import calibration
from validation.formula import Formula

NORMAL = tc.Space(a=stats.norm())
SQUARE = tc.Space(a=(0, 1), b=(0, 1))
LEVEL = Formula(lambda x: np.outer(x["a"], np.ones(21)))


def every_day(value, sd):
    return [tc.Observation("y", value, sd=sd, at={"day": day}) for day in range(21)]


def assert_normal_update(posterior, value, variance):
    """A prior N(0, 1) and one observation of a itself, with an error of this variance."""
    sd = np.sqrt(variance / (1 + variance))
    assert posterior.mean["a"] == pytest.approx(value / (1 + variance), abs=0.12 * sd)
    assert posterior.sd["a"] == pytest.approx(sd, rel=0.08)


def test_a_linear_model_has_the_conjugate_posterior_and_its_draws_propagate_jointly():
    space = tc.Space(a=stats.norm(), b=stats.norm(), idle=(0, 1))
    model = Formula(lambda x: x["a"] + x["b"])
    posterior = tc.calibrate(model, space, [tc.Observation("y", 3.0, sd=0.5)])
    assert posterior.mean[["a", "b"]].to_numpy() == pytest.approx([4 / 3, 4 / 3], abs=0.08)
    assert posterior.draws.corr().loc["a", "b"] == pytest.approx(-0.8, abs=0.04)
    assert posterior.uninformed == ("idle",)
    assert posterior.table["informed"].tolist() == [True, True, False]
    assert posterior.notes == ()
    out = tc.propagate(model, posterior.space)
    assert float(out.sd["y"]) == pytest.approx(np.sqrt(2 / 9), rel=0.06)


def test_measurement_errors_average_out():
    assert_normal_update(tc.calibrate(LEVEL, NORMAL, every_day(1.0, 0.5)), 1, 0.25 / 21)


def test_a_surrogates_shared_error_does_not_average_out():
    posterior = tc.calibrate(Formula(LEVEL.function, sd=0.7), NORMAL, every_day(1.0, 0.5))
    assert_normal_update(posterior, 1, 0.49 + 0.25 / 21)


def test_a_discrepancy_is_correlated_along_the_curve():
    posterior = tc.calibrate(LEVEL, NORMAL, every_day(1.0, 0.1), discrepancy={"y": 0.6})
    days = np.arange(21)
    covariance = 0.36 * np.exp(-abs(days[:, None] - days) / 20) + 0.01 * np.eye(21)
    assert_normal_update(posterior, 1, 1 / np.linalg.inv(covariance).sum())


@pytest.mark.parametrize(
    "model",
    [lambda x, rng: {"y": x["a"] + rng.normal(0, 0.6)}, Formula(lambda x: x["a"], noise_sd=0.6)],
)
def test_a_simulators_own_randomness_widens_the_posterior(model):
    posterior = tc.calibrate(model, NORMAL, [tc.Observation("y", 1.0, sd=0.5)], workers=1)
    assert_normal_update(posterior, 1, 0.36 + 0.25)


def test_calibrating_twice_equals_calibrating_on_both_observations():
    model, seen = Formula(lambda x: x["a"]), [tc.Observation("y", 1.0, sd=1.0)]
    first = tc.calibrate(model, NORMAL, seen, n=8192)
    assert_normal_update(tc.calibrate(model, first.space, seen), 1, 0.5)


def test_two_separate_modes_get_their_true_weights():
    # The slope is twice as steep at a = 0.7 as at a = 0.1, so that mode is half as wide.
    model = Formula(lambda x: np.maximum(0.5 - x["a"], 2 * (x["a"] - 0.5)))
    draws = tc.calibrate(model, SQUARE, [tc.Observation("y", 0.4, sd=1e-3)]).draws
    assert (draws["a"] > 0.5).mean() == pytest.approx(1 / 3, abs=0.05)


def test_a_thin_curved_ridge_is_covered_evenly():
    ring = Formula(lambda x: np.hypot(x["a"] - 0.5, x["b"] - 0.5))
    draws = tc.calibrate(ring, SQUARE, [tc.Observation("y", 0.3, sd=1e-3)]).draws - 0.5
    angles = np.arctan2(draws["a"], draws["b"])
    assert stats.kstest(angles, stats.uniform(-np.pi, 2 * np.pi).cdf).statistic < 0.06


def test_a_sampler_that_has_not_converged_reports_nothing():
    rough = Formula(lambda x: np.sin(1e9 * x["a"]))
    with pytest.raises(tc.InputError, match="did not converge"):
        tc.calibrate(rough, NORMAL, [tc.Observation("y", 0.0, sd=1e-9)])


def test_observations_that_no_inputs_explain_are_called_out():
    posterior = tc.calibrate(Formula(lambda x: x["a"]), SQUARE, [tc.Observation("y", 5, sd=0.1)])
    assert "by 40.0 standard errors" in posterior.notes[0]


@pytest.mark.parametrize(
    ("values", "verdicts"),
    [
        ([0.5, 0.6, 0.4, 0.55], ["used"] * 4),
        ([0.5, 50], ["used", "impossible"]),
        ([0.5, 0.6, -0.5, 0.4], ["used", "used", "conflicting", "used"]),
        ([0.5, -0.5], ["conflicting"] * 2),
        ([2.9, 3.0, 3.6, 3.7], ["doubted", "doubted", "impossible", "impossible"]),
    ],
)
def test_outliers_are_set_aside_and_the_posterior_is_that_of_the_rest(values, verdicts):
    seen = [tc.Observation("y", y, sd=0.15, at={"day": day}) for day, y in enumerate(values)]
    posterior = tc.calibrate(LEVEL, NORMAL, seen, reject_outliers=True)
    assert posterior.fit["verdict"].tolist() == verdicts
    used = [y for y, verdict in zip(values, verdicts, strict=True) if verdict == "used"]
    assert_normal_update(posterior, np.mean(used or 0), 0.15**2 / (len(used) or 1e-12))
    assert bool(posterior.notes) == (used != values)


def test_inputs_whose_runs_fail_are_ruled_out_and_counted():
    def fragile(x, rng):
        if x["a"] < 0:
            raise tc.RunFailed("negative stiffness")
        return {"y": 0.0}

    posterior = tc.calibrate(fragile, NORMAL, [tc.Observation("y", 0.0, sd=1)], workers=1)
    assert posterior.mean["a"] == pytest.approx(np.sqrt(2 / np.pi), abs=0.06)
    assert "negative stiffness" in posterior.notes[0]


def test_intervals_hold_synthetic_truths_through_a_crude_surrogate():
    trials = pd.DataFrame(calibration.trial("surrogate", seed) for seed in range(12))
    assert not trials["refused"].any()
    assert trials.filter(like="holds").to_numpy().mean() >= 0.85
    assert trials["error/prior SD plateau"].mean() < 0.3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: tc.Observation("y", 1.0, sd=0), "positive number"),
        (lambda: tc.Observation("y", np.nan, sd=1), "expected a number"),
        (lambda: tc.Observation("y", 1.0, sd=1, at=28), "expected a mapping"),
        (lambda: tc.calibrate(LEVEL, NORMAL, []), "list of 1 to"),
        (lambda: tc.calibrate(LEVEL, NORMAL, [tc.Observation("y", 1, 1)]), "varies over day"),
        (lambda: tc.calibrate(LEVEL, NORMAL, [tc.Observation("z", 1, 1)]), "no output 'z'"),
        (lambda: tc.calibrate(LEVEL, NORMAL, every_day(1, 1), discrepancy=2), "for each output"),
    ],
)
def test_bad_observations_are_refused(attempt, message):
    with pytest.raises(tc.InputError, match=message):
        attempt()
