"""`tissuecast serve` as a process of its own."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import closing, suppress
from urllib.parse import urlsplit

import psutil
import pytest

from tissuecast.cli import main

SIZE = {"shape": "round", "diameter_mm": "40"}
FILLS = [{"day": str(7 * week), "volume_ml": str(10 + week)} for week in range(8)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no signal to send for Ctrl-C")
@pytest.mark.skipif((os.cpu_count() or 1) < 2, reason="With one core there are no workers")
def test_ctrl_c_in_mid_forecast_ends_the_server_and_every_worker():
    command = [sys.executable, "-m", "tissuecast", "serve", "--port", "0", "--no-browser"]
    server = psutil.Popen(
        command,
        env=os.environ | {"LOKY_MAX_CPU_COUNT": "2"},
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )
    try:
        address = urlsplit(server.stdout.readline().split()[-1])
        listening = [each.laddr for each in server.net_connections() if each.status == "LISTEN"]
        assert listening == [("127.0.0.1", address.port)]

        with closing(http.client.HTTPConnection(address.netloc, timeout=600)) as connection:
            body = json.dumps({"case": {"expanders": [SIZE | {"fills": FILLS}]}})
            connection.request("POST", "/skin/forecast", body, {"Content-Type": "application/json"})
            lines = map(json.loads, connection.getresponse())
            next(line for line in lines if line.get("total", 0) > 1 and line["done"])
            workers = server.children(recursive=True)
            assert len(workers) >= 2
            server.send_signal(signal.SIGINT)
            # Its output closes only when the last process that shares it has ended.
            _, errors = server.communicate(timeout=30)
    finally:
        if server.poll() is None:
            server.kill()
    assert server.returncode == 130
    assert "Traceback" not in errors
    assert "leaked" not in errors
    for worker in psutil.wait_procs(workers, timeout=1)[1]:
        with suppress(psutil.NoSuchProcess):
            assert worker.status() == psutil.STATUS_ZOMBIE


def test_a_busy_port_exits_2_with_one_message(capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy, pytest.raises(SystemExit, match="2"):
        main(["serve", "--no-browser", "--port", str(busy.getsockname()[1])])
    assert "cannot be used" in capsys.readouterr().err
