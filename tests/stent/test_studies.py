"""The forecast and the comparison, on a synthetic artery whose answers are known."""

import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
import pytest
import xarray as xr
from scipy import special, stats

import tissuecast as tc
from tissuecast import stent
from tissuecast.running.fingerprints import code_digest
from tissuecast.stent import budget, sampling
from tissuecast.stent.case import OUTPUTS

MADE = []
NOISE, WIDTH = 0.06, 0.4
SD = np.hypot(NOISE, WIDTH / 12**0.5)


@dataclass(frozen=True)
class Scaled:
    factor: float = 1.0

    def start(self):
        return lambda: self.factor


@dataclass(frozen=True, kw_only=True)
class Formula(stent.Restenosis):
    """The area is uniform from 0.35 to 0.75 with regeneration time, plus noise and the struts."""

    def __call__(self, inputs, rng):
        MADE.append(self.flow.factor)
        area = 0.35 + WIDTH * (inputs["regeneration_days"] - 15) / 8 + NOISE * rng.normal()
        area = self.flow.start()() * area + self.struts.thickness_mm - 0.09
        curves = dict.fromkeys(OUTPUTS, ("day", [0, area]))
        return xr.Dataset({**curves, "occluded": 0.0}, {"day": [0, 60]})


def chance(shift=0.0):
    """The integral of the normal tail over the uniform range, in closed form."""
    low, high = (np.array([0.35, 0.75]) + shift - 0.75) / NOISE
    ramp = [z * special.ndtr(z) + stats.norm.pdf(z) for z in (low, high)]
    return (ramp[1] - ramp[0]) * NOISE / WIDTH


def holds(estimate, truth):
    low, high = estimate["confidence_interval"]
    return low < truth < high


