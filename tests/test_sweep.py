"""The sweep of speed leaves nothing out."""

import inspect

import tissuecast as tc
from benchmarks.sweep.cases import all_cases
from tissuecast.cli.app import app


def test_the_sweep_times_every_command_and_public_function():
    def within(group):
        return [name for name in group if not name.startswith("-")]

    commands = {f"{a} {b}".strip() for a in within(app) for b in within(app[a]) or [""]}
    functions = {
        f"{package.__name__}.{name}".removeprefix("tissuecast.")
        for package in (tc, tc.skin, tc.stent, tc.laser)
        for name in package.__all__
        if inspect.isfunction(getattr(package, name))
    }
    timed = {name for case in all_cases() for name in case.names}
    assert (commands | functions) - timed == {"serve"}  # That is `benchmarks.page`.
