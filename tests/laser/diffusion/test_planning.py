import numpy as np
import pytest

import tissuecast as tc
from tissuecast import laser
from validation import laser_synthetic

SHOT, OPTICS = laser.Exposure.spot(0.1, [(0, 1)]), laser.Optics(0.5, 6.9)


def plan(exposure=SHOT, **changes):
    given = {"baseline_c": 37, "limit_c": 50, "depth_mm": 0.5} | changes
    return laser.plan(exposure, "liver", OPTICS, **given)


@pytest.mark.parametrize("seed", range(8))
def test_a_plan_keeps_its_limit_in_tissue_that_is_thirty_percent_off(seed):
    assert laser_synthetic.planning("named", seed)["kept"]


@pytest.mark.parametrize("knowledge", laser_synthetic.KNOWLEDGE[1:])
def test_so_does_a_plan_from_a_video(knowledge):
    assert 0.25 < laser_synthetic.planning(knowledge, 1)["share_of_rise_used"] <= 1


@pytest.mark.parametrize("vary", ["duration", "power"])
def test_a_plan_for_even_odds_reaches_the_limit_in_the_named_tissue(vary):
    shot = laser.Exposure.spot(0.05, [(0, 1)])
    found = plan(shot, vary=vary, confidence=0.5, limit_c=42)
    times = np.linspace(0, found.duration_s + 2, 200)
    rise = laser.closed_form(found.exposure, "liver", OPTICS, times, depth_mm=0.5)
    assert float(rise.max()) == pytest.approx(5, rel=0.05)
    assert found.peak_s == pytest.approx(float(rise.idxmax()), abs=0.05)


def test_more_confidence_or_a_second_limit_never_allows_more():
    durations = [plan(confidence=level).duration_s for level in (0.5, 0.95, 0.99)]
    assert durations[0] > durations[1] > durations[2]
    assert plan(limit_damage=0.02).duration_s < durations[1]
    assert plan().peak_c[1] == pytest.approx(50, abs=0.1)
    assert any("not validated on tissue" in note for note in plan().notes)


def test_a_train_is_cut_after_a_whole_pulse():
    train = laser.Exposure.spot(0.5, [(0, 10)], pulse_s=0.02, rate_hz=10)
    found = plan(train)
    assert 1 < len(found.exposure.starts_s) < 100
    assert found.exposure.lengths_s == pytest.approx(0.02)


def test_a_beam_too_weak_to_reach_the_limit_says_so():
    assert not plan(SHOT.at_power(1e-3)).limited


def test_a_limit_at_or_above_the_learned_cap_is_refused(bench):
    model = bench.model(1.0)
    with pytest.raises(tc.InputError, match="protects nothing"):
        plan(model=model, limit_c=model.physical().constants.cap_c)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"limit_c": 100}, "protects nothing"),
        ({"limit_c": 30}, "not above the baseline"),
        ({"limit_c": 37.2}, "too close to the baseline"),
        ({"limit_c": None}, "needs a limit"),
        ({"baseline_c": None}, "baseline_c"),
        ({"seed": -1}, "seed"),
        ({"exposure": 3.0}, "Exposure.spot"),
        ({"confidence": 95}, "as a share"),
        ({"exposure": laser.Exposure.line(1, [(0, 1)], start=(0, 0), end=(1, 0))}, "which point"),
    ],
)
def test_a_plan_that_cannot_be_made_says_why(changes, cause):
    with pytest.raises(tc.InputError, match=cause):
        plan(**changes)


def test_a_model_alone_plans_for_the_surface_but_not_below(bench):
    found = laser.plan(bench.shot(), model=bench.model(), limit_c=45, vary="power")
    assert 32 < 25 + laser.closed_form(found.exposure, "agar", bench.optics, 0.6) < 45
    with pytest.raises(tc.InputError, match="named tissue"):
        laser.plan(bench.shot(), model=bench.model(), limit_c=45, depth_mm=0.5)
