import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tissuecast import skin
from tissuecast.skin.model.plane_strain import Section, inflate
from validation.skin_cases import expansions

FACE = skin.Rectangle(width_mm=30, length_mm=60)


def section(protocol, **options):
    return skin.simulate(FACE, protocol, model="plane-strain", **options)


def test_a_fill_of_38_ml_gives_the_reference_values_to_five_digits():
    result = section(skin.Protocol([0, 1], [38, 38]), resolution=skin.Resolution(steps_per_week=99))
    filled, held = result.isel(day=0), result.isel(day=1)
    assert float(filled["stretch_avg"]) == pytest.approx(1.22771, abs=5e-6)
    assert float(filled["wall_stretch"]) == pytest.approx(1.42759, abs=5e-6)
    assert float(filled["contact_angle_rad"]) == pytest.approx(0.73317, abs=5e-6)
    assert float(filled["pressure_mpa"]) == pytest.approx(0.098349, abs=5e-7)
    assert float(held["stretch_avg"]) == pytest.approx(1.2413, abs=5e-5)
    assert float(held["growth_avg"]) == pytest.approx(1.0606, abs=5e-5)


def test_the_lower_face_ends_at_the_reference_values():
    last = section(expansions("published")["lower face"].protocol).isel(day=-1)
    assert float(last["stretch_max"]) == pytest.approx(1.247, abs=5e-4)
    assert float(last["growth_max"]) == pytest.approx(1.085, abs=5e-4)
    assert float(last["new_skin_cm2"]) == pytest.approx(36 * (float(last["growth_max"]) - 1))


def test_skin_over_a_still_expander_relaxes_to_critical_stretch():
    last = section(skin.Protocol([0, 300], [60, 60])).isel(day=-1)
    assert float(last["stretch_avg"] / last["growth_avg"]) == pytest.approx(1.15, abs=1e-3)


def test_the_outlines_have_the_volume_and_the_stretch_that_are_reported():
    state = section(skin.Protocol([0, 7], [38, 38]), fields=True).isel(day=-1)
    x, z = state["expander_outline_mm"].values.T
    assert abs(np.trapezoid(z, x)) * 60 == pytest.approx(38_000, rel=2e-3)
    length = np.hypot(*np.diff(state["skin_outline_mm"].values, axis=0).T).sum()
    assert length / 60 == pytest.approx(float(state["stretch_avg"]), rel=1e-3)


@given(
    st.floats(10, 100),
    st.floats(5, 100),
    st.floats(1, 6),
    st.floats(0.1, 5),
    st.floats(0.02, 30),
    st.floats(0, 3),
    st.floats(1, 3),
)
def test_every_state_holds_its_area_and_balances_its_pressure(
    base, margin, height, wall, sheet, depth, growth
):
    area = depth * (2 * base) ** 2
    arcs, pressure = inflate(Section(base, base + margin, height, wall, sheet), area, growth)
    assert pressure >= 0
    assert np.isfinite(arcs).all()
    if pressure > 0:
        elastic = max(arcs.skin_stretch / growth, 1)
        tension = pressure * arcs.edge_radius + sheet * (elastic - elastic**-3)
        assert arcs.area == pytest.approx(area, rel=1e-9)
        assert pressure * arcs.crown_radius == pytest.approx(tension, rel=1e-6)