CASE = stent.Case(model=Formula(flow=Scaled()))
LONG = stent.Case(model=stent.Restenosis(days=730))
THICK = replace(CASE, model=replace(CASE.model, struts=stent.Struts(thickness_mm=0.14)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("store")


@pytest.mark.parametrize("runs", [128, (256, 64)])
def test_both_estimators_find_the_known_answer_though_the_cheap_model_is_a_fifth_off(store, runs):
    forecast = stent.forecast(CASE, THICK, runs=runs, cheap=Scaled(0.8), store=store, workers=1)
    summary = forecast.to_dict()
    assert holds(summary["neointima_mm2"], 0.55)
    assert summary["neointima_mm2"]["mean"] == pytest.approx(0.55, abs=0.015)
    assert summary["neointima_mm2"]["sd"] == pytest.approx(SD, rel=0.1)
    assert holds(summary["chance_of_restenosis"], chance())
    assert "not a patient's risk" in summary["chance_of_restenosis"]["scope"]
    assert holds(summary["sobol"]["randomness"], (NOISE / SD) ** 2)
    assert holds(summary["sobol"]["total"]["regeneration_days"], 1 - (NOISE / SD) ** 2)
    assert summary["sobol"]["total"]["depth_mm"]["estimate"] < 0.05
    # The pairs differ by a constant, so nothing of the difference's error is left.
    area = summary["difference"]["neointima_mm2"]
    assert area["confidence_interval"] == pytest.approx([0.05, 0.05])
    assert holds(summary["difference"]["chance_of_restenosis"], chance(0.05) - chance())
    assert "struts.thickness_mm is 0.14" in summary["other"]["cautions"][0]


def test_a_comparison_finds_the_bias_and_the_aleatoric_bound(store):
    flows = {"low": Scaled(0.8), "same": Scaled()}
    comparison = stent.compare(CASE, flows=flows, samples=128, repeats=64, store=store, workers=1)
    true, low, same = comparison.to_dict()["flows"].values()
    assert low["against_true_flow"]["bias"]["estimate"] == pytest.approx(-0.2)
    areas = [comparison.flows[name].areas[60] for name in ("low", "navier-stokes")]
    assert low["against_true_flow"]["p_paired"] == pytest.approx(stats.ttest_rel(*areas).pvalue)
    assert same["against_true_flow"]["p_paired"] == same["against_true_flow"]["p_unpaired"] == 1
    assert true["aleatoric_sd_mm2"] == pytest.approx(NOISE, rel=0.2)
    assert true["coefficient_of_variation"] == pytest.approx(SD / 0.55, rel=0.1)
    curves = comparison.flows["navier-stokes"].curves
    assert curves.loc[60].tolist() == pytest.approx([0.55, SD, NOISE], rel=0.2)
    assert curves.loc[60, "sd_mm2"] == pytest.approx(true["sd_mm2"]["estimate"])
    half = np.ptp(true["mean_mm2"]["confidence_interval"]) / 2
    assert half == pytest.approx(1.98 * SD / 128**0.5, rel=0.15)


@dataclass(frozen=True, kw_only=True)
class Closing(Formula):
    """The lumen closes in the quarter of the runs whose areas are the smallest."""

    def __call__(self, inputs, rng):
        return (
            super().__call__(inputs, rng).assign(occluded=1.0 * (inputs["regeneration_days"] < 17))
        )


@pytest.mark.parametrize("runs", [64, (128, 64)])
def test_a_closed_lumen_counts_as_restenosis_whatever_its_area(store, runs):
    closing, options = stent.Case(model=Closing(flow=Scaled())), {"store": store, "workers": 1}
    forecast = stent.forecast(CASE, closing, runs=runs, cheap=Scaled(0.8), **options)
    assert float(forecast.difference.chance_of_restenosis.value) == pytest.approx(0.25, abs=0.03)
    assert "closed in 16 of 64 runs" in forecast.other.notes[-1]
    assert forecast.other.outcomes.mean.equals(forecast.outcomes.mean)
    compared = stent.compare(closing, flows=[], samples=64, **options).flows["navier-stokes"]
    count = (forecast.runs.outputs["neointima_mm2"][:, -1] > 0.75).sum() + 16
    assert stent.restenosis(compared.runs.outputs).sum() == count
    assert compared.chance_of_restenosis.value == count / 64


def test_studies_share_a_store_but_no_other_model_range_or_seed_reads_their_runs(tmp_path):
    def made(study, *arguments, **options):
        MADE.clear()
        study(*arguments, store=tmp_path, workers=1, **options)
        return len(MADE)

    stent.sample(CASE, 1, workers=1)
    assert made(stent.compare, CASE, flows=[], samples=16) == 16 + 4
    assert made(stent.compare, CASE, flows={"low": Scaled(0.8)}, samples=24) == 8 + 24 + 4
    assert made(stent.forecast, replace(CASE, name="b"), runs=(24, 16), cheap=Scaled(0.8)) == 0
    assert made(stent.sample, THICK, 3) == 3
    assert made(stent.sample, replace(CASE, depth_mm=0.1), 3) == 3
    assert made(stent.sample, CASE, 3, seed=1) == 3
    with pytest.raises(tc.InputError, match=f'set version = "{stent.model_version()}"'):
        made(stent.sample, CASE, 3, version="after an edit")


def test_the_models_version_follows_its_code_and_not_its_comments(tmp_path):
    def version(text):
        (tmp_path / "model.py").write_text(text)
        return code_digest([tmp_path / "model.py"])

    code = 'def f(x):\n    """Twice."""\n    return 2 * x\n'
    assert version(code) == version("def f(x):  # Double\n    return (2*x)")
    assert version(code) != version(code.replace("2", "3"))


def test_a_budget_becomes_counts_once_and_they_repeat_the_result(tmp_path, monkeypatch):
    trial = budget._trial
    monkeypatch.setattr(budget, "_trial", lambda *given: replace(trial(*given), price=1.0))
    stent.sample(CASE, 1, workers=1)
    MADE.clear()
    options = {"cheap": Scaled(0.8), "workers": 1}
    first = stent.forecast(CASE, budget=50, store=tmp_path, **options)
    # Ten seconds are kept back, and a cheap model as dear as this gets no more than its pricing.
    assert first.counts == (0, 32)
    assert (MADE.count(1), MADE.count(0.8)) == (32, 2)
    monkeypatch.setattr(budget, "_trial", None)
    assert stent.forecast(CASE, budget=50, store=tmp_path, **options).counts == first.counts
    assert stent.forecast(CASE, runs=first.counts, **options).curves.equals(first.curves)
    assert stent.Forecast(CASE, first.runs).curves.equals(first.curves)


def test_a_budget_is_priced_by_the_machine_as_it_is_now_and_not_by_stored_times(
    tmp_path, monkeypatch
):
    def clock(seconds):
        timed = lambda model, _: lambda *run: model(*run).assign(run_seconds=seconds)  # noqa: E731
        monkeypatch.setattr(sampling, "timed", timed)

    options = {"estimator": "quasi-monte-carlo", "store": tmp_path, "workers": 1}
    clock(20.0)
    assert stent.forecast(CASE, budget=41, **options).counts == (0, 16)
    clock(1.0)
    assert stent.forecast(CASE, budget=42, **options).counts == (0, 32)


def test_the_default_has_the_same_runs_on_any_machine(store, monkeypatch):
    monkeypatch.setattr(budget, "_piloted", None)
    with ThreadPoolExecutor(3) as threads:
        assert stent.forecast(CASE, executor=threads, workers=3, store=store).counts == (0, 96)


def test_the_means_interval_is_that_of_the_noise_which_sobol_points_leave(store):
    area = stent.forecast(CASE, runs=128, store=store, workers=1).to_dict()["neointima_mm2"]
    assert np.ptp(area["confidence_interval"]) / 2 == pytest.approx(1.98 * NOISE / 128**0.5, 0.15)


def test_a_small_budget_makes_the_fewest_runs_and_a_whole_simulator_can_be_the_cheap_model():
    fewest = stent.forecast(CASE, budget=1e-6, workers=1)
    assert fewest.counts == (0, 16)
    assert "rough Sobol indices" in fewest.to_dict()["cautions"][-1]

    def cheap(inputs, rng):
        return 0.8 * CASE.model(inputs, rng)

    forced = stent.forecast(CASE, budget=1e-6, estimator="multi-fidelity", cheap=cheap, workers=1)
    assert forced.counts == (16, 16)
    with pytest.raises(tc.InputError, match="no thickness_mm over day"):
        stent.forecast(
            CASE, runs=(16, 16), cheap=lambda x, rng: cheap(x, rng)[["neointima_mm2"]], workers=1
        )


def test_with_every_input_fixed_the_cells_randomness_is_all_that_is_left():
    case = replace(CASE, velocity_m_s=0.6, depth_mm=(0.1, 0.1), regeneration_days=19)
    summary = json.loads(json.dumps(stent.forecast(case, runs=32, workers=1).to_dict()))
    assert summary["sobol"] is None
    assert summary["neointima_mm2"]["sd"] == pytest.approx(NOISE, rel=0.3)
    assert "velocity_m_s is 0.6, outside the calibrated range" in summary["cautions"][0]


def test_only_days_past_the_calibration_bring_a_caution():
    assert not stent.Case(model=stent.Restenosis(days=60)).cautions
    assert "days is 61" in stent.Case(model=stent.Restenosis(days=61)).cautions[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stent.Case(depth_mm=(0.13, 0.09)), "lower end first"),
        (lambda: stent.Case(depth_mm=110), "millimetres"),
        (lambda: stent.Case(velocity_m_s=(-0.4, 0.5)), "velocity_m_s is -0.4"),
        (lambda: stent.Case(regeneration_days=float("nan")), "regeneration_days is nan"),
        (lambda: stent.simulate(depth_mm=-1), "depth_mm is -1"),
        (lambda: stent.simulate(depth=0.1), "expected velocity_m_s, depth_mm"),
        (lambda: stent.forecast("case.toml"), "read_case"),
        (lambda: stent.forecast(runs=8), "true runs is 8"),
        (lambda: stent.forecast(runs=(16, 32)), "cheap runs is 16"),
        (lambda: stent.forecast(runs=16, budget=60), "not both"),
        (lambda: stent.forecast(budget=0), "positive number"),
        (lambda: stent.forecast(runs=16, estimator="multi-fidelity"), "a number of cheap runs"),
        (lambda: stent.forecast(cheap=stent.Poiseuille), "such as stent.Poiseuille"),
        (lambda: stent.forecast(None, stent.Case(model=stent.Restenosis(days=9))), "same days"),
        (lambda: stent.compare(flows=["stokes"]), "one of navier-stokes"),
        (lambda: stent.compare(samples=10**9), "samples is"),
        (lambda: stent.compare(flows=5), "one of navier-stokes"),
        (lambda: stent.compare(LONG, samples=20_000), "runs × days can be at most 8,000,000"),
        (lambda: stent.forecast(LONG, runs=(20_000, 16)), "up to 10,958 runs"),
        (lambda: stent.sample(LONG, 20_000), "runs × days"),
        (lambda: stent.sample(None, 1, seed="a"), "seed is"),
        (lambda: stent.Forecast(CASE, [1, 2]), "expected an Ensemble"),
    ],
)
def test_nonsense_is_refused_before_any_run(call, message):
    with pytest.raises(tc.InputError, match=message):
        call()
