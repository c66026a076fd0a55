"""The server holds patients' data, so it answers only its own page, and only from memory."""

import json
import re
import sys
from contextlib import suppress
from importlib.resources import files

import pytest

from tissuecast import InputError
from tissuecast.web import server
from tissuecast.web.site import ACTIONS

SECRET = "day,volume_ml\n0,11.0625\n7,22\n"


def test_it_listens_on_loopback_only(client):
    assert client.host == "127.0.0.1"


@pytest.mark.parametrize("method_and_path", [("GET", "/"), ("POST", "/skin/example")])
@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://127.0.0.1:{port}"}, 200),
        ({"Host": "localhost:{port}", "Origin": "http://localhost:{port}"}, 200),
        ({"Host": "clinic.example:{port}"}, 403),
        ({"Host": "clinic.example:{port}", "Origin": "http://clinic.example:{port}"}, 403),
        ({"Host": "localhost.clinic.example:{port}"}, 403),
        ({"Host": "127.0.0.1:{port}@clinic.example"}, 403),
        ({"Host": ""}, 403),
        ({"Origin": "https://clinic.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
    ],
)
def test_a_foreign_host_or_origin_is_refused(client, method_and_path, headers, status):
    headers = {name: value.format(port=client.port) for name, value in headers.items()}
    response, _ = client.request(*method_and_path, "{}", **headers)
    assert response.status == status
    assert not response.getheader("Access-Control-Allow-Origin")


def test_what_another_sites_form_could_send_is_refused(client):
    response, _ = client.request("POST", "/skin/example", "{}", **{"Content-Type": "text/plain"})
    assert response.status == 415


@pytest.mark.parametrize("path", ["/", "/main.js", "/no-such-page"])
def test_the_browser_is_told_to_load_nothing_else_and_to_store_nothing(client, path):
    response, _ = client.request("GET", path)
    rules = [rule.split() for rule in response.getheader("Content-Security-Policy").split(";")]
    policy = {name: set(sources) for name, *sources in rules}
    assert policy["default-src"] == policy["frame-ancestors"] == {"'none'"}
    assert policy["script-src"] == policy["connect-src"] == {"'self'"}
    assert set().union(*policy.values()) <= {
        "'none'",
        "'self'",
        "'unsafe-inline'",
        "data:",
        "blob:",
    }
    assert response.getheader("Cache-Control") == "no-store"


def test_none_of_the_pages_own_files_names_another_host(client):
    own = [each.name for each in (files("tissuecast.web") / "static").iterdir()]
    for name in ["", "report.css", *own]:
        response, text = client.request("GET", f"/{name}")
        assert response.status == 200
        assert set(re.findall(r"\w+://[\w./]+", text)) <= {"http://www.w3.org/2000/svg"}


@pytest.mark.parametrize(
    "path", ["/../server.py", "/%2e%2e/server.py", "/static/../example.toml", "/{secret}"]
)
def test_no_address_leads_to_a_file(client, path, tmp_path):
    (secret := tmp_path / "fills.csv").write_text(SECRET)
    assert client.request("GET", path.format(secret=secret.as_posix()))[0].status == 404


@pytest.mark.parametrize("key", ["fills", "visits"])
@pytest.mark.parametrize("relative", [False, True])
def test_a_case_file_cannot_name_a_file_on_the_disk(client, key, relative, tmp_path, monkeypatch):
    (secret := tmp_path / "fills.csv").write_text(SECRET)
    monkeypatch.chdir(tmp_path)
    fills = "days = [0, 7]\nvolumes_ml = [1, 2]\n" * (key == "visits")
    named = secret.name if relative else secret.as_posix()
    case = f'[[expander]]\ndiameter_mm = 40\n{fills}{key} = "{named}"'
    answer = client.ask("skin/open", files=client.files({str(tmp_path / "case.toml"): case}))
    assert "together with those files" in answer["failure"]


def test_an_uploads_name_is_not_a_path(client, tmp_path):
    (secret := tmp_path / "fills.csv").write_text(SECRET)
    answer = client.ask("skin/fills", files=client.files({str(secret): ""}))
    assert "no table was found" in answer["failure"]


@pytest.mark.parametrize("action", ACTIONS)
def test_a_request_that_announces_too_much_is_refused_unread(client, action):
    length = str(2 * ACTIONS[action].most_mb * 10**6)
    assert client.request("POST", f"/{action}", **{"Content-Length": length})[0].status == 413


def test_a_chunked_request_is_refused_once_it_passes_the_limit(client):
    chunks = (b" " * 10**5 for _ in range(20 * ACTIONS["skin/save"].most_mb))
    with client.connect() as connection:
        with suppress(ConnectionError):  # The server may hang up while we still send.
            connection.request("POST", "/skin/save", chunks, {"Content-Type": "application/json"})
        assert connection.getresponse().status == 413


def test_a_list_that_is_too_long_is_refused_beside_it_and_none_of_it_is_read(client, typed):
    def problems(case=typed, **wishes):
        return client.ask("skin/plan", case=case, wishes={"chance": "0.9", **wishes})["problems"]

    many = typed | {"expanders": [{}] * 21}
    assert problems(many) == {"case.expanders": "There are 21 expanders; expected at most 20."}
    for name in ("fills", "visits"):
        long = typed | {"expanders": [typed["expanders"][0] | {name: [{"day": "x"}] * 501}]}
        expected = f"There are 501 {name}; expected at most 500."
        assert problems(long) == {f"case.expanders.0.{name}": expected}
    assert "at most 10." in problems(candidates=[{}] * 11)["wishes.candidates"]
    assert "at most 500." in problems(days="50 " * 501)["wishes.days"]
    assert "at most 500 files" in client.ask("skin/open", files=[{}] * 501)["failure"]


@pytest.mark.parametrize("action", ACTIONS)
def test_a_request_of_the_wrong_shape_gets_a_message(client, action):
    assert client.request("POST", f"/{action}", "[" * 10**5)[0].status == 400
    wrong = dict.fromkeys(("case", "form", "files", "expanders"), 7)
    for values in ([], wrong):
        _, text = client.request("POST", f"/{action}", json.dumps(values))
        assert "fault in tissuecast" not in text


def test_another_user_of_the_machine_can_fetch_nothing_of_a_patient(client, typed):
    pages = ["/", *(f"/{action}" for action in ACTIONS)]
    before = [client.request("GET", path)[1] for path in pages]
    client.result("skin/save", **typed | {"name": "A private name"})
    assert [client.request("GET", path)[1] for path in pages] == before
    assert client.result("skin/example")["fields"] == typed


@pytest.mark.skipif(sys.platform == "win32", reason="Windows words a busy port differently")
def test_a_busy_port_gets_a_message_or_another_port(client, monkeypatch):
    with pytest.raises(InputError, match=f"Port {client.port} .* another program is using it"):
        server.listen(client.port)
    monkeypatch.setattr(server, "USUAL_PORT", client.port)
    with server.listen(None) as other:
        host, port = other.getsockname()
    assert host == "127.0.0.1"
    assert port != client.port
