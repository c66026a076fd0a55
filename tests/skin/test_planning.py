from dataclasses import replace
from datetime import date
from itertools import islice, pairwise

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from hypothesis import given, settings
from hypothesis import strategies as st

import tissuecast as tc
from tissuecast import skin
from tissuecast.core.progress import silent
from tissuecast.report import skin_plan_words as words
from tissuecast.report.skin import plan_page
from tissuecast.skin.model.growth import moment
from tissuecast.skin.plans import Confirmation
from tissuecast.skin.safety import REFERENCE_EXPANDER, REFERENCE_FILLS
from tissuecast.skin.simulations import Simulations
from tissuecast.skin.trials import Trial
from validation.skin_plans import broken_limits, check

NAME = "<script>=1+1"
ROUND = skin.Round(40, nominal_ml=40)
SO_FAR = skin.Protocol([0], [20], date(2027, 3, 1))
KNOWN = {"shear_modulus_mpa": 0.55, "growth_rate_per_hour": 0.06}
CACHE = skin.RunCache()


def case_of(area_cm2, known=KNOWN, expander=ROUND, protocol=SO_FAR, visits=()):
    placement = skin.Placement(NAME, "face", expander, protocol, visits=visits)
    return skin.Case(NAME, 3, known, (placement,), (skin.Defect(area_cm2),))


def plan(case, **options):
    return skin.plan(
        case, **{"prior": "published", "runs": 5, "workers": 1, "cache": CACHE} | options
    )


@pytest.fixture(autouse=True, scope="module")
def few_confirming_patients():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("tissuecast.skin.planning._CONFIRMING_PATIENTS", 2)
        yield


def test_with_known_tissue_a_plan_covers_just_in_time_and_just_within_the_limit():
    found = plan(case_of(3))
    protocol = found.planned_case.placements[0].protocol
    run = skin.simulate(ROUND, protocol, trace=True)
    limit = skin.simulate(REFERENCE_EXPANDER, REFERENCE_FILLS, trace=True)[
        "trace_elastic_max"
    ].max()
    planned = run["trace_elastic_max"][moment(protocol, 0, 4, 10, before_fill=True) :]
    assert run["footprint_gain_cm2"][-2] < 3 <= run["footprint_gain_cm2"][-1]
    assert limit - 0.01 < planned.max() <= limit
    assert protocol.days[:3] == (0, 10, 17)
    assert broken_limits(found) == []
    assert skin.parse_case(skin.case_text(found.planned_case)) == found.planned_case


def test_a_plan_for_uncertain_tissue_holds_in_fresh_runs_and_one_visit_fewer_does_not():
    found = plan(case_of(2.5, {"growth_rate_per_hour": 0.06}))
    table = check(found, 6, Simulations(None, 0, 1, CACHE, silent))
    assert table.loc["Stated"].min() >= 0.9
    assert table.loc["The plan"].min() >= 5 / 6
    assert len(table) > 2
    assert table[2:].min(axis=1).max() < 0.9
    assert broken_limits(found) == []


def test_the_report_gives_dates_and_the_override_and_claims_no_benefit():
    found = plan(case_of(3))
    page = plan_page(found).split("</main>")[0]
    assert "Day 10, 2027-03-11" in page
    assert found.to_dict()["expanders"][0]["dates"][0] == "2027-03-11"
    assert "Blanching, pain or a thinning flap overrides" in page
    assert "nothing here shows that an earlier end is better" in page
    assert NAME not in page


def test_an_expander_that_is_too_small_gets_no_fills_but_a_size_that_would_do():
    small = replace(ROUND, nominal_ml=22)
    found = plan(case_of(3, expander=small), candidates=[skin.Round(30, nominal_ml=5), ROUND])
    summary = found.to_dict()
    assert (summary["found"], summary["obstacle"], found.planned_case) == (False, "size", None)
    assert summary["expanders"][0]["volumes_ml"] == []
    assert "o plan reaches" in words.headline(found)

    (larger,), (fills,) = found.larger.placements, summary["larger"]["expanders"]
    protocol = skin.Protocol([0, *fills["days"]], [fills["start_ml"], *fills["volumes_ml"]])
    assert skin.simulate(larger.expander, protocol)["footprint_gain_cm2"][-1] >= 3
    assert f"round, {larger.expander.diameter_mm:g} mm" in plan_page(found)
    verdicts = [row[1] for row in words.candidate_table(found)[1:]]
    assert verdicts == ["Too small", "Too small", "A plan exists"]


def test_a_volume_that_was_only_tried_is_still_called_outside_the_evidence(monkeypatch):
    monkeypatch.setattr("tissuecast.skin.planning.large_enough", lambda *_: None)
    large = skin.Round(100, nominal_ml=260)
    found = plan(case_of(900, expander=large, protocol=skin.Protocol([0], [240])))
    assert found.obstacle == "size"
    assert "outside the evidence: a volume over 250 ml" in words.headline(found)


