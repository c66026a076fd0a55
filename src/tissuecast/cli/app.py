"""The commands, and how each way of ending becomes a message and an exit status."""

import io
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App, CycloptsError, Parameter

from tissuecast.cli.printing import note
from tissuecast.core.errors import InputError, RunFailed
from tissuecast.core.interrupts import ctrl_c_heeded

app = App(
    name="tissuecast",
    help="Forecasts, with honest uncertainty, of how living tissue responds to a procedure.",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)

# A command is imported only when it is used, so its line of help stands here.
app.command("tissuecast.cli.skin:app", name="skin", help="Skin growing over a tissue expander.")
app.command("tissuecast.cli.stent:app", name="stent", help="An artery narrowing after a stent.")
app.command("tissuecast.cli.laser:app", name="laser", help="Tissue heating under a laser.")
app.command("tissuecast.cli.study:study", help="Study your own simulator, from runs to a report.")
app.command("tissuecast.cli.surrogates:fit", help="Fit a surrogate to tables of runs.")
app.command("tissuecast.cli.surrogates:predict", help="Predict from a saved surrogate.")
app.command("tissuecast.cli.serve:serve", help="Open the planning page in a browser.")
app.command("tissuecast.cli.examples:examples", help="Write the example inputs into a folder.")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command. Exits 2 for bad input, 1 for work that failed and 130 for Ctrl-C."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # Not every console can show "cm²".
    try:
        with ctrl_c_heeded():
            app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
    except CycloptsError as error:
        command = " ".join(["tissuecast", *(error.command_chain or ())])
        _stop(2, f'{error} See "{command} --help".')
    except InputError as error:
        _stop(2, str(error))
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except (RunFailed, OSError) as error:
        _stop(1, str(error))
    except MemoryError:
        _stop(1, "There is not enough memory for this. Close other programs, or ask for less.")
    except RuntimeError as error:
        if "no locator available" not in str(error):  # Numba has no class of error for this.
            raise
        _stop(
            1,
            "The compiled models cannot be kept, as neither the installation nor your home folder "
            "can be written to. Set NUMBA_CACHE_DIR to a folder that can.",
        )
    except KeyboardInterrupt:
        note("Interrupted.")
        sys.exit(130)
    finally:
        if arguments is None:  # Python is ending its workers. Only a second Ctrl-C cuts that short.
            signal.signal(signal.SIGINT, lambda *_: signal.signal(signal.SIGINT, signal.SIG_DFL))


def _stop(status: int, message: str) -> NoReturn:
    note(f"Error: {message}")
    sys.exit(status)
