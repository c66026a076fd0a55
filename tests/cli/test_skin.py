import json

import pandas as pd
import pytest

from tissuecast import skin
from tissuecast.cli import main

SIZES = ["--width-mm", "30", "--length-mm", "40"]
QUICK = ["--runs", "5", "--workers", "1", "--prior", "published"]
PROTOCOL = skin.Protocol([0, 2], [22, 22])


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "=fills.csv").write_text("day,volume_ml\n0,22\n2,22\n")
    (tmp_path / "case.toml").write_text(
        '[[expander]]\nwidth_mm = 30\nlength_mm = 40\nfills = "=fills.csv"\n'
    )
    return tmp_path


@pytest.mark.parametrize("model", ["finite-element", "plane-strain"])
def test_simulate_prints_and_writes_what_python_gives(folder, capsys, model):
    options = ["--model", model, "--margin-mm", "10", "--empty-height-mm", "2", "--out", "out"]
    main(["skin", "simulate", "=fills.csv", *SIZES, *options, "--json"])
    expander = skin.Rectangle(width_mm=30, length_mm=40, empty_height_mm=2)
    expected = skin.simulate(expander, PROTOCOL, skin.Skin(margin_mm=10), model=model)
    printed, curves = json.loads(capsys.readouterr().out), pd.read_csv("out/curves.csv")
    for output in skin.OUTPUTS:
        assert printed[output] == pytest.approx(float(expected[output][-1]))
        assert curves[output].tolist() == pytest.approx(expected[output].values, rel=1e-5)
    assert (folder / "out/fields/skin.pvd").exists() == (model == "finite-element")
    assert f"{printed['new_skin_cm2']:.1f} cm² of new skin" in read("out/report.html", folder)


def test_a_forecast_leaves_a_report_and_data_that_agree(folder, capsys):
    main(["skin", "forecast", "=fills.csv", *SIZES, *QUICK, "--defect-cm2", "0.01"])
    out = folder / "=fills-forecast"
    sentence = capsys.readouterr().out.splitlines()[0]
    assert (
        "is over 95% in this model, which has not been checked against patients' outcomes, "
        "and without complications" in sentence
    )
    assert sentence.replace("'", "&#39;") in read("report.html", out)

    summary = json.loads(read("forecast.json", out))
    new_skin = summary["expanders"][0]["new_skin_cm2"]
    curves, draws, runs = (pd.read_csv(out / f"{name}.csv") for name in ("curves", "draws", "runs"))
    assert curves["new_skin_cm2_high"].iloc[-1] == pytest.approx(new_skin["high"], rel=1e-5)
    assert draws["new_skin_cm2"].quantile(0.025) == pytest.approx(new_skin["low"], rel=1e-4)
    assert runs["expander"].tolist() == ["1-fills"] * 5
    assert runs["new_skin_cm2"].min() < new_skin["mean"] < runs["new_skin_cm2"].max()
    assert (out / "fields/1-fills.pvd").exists()

    with pytest.raises(SystemExit, match=r"^2$"):
        main(["skin", "forecast", "case.toml", "--out", out.name])
    assert capsys.readouterr().err.startswith("Error: =fills-forecast already holds")


def test_json_is_all_that_is_printed_and_nothing_is_written(folder, capsys):
    with (folder / "case.toml").open("a") as case:
        case.write("visits = [{ day = 2, marks_mm = 50, tape_mm = 6.6, error_mm = 2 }]")
    main(["skin", "forecast", "case.toml", *QUICK, "--json"])
    out, err = capsys.readouterr()
    summary = json.loads(out)
    assert (summary["chance_of_cover"], summary["flagged_measurements"]) == (None, 1)
    assert "cannot explain 1 measurement" in err
    assert {path.name for path in folder.iterdir()} == {"=fills.csv", "case.toml"}


