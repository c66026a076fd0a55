import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings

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
