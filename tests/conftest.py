import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

from tissuecast.cli.app import app

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell's background job ignores Ctrl-C, and the commands that tests interrupt would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of other groups' data, which the project does not ship."""
    folder = os.environ.get("TISSUECAST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("TISSUECAST_DATA does not name a folder of outside data")
    return Path(folder)


@pytest.fixture
def commands():
    """The name of every command, such as "laser learn"."""

    def within(group):
        return [name for name in group if not name.startswith("-")]

    return {f"{a} {b}".strip() for a in within(app) for b in within(app[a]) or [""]}
