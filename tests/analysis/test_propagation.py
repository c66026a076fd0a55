import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tissuecast as tc
from validation import intervals
from validation.formula import Formula

NORMALS = tc.Space(a=stats.norm(1, 3), b=stats.norm(2, 4))
SQUARE = tc.Space(a=(0, 1), b=(0, 1))
SUM = Formula(lambda x: x["a"] + x["b"])
CURVE = Formula(lambda x: np.outer(x["a"] + x["b"], [0, 1, 2]))


def test_a_sum_of_normal_inputs_has_the_normal_statistics():
    out = tc.propagate(SUM, NORMALS)
    truth = stats.norm(3, 5)
    assert float(out.mean["y"]) == pytest.approx(3, abs=0.01)
    assert float(out.sd["y"]) == pytest.approx(5, abs=0.02)
    assert [float(end["y"]) for end in out.interval(0.9)] == pytest.approx(
        truth.interval(0.9), abs=0.15
    )
    assert float(out.chance("y", above=8).value) == pytest.approx(truth.sf(8), abs=0.005)
    assert float(out.chance("y", above=-2, below=8).value) == pytest.approx(0.6827, abs=0.007)
    density = out.density("y").value
    assert density.values == pytest.approx(truth.pdf(density["value"]), abs=0.003)
    assert float(density.integrate("value")) == pytest.approx(1, abs=1e-3)


def test_confidence_intervals_hold_the_truth():
    trials = pd.DataFrame(intervals.lognormal(1024, seed) for seed in range(50))
    assert trials[["mean", "sd", "quantile", "chance"]].mean().min() >= 0.86


def test_a_surrogate_fitted_to_arrays_takes_the_inputs_in_order():
    x = SQUARE.latin_hypercube(30).to_numpy()
    out = tc.propagate(tc.fit_gp(x, x[:, 0] + 10 * x[:, 1] ** 2), tc.Space(p=(0, 1), q=(0, 0.5)))
    assert float(out.mean["y"]) == pytest.approx(0.5 + 10 / 12, abs=0.01)
    assert out.notes == ()


def test_points_outside_a_surrogates_training_are_reported():
    design = SQUARE.latin_hypercube(30)
    surrogate = tc.fit_gp(design, design.sum(axis=1).to_numpy())
    assert "outside the range" in tc.propagate(surrogate, tc.Space(a=(0, 2), b=(0, 1)), 64).notes[0]


def test_the_bootstrap_gives_the_error_of_plain_monte_carlo_and_scrambles_beat_it():
    out = tc.propagate(SUM, SQUARE, 1024)
    plain = np.sqrt(1 / 6 / 1024)
    assert float(out.bootstrap().mean_estimate.sampling_error["y"]) == pytest.approx(plain, rel=0.1)
    assert float(out.mean_estimate.sampling_error["y"]) < plain / 20


def test_three_sources_of_variance_stay_apart():
    out = tc.propagate(Formula(SUM.function, sd=2, noise_sd=3), NORMALS)
    parts = out.variance["y"].sel(source=["inputs", "simulator", "surrogate"])
    assert parts.values == pytest.approx([25, 9, 4], rel=0.01)
    assert float(out.sd["y"]) == pytest.approx(np.sqrt(38), rel=0.01)
    assert float(out.draws["y"].std()) == pytest.approx(np.sqrt(38), rel=0.03)
    assert out.outputs["y"].values == pytest.approx(out.inputs.sum(axis=1).to_numpy())


def test_an_error_shared_by_all_points_does_not_average_out():
    out = tc.propagate(Formula(SUM.function, sd=0.5), NORMALS)
    assert float(out.mean_estimate.surrogate_error["y"]) == pytest.approx(0.5, rel=0.15)
    # A shift by d changes the density by d times its slope, which is steepest one SD out.
    band = out.density("y").surrogate_error.interp(value=8)
    assert float(band) == pytest.approx(0.5 * stats.norm(3, 5).pdf(8) / 5, rel=0.35)


def test_draws_are_joint_over_outputs():
    out = tc.propagate(Formula(CURVE.function, sd=1), SQUARE, 5000)
    errors = (out.draws - out.outputs)["y"].values
    assert errors.std() > 0.8
    assert errors[:, 2] == pytest.approx(errors[:, 0])


