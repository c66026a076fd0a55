"""Whole runs. The mechanics are chaotic, so values are tested only as statistics."""

from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import pytest

from tissuecast import InputError, RunFailed, stent
from tissuecast.stent.model.limits import USUAL


def run(seed=0, flow=None, inputs=(), **settings):
    model = stent.Restenosis(flow=flow or stent.Poiseuille(), **settings)
    return model(USUAL | dict(inputs), np.random.default_rng(seed))


@dataclass(frozen=True)
class Even:
    shear_pa: float

    def start(self):
        return lambda lumen, velocity, hour: np.full((2, 150), self.shear_pa)


def test_a_seed_repeats_and_another_does_not():
    first, again, other = (run(seed, days=5) for seed in (1, 1, 2))
    assert first.identical(again)
    assert not first.equals(other)
    assert float(first["neointima_mm2"][0]) == 0


def test_the_true_flow_is_asked_every_hour_and_sees_the_growing_wall():
    model = stent.Restenosis(days=2)
    hours = list(model.hours(USUAL, np.random.default_rng(0)))
    assert [now.hour for now in hours] == list(range(49))
    areas = [(now.lumen.upper_mm - now.lumen.lower_mm).sum() / 100 for now in hours]
    assert areas[0] == pytest.approx(1.58, abs=0.02)
    assert areas[-1] < areas[0] - 0.01
    afresh = stent.NavierStokes(tolerance=1e-4).start()(hours[-1].lumen, 0.48, 0)
    assert hours[-1].shear_pa == pytest.approx(afresh, rel=0.02, abs=0.02)


def test_an_uninjured_wall_does_not_grow():
    assert not run(inputs={"depth_mm": 0}, days=5)["neointima_mm2"].any()


def test_covered_cells_stop_only_where_there_is_shear():
    quick = {"inputs": {"regeneration_days": 3}, "days": 12}
    sheared, sheltered = (run(flow=Even(pa), **quick)["neointima_mm2"] for pa in (0.3, 0.2))
    assert float(sheared[12] - sheared[9]) < 0.005
    assert float(sheltered[12]) > 3 * float(sheared[12])


def test_growth_is_as_calibrated_and_follows_regeneration_time():
    # One run scatters by about 0.07 mm² at fixed inputs.
    slow, fast = (
        np.mean(
            [run(seed, inputs={"regeneration_days": days})["neointima_mm2"][-1] for seed in seeds]
        )
        for days, seeds in [(22, range(3)), (16, range(3, 6))]
    )
    assert (slow + fast) / 2 == pytest.approx(0.55, abs=0.1)
    assert slow > fast + 0.1


def test_a_run_that_closes_the_lumen_finishes_and_keeps_its_last_values():
    closed = run(flow=Even(0))
    assert closed["occluded"] == 1
    assert float(closed["stenosis_percent"][-1]) > 90
    assert closed["neointima_mm2"][-1] == closed["neointima_mm2"][40] > 0.6


@pytest.mark.parametrize(
    ("inputs", "reason"),
    [
        ({"velocity_m_s": 48}, "48 cm/s is 0.48"),
        ({"velocity_m_s": -0.48}, "from 0.02 to 2"),
        ({"depth_mm": 0.5}, "wall 0.12 mm thick"),
        ({"regeneration_days": float("nan")}, "from 1 to 365"),
        ({"depth": 0.1}, "expected velocity_m_s, depth_mm, regeneration_days"),
    ],
)
def test_senseless_inputs_are_refused_with_the_reason(inputs, reason):
    with pytest.raises(InputError, match=reason):
        run(inputs=inputs)


def test_a_part_whose_answer_cannot_be_right_is_caught():
    turned = SimpleNamespace(start=lambda: lambda lumen, velocity, hour: np.ones((150, 2)))
    with pytest.raises(InputError, match=r"expected \(2, 150\)"):
        run(flow=turned)
    with pytest.raises(RunFailed, match="not a number"):
        run(flow=Even(np.nan))
    with pytest.raises(InputError, match="one truth value for each"):
        run(inhibition=SimpleNamespace(stops=lambda agents, shear, hour: True))


def test_a_name_or_a_class_is_not_taken_for_a_flow_model():
    for flow in ("poiseuille", stent.Poiseuille):
        with pytest.raises(InputError, match=r"stent.NavierStokes\(\)"):
            stent.Restenosis(flow=flow)


def test_whatever_lies_outside_the_calibration_is_named():
    assert stent.Restenosis().cautions(USUAL) == ()
    model = stent.Restenosis(struts=stent.Struts(thickness_mm=0.05))
    depth, thickness = model.cautions(USUAL | {"depth_mm": 0.15})
    assert "outside the calibrated range of 0.09 to 0.13" in depth
    assert "thickness_mm is 0.05" in thickness
