import numpy as np
import pytest

import tissuecast as tc
from tissuecast.study.definition import read_study

INPUTS = "[inputs]\na = { uniform = [0, 1] }\n"
PYTHON = '[[level]]\npython = "model.py:f"\n'
LEVEL = PYTHON + "runs = 4\n"
PROGRAM = '[[level]]\nsolve = [["solver", "{{ a }}"]]\noutputs = "r.csv"\nruns = 4\n'


@pytest.fixture
def read(tmp_path):
    (tmp_path / "model.py").write_text("def f(x, rng): return {'y': 1}\ndef one(x): pass")
    (tmp_path / "broken.py").write_text("import math\nmath.sqrt(nothing)")
    (tmp_path / "points.csv").write_text("Note;A\nfirst;0,25\nsecond;0,5\n")

    def read(text):
        (tmp_path / "s.toml").write_text(text)
        return read_study(tmp_path / "s.toml")

    return read


@pytest.mark.parametrize(
    ("written", "quantile", "expected"),
    [
        ("uniform = [1, 3]", 0.25, 1.5),
        ("loguniform = [1, 100]", 0.5, 10),
        ("triangular = [1, 2, 5]", 0.25, 2),
        ("normal = { mean = 5, sd = 2 }", 0.975, 5 + 2 * 1.959964),
        ("normal = { mean = 5, sd = 2, within = [5, 99] }", 0.95, 5 + 2 * 1.959964),
        ("lognormal = { median = 3, sigma = 0.4 }", 0.975, 3 * np.exp(0.4 * 1.959964)),
    ],
)
def test_distributions_mean_what_they_say(read, written, quantile, expected):
    study = read(f"[inputs]\na = {{ {written} }}\n{LEVEL}")
    assert study.space.from_unit([[quantile]])["a"][0] == pytest.approx(expected)


def test_points_come_from_a_table(read):
    assert list(read(f'{INPUTS}{PYTHON}points = "points.csv"').levels[0].design["a"]) == [0.25, 0.5]


def test_times_have_units(read):
    program = read(f'{INPUTS}{PROGRAM}timeout = "1.5 h"\nretry_wait = "2min"').levels[0].simulator
    assert (program.timeout, program.retry_wait) == (5400, 120)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"[inputs]\na = [0, 1]\n{LEVEL}", "expected one distribution"),
        (f"[inputs]\na = {{ uniform = [1, 0] }}\n{LEVEL}", "lowest first"),
        (f"[inputs]\na = {{ unifrom = [0, 1] }}\n{LEVEL}", 'Did you mean "uniform"'),
        (f"[inputs]\na = {{ loguniform = [0, 1] }}\n{LEVEL}", "above 0"),
        (f"[inputs]\nrun = {{ uniform = [0, 1] }}\n{LEVEL}", "rename it"),
        (INPUTS, "level is missing"),
        (INPUTS + PYTHON, r"\[\[level\]\] 1: give either runs"),
        (INPUTS + LEVEL.replace(":f", ":g"), "no function g; it has f, one"),
        (INPUTS + LEVEL.replace(":f", ":one"), "must take two arguments"),
        (INPUTS + LEVEL.replace("model", "broken"), "broken.py, line 2: NameError"),
        (INPUTS + LEVEL + 'timeout = "1 s"', "timeout belongs to an external program"),
        (INPUTS + LEVEL + 'name = "../up"', "names a folder"),
        (INPUTS + 2 * (LEVEL + 'name = "same"\n'), "another level is named"),
        (INPUTS + PROGRAM + "timeout = 600", "is no time"),
        (INPUTS + "b = { uniform = [0, 1] }\n" + PROGRAM, "uses the input b"),
        (INPUTS + LEVEL + "[accuracy]\ntarget = 0.1", "remove runs"),
        (INPUTS + PYTHON + "[accuracy]\ntarget = 0.1", "needs the time of one run"),
        (INPUTS + LEVEL + '[[chance]]\noutput = "y"', "give above"),
        ("times = { start = 0, stop = 1 }\n" + INPUTS + LEVEL, "count is missing"),
        ("times = [2, 1]\n" + INPUTS + LEVEL, "each larger"),
        (
            INPUTS + LEVEL.replace("4", "1000000") + "replicates = 1000",
            "replicates × inputs is over",
        ),
    ],
)
def test_a_faulty_file_is_refused_with_its_name_and_the_cause(read, text, message):
    with pytest.raises(tc.InputError, match=rf"s\.toml.*{message}"):
        read(text)
