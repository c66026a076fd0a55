import base64
import http.client
import json
import threading
from contextlib import closing, contextmanager

import pytest

from tissuecast.web.server import Server, address, listen


class Client:
    """Speaks to a server that the tests started."""

    def __init__(self, listener):
        self.host, self.port = listener.getsockname()
        self.address = address(listener)

    def connect(self):
        return closing(http.client.HTTPConnection(self.host, self.port, timeout=300))

    def request(self, method, path, body=None, **headers):
        with self.connect() as connection:
            connection.request(method, path, body, {"Content-Type": "application/json", **headers})
            response = connection.getresponse()
            return response, response.read().decode()

    def ask(self, action, **values):
        """The last line of the answer."""
        _, text = self.request("POST", f"/{action}", json.dumps(values))
        return json.loads(text.splitlines()[-1])

    def result(self, action, **values):
        answer = self.ask(action, **values)
        assert "result" in answer, answer
        return answer["result"]

    @staticmethod
    def files(contents):
        """Files, by name, as the page sends them."""
        raw = {name: c.encode() if isinstance(c, str) else c for name, c in contents.items()}
        return [{"name": name, "base64": base64.b64encode(c).decode()} for name, c in raw.items()]


@contextmanager
def _serving():
    ready = threading.Event()
    with listen(0) as listener:
        server = Server(ready.set)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        assert ready.wait(60)
        yield Client(listener)
        server.jobs.close()
        server.should_exit = True
        thread.join()


@pytest.fixture(scope="session")
def serving():
    return _serving


@pytest.fixture(scope="session")
def client():
    with _serving() as running:
        yield running


@pytest.fixture
def typed(client):
    """The example patient, as the page's fields."""
    return client.result("skin/example")["fields"]
