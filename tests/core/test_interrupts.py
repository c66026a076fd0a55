import signal
import time

import pandas as pd
import pytest

import tissuecast as tc
from tissuecast.core.interrupts import ctrl_c_heeded, ctrl_c_held


def press():
    signal.raise_signal(signal.SIGINT)


def test_a_held_ctrl_c_takes_effect_after_the_block():
    steps = []

    def both():
        with ctrl_c_heeded(), ctrl_c_held():
            press()
            steps.append("second")

    with pytest.raises(KeyboardInterrupt):
        both()
    assert steps == ["second"]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


def test_a_ctrl_c_that_python_drops_in_a_destructor_still_ends_the_work(capsys):
    class Dropping:
        def __del__(self):
            press()

    finished = []

    def work():
        with ctrl_c_heeded():
            Dropping()
            for _ in range(1000):
                time.sleep(0.01)
            finished.append(True)

    with pytest.raises(KeyboardInterrupt):
        work()
    assert (finished, capsys.readouterr().err) == ([], "")


def test_a_run_that_turns_ctrl_c_into_an_error_is_not_stored_as_failed(tmp_path):
    def broken(inputs, rng):
        try:
            press()
        except KeyboardInterrupt:
            raise RuntimeError("no compiled object yet") from None

    design, options = pd.DataFrame({"a": [1.0]}), {"store": tmp_path, "version": "1", "workers": 1}
    with pytest.raises(KeyboardInterrupt):
        tc.run(broken, design, **options)
    assert list(tmp_path.rglob("*.npz")) == []


def test_ctrl_c_waits_for_a_call_to_llvm_to_return():
    from llvmlite.binding import ffi

    steps = []

    def within():
        press()
        steps.append("returned")

    def work():
        with ctrl_c_heeded():
            ffi.register_lock_callback(within, tuple)
            try:
                with ffi.lib._lock:
                    pass
            finally:
                ffi.unregister_lock_callback(within, tuple)
            for _ in range(1000):
                time.sleep(0.01)
            steps.append("went on")

    with pytest.raises(KeyboardInterrupt):
        work()
    assert steps == ["returned"]
