"""The skin's inputs, each past its stated limit."""

from pathlib import Path

from validation.limits.cases import past

SIZES = ["--width-mm", "30", "--length-mm", "60"]
PLAN = [*SIZES, "--nominal-ml", "50", "--defect-cm2", "3"]
PYTHON = """
from tissuecast import skin
expander, protocol = skin.Rectangle(30, 300, nominal_ml=200), skin.Protocol([0, 7], [90, 90])
daily = skin.Protocol(range(400), [90] * 400)
def case(count=1, protocol=protocol, **more):
    placements = [skin.Placement(str(n), None, expander, protocol, **more) for n in range(count)]
    return skin.Case("synthetic", placements=placements, defects=[skin.Defect(3)])
"""


def of_command(what, says, name, *options, rows=3, volume_ml=20):
    @past(what, says=says)
    def _():
        lines = (f"{day / 100},{volume_ml}\n" for day in range(rows))
        Path("fills.csv").write_text("day,volume_ml\n" + "".join(lines), encoding="utf-8")
        return ["skin", name, "fills.csv", *options]


def of_python(what, says, call):
    past(what, says=says)(lambda: PYTHON + call)


of_command("100,000 fills", "400", "simulate", *SIZES, rows=100_000)
of_command("a base of 60 m", "400", "simulate", "--diameter-mm", "60000")
of_command("a long, thin base", "10 times", "simulate", "--width-mm", "15", "--length-mm", "400")
of_command("20 litres", "3 times as deep", "forecast", *SIZES, volume_ml=20_000)
of_command("a margin of 1 km", "250", "forecast", *SIZES, "--margin-mm", "1e6")
of_command("a billion runs", "1,000", "forecast", *SIZES, "--runs", "1000000000")
of_command("1,000 runs of 400 fills", "100,000", "forecast", *SIZES, "--runs", "1000", rows=400)
of_command("a plan from day 10⁹", "800", "plan", *PLAN, "--today", "1e9")
of_command("a plan in tiny steps", "0.02", "plan", *PLAN, "--step-share", "1e-9")
of_command("1,000 candidates", "up to 10", "plan", *PLAN, *["--candidate", "40x80:100"] * 1000)

of_python("10¹² fills", "400", "skin.Protocol(range(10**12), range(10**12))")
of_python("day 10⁹", "1000", "skin.Protocol([0, 1e9], [20, 20])")
of_python("10,000 expanders", "20", "case(10_000)")
of_python("20 expanders of 400 fills", "600", "skin.forecast(case(20, daily))")
of_python("100,000 measurements", "200", "case(visits=[skin.Visit(3, height_mm=9)] * 100_000)")
of_python("a billion possible days", "1,000", "skin.plan(case(), days=range(10**9))")
of_python("a refinement of 1,000", "0.5 to 4", "skin.Resolution(refinement=1000)")
of_python("a cache of 10⁹ entries", "10,000", "skin.RunCache(10**9)")
for what, says, arguments in (
    ("the finest mesh on a long base", "15,000", "protocol, resolution=R(refinement=4, layers=6)"),
    ("150,000 time steps", "20,000", "daily, resolution=R(steps_per_week=1000)"),
    ("400 fine fields", "3,000,000", "daily, resolution=R(refinement=4), fields=True"),
):
    of_python(what, says, f"R = skin.Resolution\nskin.simulate(expander, {arguments})")
