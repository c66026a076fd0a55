from dataclasses import replace

import numpy as np
import pytest

import tissuecast as tc
from tissuecast import skin
from tissuecast.core.progress import silent
from tissuecast.skin.prior import assumptions
from tissuecast.skin.simulations import Simulations
from validation.skin_cases import expansions
from validation.skin_surrogates import fresh_runs, scores

FIRST = skin.Placement("first", "face", skin.Round(diameter_mm=40), skin.Protocol([0, 7], [25, 25]))
SECOND = replace(FIRST, name="second")
FIXED = {"shear_modulus_mpa": 0.55, "growth_rate_per_hour": 0.06}


def forecast(placements=(FIRST,), defects=(), known=None, **options):
    case = skin.Case("synthetic", skin=known or {}, placements=placements, defects=defects)
    return skin.forecast(case, **{"prior": "published", "runs": 8, "workers": 1} | options)


def at(**tissue):
    return skin.simulate(FIRST.expander, FIRST.protocol, skin.Skin(**tissue)).isel(day=-1)


def test_one_monotone_unknown_gives_the_quantiles_and_the_chance_of_direct_runs():
    defect = skin.Defect(float(at(shear_modulus_mpa=0.37)["footprint_gain_cm2"]))
    found = forecast(defects=(defect,), known={"growth_rate_per_hour": 0.06}).to_dict()
    for end, quantile in (("high", 0.025), ("low", 0.975)):
        direct = float(at(shear_modulus_mpa=0.1 + 0.9 * quantile)["new_skin_cm2"])
        assert found["new_skin_cm2"][end] == pytest.approx(direct, rel=5e-3)
    assert found["chance_of_cover"] == pytest.approx(0.3, abs=0.01)
    assert found["importance"] == {"shear_modulus_mpa": pytest.approx(1, abs=0.02)}


@pytest.mark.parametrize(
    ("unknown", "factor"),
    [({"critical_stretch": (1.1, 1.2)}, 2), ({"margin_mm": (10, 20)}, np.sqrt(2))],
)
def test_twin_expanders_add_their_sds_if_the_unknown_is_shared_and_else_variances(unknown, factor):
    found = forecast((FIRST, SECOND), known=FIXED | unknown).to_dict()
    each, total = found["expanders"][0]["new_skin_cm2"], found["new_skin_cm2"]
    assert total["mean"] == pytest.approx(2 * each["mean"], rel=1e-3)
    assert total["sd"] == pytest.approx(factor * each["sd"], rel=0.01)
    assert found["chance_of_cover"] is None


def test_each_defect_needs_its_own_expanders_area_and_width():
    exact = at()
    gain, advance = float(exact["footprint_gain_cm2"]), float(exact["advancement_mm"])
    defects = (
        skin.Defect((gain / 2, 1.5 * gain), expanders=("first",)),
        skin.Defect(gain / 2, (advance - 4, advance + 1), expanders=("second",)),
    )
    found = forecast((FIRST, SECOND), defects, FIXED)
    assert found.defect_chances == pytest.approx((0.5, 0.8), abs=0.01)
    assert found.chance_of_cover == pytest.approx(0.4, abs=0.01)


def test_with_nothing_uncertain_the_forecast_is_the_simulation():
    found = forecast(known=FIXED).to_dict()["new_skin_cm2"]
    assert [found["low"], found["high"]] == pytest.approx([float(at()["new_skin_cm2"])] * 2)
    assert found["sd"] == pytest.approx(0, abs=1e-9)


def test_no_outcome_has_skin_shrink_where_growth_barely_starts():
    slight = replace(FIRST, protocol=skin.Protocol([0, 7], [13, 13]))
    draws = forecast((slight,), prior="wide").expanders[0].outcomes.draws
    assert draws["growth_avg"].min() == 1
    assert draws["new_skin_cm2"].min() == 0
    assert draws["new_skin_cm2"].max() > 0


def test_the_workers_do_not_change_the_result():
    assert forecast(workers=2).to_dict() == forecast().to_dict()


def fail_softest(monkeypatch, count):
    """Make `count` of ten runs fail. Returns the modulus below which they do."""
    design = expansions("published")["forehead"].design(10, seed=0)
    modulus = np.sort(design["shear_modulus_mpa"])[count]

    def simulate(expander, protocol, tissue, **options):
        if tissue.shear_modulus_mpa < modulus:
            raise tc.RunFailed("made to fail")
        return skin.simulate(expander, protocol, tissue, **options)

    monkeypatch.setattr("tissuecast.skin.expansion.simulate", simulate)
    return modulus


def test_a_failed_run_is_reported_with_its_inputs(monkeypatch):
    modulus = fail_softest(monkeypatch, 1)
    found = forecast(runs=10).to_dict()
    (failure,) = found["expanders"][0]["failed_runs"]
    assert found["failed_runs"] == 1
    assert failure["shear_modulus_mpa"] < modulus
    assert "made to fail" in failure["reason"]


def test_many_failed_runs_stop_the_forecast(monkeypatch):
    fail_softest(monkeypatch, 4)
    with pytest.raises(tc.RunFailed, match=r'"first": 4 of 10'):
        forecast(runs=10)


