import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from tissuecast.analysis.scrambles import SCRAMBLES, unit_points


@settings(max_examples=20)
@given(st.integers(0, 2**64), st.integers(0, 6))
def test_each_scramble_has_one_point_in_every_box_of_a_net(seed, split):
    points = unit_points(64 * SCRAMBLES, 2, seed)
    for scramble in range(SCRAMBLES):
        boxes = (points[scramble::SCRAMBLES] * [2**split, 2 ** (6 - split)]).astype(int)
        assert len(np.unique(boxes, axis=0)) == 64


def test_more_points_start_with_the_same_ones():
    assert np.array_equal(unit_points(1000, 5, 3)[:37], unit_points(37, 5, 3))


def test_a_mean_has_the_normal_error_of_stratified_sampling():
    # One uniform point in each of m slices: the mean has variance 1 / (12 m³).
    means = unit_points(64 * SCRAMBLES, 500, 0).reshape(64, -1).mean(axis=0)
    scores = (means - 0.5) * np.sqrt(12 * 64**3)
    assert scores.std() == pytest.approx(1, abs=0.05)
    assert abs(stats.kurtosis(scores)) < 0.5
