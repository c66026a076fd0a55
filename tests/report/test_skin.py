import html
import re
import shutil
from dataclasses import replace

import pytest

from tissuecast import skin
from tissuecast.report import skin_words
from tissuecast.report.skin import forecast_page

NAME = '</script><b>A & "B"</b> %{x}'
PLACEMENT = skin.Placement(
    NAME, "calf", skin.Round(diameter_mm=40), skin.Protocol([0, 2], [22, 22])
)


@pytest.fixture(scope="module")
def forecast():
    placement = replace(PLACEMENT, visits=(skin.Visit(2, 50, 6.6, 2),))
    case = skin.Case(NAME, 40, placements=(placement,), defects=(skin.Defect((1, 3), 5),))
    return skin.forecast(case, prior="published", runs=5, workers=1)


def paragraphs(forecast):
    found = re.findall(r"<p\b.*?>(.*?)</p>", forecast_page(forecast).split("</main>")[0], re.DOTALL)
    return [html.unescape(re.sub("<.*?>", "", text)) for text in found[1:]]


def test_the_first_sentence_says_who_is_outside_the_evidence(forecast):
    first, second, third, *_ = paragraphs(forecast)
    assert f"{float(forecast.totals.mean['new_skin_cm2']):.1f} cm² of new skin" in first
    assert first.endswith(f"outside the evidence: an adult, aged 40; a limb ({NAME}).")
    assert ". " not in first
    assert "too narrow to plan by" in second
    assert "cannot explain 1 measurement" in third


@pytest.mark.parametrize(
    ("share", "cm2", "warned"), [(0.1, 1, False), (0.5, 0.01, False), (0.5, 1, True)]
)
def test_a_rough_surrogate_is_called_so(forecast, share, cm2, warned, monkeypatch):
    check = forecast.expanders[0].check.assign(rmse_over_sd=share, rmse=cm2)
    monkeypatch.setattr("tissuecast.surrogates.results.Check.table", property(lambda _: check))
    warnings = skin_words.warnings(forecast)
    assert any("surrogate is rough" in each for each in warnings) == warned


@pytest.mark.parametrize(
    ("share", "words"),
    [(1, "over 95%"), (0.951, "over 95%"), (0.95, "95%"), (0.404, "40%"), (0, "under 5%")],
)
def test_no_chance_of_cover_is_called_certain(forecast, share, words):
    sentence = skin_words.headline(replace(forecast, chance_of_cover=share))
    assert f"the defect is {words} in this model, which has not been checked" in sentence


def test_a_failed_run_is_stated_straight_after_the_first_sentence(forecast):
    (expander,) = forecast.expanders
    failure = expander.runs.inputs[:1].assign(reason="no balance on day 2", transient=False)
    emulator = replace(expander.emulator, runs=replace(expander.runs, failures=failure))
    failed = replace(forecast, expanders=(replace(expander, emulator=emulator),))
    assert "runs failed: 1 of 6" in paragraphs(failed)[1]
    assert "no balance on day 2" in forecast_page(failed)


def test_a_case_with_nothing_uncertain_has_a_report():
    known = {"shear_modulus_mpa": 0.5, "growth_rate_per_hour": 0.0}
    certain = skin.forecast(skin.Case("x", 2, known, (PLACEMENT,)), prior="published")
    assert "0.0 cm² of new skin (95% range 0.0 to 0.0 cm²)" in paragraphs(certain)[0]


def test_a_browser_draws_every_figure_offline_with_names_as_text(forecast, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    (path := tmp_path / "report.html").write_text(forecast_page(forecast), encoding="utf-8")
    requests, errors = [], []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=["--no-sandbox"])
        page = browser.new_page(viewport={"width": 768, "height": 1024})
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri(), timeout=120_000)
        page.wait_for_selector("body[data-drawn]", timeout=120_000)
        assert page.locator(".plot:has(svg)").count() == page.locator(".plot").count() > 5
        assert page.inner_text("h1") == NAME
        assert NAME in page.locator(".ytick").all_text_contents()
        assert (
            page.locator(".modebar-btn[data-title*='Share' i], [data-title*='cloud' i]").count()
            == 0
        )
        assert page.evaluate("document.documentElement.scrollWidth") <= 768
        assert page.locator(".still").count() == 1
    fetched = [url for url in requests if not url.startswith("blob:")]  # A blob is in memory.
    assert (fetched, errors) == ([path.as_uri()], [])
