"""Makes report.png, the README's picture, from the opening and the domes of a forecast's report.

tissuecast examples build/examples
tissuecast skin forecast build/examples/patient-1.toml --out build/patient-1
python docs/images/report.py build/patient-1/report.html

It needs Playwright, and Chromium on the PATH.
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

EXCERPT = """
main { padding: 24px 28px 0; }
main > :not(header, .lead, .failure, .warning, .cards, :has(.gl-container canvas)) {
  display: none;
}
.cards, figure { margin-bottom: 0; }
"""

with sync_playwright() as driver:
    browser = driver.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--no-sandbox"]
    )
    page = browser.new_page(viewport={"width": 960, "height": 1200})
    page.set_default_timeout(120_000)
    page.goto(Path(sys.argv[1]).resolve().as_uri())
    page.wait_for_selector("body[data-drawn]")
    page.add_style_tag(content=EXCERPT)
    page.locator("main").screenshot(path=Path(__file__).with_suffix(".png"))
