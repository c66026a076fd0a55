"""Runs that are repeated, constant, badly scaled, missing, few or noisy."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

import tissuecast as tc


def high(x):
    return np.sin(3 * x[:, 0]) + x[:, 1] ** 2


def low(x):
    return 0.7 * high(x) + 0.3 * x[:, 0]


CHEAP = qmc.LatinHypercube(2, rng=0).random(40)
COSTLY = CHEAP[:14]
POINTS = np.random.default_rng(1).random((200, 2))


def fit(x=COSTLY, y=None, **options):
    costly = x, high(x) if y is None else y
    return tc.fit_multifidelity([(CHEAP, low(CHEAP)), costly], **options)


@pytest.fixture(scope="module")
def base():
    return fit().predict(POINTS)


def assert_same(prediction, base, scale=1.0):
    # Rounding steers the search a little, so agreement is to well within the stated error.
    np.testing.assert_allclose(prediction.mean / scale, base.mean, atol=0.2 * base.sd.max())
    assert np.median(prediction.sd / scale / base.sd) == pytest.approx(1, abs=0.2)


def test_the_base_case_is_accurate(base):
    assert np.abs(base.mean - high(POINTS)).max() < 1e-3


def test_a_repeated_row_is_merged(base):
    surrogate = fit(np.vstack([COSTLY, COSTLY[3]]))
    assert surrogate.run_counts == (40, 14)
    assert "merged" in surrogate.notes[0]
    np.testing.assert_array_equal(surrogate.predict(POINTS).mean, base.mean)


def test_a_repeated_row_that_differs_is_noise_and_is_said_to_be():
    y = high(COSTLY)
    surrogate = fit(np.vstack([COSTLY, COSTLY[3]]), np.append(y, y[3] + 0.05))
    prediction = surrogate.predict(POINTS)
    assert "treated as noise" in surrogate.notes[0]
    assert 0.005 < prediction.noise_sd[0] < 0.05
    assert np.abs(prediction.mean - high(POINTS)).max() < 0.05


def test_a_constant_input_changes_nothing(base):
    cheap, costly, points = (np.insert(x, 1, 7.0, axis=1) for x in (CHEAP, COSTLY, POINTS))
    surrogate = tc.fit_multifidelity([(cheap, low(CHEAP)), (costly, high(COSTLY))])
    assert_same(surrogate.predict(points), base)
    assert surrogate.predict([0.5, 8.0, 0.5]).extrapolated.all()


def test_a_constant_output_is_that_constant():
    surrogate = fit(y=np.full(14, 0.1))
    prediction = surrogate.predict(POINTS)
    assert (prediction.mean == 0.1).all()
    assert not prediction.sd.any()
    assert (surrogate.sample(POINTS, 2) == 0.1).all()


@pytest.mark.parametrize("method", ["auto", "ar1", "nargp"])
def test_a_constant_cheap_level_leaves_the_costly_runs_alone(method):
    surrogate = tc.fit_multifidelity([(COSTLY, np.full(14, 0.3)), (COSTLY, high(COSTLY))], method)
    assert (surrogate.method, surrogate.cheap_helped) == ("single", False)
    assert_same(surrogate.predict(POINTS), tc.fit_gp(COSTLY, high(COSTLY)).predict(POINTS))


@pytest.mark.parametrize("scale", [1e9, 1e-9, 1e100, 1e-100])
def test_scaled_outputs_give_the_same_result_scaled(base, scale):
    levels = [(CHEAP, scale * low(CHEAP)), (COSTLY, scale * high(COSTLY))]
    assert_same(tc.fit_multifidelity(levels).predict(POINTS), base, scale)


def test_scaled_inputs_give_the_same_result(base):
    scale = np.array([1e9, 1e-9])
    levels = [(CHEAP * scale, low(CHEAP)), (COSTLY * scale, high(COSTLY))]
    assert_same(tc.fit_multifidelity(levels).predict(POINTS * scale), base)


def test_outputs_of_unlike_size_each_have_their_own_sd(base):
    def predicted(change):
        levels = [(CHEAP, change(low(CHEAP))), (COSTLY, change(high(COSTLY)))]
        return tc.fit_multifidelity(levels).predict(POINTS)

    together, square = predicted(lambda y: np.c_[y, 1e6 * y**2]), predicted(np.square)
    ratios = together.sd / np.c_[base.sd, 1e6 * square.sd]
    assert np.median(ratios, axis=0) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_missing_number_is_refused_with_its_run(bad):
    y, x = high(COSTLY), COSTLY.copy()
    y[5] = x[9, 1] = bad
    with pytest.raises(tc.InputError, match="Level 2, run 5: output y"):
        fit(y=y)
    with pytest.raises(tc.InputError, match="Run 109: input b"):
        tc.fit_gp(pd.DataFrame(x, range(100, 114), ["a", "b"]), high(COSTLY))


def test_failed_runs_are_left_out_and_counted():
    inputs = pd.DataFrame(COSTLY, columns=["a", "b"])
    good = inputs.drop([2, 7])
    outputs = xr.Dataset({"y": ("run", high(good.to_numpy()))}, {"run": good.index})
    surrogate = tc.fit_gp(
        tc.Ensemble(good, outputs, inputs.loc[[2, 7]], pd.Series(0.0, good.index))
    )
    assert (surrogate.run_counts, surrogate.failed_counts) == ((12,), (2,))
    assert "2 failed" in surrogate.notes[0]
    assert list(surrogate.check.observed.run) == list(good.index)


def test_one_dimensional_arrays_are_accepted():
    x, between = np.linspace(0, 1, 9), np.array([0.3, 0.55])
    prediction = tc.fit_gp(x, np.sin(3 * x)).predict(between)
    assert prediction.mean == pytest.approx(np.sin(3 * between), abs=1e-4)
    assert prediction.sd.shape == (2,)


def test_dense_smooth_runs_leave_a_finite_positive_sd():
    x = np.linspace(0, 1, 300)
    between = (x[1:] + x[:-1]) / 2
    surrogate = tc.fit_gp(x, np.sin(3 * x))
    prediction = surrogate.predict(between)
    assert ((prediction.sd > 0) & (prediction.sd < 1e-5)).all()
    assert np.abs(surrogate.sample(between, 5) - np.sin(3 * between)).max() < 1e-4


def test_two_costly_runs_are_refused():
    with pytest.raises(tc.InputError, match="2 distinct points; expected 3"):
        fit(COSTLY[:2])


@pytest.mark.parametrize("method", ["auto", "ar1", "nargp"])
def test_three_costly_runs_work_with_wide_intervals(base, method):
    prediction = fit(COSTLY[:3], method=method).predict(POINTS)
    bottom, top = prediction.interval(0.95)
    assert np.mean((bottom < high(POINTS)) & (high(POINTS) < top)) > 0.9
    assert np.median(prediction.sd) > 100 * np.median(base.sd)


def test_a_million_points_take_a_few_times_their_own_memory():
    surrogate, points = fit(), np.random.default_rng(0).random((1_000_000, 2))
    tracemalloc.start()
    surrogate.predict(points)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * points.nbytes


def test_only_exact_runs_are_interpolated():
    noise = np.where(np.arange(40) % 4, 0.1, 0.0)
    y = high(CHEAP) + noise * np.random.default_rng(0).standard_normal(40)
    prediction, exact = tc.fit_gp(CHEAP, y, noise=noise).predict(CHEAP), noise == 0
    assert np.abs(prediction.mean - y)[exact].max() < 1e-6
    assert prediction.sd[exact].max() < 1e-4 < prediction.sd[~exact].min()
    assert np.std((prediction.mean - high(CHEAP))[~exact]) < 0.5 * np.std(y - high(CHEAP))


@settings(max_examples=40)
@given(
    st.integers(0, 10_000),
    st.integers(3, 14),
    st.sampled_from(["auto", "ar1", "nargp"]),
    st.sampled_from([None, "learn", 0.0, 0.2]),
)
def test_any_coarse_data_gives_finite_results_or_a_refusal(seed, n, method, noise):
    # Values on a coarse grid make repeats, constant columns and exact fits common.
    rng = np.random.default_rng(seed)
    x, y = rng.integers(0, 5, (2, n, 2)), rng.integers(0, 2, (2, n, 14)) * (rng.random(14) < 0.3)
    y[1, :, :3] = 2 * y[0, :, :3]
    try:
        surrogate = tc.fit_multifidelity([(x[0], y[0]), (x[seed % 2], y[1])], method, noise=noise)
    except tc.InputError:
        return
    prediction = surrogate.predict(4 * POINTS[:5])
    assert np.isfinite([prediction.mean, prediction.sd, *surrogate.sample(4 * POINTS[:5], 2)]).all()
    assert np.isfinite(surrogate.check.table).all(axis=None)


def test_a_simulator_that_draws_random_numbers_is_fitted_as_noisy_unasked():
    def simulator(inputs, rng):
        return {"y": np.sin(3 * inputs["a"]) + 0.2 * rng.normal()}

    space = tc.Space(a=(0, 1))
    fitted = tc.fit_gp(tc.run(simulator, space.sobol(128), workers=1))
    refined = tc.refine(simulator, space, budget=100, costs=[1], batch=30, workers=1).surrogate
    for surrogate in (fitted, refined):
        assert float(surrogate.predict({"a": [0.5]}).noise_sd["y"][0]) == pytest.approx(
            0.2, rel=0.2
        )


def test_one_run_that_starts_early_does_not_widen_the_rest_of_a_curve():
    x = tc.Space(a=(0, 1), b=(0, 1), c=(0, 1)).latin_hypercube(40).to_numpy()
    drive = x[:, 0] + np.sin(2 * x[:, 1]) * x[:, 2]
    onsets = np.linspace(np.sort(drive)[-2], 0, 14)
    curves = np.maximum(drive[:, None] - onsets, 0) ** 2
    points = np.random.default_rng(0).random((200, 3))
    whole, later = (tc.fit_gp(x, y).predict(points).sd[:, -1] for y in (curves, curves[:, 1:]))
    assert whole.mean() < 2 * later.mean()
