import json
import threading
import time

import pytest

from tissuecast import RunFailed
from tissuecast.web import jobs, site
from tissuecast.web.jobs import Action


@pytest.fixture(scope="module")
def stopped():
    return threading.Event()


@pytest.fixture(scope="module")
def client(serving, stopped):
    def endless(form, progress):
        try:
            while True:
                try:
                    progress("Counting", 3, 10)
                except Exception:  # As the engine does, to keep a failed run.
                    continue
                time.sleep(0.01)
        finally:
            stopped.set()

    def failing(form, progress):
        raise {"run": RunFailed("No balance."), "bug": KeyError("x")}[form.text("how")]

    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(site.ACTIONS, "endless", Action(endless, "long", {}))
        patch.setitem(site.ACTIONS, "failing", Action(failing, "long", {}))
        with serving() as running:
            yield running


def started(connection, action, stage):
    connection.request("POST", f"/{action}", "{}", {"Content-Type": "application/json"})
    lines = map(json.loads, connection.getresponse())
    return next(line for line in lines if line.get("stage", "").startswith(stage))


def test_long_work_shows_progress_blocks_only_its_queue_and_stops_on_hanging_up(client, stopped):
    with client.connect() as first:
        assert started(first, "endless", "Counting") == {
            "stage": "Counting",
            "done": 3,
            "total": 10,
        }
        assert client.result("skin/example")
        with client.connect() as second:
            assert started(second, "endless", "Waiting")
        assert not stopped.is_set()
    assert stopped.wait(60)
    # The job that hung up while it waited never starts, or this one would wait for ever.
    assert client.ask("failing", how="run") == {"failure": "No balance."}


def test_a_job_past_the_limit_is_refused_until_another_has_ended(client, monkeypatch):
    monkeypatch.setattr(jobs, "MOST_JOBS", 2)
    with client.connect() as first, client.connect() as second:
        assert started(first, "endless", "Counting")
        assert started(second, "endless", "Waiting")
        response, text = client.request("POST", "/skin/example", "{}")
        assert (response.status, "its limit" in text) == (503, True)
    assert any(
        time.sleep(0.02) or client.request("POST", "/skin/example", "{}")[0].status == 200
        for _ in range(1000)
    )


def test_a_fault_of_ours_is_called_so_and_frees_the_queue(client):
    for _ in range(2):
        assert "fault in tissuecast" in client.ask("failing", how="bug")["failure"]
