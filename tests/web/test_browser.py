"""The real page in Chromium, on the real models."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tissuecast import skin

expect.set_options(timeout=60_000)

# With the margin left out there is one unknown, and so a third of the usual runs.
TISSUE = {
    "shear_modulus_mpa": "0.5",
    "growth_rate_per_hour": "0.06",
    "critical_stretch": "1.15",
    "thickness_mm": "2",
    "empty_height_mm": "2.5",
    "wall_n_per_mm": "0.9",
}
MARKUP = '<script>ran=1</script><img src=x onerror="ran=1"><b>%{x}'


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not installed")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(
            executable_path=chromium,
            args=["--enable-unsafe-swiftshader", "--disable-gpu-compositing"],
        )
        yield launched
        launched.close()


@pytest.fixture
def page(browser, client):
    """A fresh tab. The test fails if it asks another address for anything, or meets an error."""
    with browser.new_context(viewport={"width": 1280, "height": 800}) as context:
        context.grant_permissions(["clipboard-read", "clipboard-write"])
        context.set_default_timeout(300_000)  # The first forecast compiles the model.
        page, asked, errors = context.new_page(), [], []
        context.on("request", lambda request: asked.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: line.type == "error" and errors.append(line.text))
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(client.address)
        expect(field(page, "name")).to_have_value(re.compile("Example"))
        yield page
    assert not errors
    assert all(url.removeprefix("blob:").startswith(client.address) for url in asked)


def field(within, name):
    return within.locator(f'[data-field="{name}"]').first


def values(page, name="", within="#case"):
    fields = page.locator(f"{within} [data-field{name and '=' + name}]")
    return fields.evaluate_all("all => all.map(each => each.value)")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def saved(page, button, folder):
    with page.expect_download() as download:
        press(page, button)
    download.value.save_as(path := folder / download.value.suggested_filename)
    return path


def open_case(page, path):
    with page.expect_file_chooser() as chooser:
        press(page, "Open…")
    chooser.value.set_files(path)


def shown(page, state, output="#forecast"):
    """Wait for a result, and fail at once if it is refused."""
    refused = ":is([data-state=failed], [data-state=invalid])"
    page.locator(f"{output}:is([data-shows={state}], {refused})").wait_for()
    assert not page.locator(output + refused).count(), page.locator(output).inner_text()
    return page.locator(output)


def new_skin(page):
    """The mean and the ends of the range, once the forecast is up to date."""
    card = shown(page, "current").locator(".card").first.text_content()
    return [float(each) for each in re.findall(r"\d+\.\d", card)]


def certain_case(folder, name):
    """Nothing is unknown, so its forecast is one run."""
    tissue = {key: float(value) for key, value in TISSUE.items()} | {"margin_mm": 15}
    placement = skin.Placement(name, None, skin.Round(40), skin.Protocol([0, 7], [15, 15]))
    case = skin.Case(name, 3, tissue, (placement,), (skin.Defect(1),))
    (path := folder / "case.toml").write_text(skin.case_text(case), encoding="utf-8")
    return path


def test_from_the_example_to_a_plan_and_back_from_the_saved_case(page, tmp_path):
    expect(shown(page, "provisional").locator(".scatterlayer path").first).to_be_attached()
    assert page.locator("body").inner_text().count("research tool") == 1
    page.locator("#forecast").get_by_role("button", name="Cancel").click()
    expect(page.locator("#forecast [data-status]")).to_have_text("Stopped.")

    page.get_by_text("What is known of the skin").click()
    for name, value in TISSUE.items():
        field(page, name).fill(value)
    press(page, "Remove this visit")
    page.evaluate("navigator.clipboard.writeText('Day\\tAdded (ml)\\n0\\t20\\n7\\t6\\n14\\t0')")
    field(page, "day").press("ControlOrMeta+V")
    expect(page.locator("#undo")).to_contain_text("Read 3 fills")
    assert values(page, "volume_ml") == ["20", "26", "26"]
    before, *_ = new_skin(page)

    page.evaluate("navigator.clipboard.writeText('30\\n30,0')")
    page.locator('[data-field="volume_ml"]').nth(1).press("ControlOrMeta+V")
    expect(shown(page, "provisional").locator("[data-badge]")).to_have_text("Provisional")
    expect(page.locator("#print")).to_be_disabled()
    mean, low, high = new_skin(page)
    assert mean > before
    expect(page.locator("#forecast canvas").first).to_be_attached()

    press(page, "+ Add a visit")
    page.get_by_text("Other measurements, and errors").click()
    for name, value in {"day": "14", "marks_mm": "50", "tape_mm": "63", "error_mm": "0.5"}.items():
        field(page.locator('[data-list="visits"]'), name).fill(value)
    field(page, "area_cm2").fill("2")
    _, fitted_low, fitted_high = new_skin(page)
    assert fitted_high - fitted_low < 0.8 * (high - low)

    page.get_by_role("tab", name="Plan the fills").click()
    press(page, "Make a plan")
    plan = shown(page, "current", "#plan")
    expect(plan).to_contain_text("Confirmed with the finite-element model")
    expect(plan).to_contain_text("Blanching, pain or a thinning flap overrides")
    removal = re.search(r"removal on day (\d+)", plan.inner_text())[1]
    assert len(re.findall(rb"/Type\s*/Page\b", page.pdf(format="Letter"))) == 1
    press(page, "Put these fills in the case")
    assert values(page, "day", '[data-list="fills"]')[-1] == removal
    chance = shown(page, "current").locator("[data-chance]").inner_text()
    assert int(re.search(r"\d+", chance)[0]) >= 85

    field(page, "name").fill("Ada")
    page.locator('[data-field="volume_ml"]').nth(2).fill("30")
    forecast, typed = new_skin(page), values(page)
    path = saved(page, "Save", tmp_path)
    assert skin.read_case(path).placements[0].visits == (skin.Visit(14, 50, 63, 0.5),)
    press(page, "New patient")
    expect(field(page, "name")).to_be_empty()
    open_case(page, path)
    assert new_skin(page) == forecast
    assert values(page) == typed


def test_a_case_is_typed_by_keyboard_on_a_tablet_and_survives_a_reload(page):
    def tab_to(selector):
        for _ in range(60):
            if page.evaluate("s => document.activeElement.matches(s)", selector):
                return
            page.keyboard.press("Tab")
        pytest.fail(f"Tab never reaches {selector}")

    page.set_viewport_size({"width": 768, "height": 1024})
    tab_to("#new")
    page.keyboard.press("Enter")
    expect(field(page, "name")).to_be_focused()
    page.keyboard.type("Ada")
    for name, text in {"site": "scalp", "width_mm": "30", "length_mm": "60", "day": "0"}.items():
        tab_to(f'.expander [data-field="{name}"]')
        page.keyboard.type(text)
    for key in ("Enter", "7", "Tab", "2", "o", "ArrowUp", "9"):
        page.keyboard.press(key)
    expect(page.locator('[data-list="fills"]')).to_contain_text('"2o"; expected a number')
    tab_to("#forecast-tab")
    page.keyboard.press("ArrowRight")
    tab_to('[data-field="today"]')
    page.keyboard.type("7")
    assert page.evaluate("document.documentElement.scrollWidth") <= 768

    typed = values(page, within="main")
    page.reload()
    expect(field(page, "name")).to_have_value("Ada")
    assert values(page, within="main") == typed
    assert values(page, "volume_ml") == ["9", "2o", ""]

    press(page, "Example")
    page.locator("dialog[open]").press("Escape")
    assert values(page, within="main") == typed


def test_one_expander_too_many_is_refused_and_show_me_leads_to_the_reason(page):
    page.locator("[data-add=expanders]").evaluate("add => Array(20).fill().map(() => add.click())")
    expect(page.locator(".problem")).to_have_text("There are 21 expanders; expected at most 20.")
    page.locator("#forecast [data-find]").click()
    expect(page.locator(".problem")).to_be_in_viewport()


def test_markup_in_a_name_stays_text_on_the_page_on_paper_and_in_the_report(page, tmp_path):
    def stays_text(*selectors):
        for selector in selectors:
            expect(page.locator(selector).first).to_contain_text(MARKUP)
        assert not page.locator('img[src="x"]').count()
        assert page.evaluate("typeof ran") == "undefined"

    open_case(page, certain_case(tmp_path, MARKUP))
    shown(page, "current")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    stays_text(".expander summary", "#forecast h3", "#sheet h1", "#sheet td")
    report = saved(page, "Save the full report", tmp_path)
    assert re.fullmatch(r"[\w-]+\.html", report.name)
    text = report.read_text(encoding="utf-8")
    assert "&lt;script&gt;ran=1" in text
    assert "<script>ran" not in text
    assert "<img src=x" not in text
