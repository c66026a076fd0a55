"""The fast linear algebra, against the textbook's dense formulas."""

import numpy as np
import pytest

from tissuecast.surrogates.kernel import Kernel
from tissuecast.surrogates.level import Level
from tissuecast.surrogates.likelihood import Likelihood, solve
from tissuecast.surrogates.process import Process
from tissuecast.surrogates.runs import Runs

THETA = np.array([0.9, 0.5, 0.7, -1.1, 0.4, -1.5, -0.3, -5.0])
KERNELS = [
    Kernel(None, False, False, THETA),
    Kernel("matern", False, True, THETA),
    Kernel("matern", True, True, THETA),
    Kernel("squared_exponential", True, False, THETA),
]
every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def cheap(x):
    return np.cos(4 * x[:, :1]) + x[:, 1:]


def some_runs(repeats=0):
    rng = np.random.default_rng(0)
    x = rng.random((12, 2)) - 0.5
    y = np.sin(5 * x[:, :1]) * cheap(x)
    return Runs(x, y, rng.random(12), np.array([0.01 * repeats]), repeats, True, cheap(x))


def dense_kernel(kernel, a, b):
    """Eq 13 and Eq 22 of the paper, and Matérn's kernel of order 5/2."""
    scales, warps, (c, w, cheap_scale, _) = np.exp(THETA[:2]), THETA[2:4], np.exp(THETA[4:])
    u, v = (np.expm1(warps * x) / warps if kernel.warped else x for x in (a, b))
    r = np.linalg.norm((u[:, None] - v) * scales, axis=2)
    k = np.exp(-(r**2) / 2)
    if kernel.nonlinear:
        k *= np.exp(-((cheap_scale * (cheap(a) - cheap(b).T)) ** 2) / 2)
    r *= np.sqrt(c)
    if kernel.second == "matern":
        return k + w * (1 + np.sqrt(5) * r + 5 * r**2 / 3) * np.exp(-np.sqrt(5) * r)
    return k + w * np.exp(-(r**2) / 2) if kernel.second else k


def dense_posterior(kernel, runs, x):
    """Universal kriging, with the mean mu + rho * cheap."""
    noise = np.exp(THETA[-1]) * np.diag(runs.pattern)
    inverse = np.linalg.inv(dense_kernel(kernel, runs.x, runs.x) + noise)
    h, h_new = (np.column_stack([np.ones(len(p)), cheap(p)]) for p in (runs.x, x))
    information = h.T @ inverse @ h
    beta = np.linalg.solve(information, h.T @ inverse @ runs.y)
    residual = runs.y - h @ beta
    variance = (residual.T @ inverse @ residual).item() / (len(runs) - 2)
    k = dense_kernel(kernel, x, runs.x)
    lack = h_new - k @ inverse @ h
    covariance = dense_kernel(kernel, x, x) - k @ inverse @ k.T
    covariance += lack @ np.linalg.solve(information, lack.T)
    return h_new @ beta + k @ inverse @ residual, variance * covariance


@every_kernel
def test_prediction_is_universal_kriging(kernel):
    runs, x = some_runs(), np.random.default_rng(1).random((9, 2)) - 0.5
    mean, variance, _ = Process(kernel, runs).predict(x, cheap(x))
    true_mean, covariance = dense_posterior(kernel, runs, x)
    np.testing.assert_allclose(mean, true_mean, atol=1e-5)
    np.testing.assert_allclose(variance[:, 0], covariance.diagonal(), rtol=1e-4)


@every_kernel
def test_slope_is_the_derivative_by_the_cheap_value(kernel):
    process, x = Process(kernel, some_runs()), np.random.default_rng(1).random((9, 2)) - 0.5
    up, down = (process.predict(x, cheap(x) + step)[0] for step in (1e-5, -1e-5))
    np.testing.assert_allclose(process.predict(x, cheap(x))[2], (up - down) / 2e-5, atol=1e-6)


@every_kernel
@pytest.mark.parametrize("repeats", [0, 5])
def test_gradient_matches_finite_differences(kernel, repeats):
    runs = some_runs(repeats)
    differences = [
        solve(kernel.at(THETA + step), runs).cost - solve(kernel.at(THETA - step), runs).cost
        for step in 1e-5 * np.eye(len(THETA))
    ]
    gradient = Likelihood(kernel, runs).gradient()
    np.testing.assert_allclose(gradient, np.array(differences) / 2e-5, atol=1e-5)


@every_kernel
def test_closed_form_leave_one_out_equals_leaving_each_out(kernel):
    runs = some_runs()
    runs.pattern[3] = 0
    error, variance = solve(kernel, runs).leave_one_out()
    mean, covariance = dense_posterior(kernel, runs.rows(np.delete(range(12), 3)), runs.x[[3]])
    assert error[3] == pytest.approx(runs.y[3] - mean[0], rel=1e-4)
    assert variance[3] == pytest.approx(covariance[0], rel=1e-4)


def test_an_unsure_cheap_level_passes_through_nargp_as_monte_carlo_says():
    runs, x = some_runs(), np.array([[0.45, -0.45], [0.0, 0.1], [-0.4, 0.4]])
    sparse = Runs(runs.x[:7], runs.cheap[:7], np.zeros(7), np.zeros(1), 0, False)
    below = Level.conditioned(KERNELS[0], sparse, None)
    level = Level.conditioned(KERNELS[3], runs, below)
    moments, lower = level.predict(x), below.predict(x)
    assert lower.sd.max() > 0.1
    normals = np.random.default_rng(0).standard_normal((20_000, 1))
    for i, point in enumerate(x):
        drawn = lower.mean[i] + lower.sd[i] * np.vstack([normals, -normals])
        mean, variance, _ = level.processes[0].predict(np.tile(point, (len(drawn), 1)), drawn)
        assert moments.mean[i, 0] == pytest.approx(mean.mean(), abs=2e-3)
        assert moments.sd[i, 0] == pytest.approx(np.sqrt(mean.var() + variance.mean()), rel=0.02)


def test_joint_draws_have_the_posterior_covariance_beyond_their_pivots():
    runs, kernel = some_runs(), KERNELS[1]
    x = np.random.default_rng(2).random((900, 2)) - 0.5
    known = np.vstack([runs.x, x])
    exact = Runs(known, cheap(known), np.zeros(912), np.zeros(1), 0, False)
    below = Level.conditioned(KERNELS[0], exact.rows(np.arange(150)), None)
    level = Level.conditioned(kernel, runs, below)
    draws = level.errors(x, level.predict(x), 4000, np.random.default_rng(0))[..., 0]
    covariance = dense_posterior(kernel, runs, x)[1]
    sd = np.sqrt(covariance.diagonal())
    assert np.abs((np.cov(draws.T) - covariance) / np.outer(sd, sd)).max() < 0.1
