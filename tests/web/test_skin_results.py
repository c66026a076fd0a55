"""Forecasts and plans through the server. All the tissue is known, so each takes few runs."""

import csv
import re

import pytest

from tissuecast import skin
from tissuecast.cli import main
from tissuecast.skin.case_file import parse_case
from tissuecast.skin.expansion import Expansion

KNOWN = {
    "shear_modulus_mpa": "0.5",
    "growth_rate_per_hour": "0.05",
    "critical_stretch": "1.15",
    "margin_mm": "12",
    "thickness_mm": "2",
    "empty_height_mm": "2.5",
    "wall_n_per_mm": "0.9",
}


def expander(name, diameter_mm, volume_ml):
    fills = [{"day": day, "volume_ml": str(volume_ml)} for day in ("0", "7")]
    return {"name": name, "shape": "round", "diameter_mm": str(diameter_mm), "fills": fills}


@pytest.fixture
def case():
    expanders = [expander("Left", 40, 16), expander("Right", 42, 17)]
    return {"skin": KNOWN, "expanders": expanders, "defects": [{"area_cm2": "1"}]}


def test_the_page_shows_the_librarys_forecast(client, case):
    expected = skin.forecast(parse_case(client.result("skin/save", **case)["text"])).to_dict()
    result = client.result("skin/forecast", case=case)
    for part in ("html", "summary"):
        assert f"{expected['new_skin_cm2']['mean']:.1f} cm²</strong>" in result[part]


def test_after_an_edit_only_the_changed_expander_is_run_again(client, case, monkeypatch):
    def simulate(self, *arguments, real=Expansion.simulate, **options):
        diameters.append(self.expander.diameter_mm)
        return real(self, *arguments, **options)

    ticket, diameters = client.result("skin/forecast", case=case)["ticket"], []
    monkeypatch.setattr(Expansion, "simulate", simulate)
    case["expanders"][1]["fills"][1]["volume_ml"] = "17.0"
    assert client.result("skin/preview", case=case, earlier=ticket) == {"unchanged": True}
    case["expanders"][1]["fills"][0]["volume_ml"] = "16.5"
    assert "provisional" in client.result("skin/preview", case=case, earlier=ticket)["html"]
    assert diameters == [42]
    assert "provisional" not in client.result("skin/forecast", case=case)["html"]
    assert len(diameters) > 1
    assert set(diameters) == {42}


def test_a_report_is_of_the_forecast_on_show_under_the_name_typed_since(client, case, monkeypatch):
    ticket = client.result("skin/forecast", case=case)["ticket"]
    monkeypatch.setattr(skin, "forecast", None)
    report = client.result("skin/report", case=case | {"name": "Ada"}, ticket=ticket)
    assert (report["name"], "<h1>Ada</h1>" in report["text"]) == ("Ada-report.html", True)


def test_a_measurement_that_the_model_cannot_explain_is_flagged_on_screen_and_paper(client, case):
    case["expanders"][0]["visits"] = [{"day": "7", "height_mm": "90"}]
    result = client.result("skin/forecast", case=case)
    assert all("cannot explain 1 measurement" in result[part] for part in ("html", "summary"))


def test_all_that_a_plan_lacks_is_marked_at_once(client, case):
    wishes = {"chance": "0.9", "days": "3, 5", "instead_of": "0"}
    wishes["candidates"] = [{"shape": "round", "diameter_mm": "50"}]
    assert set(client.ask("skin/plan", case=case, wishes=wishes)["problems"]) == {
        *("case.expanders.0.nominal_ml", "case.expanders.1.nominal_ml"),
        *("wishes.candidates.0.nominal_ml", "wishes.days"),
    }


def test_where_no_plan_exists_there_are_no_fills_to_adopt(client, case):
    case["expanders"] = [expander("Left", 40, 10) | {"nominal_ml": "20"}]
    case["defects"] = [{"area_cm2": "1.5"}]
    request = {"case": case, "wishes": {"chance": "0.9", "days": "14"}}
    result = client.result("skin/plan", **request)
    report = client.result("skin/plan-report", **request, ticket=result["ticket"])
    assert "No plan" in report["text"]
    assert "No plan" in result["html"]
    assert "data-adopt" not in result["html"]
    assert result["adopted"] == []


def test_a_formula_for_a_name_stays_text_from_the_page_to_every_csv(client, case, tmp_path):
    case |= {"name": "=1+1", "expanders": [expander("=1+1", 40, 16)]}
    assert "<h3>=1+1</h3>" in client.result("skin/forecast", case=case)["html"]
    assert "<h1>=1+1</h1>" in client.result("skin/report", case=case)["text"]
    saved = client.result("skin/save", **case)
    (path := tmp_path / saved["name"]).write_text(saved["text"], encoding="utf-8")
    assert skin.read_case(path).name == "=1+1"
    main(["skin", "forecast", str(path), "--out", str(tmp_path / "out")])
    texts = [each.read_text(encoding="utf-8") for each in tmp_path.glob("out/*.csv")]
    cells = [cell for text in texts for row in csv.reader(text.splitlines()) for cell in row]
    assert cells
    assert not [cell for cell in cells if re.match(r"\s*([=+@]|-(?![\d.]))", cell)]
