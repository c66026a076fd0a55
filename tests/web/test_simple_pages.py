"""The stent's and the laser's pages, through the server."""

import re

import pytest

from tissuecast import laser
from tissuecast.web import stent_actions

STENT = {
    "name": "<script>",
    "thickness_mm": "0.09",
    "width_mm": "0.09",
    "count": "1",
    "spacing_mm": "0.3",
    "velocity_m_s": "0.48",
    "depth_mm": "0.09 to 0.13",
    "regeneration_days": "19",
}
BEAM = {
    "task": "simulation",
    "tissue": "agar",
    "baseline_c": "20",
    "wavelength_um": "other",
    "absorption_per_mm": "10",
    "radius_mm": "1",
    "power_w": "0,05 W",
    "duration_s": "1",
    "depth_mm": "0",
    "limit_c": "40",
}


def surface_c(power_w, seconds):
    shot = laser.Exposure.spot(power_w, [(0, seconds)])
    return 20 + laser.closed_form(shot, "agar", laser.Optics(1, 10), [seconds]).item()


def first_figure(result):
    return float(re.search(r"<strong>([\d.]+)", result["html"])[1])


def test_a_stent_is_forecast_with_its_scope_and_its_name_as_text(client, monkeypatch):
    monkeypatch.setitem(stent_actions.RUNS, "16", "The fewest runs")
    result = client.result("stent/run", form={"stents": [STENT], "days": "1", "runs": "16"})
    assert "1 mm vessel at 1 day" in result["html"]
    assert "<h1>&lt;script&gt;</h1>" in result["report"]["text"]
    assert "<script>" not in result["html"]


def test_a_stents_problems_are_tied_to_their_fields(client):
    stents = [STENT | {"count": "1.5"}, STENT | {"thickness_mm": "90"}]
    answer = client.ask("stent/run", form={"stents": stents, "days": "0", "runs": "96"})
    expected = {"form.days", "form.stents.0.count", "form.stents.1.thickness_mm"}
    assert set(answer["problems"]) == expected


def test_the_lasers_peak_is_the_closed_forms(client):
    peak_c = first_figure(client.result("laser/run", form=BEAM))
    assert peak_c == pytest.approx(surface_c(0.05, 1), abs=0.3)


@pytest.mark.parametrize(("task", "unused"), [("duration", "duration_s"), ("power", "power_w")])
def test_a_lasers_plan_keeps_its_limit_with_some_room(client, task, unused):
    found = first_figure(client.result("laser/run", form=BEAM | {"task": task, unused: "x"}))
    assert 30 < (surface_c(0.05, found) if task == "duration" else surface_c(found, 1)) < 40


@pytest.mark.parametrize(
    ("name", "text"),
    [("radius_mm", "0"), ("power_w", "-1"), ("duration_s", "0"), ("baseline_c", "300")],
)
def test_a_lasers_problem_is_tied_to_its_field(client, name, text):
    assert list(client.ask("laser/run", form=BEAM | {name: text})["problems"]) == [f"form.{name}"]
