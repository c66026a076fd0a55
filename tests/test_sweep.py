"""The sweep of speed leaves nothing out."""

import inspect

import tissuecast as tc
from benchmarks.sweep.cases import all_cases


def test_the_sweep_times_every_command_and_public_function(commands):
    functions = {
        f"{package.__name__}.{name}".removeprefix("tissuecast.")
        for package in (tc, tc.skin, tc.stent, tc.laser)
        for name in package.__all__
        if inspect.isfunction(getattr(package, name))
    }
    timed = {name for case in all_cases() for name in case.names}
    assert (commands | functions) - timed == {"serve"}  # That is `benchmarks.page`.
