"""`tissuecast serve`."""

import threading
import webbrowser
from typing import Annotated

from cyclopts import Parameter, validators

from tissuecast.cli.printing import note


def serve(
    *,
    port: Annotated[int | None, Parameter(validator=validators.Number(gte=0, lte=65535))] = None,
    no_browser: Annotated[bool, Parameter(show_default=False)] = False,
) -> None:
    """Open the planning page in a browser. Only this machine can reach it. Ctrl-C ends it.

    Parameters
    ----------
    port
        By default 8742, or a free one if that is busy.
    no_browser
        Print the page's address, and do not open it.
    """
    from tissuecast.web import server

    with server.listen(port) as listener:
        address = server.address(listener)

        def ready() -> None:
            print(f"The page is at {address}", flush=True)
            note("Keep this window open while you use it. Ctrl-C ends it.")
            if not no_browser:
                # Some browsers do not return until they are closed.
                threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()

        server.serve(listener, ready)
