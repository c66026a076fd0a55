"""The stent's inputs, each past its stated limit."""

from pathlib import Path

from validation.limits.cases import past

RUNS, RUN_DAYS, HUGE = "131,072", "8,000,000", 10**9


def with_case(text, *arguments):
    Path("case.toml").write_text(text)
    return ["stent", arguments[0], "case.toml", *arguments[1:]]


COMMANDS = {
    "days": (f"days = {HUGE}", ["simulate"], "730"),
    "struts": (f"struts.count = {HUGE}", ["simulate"], "20"),
    "velocity": ("", ["simulate", "--velocity-m-s", HUGE], "0.02 to 2"),
    "true runs": ("", ["forecast", "--runs", HUGE], RUNS),
    "cheap runs": ("", ["forecast", "--runs", 16, "--cheap-runs", HUGE], RUNS),
    "runs × days of a forecast": ("days = 730", ["forecast", "--runs", 131_072], RUN_DAYS),
    "samples": ("", ["compare", "--samples", HUGE], RUNS),
    "runs × days of a comparison": ("days = 730", ["compare", "--samples", 131_072], RUN_DAYS),
    "workers": ("", ["forecast", "--workers", HUGE], "1000"),
}
NEAREST = "NearestNeighbour(shape_columns={}, training_runs={}, pooled_columns={})"
CALLS = {
    "runs of a sample": (f"sample(None, {HUGE})", RUNS),
    "repeats": (f"compare(repeats={HUGE})", "960"),
    "columns of a lumen": ("Lumen(np.zeros(10**7), np.zeros(10**7))", "5,000"),
    "columns of a wall's shape": (NEAREST.format(HUGE, 1, 1), "150"),
    "training runs": (NEAREST.format(1, HUGE, 1), "100"),
    "pooled columns": (NEAREST.format(1, 1, HUGE), "150"),
    "hours between solves": (f"Scheduled(every_hours={HUGE})", "100,000"),
}

for what, (text, arguments, says) in COMMANDS.items():
    past(what, says=says)(lambda text=text, arguments=arguments: with_case(text, *arguments))
for what, (call, says) in CALLS.items():
    past(what, says=says)(lambda call=call: f"from tissuecast import stent; stent.{call}")
