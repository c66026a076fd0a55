"""The forces on the agents, against their definitions and a slow sum over all pairs."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tissuecast import InputError, stent
from tissuecast.stent.model.agents import AGENT, LAMINA, upper_wall
from tissuecast.stent.model.agents import CELL_RADIUS_MM as R
from tissuecast.stent.model.deployment import deploy
from tissuecast.stent.model.mechanics import TOLERANCE, attraction, relax

NO_STRUTS = np.empty((0, 4))


def pull(distance, first=1.0, second=1.0):
    return attraction(np.float32(distance**2), np.float32(first), np.float32(second))


def separations(agents, x="x", y="y"):
    places = np.column_stack([agents[x], agents[y]]) / R
    apart = places[None] - places[:, None]
    return apart, np.linalg.norm(apart, axis=2) + np.diag(np.full(len(agents), 1e3))


def forces(agents, struts_mm):
    """Every force on every agent, in double precision and with no list of neighbours."""
    r, (apart, s) = agents["radius"] / R, separations(agents)
    r1, r2 = r[:, None], r[None]
    to_chord = (s**2 + r1**2 - r2**2) / (2 * s)
    chord = np.where(s**2 < abs(r1**2 - r2**2), np.minimum(r1, r2) ** 2, r1**2 - to_chord**2)
    chord = chord.clip(min=0)
    size = np.pi / 4 * (np.sqrt(chord) - chord * (1 / r1 + 1 / r2))
    _, rest = separations(agents, "home_x", "home_y")
    bonded = np.outer(agents["intact"], agents["intact"]) & (rest < r1 + r2)
    size += 0.68 * bonded * (s - rest).clip(min=0)
    total = np.einsum("ij,ijk->ik", size / s, apart)

    hoop = np.pi * (np.minimum(agents["radius"], R) / abs(agents["home_y"]).clip(min=0.3)) ** 2
    hoop *= (agents["home_y"] - agents["y"]) / R
    outwards = (hoop > 0) == (agents["wall"] == 1)
    total[:, 1] += np.where(outwards & ~agents["intact"], 0, hoop)

    for strut in struts_mm:
        offset = np.column_stack([agents["x"], agents["y"]]) - strut[:2]
        away = (offset - offset.clip(-strut[2:], strut[2:])) / R
        distance = np.linalg.norm(away, axis=1)
        total += (1.4 * (0.866 * r - distance).clip(min=0) / distance)[:, None] * away
    return total * ~np.column_stack([agents["held_x"], agents["held_y"]])


def test_equal_cells_rest_at_the_hexagonal_spacing_with_stiffness_0_68():
    assert pull(3**0.5) == pytest.approx(0, abs=1e-6)
    assert (pull(3**0.5 + 0.002) - pull(3**0.5 - 0.002)) / 0.004 == pytest.approx(0.68, abs=0.002)
    assert pull(2.001) == 0


def test_a_disc_of_lamina_rests_at_its_distance_from_a_cell():
    assert pull(1.3416, 1, 0.533) == pytest.approx(0, abs=1e-4)


def test_a_swallowed_disc_is_pushed_out_with_a_steady_force():
    expected = np.pi / 4 * (0.5 - 0.25 * 3)
    assert [pull(s, 1, 0.5) for s in (0.01, 0.4, 0.86)] == pytest.approx([expected] * 3)


@settings(max_examples=20)
@given(st.integers(0, 1000))
def test_a_random_clump_comes_to_rest_with_the_right_neighbours(seed):
    rng = np.random.default_rng(seed)
    agents = np.zeros(60, AGENT)
    agents["x"], agents["y"] = rng.uniform(0.4, 0.55, (2, 60))
    agents["home_y"], agents["wall"] = agents["y"], 1
    agents["radius"] = R * rng.uniform(1, 2**0.5, 60)
    relax(agents, NO_STRUTS, 1.2, TOLERANCE)
    # The force has an infinite slope where discs first touch, so rounding can tip one pair.
    assert np.quantile(np.linalg.norm(forces(agents, NO_STRUTS), axis=1), 0.95) < 1.05 * TOLERANCE
    reach = 1.2 * np.add.outer(agents["radius"], agents["radius"]) / R
    assert (agents["neighbours"] == (separations(agents)[1] < reach).sum(axis=1)).all()


@pytest.mark.parametrize("depth_mm", [0.09, 0.2])
def test_the_stented_wall_is_in_balance_and_the_strut_stays_inside_it(depth_mm):
    agents, _ = deploy(stent.Struts(), depth_mm, stent.Wall())
    struts = stent.Struts().placed(depth_mm)
    assert abs(forces(agents, struts)).max() < TOLERANCE / 10
    behind = abs(agents["x"] - 0.75) < 0.045
    assert abs(agents["y"][behind]).min() > 0.5 + depth_mm


def test_a_growing_wall_is_in_balance():
    model = stent.Restenosis(flow=stent.Poiseuille(), days=6)
    inputs = {"velocity_m_s": 0.48, "depth_mm": 0.11, "regeneration_days": 19}
    now = next(s for s in model.hours(inputs, np.random.default_rng(0)) if s.hour == 140)
    assert (~now.agents["intact"]).sum() > 100
    left = np.linalg.norm(forces(now.agents, now.struts_mm), axis=1)
    assert np.quantile(left, 0.995) < 1.05 * TOLERANCE


def test_a_deeper_strut_tears_more_lamina_and_one_that_only_touches_tears_none():
    injuries = [deploy(stent.Struts(), d, stent.Wall())[1] for d in (0, 0.09, 0.11, 0.13)]
    assert injuries[0] == 0
    assert (np.diff(injuries) > 0.03).all()


def test_the_healthy_wall_leaves_a_lumen_of_one_millimetre():
    wall = upper_wall()
    lamina = wall[wall["state"] == LAMINA]
    assert (lamina["y"] - lamina["radius"]) == pytest.approx(0.5, abs=0.002)
    assert (len(wall), len(lamina)) == (406, 116)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"thickness_mm": 90}, "90 µm is 0.09"),
        ({"count": 2, "spacing_mm": 0.05}, "would overlap"),
        ({"count": 6}, "room for 1.2"),
        ({"count": 1.5}, "whole number"),
    ],
)
def test_impossible_struts_are_refused_with_the_reason(settings, reason):
    with pytest.raises(InputError, match=reason):
        stent.Struts(**settings)