@pytest.mark.parametrize(("runs", "ripple", "made"), [(None, 0, 15), (None, 5, 45), (15, 5, 15)])
def test_a_rough_surrogate_gets_more_runs_unless_their_number_was_given(
    runs, ripple, made, monkeypatch
):
    flat = skin.simulate(FIRST.expander, FIRST.protocol, model="plane-strain")

    def simulate(expander, protocol, tissue, **options):
        modulus = tissue.shear_modulus_mpa
        return flat + 10 + modulus + ripple * np.sin(1e4 * modulus)

    monkeypatch.setattr("tissuecast.skin.expansion.simulate", simulate)
    (found,) = forecast(known={"growth_rate_per_hour": 0.06}, runs=runs).expanders
    assert found.runs.inputs["shear_modulus_mpa"].nunique() == made
    assert found.emulator.rough == bool(ripple)


def test_the_total_of_one_expander_is_its_own_forecast():
    found = forecast(prior="wide", runs=5).to_dict()
    assert found["new_skin_cm2"] == pytest.approx(found["expanders"][0]["new_skin_cm2"], rel=1e-12)


def test_the_surrogate_is_accurate_on_fresh_runs():
    expansion = expansions("published")["forehead"]
    emulator = Simulations(20, 0, 1, skin.RunCache(), silent).curves("forehead", expansion)
    table = scores(emulator, fresh_runs(expansion, 15, workers=1))
    assert table["l2_percent"].max() < 0.1
    assert table["rmse_percent_of_sd"].max() < 5
    assert table["inside"].sum() / table["values"].sum() > 0.8


def test_the_case_overrides_the_prior_and_an_expander_overrides_the_case():
    wide = skin.Placement(
        "wide",
        None,
        skin.Round(diameter_mm=90, wall_n_per_mm=0.5),
        FIRST.protocol,
        fixed={"thickness_mm": 1.2},
    )
    given = {"thickness_mm": (2, 3), "critical_stretch": 1.12}
    case = skin.Case("synthetic", skin=given, placements=(FIRST, wide))
    first, second = (assumptions(case, each, "wide") for each in case.placements)
    assert (first["margin_mm"], second["margin_mm"]) == ((10, 20), (10, 45))
    assert (first["thickness_mm"], second["thickness_mm"]) == ((2, 3), 1.2)
    assert (first["wall_n_per_mm"], second["wall_n_per_mm"]) == ((0.4, 1.3), 0.5)
    assert first["critical_stretch"] == second["critical_stretch"] == 1.12


def test_the_rule_of_thumb_is_a_share_of_a_box_or_of_a_cap():
    box = skin.Placement(
        "box", None, skin.Rectangle(width_mm=30, length_mm=60), skin.Protocol([0, 1], [36, 36])
    )
    half_ball = replace(FIRST, protocol=skin.Protocol([0, 1], [16 * np.pi / 3] * 2))
    found = forecast((box, half_ball), known=FIXED)
    assert [each.geometric_gain_cm2 for each in found.expanders] == pytest.approx([36, 4 * np.pi])
    assert found.rule_of_thumb_cm2 == pytest.approx(0.35 * (36 + 4 * np.pi))


@pytest.mark.parametrize(
    "options", [{"prior": "narrow"}, {"runs": 2}, {"seed": -1}, {"workers": 0}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(tc.InputError, match=next(iter(options))):
        forecast(**options)


@pytest.mark.parametrize(
    ("rows", "runs", "message"), [(301, None, "at most 600"), (60, 1000, "at most 833 runs")]
)
def test_a_forecast_that_would_not_fit_in_memory_is_refused(rows, runs, message):
    daily = skin.Protocol(range(rows), [25] * rows)
    with pytest.raises(tc.InputError, match=message):
        forecast([replace(each, protocol=daily) for each in (FIRST, SECOND)], runs=runs)


@pytest.mark.parametrize(
    "call",
    [
        lambda: skin.simulate(FIRST.protocol, FIRST.expander),
        lambda: skin.simulate(FIRST.expander, "fills.csv"),
        lambda: skin.simulate(FIRST.expander, FIRST.protocol, FIXED),
        lambda: skin.simulate(FIRST.expander, FIRST.protocol, resolution=2),
        lambda: skin.Protocol([0], [1], "2027-03-01"),
        lambda: skin.Protocol(range(10**12), range(10**12)),
        lambda: replace(FIRST, visits=[{"day": 7}]),
        lambda: replace(FIRST, site=3),
        lambda: replace(FIRST, expanded_before="no"),
        lambda: skin.Case("a", "four", placements=[FIRST]),
        lambda: skin.Case("a", skin=skin.Skin(), placements=[FIRST]),
        lambda: skin.Case("a", placements=FIRST),
        lambda: skin.Case("a", placements=[FIRST], defects=[4]),
        lambda: skin.preview("patient.toml"),
        lambda: skin.write_fields(None, "skin.vtu"),
        lambda: skin.RunCache(0),
    ],
)
def test_an_argument_of_the_wrong_kind_is_refused(call):
    with pytest.raises(tc.InputError, match="expected"):
        call()


def test_one_visit_can_be_simulated_but_not_forecast():
    once = replace(FIRST, expander=skin.Round(40), protocol=skin.Protocol([0], [25]))
    assert skin.simulate(once.expander, once.protocol)["stretch_avg"].item() > 1.1
    with pytest.raises(tc.InputError, match="day of removal"):
        forecast((once,))
