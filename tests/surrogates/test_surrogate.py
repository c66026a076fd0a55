"""Names, curves, draws, extrapolation, saving, and bad input."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import tissuecast as tc

DAYS = np.arange(0, 28, 2)


def design(n, seed):
    return tc.Space(rate=(0.02, 0.1), lag=(1, 9)).latin_hypercube(n, seed=seed)


def simulate(x, bias=0.0):
    """Synthetic growth that starts after a lag, and a scalar of quite another size."""
    rate, lag = x.rate.to_numpy()[:, None], x.lag.to_numpy()[:, None]
    growth = 1 + (1 + bias) * np.tanh(rate * np.maximum(DAYS - lag, 0))
    variables = {
        "growth": (("run", "day"), growth, {"units": "1"}),
        "force (N/m)": ("run", 1e6 * (np.sqrt(x.rate) + bias * x.lag).to_numpy()),
    }
    return xr.Dataset(variables, {"run": x.index, "day": DAYS})


CHEAP, COSTLY, POINTS = design(80, 0), design(20, 1), design(60, 2).set_index(np.arange(60) + 100)
LEVELS = [(CHEAP, simulate(CHEAP, 0.2)), (COSTLY, simulate(COSTLY))]


@pytest.fixture(scope="module", params=["ar1", "nargp"])
def surrogate(request):
    return tc.fit_multifidelity(LEVELS, request.param)


def test_named_outputs_come_back_as_datasets_over_the_points(surrogate):
    prediction, truth = surrogate.predict(POINTS), simulate(POINTS)
    xr.testing.assert_allclose(prediction.mean, truth, rtol=0.03)
    assert prediction.mean.growth.attrs == {"units": "1"}
    assert not prediction.sd.growth.sel(day=0).any()
    low, high = prediction.interval(0.95)
    xr.testing.assert_allclose(high - low, 2 * 1.959964 * prediction.sd, atol=1e-6)
    assert ((low <= truth) & (truth <= high)).growth.mean() > 0.9


def test_named_inputs_match_by_name(surrogate):
    expected = surrogate.predict(POINTS).mean
    assert surrogate.input_names == ("rate", "lag")
    xr.testing.assert_equal(
        surrogate.predict(POINTS[["lag", "rate"]].assign(id="a")).mean, expected
    )
    one = surrogate.predict({"lag": POINTS.lag[100], "rate": POINTS.rate[100]}).mean
    np.testing.assert_allclose(one.growth[0], expected.growth[0])
    with pytest.raises(tc.InputError, match="expected one named 'lag'"):
        surrogate.predict(POINTS.rename(columns={"lag": "delay"}))


def test_a_row_as_a_series_matches_by_name(surrogate):
    row = surrogate.predict(POINTS[["lag", "rate"]].iloc[0]).mean
    np.testing.assert_allclose(row.growth[0], surrogate.predict(POINTS).mean.growth[0])


def test_levels_match_by_name_too(surrogate):
    cheap = CHEAP[["lag", "rate"]], LEVELS[0][1][["force (N/m)", "growth"]].transpose("day", "run")
    shuffled = tc.fit_multifidelity([cheap, LEVELS[1]], surrogate.method)
    difference = shuffled.predict(POINTS).mean - surrogate.predict(POINTS).mean
    assert (abs(difference) <= 0.2 * surrogate.predict(POINTS).sd).all().to_dataarray().all()


def test_an_output_that_the_cheap_level_lacks_rests_on_the_costly_runs():
    surrogate = tc.fit_multifidelity([(CHEAP, LEVELS[0][1][["growth"]]), LEVELS[1]], "ar1")
    assert surrogate.methods == {"growth": "ar1", "force (N/m)": "single"}


@pytest.mark.parametrize("shape", [(), (1,), (3,), (14,), (2, 7)])
def test_arrays_keep_their_shape(shape):
    y = simulate(COSTLY).growth.values[:, -np.prod(shape, dtype=int) :].reshape(20, *shape)
    surrogate = tc.fit_gp(COSTLY.to_numpy(), y)
    for n in (0, 5):
        prediction = surrogate.predict(POINTS.to_numpy()[:n])
        assert prediction.mean.shape == prediction.sd.shape == (n, *shape)
        assert surrogate.sample(POINTS.to_numpy()[:n], 4).shape == (4, n, *shape)


def test_draws_are_seeded_functions_with_the_predicted_mean_and_sd(surrogate):
    points = pd.concat([POINTS[:10], POINTS[:1] * 1.0001], ignore_index=True)
    draws, prediction = surrogate.sample(points, 4000, seed=3).growth, surrogate.predict(points)
    assert draws.dims == ("draw", "run", "day")
    standard = ((draws - prediction.mean.growth) / prediction.sd.growth).sel(day=DAYS[1:])
    assert abs(standard.mean("draw")).max() < 0.08
    assert abs(standard.std("draw") - 1).max() < 0.06
    assert xr.corr(standard[:, 0, 1], standard[:, -1, 1]) > 0.99
    assert xr.corr(standard[:, 0, -1], standard[:, 0, -2]) > 0.8
    again, other = (surrogate.sample(points, 4000, seed=seed).growth for seed in (3, 4))
    assert draws.equals(again)
    assert not draws.equals(other)


def test_points_beyond_the_costly_runs_are_flagged_and_less_sure(surrogate):
    points = pd.DataFrame({"rate": [0.02, 0.1, 0.2, 1e300], "lag": [1, 9, 5, 5]})
    prediction = surrogate.predict(points)
    assert prediction.extrapolated.tolist() == [False, False, True, True]
    assert surrogate.extrapolated(points).sum().to_dict() == {"rate": 2, "lag": 0}
    sd = prediction.sd.growth.sel(day=26)
    assert np.isfinite(sd).all()
    assert sd[2] > 3 * surrogate.predict(POINTS).sd.growth.sel(day=26).median()


def test_the_check_summarises_its_own_held_out_predictions(surrogate):
    check = surrogate.check
    xr.testing.assert_allclose(check.observed, simulate(COSTLY))
    error = (check.held_out.mean - check.observed).growth.sel(day=DAYS[1:])
    assert check.table.rmse["growth"] == pytest.approx(float(np.sqrt((error**2).mean())))
    fresh = (surrogate.predict(POINTS).mean - simulate(POINTS)).growth
    assert 0.3 < check.table.rmse["growth"] / float(np.sqrt((fresh**2).mean())) < 5


def test_a_saved_surrogate_gives_the_same_answers(surrogate, tmp_path):
    surrogate.save(tmp_path / "growth.nc")
    loaded = tc.load(tmp_path / "growth.nc")
    assert (loaded.methods, loaded.ranges) == (surrogate.methods, surrogate.ranges)
    pd.testing.assert_frame_equal(loaded.check.table, surrogate.check.table)
    xr.testing.assert_allclose(loaded.predict(POINTS).mean, surrogate.predict(POINTS).mean)
    xr.testing.assert_allclose(loaded.predict(POINTS).sd, surrogate.predict(POINTS).sd, rtol=1e-3)
    loaded.save(tmp_path / "growth.nc")


def test_noise_text_labels_and_dates_survive_saving(tmp_path):
    x = np.repeat(np.linspace(0, 1, 8), 3)
    values = x[:, None, None] + np.random.default_rng(0).normal(0, 0.1, (24, 2, 3))
    coords = {"site": ["scalp", "façe"], "date": pd.date_range("2024-01-01", periods=3)}
    y = xr.Dataset({"$array": (("run", "site", "date"), values)}, coords)
    surrogate = tc.fit_gp(x, y)
    surrogate.save(tmp_path / "noisy.nc")
    loaded = tc.load(tmp_path / "noisy.nc")
    xr.testing.assert_allclose(loaded.predict(0.5).noise_sd, surrogate.predict(0.5).noise_sd)
    xr.testing.assert_equal(loaded.predict(0.5).mean.date, y.date)
    assert loaded.notes == surrogate.notes


def test_a_surrogate_does_not_change_with_the_arrays_that_it_came_from():
    x = np.linspace(0, 1, 6)
    y = x**2
    surrogate = tc.fit_gp(x, y)
    x[:], y[:] = 0, 0
    assert surrogate.predict(0.5).mean == pytest.approx(0.25, abs=1e-3)
    assert surrogate.check.observed[-1] == 1


X, Y = np.linspace(0, 1, 5), np.arange(5.0) ** 2


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tc.fit_gp(X), "pair"),
        (lambda: tc.fit_gp([], []), "0 distinct points"),
        (lambda: tc.fit_gp(1 + 1e-14 * X, Y), "only by rounding"),
        (lambda: tc.fit_gp(X, Y[:4]), "5 rows of inputs but 4"),
        (lambda: tc.fit_gp(list("abcde"), Y), "real numbers"),
        (lambda: tc.fit_gp([[1, 2], [3]], Y), "equal length"),
        (lambda: tc.fit_gp(X, Y * 1j), "complex"),
        (lambda: tc.fit_gp(X, xr.Dataset({"y": ("case", Y)})), "named 'run'"),
        (lambda: tc.fit_gp(X, Y, kernel="rbf"), "squared_exponential"),
        (lambda: tc.fit_gp(X, Y, noise=-1), "0 or more"),
        (lambda: tc.fit_gp(X, Y, noise=[1, 2]), "does not fit"),
        (lambda: tc.fit_gp([0, 0, 1, 2, 3], Y, noise=0), "stated as 0"),
        (lambda: tc.fit_gp(np.arange(8001), np.arange(8001)), "3 to 8,000"),
        (lambda: tc.fit_gp(np.zeros((5, 201)), Y), "1 to 200"),
        (lambda: tc.fit_gp(COSTLY[::-1], simulate(COSTLY)), "different orders"),
        (lambda: tc.fit_multifidelity([]), "cheapest first"),
        (lambda: tc.fit_multifidelity([(X, Y)], "cokriging"), "auto, ar1, nargp"),
        (lambda: tc.fit_multifidelity([(X, Y)] * 2, noise=[0]), "each of 2 levels"),
        (lambda: tc.fit_multifidelity([(np.c_[X, X], Y), (X, Y)]), "2 inputs; expected 1"),
        (lambda: tc.fit_multifidelity([(X, np.c_[Y, Y]), (X, Y)]), "2 output columns"),
        (lambda: tc.fit_multifidelity([(CHEAP.assign(c=1), LEVELS[0][1]), LEVELS[1]]), "'c'"),
        (
            lambda: tc.fit_multifidelity(
                [(CHEAP, LEVELS[0][1].assign_coords(day=DAYS + 1)), LEVELS[1]]
            ),
            "other places along day",
        ),
        (lambda: tc.fit_gp(X, Y).predict([np.nan]), "Point 0"),
        (lambda: tc.fit_gp(X, Y).predict(X).interval(95), "such as 0.95"),
        (lambda: tc.fit_gp(X, Y).sample(X, 0), "whole number"),
        (lambda: tc.fit_gp(X, Y).sample(np.tile(X, 1000), 10**6), "limit"),
        (lambda: tc.fit_gp(X, Y).sample(X, 2, seed=-1), "seed is -1"),
        (lambda: tc.fit_gp(X, Y).sample(X, True), "whole number"),
    ],
)
def test_bad_input_is_refused_with_a_remedy(call, message):
    with pytest.raises(tc.InputError, match=message):
        call()
