import pickle

import numpy as np
import pytest

import tissuecast as tc
from tissuecast.running.fingerprints import fingerprint

SPACE = tc.Space(small=(0, 1e-3), large=(0, 1e3))


def micro(small, large, constant=0.1):
    return np.array([[1e3 * small, 1e-3 * large]]), 1e3 * small + 1e-3 * large


def macro(inputs, rng, micro=micro):
    return {"y": micro(inputs["small"], inputs["large"], 0.1)[1]}


@pytest.fixture(scope="module")
def calls():
    return tc.record(macro, "micro", SPACE.sobol(256), workers=1)


def test_the_nearest_call_weighs_features_of_any_size_alike_and_keeps_the_results_form(calls):
    stand_in = tc.fit_stand_in(calls)
    for point in SPACE.sobol(20, seed=1).to_numpy():
        (field, total), (true_field, true_total) = stand_in(*point, 0.1), micro(*point)
        assert field == pytest.approx(true_field, abs=0.08)
        assert isinstance(total, float)
        assert total == pytest.approx(true_total, abs=0.12)
    with pytest.raises(tc.InputError, match="given 2 features, but learned from 3"):
        stand_in(0, 0)


def test_a_store_knows_a_stand_in_again_after_use(calls):
    stand_in = tc.fit_stand_in(calls)
    before = fingerprint(stand_in)
    stand_in(0, 0, 0.1)[0][:] = 99
    assert fingerprint(stand_in) == before == fingerprint(tc.fit_stand_in(calls))
    assert fingerprint(tc.fit_stand_in(calls, most=10)) != before
    assert b"KDTree" not in pickle.dumps(stand_in.learned)


def test_a_gaussian_process_learns_a_smooth_part_from_few_calls(calls):
    field, _ = tc.fit_stand_in(calls, tc.fit_gp, most=12)(3e-4, 600, 0.1)
    assert field == pytest.approx(np.array([[0.3, 0.6]]), abs=2e-3)
