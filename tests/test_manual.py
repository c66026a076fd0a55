"""The Python examples in the manual run, and say what the pages say."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.fixture
def run_page(tmp_path, monkeypatch):
    def run(name):
        names, text = {}, (ROOT / "docs" / name).read_text(encoding="utf-8")
        for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
            exec(block, names)
        return names

    monkeypatch.chdir(tmp_path)
    return run


def test_calibration_narrows_the_forecast(run_page):
    names = run_page("analysis.md")
    day_28 = names["narrower"].mean["height"].sel(day=28)
    assert float(day_28) == pytest.approx(24, abs=0.5)
    assert (names["narrower"].sd <= names["out"].sd)["height"][1:].all()
    assert names["result"].reached


def test_the_skin_forecast_brackets_the_run_with_usual_tissue(run_page):
    names = run_page("skin.md")
    low, usual, high = (float(names[key]["new_skin_cm2"][-1]) for key in ("low", "result", "high"))
    assert low < usual < high
    assert 0 < names["forecast"].chance_of_cover < 1
    assert Path("skin.pvd").is_file()


def test_a_suction_test_informs_the_stiffness_and_not_the_rate_of_growth(run_page):
    assert run_page("skin-clinic.md")["calibration"].fit.uninformed == ("growth_rate_per_hour",)


def test_six_costly_runs_and_a_cheap_level_learn_a_fast_wave(run_page):
    prediction = run_page("surrogates.md")["again"].predict([0.25])
    assert prediction.mean == pytest.approx([2 * -0.958924 + 0.25], abs=0.01)


def test_a_few_true_runs_remove_the_bias_of_the_spheroids_stand_in(run_page):
    names = run_page("submodels.md")
    low, high = (float(names[end]["radius_mm"]) for end in ("low", "high"))
    assert low < 0.900 < high < float(names["biased"].mean["radius_mm"]) - 0.05
    assert names["smooth"](0.3, 90.0) == pytest.approx(names["diffusion"](0.3, 90.0), abs=5)


def test_the_shear_peaks_just_before_the_throat_and_the_flow_turns_back_behind_it(run_page):
    names = run_page("stent-flow.md")
    assert 50 < names["shear_pa"][0].argmax() < 60
    assert names["field"].u_m_s[:, 80:].min() < -0.01


def test_a_stent_forecast_can_be_made_again_from_a_comparisons_runs(run_page):
    names = run_page("stent.md")
    assert names["again"].curves.equals(names["forecast"].curves)


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda p: p.name
)
def test_every_link_leads_to_a_file_and_a_heading(page):
    text = page.read_text(encoding="utf-8")
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / name if name else page
        assert target.is_file()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_a_stent_model_with_other_parts_grows_and_says_what_differs(run_page):
    names = run_page("stent-model.md")
    assert float(names["run"]["neointima_mm2"][-1]) > 0.05
    assert len(names["cautions"]) == 6


def test_the_laser_tutorials_plan_keeps_its_limit_in_the_true_tissue(run_page):
    names = run_page("laser.md")
    assert names["check"]["rmse_k"] < 0.2
    assert 30 < float(names["result"]["below"].max()) < 45


def test_a_replay_predicts_a_second_scan_a_little_worse_than_it_fits_the_first(run_page):
    names = run_page("laser-gaussians.md")
    assert names["errors"].loc[4, "rmse"] < names["validation"]["errors"].sel(statistic="rmse") < 1


def test_the_laser_solver_agrees_with_the_closed_form_and_the_plan_with_its_limit(run_page):
    names = run_page("laser-models.md")
    below = names["run"]["below"].sel(x=0, y=0, depth=0.2) - 37
    assert below.values == pytest.approx(names["rise"].values, rel=0.01)
    assert names["found"].peak_c[1] == pytest.approx(45, abs=0.1)