def test_expanders_share_their_visits_and_a_removed_one_only_adds_its_gain():
    first = case_of(3).placements[0]
    small = skin.Round(40, nominal_ml=22)
    second = replace(first, name="second", expander=small, protocol=skin.Protocol([0, 5], [18, 20]))
    done = skin.Protocol([0, 10], [20, 20])
    removed = replace(first, name="removed", protocol=done, visits=(skin.Visit(10, gain_cm2=2),))
    defect = skin.Defect(7.5, expanders=(NAME, "second", "removed"))
    found = plan(skin.Case("three", 3, KNOWN, (first, second, removed), (defect,)))
    one, other, _ = planned = found.planned_case.placements
    assert one.protocol.days[1:] == other.protocol.days[2:]
    assert (one.protocol.days[1], planned[2]) == (12, removed)
    gains = [skin.simulate(p.expander, p.protocol)["footprint_gain_cm2"].values for p in planned]
    assert gains[0][-2] + gains[1][-2] + gains[2][-1] < 7.5 <= sum(each[-1] for each in gains)
    assert broken_limits(found) == []
    assert "second: ml to add" in plan_page(found)


def test_possible_days_that_end_too_soon_give_no_plan():
    found = plan(case_of(3), days=[3, 10, 12, 17])
    assert (found.obstacle, words.visit_table(found)) == ("days", [])
    assert f"until day {found.schedule.removal_day:g}" in words.headline(found)


def test_skin_that_is_already_enough_needs_no_fill_and_later_fills_are_dropped():
    protocol = skin.Protocol([0, 7, 14], [30, 30, 40])
    found = plan(case_of(0.5, expander=replace(ROUND, nominal_ml=30), protocol=protocol), today=7)
    assert found.planned_case.placements[0].protocol.volumes_ml == (30, 30, 30)
    assert "no more fills" in words.headline(found)


def test_a_plan_that_the_finite_element_model_refutes_is_withheld():
    found = plan(case_of(3))
    assert Confirmation.of(32, 27, 32, found.goal).confirmed
    refuted = replace(found, confirmation=Confirmation.of(32, 32, 26, found.goal))
    assert (refuted.obstacle, refuted.planned_case) == ("confirmation", None)
    assert refuted.to_dict()["expanders"][0]["days"] == []
    assert "Not confirmed" in plan_page(refuted)


def test_a_refuted_plan_is_sought_again_with_more_runs_unless_their_number_was_given(monkeypatch):
    batches, schedule = [], plan(case_of(3)).schedule

    def search(case, goal, space, work):
        batches.append(work.batches)
        return schedule

    monkeypatch.setattr("tissuecast.skin.planning.search", search)
    monkeypatch.setattr(Confirmation, "of", lambda *_: Confirmation(2, 0, 0, len(batches) == 2))
    assert plan(case_of(3), runs=None).found
    assert not plan(case_of(3), runs=None).found
    assert not plan(case_of(3), runs=5).found
    assert batches == [1, 2, 1, 2, 3, 1]


@given(st.integers(0, 2**32), st.floats(0.5, 1), st.floats(0.5, 1))
@settings(max_examples=10)
def test_typical_patients_are_covered_and_safe_as_often_as_all_are(seed, covered, safe):
    gains, stretches = np.random.default_rng(seed).random((2, 2048, 2))
    variables = {"footprint_gain_cm2": gains, "advancement_mm": gains, "elastic": stretches}
    outputs = xr.Dataset({name: (("run", "visit"), each) for name, each in variables.items()})
    trial = Trial(
        case_of(1.001 - covered),
        [10, 17],
        {NAME: [24, 24]},
        pd.DataFrame(index=range(2048)),
        {NAME: outputs},
        {NAME: np.full(2048, safe)},
    )
    picks = trial.typical(32, 1).index
    for passes in (trial.covers[:, 1], trial.keeps[:, 1]):
        assert abs(passes[picks].sum() - 32 * passes.mean()) <= 1


def test_a_loosened_limit_is_warned_of():
    found = plan(case_of(3))
    goal = replace(found.goal, safety=skin.Safety(step_share=0.2, gap_days=14))
    assert words.warnings(replace(found, goal=goal))[-1].endswith(
        "defaults: at most 20% of the nominal volume at a visit."
    )


@given(st.lists(st.integers(0, 90), min_size=1, max_size=30), st.integers(0, 20))
def test_visits_keep_the_wait_and_the_gaps_whatever_days_are_possible(possible, last_fill):
    protocol = skin.Protocol([0, last_fill + 1], [10, 12])
    days = list(islice(skin.Safety().visit_days([protocol], last_fill + 1, possible), 20))
    assert days[0] >= 10
    assert all(later - day >= 7 for day, later in pairwise([last_fill + 1, *days]))
    assert all(day in possible or day > max(possible) for day in days)


@pytest.mark.parametrize(
    ("case", "options", "message"),
    [
        (replace(case_of(3), defects=()), {}, "no defect"),
        (case_of(3, expander=skin.Round(40)), {}, "nominal_ml is missing"),
        (case_of(3, visits=(skin.Visit(0, gain_cm2=1),)), {}, "has been removed"),
        (case_of(3), {"chance": 90}, "90% is 0.9"),
        (case_of(3), {"days": [0]}, "None of the possible days"),
        (case_of(3), {"days": [np.nan]}, "A possible day is nan"),
        (case_of(3), {"candidates": [skin.Round(50)]}, "missing for candidate 1"),
        (case_of(3), {"candidates": [ROUND] * 11}, "up to 10"),
        (case_of(3), {"days": range(10**9)}, "up to 1,000"),
        (case_of(3), {"safety": {"gap_days": 3}}, "expected a Safety"),
        (case_of(3), {"instead_of": "other"}, "instead_of is other"),
    ],
)
def test_what_cannot_be_planned_is_refused(case, options, message):
    with pytest.raises(tc.InputError, match=message):
        plan(case, **options)
