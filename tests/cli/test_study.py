import json
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import tissuecast as tc
from tissuecast.cli import main
from tissuecast.study import findings

DOCS = Path(__file__).parents[2] / "docs"
INPUTS = "[inputs]\na = { uniform = [0, 1] }\nb = { uniform = [0, 1] }\n"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command in a new folder. It gives the JSON, or with `status` the error message."""
    monkeypatch.chdir(tmp_path)

    def command(line, status=0):
        capsys.readouterr()
        if not status:
            main([*shlex.split(line), "--json"])
            return json.loads(capsys.readouterr().out)
        with pytest.raises(SystemExit, match=f"^{status}$"):
            main(shlex.split(line))
        return capsys.readouterr().err

    return command


def write(body, level="runs = 32", more=""):
    head = "import numpy as np, xarray as xr, tissuecast as tc\nprint('loading')\n"
    Path("model.py").write_text(f"{head}def f(x, rng):\n    {body}\n")
    Path("s.toml").write_text(f'{INPUTS}[[level]]\npython = "model.py:f"\n{level}\n{more}')


def test_the_tutorial_runs_and_is_right(command, monkeypatch, tmp_path):
    blocks = re.findall(r"```\w+\n(.*?)```", (DOCS / "your-simulator.md").read_text(), re.DOTALL)
    model, study, lines, script = blocks
    Path("growth.py").write_text(model)
    Path("growth.toml").write_text(study)
    for line in lines.splitlines():
        main(shlex.split(line)[1:])
    assert Path("growth-results/report.html").is_file()
    monkeypatch.syspath_prepend(tmp_path)
    exec(script, names := {})

    # Integrating the law gives the time at which growth reaches g, in closed form.
    stretch, threshold, rate = names["space"].sobol(2**16, seed=1).to_numpy().T
    with np.errstate(invalid="ignore"):
        logarithm = np.log((stretch - threshold) / (stretch - 1.3 * threshold))
    truth = np.mean((stretch / threshold * logarithm - 0.3) / (rate * threshold) < 14)
    summary = json.loads(Path("growth-results/summary.json").read_text())
    assert summary["chances"][0]["chance"] == pytest.approx(truth, abs=0.01)
    assert float(names["chance"].value) == pytest.approx(truth, abs=0.01)


def test_a_random_simulators_variance_is_split_by_source(command):
    write("return {'y': x['a'] + 2 * x['b'] + 0.3 * rng.normal()}", "runs = 200")
    y = command("study s.toml")["outputs"]["y"]
    assert y["confidence_interval"][0] < 1.5 < y["confidence_interval"][1]
    assert y["variance"]["inputs"] == pytest.approx(5 / 12, rel=0.15)
    assert y["variance"]["simulator"] == pytest.approx(0.09, rel=0.25)
    assert y["sobol_first"]["b"]["value"] == pytest.approx(4 / 12 / (5 / 12 + 0.09), abs=0.06)


def test_failures_are_reported_and_names_stay_text(command):
    fails = "if x['a'] > 0.875: raise tc.RunFailed('<script>stiff')"
    write(f"{fails}\n    return {{'=1+1': x['a'], '<img src=x>': 2.0}}")
    (level,) = command("study s.toml --out out")["levels"]
    assert (level["succeeded"], level["failed"]) == (28, 4)
    assert all(failure["inputs"]["a"] > 0.875 for failure in level["failures"])
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "Where level-1 failed" in page
    assert "<script>stiff" not in page
    assert "<img src=x>" not in page
    assert "'=1+1" in Path("out/runs/level-1.csv").read_text()

    write("return {'y': x['a']}")
    assert "already holds" in command("study s.toml --out out", status=2)
    assert "simulator has changed" in command("study s.toml", status=2)


def test_a_simulator_that_never_works_gives_no_answer(command):
    write("return {'y': x['a'] / 0}", "runs = 4")
    assert "ZeroDivisionError" in command("study s.toml --check", status=1)
    assert "There is no answer" in command("study s.toml", status=1)
    assert Path("s-results/report.html").is_file()
    write("return {'y': x['c']}")
    assert "model.py, line 4: KeyError" in command("study s.toml", status=2)
    write("return {'y': x['a']}", more='[[chance]]\noutput = "z"\nabove = 1')
    assert "[[chance]] 1: There is no output" in command("study s.toml --check", status=2)


def test_a_very_large_level_is_thinned_for_the_fit(command, monkeypatch):
    monkeypatch.setattr(findings, "MOST_FITTED", 20)
    write("return {'y': x['a'] * x['b']}", "runs = 50\nreplicates = 2")
    summary = command("study s.toml")
    assert (summary["levels"][0]["succeeded"], summary["surrogate"]["points"]) == (100, [20])
    assert summary["outputs"]["y"]["mean"] == pytest.approx(0.25, abs=1e-3)


def test_levels_with_different_times_are_joined(command):
    curve = "t = np.linspace(0, 1, n); return xr.Dataset({'y': ('t', t * x['a'])}, {'t': t})"
    write(
        f"return g(x, rng, 4)\ndef g(x, rng, n=6):\n    {curve}",
        more='[[level]]\npython = "model.py:g"\nruns = 8',
    )
    y = command("study s.toml")["outputs"]["y"]
    np.testing.assert_allclose(y["mean"], np.linspace(0, 0.5, 6), atol=1e-3)


def test_a_study_runs_until_accurate_enough_and_then_repeats_nothing(command):
    tally = "open('tally', 'a').write('.')"
    body = f"{tally}; return {{'y': np.sin(3 * x['a']) + x['b'] ** 2}}"
    write(body, 'cost = "1 min"', "[accuracy]\ntarget = 0.05\nbatch = 4")
    summary = command("study s.toml")
    points = tc.Space(a=(0, 1), b=(0, 1)).sobol(256)
    truth = np.sin(3 * points["a"]) + points["b"] ** 2
    error = tc.load("s-results/surrogate.nc").predict(points).mean["y"].values - truth
    assert np.sqrt(np.mean(error**2)) < 0.05 * truth.std()
    assert command("study s.toml --workers 1") == summary
    assert len(Path("tally").read_text()) == summary["levels"][0]["succeeded"]
    assert "no job array" in command("study s.toml --prepare", status=2)


def test_the_python_example_matches_the_steady_state(command):
    command("examples .")
    assert len(command("study python-study/study.toml --check")["levels"]) == 2
    exec(Path("python-study/model.py").read_text(encoding="utf-8"), model := {})
    inputs = {"diffusivity_mm2_per_hour": 1, "clearance_per_hour": 1, "patch_half_life_hours": 1e9}
    assert model["fine"](inputs, None)["peak"] == pytest.approx(np.cosh(3) / np.cosh(4), rel=1e-3)


@pytest.mark.skipif(not shutil.which("ccx"), reason="CalculiX's ccx is not installed")
def test_the_calculix_example_solves_and_its_finer_mesh_is_softer(command):
    command("examples .")
    levels = command("study calculix-study/study.toml --check")["levels"]
    coarse, fine = (np.array(level["outputs"]["force_n"]) for level in levels)
    assert np.all(np.diff(fine) > 0)
    assert np.all(fine[1:] < coarse[1:])


def tables():
    for name, count in (("cheap", 40), ("costly", 14), ("points", 30)):
        x = tc.Space(a=(0, 1), b=(0, 1)).latin_hypercube(count, seed=count)
        y = np.sin(3 * x["a"]) + x["b"] ** 2
        x.assign(y=0.7 * y + 0.3 * x["a"] if name == "cheap" else y).to_csv(
            f"{name}.csv", index_label="run"
        )


def test_fit_and_predict_recover_a_known_function(command):
    tables()
    fit = "fit costly.csv --cheap cheap.csv --inputs a,b --out model.nc"
    predict = "predict model.nc points.csv --out predictions.csv"
    assert list(command(fit)["check"]) == ["y"]
    points = pd.read_csv("points.csv")
    pd.concat([points, pd.DataFrame({"a": [5], "b": [0]})])[["b", "a"]].to_csv("points.csv")
    predicted = command(predict)
    y = pd.DataFrame(predicted["outputs"]["y"])
    assert predicted["extrapolated"] == 30 * [False] + [True]
    np.testing.assert_allclose(y["mean"][:30], points["y"], atol=0.01)
    np.testing.assert_allclose(y["high"] - y["mean"], stats.norm.ppf(0.975) * y["sd"])
    np.testing.assert_allclose(pd.read_csv("predictions.csv")["y_low"], y["low"])
    assert "already holds" in command("fit costly.csv --inputs a,b --out model.nc", status=2)
    main(["predict", "model.nc", "points.csv"])


def test_a_table_in_another_unit_is_not_taken_for_the_fitted_one(command):
    rows = "".join(f"{a},{2 * a}\n" for a in range(8))
    for name, header in {"mm": "a (mm)", "cm": "a (cm)", "bare": "A"}.items():
        Path(f"{name}.csv").write_text(f"{header},y\n{rows}")
    command("fit mm.csv --inputs a --out model.nc")
    for same in ("mm", "bare"):
        assert command(f"predict model.nc {same}.csv")["outputs"]["y"]["mean"][3] == pytest.approx(
            6, abs=0.01
        )
    for line in ("predict model.nc cm.csv", "fit mm.csv --cheap cm.csv --inputs a"):
        assert 'named "a (mm)"; the header has "a (cm)"' in command(line, status=2)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit costly.csv --inputs a,c", 'no one column is named "c"'),
        ("fit costly.csv --inputs a,b,y", "left for an output"),
        ("fit costly.csv --inputs a,b --outputs a", "named twice"),
        ("fit costly.csv --inputs a,b --out costly.csv", "ends in .nc"),
        ("fit gap.csv --inputs a", 'gap.csv, row 3: y is "nan"'),
        ("predict costly.csv points.csv", "not a saved model"),
        ("study s.toml --check --collect", "do not go together"),
    ],
)
def test_bad_input_exits_2_with_the_cause(command, line, message):
    tables()
    Path("gap.csv").write_text("a,y\n0,1\n1,nan\n2,3\n3,4\n")
    assert message in command(line, status=2)


def test_a_yes_or_no_output_stays_between_0_and_1(command):
    write("return {'broke': x['a'] > 0.7}")
    summary = command("study s.toml")
    broke = summary["outputs"]["broke"]
    assert (broke["low"], broke["high"]) == (0, 1)
    assert broke["mean"] == pytest.approx(0.3, abs=0.05)
    assert ["0 or 1" in note for note in summary["notes"]] == [True]
