"""The manual's Python runs and says what the pages say, its links hold, and its index is whole."""

import re
import sys
import tomllib
from pathlib import Path

import pytest

import tissuecast as tc

ROOT = Path(__file__).parents[1]
PAGES = {page.name: page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
UNCHECKED = [name for name, text in TEXTS.items() if "```python" in text]


@pytest.fixture
def names(request, tmp_path, monkeypatch):
    """What a page's Python defines. A block that it says to save as `NAME.py`: is saved."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    defined = {}
    blocks = re.findall(r"(?:`(\w+)\.py`:\s+)?```python\n(.*?)```", TEXTS[request.param], re.DOTALL)
    for module, block in blocks:
        if module:
            Path(f"{module}.py").write_text(block, encoding="utf-8")
            monkeypatch.delitem(sys.modules, module, raising=False)
        else:
            exec(block, defined)
    return defined


def on_page(name):
    """Gives a test the `names` of a page. The last test of this file runs all other pages."""
    UNCHECKED.remove(name)
    return pytest.mark.parametrize("names", [name], indirect=True)


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    for name, heading in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", TEXTS[page]):
        target = PAGES[page].parent / name if name else PAGES[page]
        assert target.is_file()
        if heading:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_every_script_and_source_file_that_a_page_names_exists():
    text = "\n".join(TEXTS.values())
    scripts = re.findall(r"-m (benchmarks|validation)\.([a-z_]+)", text)
    files = [ROOT / folder / name for folder, name in scripts]
    files = [each / "__main__.py" if each.is_dir() else each.with_suffix(".py") for each in files]
    sources = re.findall(r"`(\w+/[\w/]+\.py)`", text)
    files += [ROOT / n if (ROOT / n).is_file() else ROOT / "src/tissuecast" / n for n in sources]
    assert scripts
    assert sources
    assert [file for file in files if not file.is_file()] == []


def indexed(heading):
    """The names in the first column of the reference's table under `heading`."""
    section = TEXTS["reference.md"].partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (.*?) \|", section, re.MULTILINE)[1:]
    return {name for cell in cells for name in re.findall(r"`(.+?)`", cell)}


@pytest.mark.parametrize("package", [tc, tc.skin, tc.stent, tc.laser], ids=lambda p: p.__name__)
def test_the_reference_lists_every_public_name_and_no_other(package):
    assert indexed(f"`{package.__name__}`") == set(package.__all__) - {"skin", "stent", "laser"}


def test_the_reference_lists_every_command_and_no_other(commands):
    assert indexed("Commands") == commands


def test_the_citation_is_of_this_version():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    assert f"\nversion: {project['version']}\n" in (ROOT / "CITATION.cff").read_text("utf-8")


@on_page("analysis.md")
def test_calibration_narrows_the_forecast(names):
    day_28 = names["narrower"].mean["height"].sel(day=28)
    assert float(day_28) == pytest.approx(24, abs=0.5)
    assert (names["narrower"].sd <= names["out"].sd)["height"][1:].all()
    assert names["result"].reached


@on_page("skin.md")
def test_the_skin_forecast_brackets_the_run_with_usual_tissue(names):
    low, usual, high = (float(names[key]["new_skin_cm2"][-1]) for key in ("low", "result", "high"))
    assert low < usual < high
    assert 0 < names["forecast"].chance_of_cover < 1
    assert Path("skin.pvd").is_file()


@on_page("skin-clinic.md")
def test_a_suction_test_informs_the_stiffness_and_not_the_rate_of_growth(names):
    assert names["calibration"].fit.uninformed == ("growth_rate_per_hour",)


@on_page("surrogates.md")
def test_six_costly_runs_and_a_cheap_level_learn_a_fast_wave(names):
    prediction = names["again"].predict([0.25])
    assert prediction.mean == pytest.approx([2 * -0.958924 + 0.25], abs=0.01)


@on_page("submodels.md")
def test_a_few_true_runs_remove_the_bias_of_the_spheroids_stand_in(names):
    low, high = (float(names[end]["radius_mm"]) for end in ("low", "high"))
    assert low < 0.900 < high < float(names["biased"].mean["radius_mm"]) - 0.05
    assert names["smooth"](0.3, 90.0) == pytest.approx(names["diffusion"](0.3, 90.0), abs=5)


@on_page("stent-flow.md")
def test_the_shear_peaks_just_before_the_throat_and_the_flow_turns_back_behind_it(names):
    assert 50 < names["shear_pa"][0].argmax() < 60
    assert names["field"].u_m_s[:, 80:].min() < -0.01


@on_page("stent.md")
def test_a_stent_forecast_can_be_made_again_from_a_comparisons_runs(names):
    assert names["again"].curves.equals(names["forecast"].curves)


@on_page("stent-model.md")
def test_a_stent_model_with_other_parts_grows_and_says_what_differs(names):
    assert float(names["run"]["neointima_mm2"][-1]) > 0.05
    assert len(names["cautions"]) == 6


@on_page("laser.md")
def test_the_laser_tutorials_plan_keeps_its_limit_in_the_true_tissue(names):
    assert names["check"]["rmse_k"] < 0.2
    assert 30 < float(names["result"]["below"].max()) < 45


@on_page("laser-gaussians.md")
def test_a_replay_predicts_a_second_scan_a_little_worse_than_it_fits_the_first(names):
    assert names["errors"].loc[4, "rmse"] < names["validation"]["errors"].sel(statistic="rmse") < 1


@on_page("laser-models.md")
def test_the_laser_solver_agrees_with_the_closed_form_and_the_plan_with_its_limit(names):
    below = names["run"]["below"].sel(x=0, y=0, depth=0.2) - 37
    assert below.values == pytest.approx(names["rise"].values, rel=0.01)
    assert names["found"].peak_c[1] == pytest.approx(45, abs=0.1)


@on_page("clusters.md")
def test_dask_makes_the_runs(names):
    assert names["runs"].outputs["y"].values == pytest.approx(names["design"]["a"] ** 2)


@pytest.mark.parametrize("names", UNCHECKED, indirect=True)
def test_the_python_of_every_other_page_runs(names):
    assert names
