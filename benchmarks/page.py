"""How long each action of the page takes, from the key or click to the drawn result.

    python -m benchmarks.page               # skin and laser
    python -m benchmarks.page stent         # takes the minute that it is given
    python -m benchmarks.page --installed   # with an empty compilation cache, as after installing

It starts `tissuecast serve` and drives it in Chromium. "Cold" is an action's first time in that
server, and "warm" its second. A second edit or visit has new values, so its work is done again. A
second example, plan or report has the same ones, and finds its runs in the server's cache.
"""

import argparse
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial

from playwright.sync_api import sync_playwright

PROVISIONAL = "#forecast[data-shows=provisional] .scatterlayer path"
FORECAST = "#forecast[data-shows=current] .scatterlayer path"
# Playwright's own waits look too seldom to time a second by.
WAIT = """selector => new Promise((resolve, reject) => {
  const stages = new Set(), watcher = new MutationObserver(look);
  function look() {
    const refused = document.querySelector("[data-state=failed] [data-status]");
    stages.add(document.querySelector("#forecast [data-status]").textContent);
    if (refused) reject(new Error(refused.textContent));
    else if (document.querySelector(selector)) resolve([...stages]);
    else return;
    watcher.disconnect();
  }
  watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
  look();
})"""

seconds = defaultdict(list)


def timed(page, action, **results):
    """Time `action` up to each result, in turn. Returns the stages of the last."""
    start = time.perf_counter()
    action()
    for name, selector in results.items():
        stages = page.evaluate(WAIT, selector)
        seconds[name].append(time.perf_counter() - start)
    return stages


def following(page, name, action):
    return timed(
        page, action, **{f"{name}: provisional": PROVISIONAL, f"{name}: forecast": FORECAST}
    )


def download(page, name, selector):
    start = time.perf_counter()
    with page.expect_download() as file:
        page.click(selector)
    path = file.value.path()
    seconds[name].append(time.perf_counter() - start)
    return path


def skin(page, address):
    def field(name, row=-1):
        return page.locator(f'#case [data-field="{name}"]').nth(row)

    following(page, "Open the example", partial(page.goto, address))
    following(page, "Open the example", page.reload)
    for _ in range(2):
        download(page, "Save the full report", "#forecast [data-report]")
    for days in ("", " "):
        page.click("#plan-tab")
        page.fill('[data-field="days"]', days)
        run = partial(page.click, "#plan [data-run]")
        timed(page, run, **{"Plan one expander": "#plan[data-shows=current] .lead"})
    for _ in range(2):
        start = time.perf_counter()
        page.pdf()
        seconds["Print the summary"].append(time.perf_counter() - start)
    page.click("#forecast-tab")
    for tape in ("62", "60"):
        following(page, "Edit a visit", partial(field("tape_mm").fill, tape))
    for volume in ("28", "29"):
        following(page, "Edit a fill", partial(field("volume_ml", 4).fill, volume))
    for volume in ("25", "26"):
        field("volume_ml", 4).fill(f"{volume}.5")
        page.evaluate(WAIT, "#forecast[data-shows=provisional] progress[value]")
        edit = partial(field("volume_ml", 4).fill, volume)
        timed(page, edit, **{"Edit in mid-forecast: provisional": PROVISIONAL})
    page.evaluate(WAIT, FORECAST)

    page.click("[data-add=expanders]")
    for name, text in {"name": "Neck", "width_mm": "40", "length_mm": "60"}.items():
        field(name).fill(text)
    for row, (day, volume) in enumerate([("0", "20"), ("14", "30"), ("28", "30")], -3):
        field("day", row).fill(day)
        field("volume_ml", row).fill(volume)
    stages = following(
        page, "Edit one of two expanders", partial(field("volume_ml", -2).fill, "28")
    )
    stages += following(page, "Edit one of two expanders", partial(field("volume_ml").fill, "34"))
    print("Run again after editing Neck:", *{s for s in stages if s.startswith("Simulating")})

    for _ in range(2):
        saved = download(page, "Save the case", "#save").read_bytes()
        chosen = {"name": "case.toml", "mimeType": "text/plain", "buffer": saved}
        page.click("#new")
        following(page, "Open the case", partial(page.set_input_files, "#case-files", chosen))


def laser(page, address):
    page.goto(f"{address}#laser")
    for task in ("simulation", "duration"):
        page.select_option('[data-field="task"]', task)
        for power in ("0.06", "0.05"):
            page.fill('[data-field="power_w"]', power)
            drawn = {f"Laser: {task}": "#laser-result[data-shows=current] .scatterlayer path"}
            timed(page, partial(page.click, "#laser-result [data-run]"), **drawn)


def stent(page, address):
    page.goto(f"{address}#stent")
    drawn = {"Stent, about a minute": "#stent-result[data-shows=current] .lead"}
    timed(page, partial(page.click, "#stent-result [data-run]"), **drawn)


@contextmanager
def serving(environment):
    command = [sys.executable, "-m", "tissuecast", "serve", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
        try:
            address = server.stdout.readline().split()[-1]
            seconds["Start the server"].append(time.perf_counter() - start)
            yield address
        finally:
            start = time.perf_counter()
            server.send_signal(signal.SIGINT)
    seconds["Ctrl-C"].append(time.perf_counter() - start)


def main():
    pages = {"skin": skin, "laser": laser, "stent": stent}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("pages", nargs="*", default=["skin", "laser"], help=", ".join(pages))
    parser.add_argument("--installed", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--enable-unsafe-swiftshader", "--disable-gpu-compositing"],
        )
        page = browser.new_page(viewport={"width": 1440, "height": 900})
        page.set_default_timeout(600_000)
        page.on("dialog", lambda dialog: dialog.accept())
        cache = {"NUMBA_CACHE_DIR": folder} if options.installed else {}
        with serving(os.environ | cache) as address:
            for name in options.pages:
                pages[name](page, address)
        browser.close()
    print(f"{'Seconds':44}{'cold':>7}{'warm':>7}")
    for name, times in seconds.items():
        print(f"{name:44}" + "".join(f"{each:7.2f}" for each in times))


if __name__ == "__main__":
    main()
