"""How long each action of the page takes, from the key or click to the drawn result.

    python -m benchmarks.page               # every action, in about five minutes
    python -m benchmarks.page editing laser # some of its parts
    python -m benchmarks.page --usual       # at the usual size alone
    python -m benchmarks.page --installed   # the same, with an empty compilation cache

For each size it starts `tissuecast serve`, and drives it in Chromium on a synthetic patient. "Cold"
is an action's first time in that server, and "warm" its second, with new values where it takes any.
Work that took over three seconds at the usual size is done once at the larger.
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

from playwright.sync_api import sync_playwright

from benchmarks.page_actions import PARTS, Stopwatch
from benchmarks.sweep.__main__ import shown


@contextmanager
def serving(environment, watch):
    command = [sys.executable, "-m", "tissuecast", "serve", "--port", "0", "--no-browser"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    start = time.perf_counter()
    with subprocess.Popen(command, env=environment, text=True, **pipes) as server:
        try:
            address = server.stdout.readline().split()[-1]
            watch.note("Start the server", start)
            yield address
        finally:
            start = time.perf_counter()
            server.send_signal(signal.SIGINT)
    watch.size = ""
    watch.note("Ctrl-C", start)


def row(name, size, times):
    usual, large = times[1], times[10] if size else []
    like = min(len(usual), len(large)) - 1
    growth = f"×{shown(large[like] / usual[like])}" if large else ""
    return f"| {name} | {size} | {shown(*usual)} | {shown(*large)} | {growth} |"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--usual", action="store_true")
    parser.add_argument("--installed", action="store_true")
    options = parser.parse_args()
    seconds = defaultdict(lambda: defaultdict(list))
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--enable-unsafe-swiftshader", "--disable-gpu-compositing"],
        )
        environment = os.environ | ({"NUMBA_CACHE_DIR": folder} if options.installed else {})
        environment.pop("PYTHONDONTWRITEBYTECODE", None)
        for scale in [1] if options.usual or options.installed else [1, 10]:
            page = browser.new_page(viewport={"width": 1440, "height": 900})
            page.set_default_timeout(600_000)
            page.on("dialog", lambda dialog: dialog.accept())
            watch = Stopwatch(page, scale, seconds)
            with serving(environment, watch) as address:
                for name in options.parts:
                    PARTS[name](watch, address)
            page.close()
        browser.close()
    print("| Action | Usual size | Cold, warm, s | At ten times | Growth |\n" + "|---" * 5 + "|")
    for (name, size), times in seconds.items():
        print(row(name, size, times))


if __name__ == "__main__":
    main()
