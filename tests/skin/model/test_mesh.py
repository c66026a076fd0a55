import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import InputError, skin
from tissuecast.skin.model.mesh import build_mesh, hexahedra
from tissuecast.skin.model.solid import make_solid


@st.composite
def expanders(draw):
    width = draw(st.floats(15, 200))
    length = draw(st.floats(width / 0.89, min(400, 9.99 * width)))
    least, most = skin.Crescent.areas_cm2(width, length)
    area = least + draw(st.floats(0.001, 0.999)) * (most - least)
    shapes = [
        skin.Rectangle(width_mm=width, length_mm=length),
        skin.Round(diameter_mm=width),
        skin.Crescent(width_mm=width, length_mm=length, area_cm2=area),
    ]
    return draw(st.sampled_from(shapes))


@settings(max_examples=150)
@given(expanders(), st.floats(5, 250))
def test_every_element_is_the_right_way_out_and_the_base_has_its_area(expander, margin):
    mesh = build_mesh(expander, skin.Skin(margin_mm=margin), skin.Resolution())
    volumes = make_solid(mesh.nodes, hexahedra(mesh.skin), 1, 1).volumes
    assert volumes.min() > 0
    columns = volumes[:, 8].reshape(len(mesh.skin) - 1, -1, 2).sum(axis=2)
    base_cm2 = mesh.copies * columns[mesh.over_base].sum() / 3 / 100
    assert base_cm2 == pytest.approx(expander.base_cm2, rel=0.01)


def test_the_margin_changes_no_count_of_elements():
    expander = skin.Rectangle(width_mm=30, length_mm=60)
    near, far = (
        build_mesh(expander, skin.Skin(margin_mm=m), skin.Resolution()) for m in (5, (9, 40))
    )
    assert near.skin.shape == far.skin.shape
    assert far.nodes.max(axis=0)[:2] == pytest.approx([24, 70])


def test_a_crescent_lies_between_two_circles_and_its_clamp_a_margin_beyond():
    crescent = skin.Crescent(width_mm=30, length_mm=100, area_cm2=25)
    mesh = build_mesh(crescent, skin.Skin(), skin.Resolution())
    inner, outer = mesh.nodes[mesh.balloon[0], :2], mesh.nodes[mesh.balloon[-1], :2]
    assert inner[0, 0] > 10, "the inner edge should be concave"
    assert outer[0, 0] - inner[0, 0] == pytest.approx(30)
    assert inner[-1] == pytest.approx([0, 50])
    clamp = mesh.nodes[mesh.skin[-1, :, 0], :2]
    for points, rise, offset in (
        (inner, inner[0, 0], 0),
        (outer, outer[0, 0], 0),
        (clamp, outer[0, 0], 15),
    ):
        radius = (50**2 + rise**2) / (2 * rise)
        assert np.hypot(*(points - [rise - radius, 0]).T) == pytest.approx(
            radius + offset, rel=1e-4
        )


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: skin.Rectangle(width_mm=3, length_mm=6), "millimetres"),
        (lambda: skin.Round(diameter_mm=float("nan")), "diameter_mm"),
        (lambda: skin.Crescent(width_mm=50, length_mm=130, area_cm2=4896), "area_cm2"),
        (lambda: skin.Crescent(width_mm=50, length_mm=130, area_cm2=20), "enclose 44"),
        (lambda: skin.Skin(shear_modulus_mpa=550), "kPa"),
        (lambda: skin.Skin(growth_rate_per_hour=1.44), "per day"),
        (lambda: skin.Skin(margin_mm=(1, 2, 3)), "across and along"),
        (lambda: skin.Protocol([0, 7], [5]), "one volume for each day"),
        (lambda: skin.Protocol([0, 7, 7], [5, 6, 7]), "visit 3"),
        (lambda: skin.Protocol([0, 7], [5, -1]), "visit 2"),
        (lambda: skin.Resolution(layers=2.5), "whole number"),
    ],
)
def test_an_impossible_value_is_refused_with_its_remedy(make, message):
    with pytest.raises(InputError, match=message):
        make()
