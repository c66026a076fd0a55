"""Estimates from runs that have been made, and the pilot's choice from them."""

import numpy as np
import pytest

import tissuecast as tc
from tissuecast.analysis import pilot, scrambles

SPACE = tc.Space(a=(0, 1), b=(0, 1), c=(0, 1))


def costly(x, rng):
    return {"y": x["a"] + x["b"] + 0.05 * rng.normal()}


def cheap(x, rng):
    return {"y": 0.8 * (x["a"] + x["b"])}


def test_finished_runs_give_the_textbook_errors_alone_and_with_cheap_ones():
    design = SPACE.sobol(1024)
    few, many = tc.run(costly, design[:128], workers=1), tc.run(cheap, design, workers=1)
    for runs, variance in ((few, (1 / 6 + 0.05**2) / 128), ([many, few], 0.05**2 / 128 + 1 / 6144)):
        mean = tc.propagate(runs).mean_estimate
        assert float(mean.sampling_error["y"]) == pytest.approx(variance**0.5, rel=0.15)
        assert float(mean.value["y"]) == pytest.approx(1, abs=3 * variance**0.5)
    assert tc.propagate([many, few]).runs == (1024, 128)


def test_runs_that_do_not_belong_together_are_refused():
    runs = tc.run(costly, SPACE.sobol(32), workers=1)
    for arguments, message in [
        ((runs, SPACE), "no space or counts"),
        (([cheap, runs],), "no space or counts"),
        (([runs.take(range(31, -1, -1)), runs],), "same number and inputs"),
        (([runs.take(range(16)), runs],), "same number and inputs"),
        ((runs.take([3, 3, 5]),), "There are 3 runs"),
        ((tc.run(costly, SPACE.sobol(16), replicates=2, workers=1),), "replicates"),
    ]:
        with pytest.raises(tc.InputError, match=message):
            tc.propagate(*arguments)
    assert runs.take([7, 7]).outputs["y"].values.tolist() == [float(runs.outputs["y"][7])] * 2
    with pytest.raises(tc.InputError, match="no successful run 32"):
        runs.take([0, 32])


@pytest.mark.parametrize("n", [96, 128, 136])
def test_the_pilot_knows_what_sobol_points_leave_of_a_trend(n):
    means = [scrambles.unit_points(n, 3, seed).mean(axis=0) for seed in range(150)]
    expected = pilot._left_by_sobol(np.array([n]), 3)[0, 0] / (12 * n)
    assert np.var(means) == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(("shared", "price", "paired"), [(0, 0.3, 0), (0, 0.02, 0), (1, 0.02, 1)])
def test_a_cheap_model_is_chosen_only_if_it_knows_more_than_the_trend(shared, price, paired):
    chosen = []
    for seed in range(100):
        points, rng = scrambles.unit_points(16, 3, seed), np.random.default_rng(seed)
        trend, (own, other) = points[:, :1] * 12**0.5, 0.4 * rng.normal(size=(2, 16, 1))
        true = pilot.Trial(trend + own, own[:0], 1.0)
        guess = pilot.Trial(0.8 * (trend + (own if shared else other)), own[:0], price)
        many, few = pilot.choose(points, 150, true, guess)
        assert few + price * max(many, 16) <= 150
        chosen.append(many > 0)
    assert np.mean(chosen) == pytest.approx(paired, abs=0.05)
