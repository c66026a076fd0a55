import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import solve_ivp

from tissuecast import skin
from tissuecast.skin.model.growth import grow


def grown(growth, start, end, scaled_time, parts, critical=1.15):
    times = np.linspace(0, scaled_time, parts + 1)
    return grow(np.array([growth]), np.array([start]), np.array([end]), times, critical)[0]


def test_growth_at_fixed_stretch_follows_the_closed_form():
    stretch, critical = 1.6, 1.15
    growth, limit = grown(1.0, stretch, stretch, 1.5, 200), stretch / critical
    scaled_time = (1 - growth + limit * np.log((limit - 1) / (limit - growth))) / critical
    assert scaled_time == pytest.approx(1.5, rel=1e-5)


@pytest.mark.parametrize("start", [1.4, 1.0])
def test_growth_under_rising_stretch_converges_at_second_order(start):
    def rate(time, growth):
        return max((start + (1.8 - start) * time / 2) / growth[0] - 1.15, 0)

    exact = solve_ivp(rate, (0, 2), [1.0], rtol=1e-12, atol=1e-12, max_step=0.01).y[0, -1]
    coarse, fine = (abs(grown(1.0, start, 1.8, 2, parts) - exact) for parts in (8, 32))
    assert coarse < 1e-3
    assert coarse / fine > 12


@given(*[st.floats(1, 5)] * 3, st.floats(0, 1e3), st.integers(1, 6))
def test_skin_never_shrinks_nor_grows_past_its_critical_stretch(growth, start, end, time, parts):
    after = grown(growth, start, end, time, parts)
    assert growth <= after <= max(growth, max(start, end) / 1.15) + 1e-9


@pytest.mark.parametrize("model", ["plane-strain", "finite-element"])
def test_time_steps_converge_at_second_order(model):
    def growth(steps):
        resolution = skin.Resolution(refinement=0.5, layers=1, steps_per_week=steps)
        expander = skin.Rectangle(width_mm=30, length_mm=60)
        protocol = skin.Protocol([0, 7], [50, 50])
        tissue = skin.Skin(growth_rate_per_hour=0.01)
        result = skin.simulate(expander, protocol, tissue, model=model, resolution=resolution)
        return float(result["growth_avg"][-1])

    exact = growth(64)
    assert abs(growth(1) - exact) / abs(growth(4) - exact) > 9
