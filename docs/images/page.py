"""Makes page.png from a running `tissuecast serve`. It needs Playwright, and Chromium on the PATH.

python docs/images/page.py http://127.0.0.1:8742/
"""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

with sync_playwright() as driver:
    browser = driver.chromium.launch(
        executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
    )
    page = browser.new_page(viewport={"width": 1380, "height": 890})
    page.goto(sys.argv[1])
    page.wait_for_selector("#forecast[data-shows=current] canvas", timeout=600_000)
    page.wait_for_timeout(5000)
    page.screenshot(path=Path(__file__).with_suffix(".png"))
