import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tissuecast as tc
from tissuecast.laser import Exposure


@given(st.floats(-12, -3), st.floats(-100, 100), st.integers(2, 50))
def test_pulses_give_their_energy_however_short_and_however_time_is_cut(exponent, start, cuts):
    pulse_s = 10**exponent
    train = Exposure.spot(1e-3 / pulse_s, [(start, start + 0.995)], pulse_s=pulse_s, rate_hz=100)
    energy, when = train.deposits(np.linspace(start - 0.1, start + 1.1, cuts))
    assert energy.sum() == pytest.approx(0.1, rel=1e-9)
    assert energy @ when / 0.1 == pytest.approx(start + 0.495 + pulse_s / 2, abs=1e-6)


def test_a_line_goes_there_and_back_and_a_circle_keeps_its_radius():
    line = Exposure.line(1, [(1, 3)], start=(0, 0), end=(4, 3), period_s=1)
    assert line.position([1, 1.25, 1.5, 2]) == pytest.approx(
        np.array([[0, 0], [2, 1.5], [4, 3], [0, 0]])
    )
    assert line.speed == pytest.approx(10)
    circle = Exposure.circle(1, [(0, 2)], centre=(5, 5), radius=2)
    assert np.hypot(*(circle.position(np.linspace(0, 2, 77)) - 5).T) == pytest.approx(2, rel=1e-3)


def test_shifting_moves_the_pulses_and_the_path_together():
    line = Exposure.line(2, [(0, 1)], start=(0, 0), end=(1, 0)).shifted(-0.25)
    assert line.position(0.25) == pytest.approx([0.5, 0])
    assert line.energy_j(0.25) == pytest.approx(1)


@pytest.mark.parametrize(
    "text",
    [
        "time_s,power_w\n0,2\n1,0\n3,0.5\n4,0\n",
        "Time (ms);Power (mW)\n0;2000\n1000;0\n3000;500\n4000;0\n",
        "start_s,end_s,power_w\n0,1,2\n3,4,0.5\n",
        "start_s,duration_ms,power_w\n0,1000,2\n3,1000,0.5\n",
    ],
)
def test_logs_of_one_exposure_agree(tmp_path, text):
    (tmp_path / "log.csv").write_text(text)
    exposure = Exposure.from_table(tmp_path / "log.csv")
    assert exposure.energy_j([0.5, 2, 3.5, 9]) == pytest.approx([1, 2, 2.25, 2.5])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time_s,power_w\n0,2\n1,2\n", "left on"),
        ("time_s,power_w\n1,2\n0,0\n", "before the row above"),
        ("time_s,power (%)\n0,20\n1,0\n", "not in a known unit"),
        ("start_s,end_s,power_w\n0,2,1\n1,3,1\n", "before the one above ends"),
        ("time_s,power_w\n0,0\n1,0\n", "never on"),
    ],
)
def test_a_faulty_log_names_its_fault(tmp_path, text, cause):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(tc.InputError, match=cause):
        Exposure.from_table(tmp_path / "log.csv")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"power_w": -1}, "power_w"),
        ({"power_w": np.nan}, "power_w"),
        ({"on": [(2, 1)]}, "end after they start"),
        ({"on": [(0, 2), (1, 3)]}, "do not overlap"),
        ({"on": "soon"}, "pairs in seconds"),
        ({"pulse_s": 5, "rate_hz": 10}, "overlap"),
        ({"pulse_s": 1e-9, "rate_hz": 1e8}, "limit"),
        ({"at": (1, 2, 3)}, r"expected \(x, y\)"),
    ],
)
def test_a_faulty_exposure_names_its_fault(arguments, cause):
    with pytest.raises(tc.InputError, match=cause):
        Exposure.spot(**{"power_w": 1, "on": [(0, 1)]} | arguments)
