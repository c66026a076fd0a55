from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tissuecast import InputError, skin
from tissuecast.report import skin_words
from tissuecast.report.skin import calibration_page
from tissuecast.skin.readings import Gauge, read
from validation import skin_pigs
from validation.skin_visits import Clinic

ROUND, FILLS = skin.Round(40), skin.Protocol([0, 3], [28, 28])
PLACEMENT = skin.Placement("cheek", "face", ROUND, FILLS)
KNOWN = {"shear_modulus_mpa": 0.55, "thickness_mm": 3, "empty_height_mm": 2.5}
KNOWN |= {"wall_n_per_mm": 0.873, "critical_stretch": 1.15}
TRUTH = skin.Skin(margin_mm=12)
CACHE = skin.RunCache()


def case_of(*visits):
    return skin.Case("synthetic", skin=KNOWN, placements=(replace(PLACEMENT, visits=visits),))


def calibrate(*visits):
    return skin.calibrate(case_of(*visits), runs=10, workers=1, cache=CACHE)


@pytest.fixture(scope="module")
def run():
    return skin.simulate(ROUND, FILLS, TRUTH, trace=True)


@pytest.fixture(scope="module")
def tapes(run):
    gauges = [Gauge("tape_mm", day, False, "across", 60) for day in (0, 1, 3)]
    values = read(gauges, FILLS, vars(TRUTH), run)
    return [skin.Visit(g.day, 60, value, 0.3) for g, value in zip(gauges, values, strict=True)]


def test_a_tape_finds_the_margin_but_not_the_rate_of_growth(run, tapes):
    found = calibrate(*tapes)
    margin, new_skin = found.fit.unknowns.loc["margin_mm (cheek)"], found.to_dict()["new_skin_cm2"]
    assert margin["low"] < 12 < margin["high"] < 15
    assert new_skin["low"] < run["new_skin_cm2"][-1] < new_skin["high"]
    assert found.width_ratio < 0.6
    assert found.fit.uninformed == ("growth_rate_per_hour",)
    assert skin_words.headline(found.forecast).startswith("Fitted to 3 measurements, ")
    assert "They did not inform: rate of growth." in calibration_page(found)


def test_the_skin_gained_at_a_removal_narrows_that_gain(run):
    gain = float(run["footprint_gain_cm2"][-1])
    found = calibrate(skin.Visit(3, gain_cm2=gain, gain_error_cm2=0.05)).to_dict()
    assert found["footprint_gain_cm2"]["mean"] == pytest.approx(gain, abs=0.05)
    assert found["width_ratio"] < 0.4


def test_a_slip_of_the_unit_is_flagged_and_changes_nothing(tapes):
    clean, found = calibrate(*tapes), calibrate(*tapes, skin.Visit(2, 60, 7.5))
    assert found.fit.flagged["value"].tolist() == [7.5]
    assert found.to_dict()["new_skin_cm2"] == pytest.approx(
        clean.to_dict()["new_skin_cm2"], rel=0.1, abs=0.01
    )
    assert "tape of 7.5 mm on day 2" in skin_words.warnings(found.forecast)[-1]
    assert "3 of 4 measurements (1 flagged)" in skin_words.headline(found.forecast)


def test_two_tapes_that_disagree_are_not_averaged_into_a_narrow_forecast(tapes):
    found = calibrate(tapes[-1], replace(tapes[-1], tape_mm=tapes[-1].tape_mm - 2.5))
    assert len(found.fit.flagged) == 2
    assert found.width_ratio == 1
    assert skin_words.headline(found.forecast).startswith("Without the 2 measurements")


def test_intervals_hold_the_truth_of_synthetic_patients():
    clinic = Clinic(PLACEMENT, (0, 1, 2, 3), KNOWN, runs=10, workers=1, cache=CACHE)
    truths = clinic.truths(8, skin.Resolution(refinement=1.2), workers=1)
    scores = clinic.score(truths, elastic=True)
    assert scores["holds the truth"] >= 7 / 8
    assert scores["median width / prior's"] < 0.75

    visits = clinic.visits(truths[0], 0, elastic=True)
    whole = skin.forecast(case_of(*visits), runs=10, cache=CACHE).to_dict()
    for end in ("low", "high"):
        assert clinic.forecast(visits)[end] == pytest.approx(whole["new_skin_cm2"][end], rel=0.03)


def test_only_the_expander_that_changed_is_run_again_and_a_preview_is_close():
    known = KNOWN | {"margin_mm": 15}
    other = replace(PLACEMENT, name="brow", protocol=skin.Protocol([0, 2], [25, 25]))
    case = skin.Case("synthetic", skin=known, placements=(PLACEMENT, other))
    edited = replace(other, protocol=skin.Protocol([0, 2], [30, 30]))
    changed, stages = replace(case, placements=(PLACEMENT, edited)), set()
    options = {"runs": 5, "workers": 1, "cache": skin.RunCache()}
    earlier = skin.forecast(case, **options)
    later = skin.forecast(changed, **options, progress=lambda stage, *_: stages.add(stage))
    assert {stage for stage in stages if "Simulating" in stage} == {"Simulating brow"}
    guess = skin.preview(changed, earlier)
    assert guess["cheek"].equals(earlier.expanders[0].outcomes.mean)
    assert float(guess["brow"]["new_skin_cm2"][-1]) == pytest.approx(
        float(later.expanders[1].outcomes.mean["new_skin_cm2"][-1]), rel=0.15
    )


def test_a_case_without_visits_cannot_be_calibrated():
    with pytest.raises(InputError, match="no visits"):
        calibrate()


def test_the_pigs_growth_rate_is_the_published_one(data_dir):
    pigs = pd.read_csv(data_dir / "skin/porcine_iso_filtered.csv")
    prior = next(iter(skin_pigs.PRIORS.values()))
    low, _, high = skin_pigs.published(data_dir / "skin")
    found = skin_pigs.posterior(pigs, prior)
    assert low < found[0.5] < high
    assert np.allclose(found, skin_pigs.by_quadrature(pigs, prior), rtol=0.03)