def test_calibrate_takes_a_table_of_visits_and_writes_the_posterior(folder, capsys):
    (folder / "visits.csv").write_text("day,shear_modulus_mpa,shear_modulus_error_mpa\n2,0.4,0.05")
    main(["skin", "calibrate", "=fills.csv", *SIZES, *QUICK, "--visits", "visits.csv"])
    assert "did not inform: rate of growth" in capsys.readouterr().out
    out = folder / "=fills-calibrate"
    modulus = pd.read_csv(out / "posterior.csv")["shear_modulus_mpa"]
    assert (modulus.mean(), modulus.std()) == pytest.approx((0.4, 0.05), abs=0.005)
    summary = json.loads(read("calibration.json", out))
    assert summary["visits"]["uninformed"] == ["growth_rate_per_hour"]
    assert f"{summary['width_ratio']:.2f} times as wide" in read("report.html", out)


def test_plan_keeps_to_the_days_and_limits_given_and_writes_the_planned_case(
    folder, capsys, monkeypatch
):
    monkeypatch.setattr("tissuecast.skin.planning._CONFIRMING_PATIENTS", 2)
    known = ["--shear-modulus-mpa", "0.5", "--growth-rate-per-hour", "0.06", "--nominal-ml", "24"]
    wishes = ["--defect-cm2", "3.1", "--days", "5,12,14", "20,30,40", "--step-share", "0.05"]
    main(["skin", "plan", "=fills.csv", *SIZES, *QUICK, *known, *wishes, "--out", "out", "--json"])
    out, err = capsys.readouterr()
    (fills,) = json.loads(out)["expanders"]
    assert fills["days"][:2] == [12, 20]
    assert 0 < max(fills["added_ml"]) <= 1.2
    assert "Warning: Blanching, pain or a thinning flap overrides" in err
    planned = skin.read_case("out/planned.toml").placements[0].protocol
    assert list(planned.volumes_ml) == [22, 22, *fills["volumes_ml"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["simulate", "=fills.csv", "--width-mm", "3", "--length-mm", "6"], "--width-mm is 3;"),
        (["simulate", "=fills.csv", "--width-mm", "30"], "--length-mm is missing"),
        (["simulate", "=fills.csv", "--diameter-mm", "20"], "=fills.csv, row 2: the volume is 22"),
        (["simulate", "=fills.csv", *SIZES, "--poisson", "0.5"], "--poisson is 0.5"),
        (["simulate", "=fills.csv", *SIZES, "--margin-mm", "nan"], "--margin-mm is nan"),
        (["simulate", "case.toml"], "tissuecast skin forecast"),
        (["forecast", "absent.csv", *SIZES], "absent.csv: cannot be read"),
        (["forecast", "=fills.csv", *SIZES, "--defect-cm2", "-4"], "--defect-cm2 is -4"),
        (["forecast", "=fills.csv", *SIZES, "--defect-width-mm", "9"], "Add --defect-cm2"),
        (["forecast", "case.toml", "--defect-cm2", "4"], "--defect-cm2 goes with a fills file"),
        (["calibrate", "case.toml"], "no visits"),
        (["calibrate", "=fills.csv", *SIZES], "--visits is missing"),
        (["plan", "case.toml"], "no defect"),
        (["plan", "=fills.csv", *SIZES, "--defect-cm2", "4"], "--nominal-ml is missing"),
        (["plan", "case.toml", "--chance", "90"], "--chance is 90"),
        (["plan", "case.toml", "--step-share", "10"], "--step-share is 10"),
        (["plan", "case.toml", "--days", "monday"], "--days is monday"),
        (["plan", "case.toml", "--candidate", "40x80"], "a colon and the nominal ml"),
        (["forecast", "case.toml", "--runs", "2"], "runs is 2"),
        (["forecast", "case.toml", "--prior", "narrow"], "--prior"),
    ],
)
def test_bad_input_exits_2_with_one_message(folder, capsys, arguments, message):
    with pytest.raises(SystemExit, match=r"^2$"):
        main(["skin", *arguments])
    out, err = capsys.readouterr()
    assert (out, err.count("\n")) == ("", 1)
    assert message in err
    assert len(list(folder.iterdir())) == 2


def read(name, folder):
    return (folder / name).read_text(encoding="utf-8")