def test_a_simulators_own_randomness_is_measured_from_repeats():
    def noisy(x, rng):
        return {"y": x["a"] + rng.normal(0, 2), "exact": x["a"]}

    out = tc.propagate(noisy, NORMALS, 1024, repeats=1024, workers=1)
    assert out.variance["y"].values == pytest.approx([9, 4, 0], rel=0.12)
    assert out.variance["exact"].values == pytest.approx([9, 0, 0], rel=0.02)
    unknown = tc.propagate(noisy, NORMALS, 256, repeats=0, workers=1)
    assert np.isnan(unknown.variance["y"].sel(source="simulator"))
    assert float(unknown.sd["y"]) == pytest.approx(np.sqrt(13), rel=0.15)


def test_an_event_that_no_draw_saw_keeps_an_upper_limit():
    chance = tc.propagate(SUM, SQUARE, 256).chance("y", above=1.99)
    low, high = chance.confidence_interval()
    assert float(low) == float(chance.value) == 0
    assert 3 / 256 < float(high) < 6 / 256


def test_curves_are_read_between_their_days():
    out = tc.propagate(CURVE, SQUARE, 1024)
    assert out.chance("y", above=1).value.values == pytest.approx([0, 0.5, 0.875], abs=0.01)
    between = out.chance("y", above=1.25, at={"day": 1.25})
    assert float(between.value) == pytest.approx(0.5, abs=0.01)
    assert np.isfinite(out.density("y", at={"day": 0}).value).all()


def test_failed_runs_are_counted_and_named():
    def fragile(x, rng):
        if x["a"] > 0.75:
            raise tc.RunFailed("mesh tangled")
        return {"y": x["a"]}

    out = tc.propagate(fragile, SQUARE, 64, workers=1)
    assert len(out.failures) == 16
    assert out.draws["y"].values == pytest.approx(out.inputs["a"].to_numpy())
    assert "16 of 64" in out.notes[0]
    assert "mesh tangled" in out.notes[0]
    with pytest.raises(tc.InputError, match="mesh tangled"):
        tc.propagate(fragile, tc.Space(a=(0.8, 1)), 64, workers=1)


CALLS = []


def counted(x, rng):
    CALLS.append(x["a"])
    return {"y": x["a"] + rng.random()}


def test_a_longer_study_reuses_the_stored_runs(tmp_path):
    tc.propagate(counted, SQUARE, 32, store=tmp_path, workers=1)
    before = len(CALLS)
    longer = tc.propagate(counted, SQUARE, 50, store=tmp_path, workers=1)
    assert len(CALLS) - before == 18
    assert longer.draws.equals(tc.propagate(counted, SQUARE, 50, workers=1).draws)


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda out: out.chance("z", above=1), "the outputs are y"),
        (lambda out: out.chance("y"), "give one threshold"),
        (lambda out: out.chance("y", above=1, at={"day": 3}), "from 0 to 2"),
        (lambda out: out.chance("y", above=1, at={"hour": 1}), "varies over day"),
        (lambda out: out.density("y"), "at={'day': 2}"),
        (lambda out: out.interval(95), "such as 0.95"),
        (lambda out: out.density("y", at=28), "expected a mapping"),
        (lambda out: out.quantile(1.5), "between 0 and 1"),
        (lambda out: tc.propagate(Formula(lambda x: np.zeros((1, 10**5))), SQUARE), "Lower n"),
        (lambda out: tc.propagate(SUM, SQUARE, 3), "from 16"),
        (lambda out: tc.propagate(SUM, SQUARE, seed=-1), "seed is -1"),
        (lambda out: tc.propagate(SUM, {"a": (0, 1)}), "expected a Space"),
        (lambda out: tc.propagate("model.nc", SQUARE), "expected a fitted surrogate"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(tc.InputError, match=message):
        ask(tc.propagate(CURVE, SQUARE, 16))


def test_the_far_tails_of_normal_inputs_bring_no_note():
    space = tc.Space(a=stats.norm(), b=stats.norm())
    design = space.sobol(32)
    surrogate = tc.fit_gp(design, design.sum(axis=1).to_numpy())
    out = tc.propagate(surrogate, space, 1024)
    assert surrogate.predict(out.inputs).extrapolated.any()
    assert not out.notes
