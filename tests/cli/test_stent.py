import base64
import json
import re
import shlex
import zlib
from pathlib import Path
from typing import get_args

import numpy as np
import pandas as pd
import pytest

from tissuecast import stent
from tissuecast.cli import main
from tissuecast.cli.stent_options import FlowName, seconds

SCOPE = "not a patient"
HOSTILE = "<b>[red]=A %{x}"


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.fixture
def command(tmp_path, store, monkeypatch, capsys):
    """Runs a stent command beside a one-day case, and gives what it printed."""
    monkeypatch.chdir(tmp_path)
    Path("a.toml").write_text(f'name = "{HOSTILE}"\ndays = 1\n')

    def command(line, status=0):
        arguments = ["stent", *shlex.split(line), "--workers", "1", "--store", str(store)]
        if not status:
            main(arguments)
            return capsys.readouterr().out
        with pytest.raises(SystemExit, match=f"^{status}$"):
            main(arguments)
        return capsys.readouterr().err

    return command


def test_a_simulation_is_the_models_run_and_its_film_ends_on_that_lumen(command):
    summary = json.loads(command("simulate a.toml --depth-mm 0.14 --seed 3 --json --out one"))
    inputs = {"velocity_m_s": 0.48, "depth_mm": 0.14, "regeneration_days": 19}
    run = stent.Restenosis(days=1)(inputs, np.random.default_rng(3))
    assert summary["neointima_mm2"] == run["neointima_mm2"].values.tolist()
    assert (summary["day"], summary["restenosis"]) == ([0, 1], False)
    assert summary["flow"] == "navier-stokes"
    page = Path("one/report.html").read_text(encoding="utf-8")
    assert "depth_mm is 0.14, outside the calibrated" in summary["cautions"][0] in page
    assert HOSTILE not in page

    film = json.loads(zlib.decompress(base64.b64decode(re.search('data-film="(.*?)"', page)[1])))
    assert [film["frames"][i][0] for i in (0, -1)] == [0, 24]
    lower, upper = np.sum([each["walls"] for each in film["pictures"][1:]], axis=0).reshape(2, -1)
    assert (lower - upper).sum() * 1e-5 == pytest.approx(summary["neointima_mm2"][-1], abs=2e-4)


def test_a_comparison_and_then_a_forecast_report_the_same_runs(command):
    printed = command("compare a.toml --samples 16 --flows nearest-2 poiseuille")
    assert SCOPE in printed
    compared = json.loads(Path("stent-comparison/comparison.json").read_text())["flows"]
    assert list(compared) == ["navier-stokes", "nearest-2", "poiseuille"]
    assert compared["nearest-2"]["seconds_per_run"]["training"] > 0
    runs = pd.read_csv("stent-comparison/runs.csv").groupby("flow")
    assert runs["depth_mm"].sum().nunique() == 1

    printed = command("forecast a.toml a.toml --runs 16 --cheap-runs 16")
    assert f"{HOSTILE} (2)" in printed
    assert SCOPE in printed
    summary = json.loads(Path("stent-forecast/forecast.json").read_text())
    mean = runs["neointima_mm2"].mean()["navier-stokes"]
    assert summary["neointima_mm2"]["mean"] == pytest.approx(mean, rel=1e-4)
    assert summary["difference"]["neointima_mm2"]["estimate"] == 0
    for kind in ("comparison", "forecast"):
        page = Path(f"stent-{kind}/report.html").read_text(encoding="utf-8")
        assert SCOPE in page
        assert HOSTILE not in page
    for other_study in (
        "forecast a.toml --runs 16 --out stent-forecast",
        "forecast a.toml a.toml --runs 16 --cheap-runs 24 --out stent-forecast",
        "forecast a.toml a.toml --runs 16 --cheap-runs 16 --cheap scheduled --out stent-forecast",
        "compare a.toml --samples 24 --flows nearest-2 poiseuille --out stent-comparison",
        "compare a.toml --samples 16 --flows poiseuille --out stent-comparison",
    ):
        assert "already holds" in command(other_study, 2)


@pytest.mark.parametrize(
    ("line", "case", "message"),
    [
        ("simulate --velocity-m-s 48", "", "48 cm/s is 0.48"),
        ("simulate --regeneration-days -3", "", "regeneration_days is -3"),
        ("forecast --budget 5", "", "a number and its unit"),
        ("forecast --budget 'a while'", "", "a number and its unit"),
        ("forecast --cheap-runs 99", "", "needs --runs"),
        ("forecast b.toml", "[struts]\nthickness_mm = 50", "b.toml, [struts]: thickness_mm is 50"),
        ("compare b.toml", "[inputs]\ndepth_mm = [0.1, 0.11, 0.12]", "or a range"),
        ("compare b.toml", '[inputs]\ndepth_mm = "0.1"', "b.toml: depth_mm is '0.1'"),
        ("simulate b.toml", "[inputs]\ndepth = 0.1", 'Did you mean "depth_mm"'),
    ],
)
def test_nonsense_is_refused_with_its_reason_and_nothing_is_written(command, line, case, message):
    Path("b.toml").write_text(case)
    assert message in command(line, 2)
    assert sorted(path.name for path in Path().iterdir()) == ["a.toml", "b.toml"]


def test_the_examples_and_the_manual_hold_the_usual_values(tmp_path):
    main(["examples", str(tmp_path)])
    manual = (Path(__file__).parents[2] / "docs" / "stent.md").read_text(encoding="utf-8")
    (tmp_path / "manual.toml").write_text(re.search(r"```toml\n(.*?)```", manual, re.DOTALL)[1])
    for name in ("stent-reference", "manual"):
        assert stent.read_case(tmp_path / f"{name}.toml") == stent.Case()
    for name, thickness in (("thin", 0.05), ("thick", 0.14)):
        assert (
            stent.read_case(tmp_path / f"stent-{name}.toml").model.struts.thickness_mm == thickness
        )


def test_the_options_name_every_flow_model_and_read_times():
    assert get_args(FlowName) == tuple(stent.FLOWS)
    assert [seconds(text) for text in ("90 s", "2.5min", "1,5 Hour")] == [90, 150, 5400]
