import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist

import tissuecast as tc

SPACE = tc.Space(mu=(0.1, 1.0), k=stats.lognorm(0.4, scale=0.05))


def cube(dimensions):
    return tc.Space({f"x{i}": (0, 1) for i in range(dimensions)})


@settings(max_examples=20)
@given(st.integers(1, 40), st.integers(1, 5), st.integers(0, 99))
def test_a_latin_hypercube_has_one_point_in_each_slice(n, dimensions, seed):
    slices = (cube(dimensions).latin_hypercube(n, seed=seed).to_numpy() * n).astype(int)
    assert (np.sort(slices, axis=0) == np.arange(n)[:, None]).all()


def test_latin_hypercubes_are_better_spread_than_the_best_of_fifty_plain_ones():
    plain = [pdist(stats.qmc.LatinHypercube(4, rng=i).random(30)).min() for i in range(50)]
    ours = [pdist(cube(4).latin_hypercube(30, seed=i)).min() for i in range(5)]
    assert min(ours) > max(plain)


def test_designs_follow_the_distributions():
    design = SPACE.sobol(4096, seed=1)
    assert design["mu"].mean() == pytest.approx(0.55, abs=1e-4)
    assert design["k"].mean() == pytest.approx(0.05 * np.exp(0.4**2 / 2), rel=1e-3)


def test_a_longer_sobol_design_starts_with_the_shorter():
    pd.testing.assert_frame_equal(SPACE.sobol(50, seed=3)[:7], SPACE.sobol(7, seed=3))


def test_the_unit_cube_maps_there_and_back_by_name():
    u = np.random.default_rng(0).random((20, 2))
    np.testing.assert_allclose(SPACE.to_unit(SPACE.from_unit(u)[["k", "mu"]]), u)
    assert np.isfinite(SPACE.from_unit([[0, 0], [1, 1]])).all(axis=None)


def test_subsets_are_nested_and_better_spread_than_the_first_rows():
    design = cube(3).latin_hypercube(100)
    small, large = cube(3).subset(design, 5), cube(3).subset(design, 15)
    pd.testing.assert_frame_equal(small, large[:5])
    pd.testing.assert_frame_equal(large, design.loc[large.index])
    assert pdist(large).min() > pdist(design[:15]).min()


def test_joint_draws_keep_their_dependence():
    a = np.random.default_rng(0).normal(size=2000)
    space = tc.Space.from_draws(pd.DataFrame({"a": a, "b": a**2}))
    points = space.sobol(512)
    assert SPACE.independent
    assert not space.independent
    np.testing.assert_array_equal(points["b"], points["a"] ** 2)
    assert abs(points["b"].mean() - (a**2).mean()) < 2 * (a**2).std() / np.sqrt(512)


@pytest.mark.parametrize(
    "value", [(1, 0), (0, np.inf), (1, 2, 3), 0.5, "ab", stats.norm(0, -1), stats.lognorm]
)
def test_what_is_no_distribution_is_refused_by_name(value):
    with pytest.raises(tc.InputError, match="stiffness"):
        tc.Space(stiffness=value)
