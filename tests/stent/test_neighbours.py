import numpy as np
import pytest

import tissuecast as tc
from tissuecast import stent
from tissuecast.stent import neighbours

COLUMNS = 24


def lumen(seed):
    lower, upper = np.random.default_rng(seed).integers(5, 60, (2, COLUMNS)) / 100
    return stent.Lumen(-lower, upper)


def labelled(lumen, velocity_m_s, hour):
    """A shear that tells which run, walls, wall and column it belongs to."""
    return 1000 * velocity_m_s + lumen.upper_mm.sum() + np.arange(2 * COLUMNS).reshape(2, -1) / 50


def walls_at(velocity, hour):
    """They stop changing at an hour that differs from run to run."""
    return lumen(round(1000 * velocity) + min(hour, 1 if velocity < 0.5 else 2))


def artery(inputs, rng, flow=labelled):
    for hour in range(4):
        flow(walls_at(inputs["v"], hour), inputs["v"], hour)
    return {"y": 0}


def described(r, x, velocity, m):
    """The paper's (v, r_x, S_x), written out."""
    at = [r[min(max(x + k, 0), COLUMNS - 1)] for k in range(-m, m + 1)]
    return [velocity, r[x], *(r[x] - v for v in at[:m]), *(v - r[x] for v in at[m + 1 :])]


@pytest.mark.parametrize(("m", "n"), [(10, 15), (5, 5), (0, 0), (30, 30)])
def test_the_shear_is_that_of_the_papers_nearest_neighbour(m, n):
    design = tc.Space(v=(0.2, 0.8)).sobol(3)
    calls = tc.record(artery, "flow", design, features=neighbours.features, workers=1)
    settings = stent.NearestNeighbour(shape_columns=m, training_runs=3, pooled_columns=n)
    flow, asked = settings.trained(calls).start(), lumen(1)
    # The lumen stays the same while the hour and the velocity change, which no cache may miss.
    for hour, velocity in [(0, 0.41), (1, 0.41), (2, 0.41), (9, 0.41), (9, 0.77)]:
        shear = flow(asked, velocity, hour)
        for wall, x in np.ndindex(shear.shape):
            known = [
                (described(abs(own.walls_mm[wall]), near, v, m), labelled(own, v, hour)[wall, near])
                for v, own in ((v, walls_at(v, hour)) for v in design["v"])
                for near in range(max(x - n, 0), min(x + n + 1, COLUMNS))
            ]
            points, values = map(np.array, zip(*known, strict=True))
            question = described(abs(asked.walls_mm[wall]), x, velocity, m)
            distances = np.linalg.norm(points - question, axis=1)
            nearest = values[distances < distances.min() + 1e-12]
            assert np.isclose(nearest, shear[wall, x], rtol=1e-6).any()


def test_the_two_published_models_have_the_settings_of_table_1():
    assert tuple(vars(stent.NEAREST_I).values()) == (10, 10, 15)
    assert tuple(vars(stent.NEAREST_II).values()) == (5, 5, 5)
