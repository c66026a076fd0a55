"""Installs the last commit as users do, and runs each application from a read-only folder.

    python -m validation.installs wheel
    python -m validation.installs git --python python3.14 --spawn

It makes a new environment outside the checkout, from a wheel built here or from the clone's git
URL. Root can write anywhere, so under root the commands run as the user nobody. With `--spawn`,
processes start as `multiprocessing` starts them on Windows and macOS.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).parents[1]
COMMANDS = (
    "examples demo",
    "skin forecast demo/lower-face.csv --width-mm 30 --length-mm 60 --workers 2 --out skin",
    "stent forecast --runs 16 --workers 2 --out stent",
    "laser learn demo/laser/synthetic-spot.nc --exposure demo/laser/spot.csv --out laser",
    "laser predict laser --power-w 0.03 --on 0 5 --tissue chicken --baseline-c 25 --out heat",
    "study demo/python-study/study.toml --workers 2 --out study",
)
SPAWN = """
import multiprocessing, os, sys
if "--multiprocessing-fork" in sys.argv:
    open(os.environ["SPAWNED"], "w").close()
else:
    from loky.backend.context import set_start_method
    multiprocessing.set_start_method("spawn")
    set_start_method("spawn")
"""


def install(source, python, folder):
    """The folder of the new environment's programs."""
    subprocess.run([python, "-m", "venv", folder / "environment"], check=True)
    programs = folder / "environment" / "bin"
    pip, package = [programs / "python", "-m", "pip", "--quiet"], f"git+{ROOT.as_uri()}"
    if source == "wheel":
        subprocess.run(["git", "clone", "--quiet", ROOT, folder / "clone"], check=True)
        subprocess.run([*pip, "wheel", "--no-deps", "-w", folder, folder / "clone"], check=True)
        (package,) = folder.glob("*.whl")
    subprocess.run([*pip, "install", package], check=True)
    subprocess.run(["chmod", "-R", "a+rX,a-w", folder], check=True)
    return programs


def use(programs, home, spawn):
    environment = {"HOME": str(home), "PATH": f"{programs}{os.pathsep}{os.defpath}"}
    user = {"user": "nobody", "extra_groups": []} if os.getuid() == 0 else {}
    spawned = home / "spawned"
    if spawn:
        (home / "sitecustomize.py").write_text(SPAWN)
        environment |= {"PYTHONPATH": str(home), "SPAWNED": str(spawned)}
    home.chmod(0o777)
    subprocess.run([programs / "python", "--version"], check=True)
    for command in COMMANDS:
        start, words = time.perf_counter(), command.split()
        spawned.unlink(missing_ok=True)
        run = subprocess.run(
            ["tissuecast", *words],
            cwd=home,
            env=environment,
            capture_output=True,
            text=True,
            **user,
        )
        if run.returncode or "Traceback" in run.stderr or "Warning:" in run.stderr:
            sys.exit(f"{command} ended with {run.returncode}:\n{run.stderr}")
        if "--out" in words and not (home / words[-1] / "report.html").is_file():
            sys.exit(f"{command} wrote no report")
        if spawn and "--workers" in words and not spawned.exists():
            sys.exit(f"{command} spawned no process")
        print(f"{time.perf_counter() - start:5.0f} s  {command}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("source", choices=["wheel", "git"])
    parser.add_argument("--python", default=sys.executable)
    parser.add_argument("--spawn", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        use(install(options.source, options.python, Path(folder)), Path(home), options.spawn)


if __name__ == "__main__":
    main()
