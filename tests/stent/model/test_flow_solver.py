"""The fast flow solver against slow, obvious references."""

from itertools import product

import numpy as np
import pytest
from scipy import optimize, sparse
from scipy.sparse.linalg import spsolve

from tissuecast.stent.model.channel import EXTRA, Channel
from tissuecast.stent.model.dissection import ROWS, STENCIL, dissect
from tissuecast.stent.model.frontal import Factors
from tissuecast.stent.model.steady import SteadyFlow

STEPS = [(-1, 0), (1, 0), (0, -1), (0, 1)]


def rough_walls(seed, columns=12):
    """In rows, about ten apart, with one tall step."""
    walls = np.random.default_rng(seed).uniform(0, 2, (2, columns)) + np.array([[4], [14]])
    walls[0, 4:7] += 3
    return walls


def reference_psi(walls, reynolds):
    """The same equations, node by node, solved with a dense finite-difference Jacobian."""
    columns, rows = walls.shape[1], 20
    lower, upper = np.pad(walls, [(0, 0), (3, 3)], mode="edge")
    heights = np.arange(rows)
    blood = (lower[:, None] < heights) & (heights < upper[:, None])
    unknown = blood.copy()
    unknown[:3] = unknown[-3:] = False
    x = np.linspace(0, columns + 5, 500 * (columns + 5) + 1)
    outline = np.concatenate([x + 1j * np.interp(x, range(columns + 6), w) for w in (lower, upper)])
    gains = np.zeros(blood.shape)
    for i, j in product(range(2, columns + 3), range(1, rows - 1)):
        others = [complex(i + a, j + b) for a, b in STEPS if blood[i + a, j + b] != blood[i, j]]
        missed = sum(np.clip(np.abs(outline - node).min(), 0.02, 1) ** 2 / 2 for node in others)
        if blood[i, j]:
            gains[i, j] = 1 / (1 - min(missed, 0.5))
        elif others:
            gains[i, j] = max(1 / missed, 1)
    across = np.clip((heights - lower[:, None]) / (upper - lower)[:, None], 0, 1)
    psi = across**2 * (3 - 2 * across)

    def beside(field, step):
        return np.roll(field, (-step[0], -step[1]), (0, 1))

    def residual(values):
        psi[unknown] = values
        psi[-3] = psi[-4]
        omega = gains * sum(beside(psi, step) - psi for step in STEPS)
        omega[-3] = omega[-4]
        u, v = reynolds * np.gradient(psi, axis=1), -reynolds * np.gradient(psi, axis=0)
        total = 0
        for step, inflow in zip(STEPS, (u / 2, -u / 2, v / 2, -v / 2), strict=True):
            speed = np.abs(inflow)
            added = np.where(speed < 1.5, np.maximum(speed - 0.5, 0) ** 2 / 2, speed - 1)
            total += (1 + beside(blood, step) * (inflow + added)) * (beside(omega, step) - omega)
        return total[unknown]

    assert np.abs(residual(optimize.root(residual, psi[unknown], tol=1e-12).x)).max() < 1e-8
    return psi[3:-3]


@pytest.mark.parametrize("reynolds", [0.0, 20.0])
def test_cold_and_warm_solves_match_a_dense_reference(reynolds):
    flow = SteadyFlow(Channel(rough_walls(0)), reynolds, 1e-6)
    for seed in (0, 1):
        if seed:
            flow.follow(Channel(rough_walls(seed)), reynolds)
        psi = flow.psi.reshape(-1, ROWS)[EXTRA:-EXTRA, :20]
        np.testing.assert_allclose(psi, reference_psi(rough_walls(seed), reynolds), atol=1e-5)


def test_the_factors_invert_the_derivative_of_the_residual():
    channel, reynolds = Channel(rough_walls(2)), 30.0
    psi, nodes = SteadyFlow(channel, reynolds, 0.01).psi, channel.nodes()
    omega, before, after, nudge, found = np.zeros((5, psi.size))
    channel.evaluate(psi, reynolds, omega, before)
    factors = channel.linearised(nodes, psi, omega, reynolds)
    nudge[nodes] = np.random.default_rng(0).normal(size=nodes.size)
    channel.evaluate(psi + 1e-8 * nudge, reynolds, omega, after)
    factors.correct(found, (before - after) / 1e-8)
    np.testing.assert_allclose(found, nudge, atol=1e-3)


@pytest.mark.parametrize("filled", [0.002, 0.1, 0.5, 0.9, 1.0])
def test_fronts_solve_any_set_of_nodes_as_a_sparse_solver_does(filled):
    rng = np.random.default_rng(1)
    chosen = np.zeros((30, ROWS), bool)
    chosen[2:-2, 2:60] = rng.random((26, 58)) < filled
    tree = dissect(np.flatnonzero(chosen).astype(np.int32), 30)
    assert np.array_equal(np.sort(tree.nodes), np.flatnonzero(chosen))
    stencils = rng.uniform(-1, 1, (tree.nodes.size, 13)).astype(np.float32)
    stencils[:, 6] = 8
    at = (np.repeat(tree.nodes, 13), (tree.nodes[:, None] + STENCIL).ravel())
    matrix = sparse.csr_array((stencils.ravel().astype(float), at), shape=(chosen.size,) * 2)
    residual, found = rng.normal(size=chosen.size), np.zeros(chosen.size)
    Factors(tree, stencils).correct(found, residual)
    exact = spsolve(matrix[tree.nodes][:, tree.nodes], residual[tree.nodes])
    np.testing.assert_allclose(-found[tree.nodes], exact, atol=1e-5)
    assert not found[~chosen.ravel()].any()
