"""What `benchmarks.page` does on the page, in parts that can each be run alone."""

import sys
import time
from dataclasses import dataclass
from functools import partial

from playwright.sync_api import Page

from benchmarks import page_case
from benchmarks.page_case import FILLS, VISITS, case_text, chosen

LONG_SECONDS = 3
ROWS = f"{FILLS} fills, {VISITS} visits"
PROVISIONAL = "#forecast[data-shows=provisional] .scatterlayer path"
FORECAST = "#forecast[data-shows=current][data-state=done] .scatterlayer path"
NOW, UNDO = "body", "#undo:not([hidden])"
# Playwright's own waits look too seldom to time a second by.
WAIT = """selector => new Promise((resolve, reject) => {
  const watcher = new MutationObserver(look);
  function look() {
    const refused = document.querySelector(
      "[data-state=failed] [data-status], .problem:not(.needed), [role=alert]:not(:empty)");
    if (refused) reject(new Error(refused.textContent));
    else if (document.querySelector(selector)) requestAnimationFrame(() => setTimeout(resolve));
    else return;
    watcher.disconnect();
  }
  watcher.observe(document.body, {subtree: true, childList: true, attributes: true});
  setTimeout(() => reject(new Error(`${selector} never came.`)), 600_000);
  look();
})"""
PASTE = """(cell, text) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", text);
  cell.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""


@dataclass
class Stopwatch:
    """Adds to `seconds[action, size][scale]`. `size` is the usual one of the actions in hand."""

    page: Page
    scale: int
    seconds: dict
    size: str = ""

    def note(self, name, start):
        self.seconds[name, self.size][self.scale].append(taken := time.perf_counter() - start)
        print(f"{taken:6.2f} s  {name}, at ×{self.scale}", file=sys.stderr)

    def time(self, name, action, until=NOW):
        """`until` is a selector, or one for each of several stages by their names."""
        start = time.perf_counter()
        action()
        for stage, selector in ({"": until} if isinstance(until, str) else until).items():
            self.wait(selector)
            self.note(f"{name}: {stage}" if stage else name, start)

    def following(self, name, action):
        self.time(name, action, {"provisional": PROVISIONAL, "forecast": FORECAST})

    def download(self, name, selector):
        start = time.perf_counter()
        with self.page.expect_download() as file:
            self.page.click(selector)
        file.value.path()
        self.note(name, start)

    def turns(self, name, values=(0, 1)):
        """Both `values`, or at the larger size the first alone if the action is a long one."""
        long = self.scale > 1 and self.seconds[name, self.size][1][-1] > LONG_SECONDS
        return values[:1] if long else values

    def wait(self, selector):
        self.page.evaluate(WAIT, selector)

    def click(self, selector):
        return partial(self.page.click, selector)

    def field(self, name, row=-1):
        return self.page.locator(f'#case [data-field="{name}"]').nth(row)

    def visit(self, address):
        """The page afresh, with no forecast under way."""
        if self.page.url.startswith(address):
            self.page.evaluate("sessionStorage.clear()")
        self.page.goto("about:blank")
        self.page.goto(address)
        if "#" not in address:
            self.wait(PROVISIONAL)
            self.page.click("#new")

    def open(self, text):
        self.page.set_input_files("#case-files", chosen("case.toml", text))

    def cancel(self):
        """Stop the forecast that follows an edit, which would slow the next action."""
        self.wait("#forecast[data-shows=provisional]")
        self.page.click("#forecast [data-cancel]")


def example(watch, address):
    page, watch.size = watch.page, ""
    if watch.scale == 1:
        for action in (partial(page.goto, address), page.reload):
            watch.following("Load the page, with its example", action)
        for _ in range(2):
            watch.time("New patient", watch.click("#new"), "#forecast[data-shows='']")
            watch.following("Example", watch.click("#example"))


def editing(watch, address):
    page, watch.size = watch.page, ROWS
    watch.visit(address)
    watch.open(case_text(watch.scale))
    watch.cancel()
    tables = {"fills": page_case.fills_text, "visits": page_case.visits_text}
    for _ in range(2):
        watch.time("Type a letter", partial(watch.field("name", 0).press, "x"))
        for name, text in tables.items():
            file = chosen(f"{name}.csv", text(watch.scale))
            choose = partial(page.set_input_files, f"[data-import={name}] + input", file)
            watch.time(f"Import {name}", choose, UNDO)
            watch.field("name", 0).press("x")
        cells = page_case.fills_text(watch.scale, "\t")
        watch.time("Paste fills", partial(watch.field("day", 0).evaluate, PASTE, cells), UNDO)
        for row in ("fill", "visit", "defect"):
            watch.time(f"Add a {row}", watch.click(f"[data-add={row}s]"))
            watch.time(f"Remove a {row}", watch.click(f"[data-list={row}s] .cross >> nth=-1"))
        page.click("[data-list=fills] .cross >> nth=1")
        watch.time("Undo", watch.click("#undo button"), PROVISIONAL)
        watch.cancel()
        watch.download("Save the case", "#save")


def expanders(watch, address):
    watch.size = "1 expander"
    watch.visit(address)
    for volume in ("29", "30"):
        watch.page.click("#new")
        text = case_text(1, watch.scale)
        watch.time("Open a case: provisional", partial(watch.open, text), PROVISIONAL)
        watch.cancel()
        edit = partial(watch.field("volume_ml", 1).fill, volume)
        watch.time("Edit a fill: provisional", edit, PROVISIONAL)
        watch.cancel()
        watch.time("Add an expander", watch.click("[data-add=expanders]"))
        watch.time("Remove it: provisional", watch.click(".danger >> nth=-1"), PROVISIONAL)
        watch.cancel()
        watch.download("Save the case", "#save")


def forecasts(watch, address):
    page, watch.size = watch.page, ROWS
    watch.visit(address)
    for age in watch.turns("Open a case: forecast", ("6", "7")):
        page.click("#new")
        text = case_text(watch.scale).replace("width_mm = 38", f"width_mm = 3{age}.5")
        watch.following("Open a case", partial(watch.open, text))
    last_fill = watch.field("volume_ml")
    for volume in watch.turns("Edit a fill: forecast", ("53", "52.5")):
        watch.following("Edit a fill", partial(last_fill.fill, volume))
    for tape, area in (("72", "6.5"), ("71", "6")):
        watch.time("Edit a visit: forecast", partial(watch.field("tape_mm").fill, tape), FORECAST)
        watch.time(
            "Edit the defect: forecast", partial(watch.field("area_cm2", 0).fill, area), FORECAST
        )
        watch.download("Save the full report", "#forecast [data-report]")
        watch.time("Print the summary", page.pdf)
    for volume in ("54", "55"):
        running = "#forecast[data-shows=provisional] progress[value]"
        last_fill.fill(f"{volume}.5")
        watch.wait(running)
        watch.time(
            "Edit in mid-forecast: provisional", partial(last_fill.fill, volume), PROVISIONAL
        )
        watch.wait(running)
        watch.time("Cancel", watch.click("#forecast [data-cancel]"), "[data-state=stopped]")


def plans(watch, address):
    page, watch.size, planned = watch.page, ROWS, "#plan[data-shows=current] .lead"
    watch.visit(address)
    watch.open(case_text(watch.scale))
    watch.wait(FORECAST)
    for tab in ("forecast", "plan"):
        watch.time("Switch between forecast and plan", watch.click(f"#{tab}-tab"))
    for chance in watch.turns("Plan the fills", ("0.9", "0.8")):
        page.select_option('[data-field="chance"]', chance)
        watch.time("Plan the fills", watch.click("#plan [data-run]"), planned)
    for _ in watch.turns("Save the plan's report"):
        watch.download("Save the plan's report", "#plan [data-report]")
    if watch.scale == 1:
        page.click("[data-add=candidates]")
        for name, text in {"width_mm": "45", "length_mm": "80", "nominal_ml": "110"}.items():
            page.fill(f'#wishes [data-field="{name}"]', text)
        watch.time("Plan beside another size", watch.click("#plan [data-run]"), planned)
    watch.time("Put the plan in the case: provisional", watch.click("[data-adopt]"), PROVISIONAL)
    watch.cancel()


def stent(watch, address):
    page, watch.size = watch.page, "32 runs of 2 days"
    watch.visit(f"{address}#stent")
    page.fill('[data-page=stent] [data-field="days"]', "2")
    page.select_option('[data-field="runs"]', str(32 * watch.scale))
    for width in ("0.08", "0.07")[: 2 if watch.scale == 1 else 1]:
        page.fill('[data-page=stent] [data-field="width_mm"]', width)
        run = watch.click("#stent-result [data-run]")
        watch.time("Forecast a stent", run, "#stent-result[data-shows=current] .scatterlayer path")
        watch.download("Save its report", "#stent-result [data-download]")


def laser(watch, address):
    page, watch.size = watch.page, "2 s of beam"
    watch.visit(f"{address}#laser")
    drawn = "#laser-result[data-shows=current] .scatterlayer path"
    page.fill('[data-field="duration_s"]', str(2 * watch.scale))
    tasks = {"simulation": "Simulate a laser", "power": "Find its highest power"}
    for task, name in (tasks | {"duration": "Find its longest exposure"}).items():
        page.select_option('[data-field="task"]', task)
        watch.size *= task in tasks
        for radius in ("1.2", "1.1"):
            page.fill('[data-field="radius_mm"]', radius)
            watch.time(name, watch.click("#laser-result [data-run]"), drawn)
    for tab in ("stent", "laser"):
        shown = f"[data-page={tab}]:not([hidden])"
        watch.time("Switch between procedures", watch.click(f"nav [href='#{tab}']"), shown)


PARTS = {p.__name__: p for p in (example, editing, expanders, forecasts, plans, stent, laser)}
