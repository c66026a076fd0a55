"""The cell cycle, the endothelium and the surface."""

import numpy as np
import pytest

from tissuecast import stent
from tissuecast.stent.model import cycle
from tissuecast.stent.model.agents import AGENT, CELL_RADIUS_MM, DIVIDING, RESTING
from tissuecast.stent.model.endothelium import cover
from tissuecast.stent.model.surface import trace


def cells(count, **fields):
    agents = np.zeros(count, AGENT)
    usual = {"x": 0.75, "y": 0.5, "radius": CELL_RADIUS_MM, "wall": 1, "state": RESTING}
    for name, value in (usual | {"fertile": True, "growth_hours": 16} | fields).items():
        agents[name] = value
    return agents


def after(hours, agents, stopped=False):
    rng = np.random.default_rng(0)
    for _ in range(hours):
        agents, _ = cycle.advance(agents, np.full(len(agents), stopped), 6, rng)
    return agents


def test_a_cell_doubles_its_area_in_g1_and_divides_16_hours_later():
    mother = after(31, cells(1, covered=True))
    assert len(mother) == 1
    assert mother["radius"] ** 2 == pytest.approx(2 * CELL_RADIUS_MM**2)
    daughters = after(1, mother)
    assert list(daughters["radius"]) == [CELL_RADIUS_MM] * 2
    assert daughters["covered"].all()
    assert (daughters["x"].mean(), daughters["y"].mean()) == pytest.approx((0.75, 0.5))
    apart = np.hypot(np.ptp(daughters["x"]), np.ptp(daughters["y"]))
    assert apart == pytest.approx(0.8 * CELL_RADIUS_MM)


def test_free_cells_double_every_31_and_a_half_hours():
    # Rounding down takes half an hour from G1's mean of 16. Growth is counted over whole cycles.
    agents = cells(400, growth_hours=cycle.growth_hours(400, np.random.default_rng(1)))
    assert agents["growth_hours"].mean() == pytest.approx(15.5, abs=0.3)
    assert len(after(round(3.5 * 31.5), agents)) == pytest.approx(8 * 400, rel=0.01)


def test_inhibition_pauses_g1_but_not_the_rest_of_the_cycle():
    paused = after(100, after(8, cells(1)), stopped=True)
    assert (len(paused), paused["state"][0]) == (1, RESTING)
    committed = after(8, paused)
    assert committed["state"][0] == DIVIDING
    assert len(after(16, committed, stopped=True)) == 2


def test_a_crowded_cell_rests_for_good_and_so_does_one_near_an_end():
    agents = after(1, cells(3, neighbours=[6, 0, 0], x=[0.75, 0.05, 1.45]))
    agents["neighbours"] = 0
    assert list(after(50, agents)["radius"]) == [CELL_RADIUS_MM] * 3


def test_nitric_oxide_needs_both_cover_and_shear():
    agents = cells(3, covered=[True, True, False])
    stopped = stent.NitricOxide().stops(agents, np.array([0.273, 0.272, 10]), 0)
    assert list(stopped) == [True, False, False]


def test_the_endothelium_follows_its_course():
    even, fast = stent.Endothelium(), stent.Endothelium(share_at_day_3=0.59)
    assert [even.share(day, 20) for day in (0, 5, 20, 40)] == [0, 0.25, 1, 1]
    assert [fast.share(day, 23) for day in (1.5, 3, 13, 23)] == pytest.approx(
        [0.295, 0.59, 0.795, 1]
    )


def test_only_surface_cells_are_covered_and_none_is_uncovered():
    agents, rng = cells(100), np.random.default_rng(0)
    for share, count in [(0.25, 10), (0.1, 10), (1, 40)]:
        cover(agents, np.arange(40), share, rng)
        assert agents["covered"].sum() == agents["covered"][:40].sum() == count


def test_the_surface_is_the_innermost_disc_or_strut_in_each_column():
    rng = np.random.default_rng(0)
    agents = cells(600, x=rng.uniform(0, 1.5, 600), wall=np.arange(600) % 2)
    agents["y"] = rng.uniform(-0.05, 0.6, 600) * np.where(agents["wall"], 1, -1)
    agents["radius"] *= rng.uniform(1, 1.4, 600)
    walls, exposed, places = trace(agents, stent.Struts(thickness_mm=0.3).placed(0))

    x = (np.arange(150) + 0.5) / 100
    room = agents["radius"][:, None] ** 2 - (x - agents["x"][:, None]) ** 2
    inner = np.where(room > 0, agents["y"][:, None] * np.where(agents["wall"], 1, -1)[:, None], 9)
    inner = inner - np.sqrt(room.clip(min=0))
    strut = np.where((x > 0.7) & (x < 0.79), 0.2, 0.75)
    owners = set()
    for wall, sign in enumerate((-1, 1)):
        own = np.where(agents["wall"][:, None] == wall, inner, 9)
        assert sign * walls[wall] == pytest.approx(np.minimum(own.min(axis=0), strut))
        owners |= set(own.argmin(axis=0)[own.min(axis=0) < strut])
    assert sorted(exposed) == sorted(owners)
    assert x[places % 150] == pytest.approx(agents["x"], abs=0.005)
    assert (places // 150 == agents["wall"]).all()
