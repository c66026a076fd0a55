"""Turns the punch's reaction in job.dat into result.csv. It runs in the run's own folder."""

import re
from pathlib import Path

totals = re.findall(
    r"total force .* time\s+(\S+)\s+\S+\s+\S+\s+(\S+)", Path("job.dat").read_text(encoding="ascii")
)
# The model is a quarter of the block, and the punch pushes down.
rows = [f"{float(depth)},{-4 * float(force)}\n" for depth, force in totals]
Path("result.csv").write_text("".join(["depth_mm,force_n\n0,0\n", *rows]), encoding="ascii")
