"""The addresses that the server answers: the page, its fixed files, and its actions."""

from importlib.resources import files
from pathlib import PurePath

from plotly.offline import get_plotlyjs
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tissuecast.web import laser_actions, skin_actions, stent_actions
from tissuecast.web.guard import Guard
from tissuecast.web.jobs import MOST_JOBS, Action, Jobs
from tissuecast.web.views import view

_PAGES = (skin_actions, stent_actions, laser_actions)
ACTIONS: dict[str, Action] = {name: each for page in _PAGES for name, each in page.ACTIONS.items()}

_BUSY = f"tissuecast has {MOST_JOBS} jobs in hand, its limit. Cancel some in other tabs, or wait."
_TYPES = {"": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}


def make_site(jobs: Jobs) -> ASGIApp:
    """Every file is read here, once. No request leads to a disk."""
    static = files("tissuecast.web") / "static"
    texts = {
        "": view("index.html", pages=[page.empty_page() for page in _PAGES]),
        "plotly.js": get_plotlyjs(),
        "report.css": view("page.css"),
        **{each.name: each.read_text(encoding="utf-8") for each in static.iterdir()},
    }
    routes = [_fixed(name, text) for name, text in texts.items()]
    routes += [_active(name, action, jobs) for name, action in ACTIONS.items()]
    return Guard(Starlette(routes=routes))


def _fixed(name: str, text: str) -> Route:
    content = text.encode()

    async def answer(request: Request) -> Response:
        return Response(content, media_type=_TYPES[PurePath(name).suffix])

    return Route(f"/{name}", answer)


def _active(name: str, action: Action, jobs: Jobs) -> Route:
    async def answer(request: Request) -> ASGIApp:
        # Another site's form cannot send this type, even from a browser that sends no Origin.
        if request.headers.get("content-type", "").partition(";")[0] != "application/json":
            return PlainTextResponse("Expected application/json.", 415)
        try:
            values = await request.json()
        except (ValueError, RecursionError, ClientDisconnect):
            return PlainTextResponse("The request is not JSON.", 400)
        return PlainTextResponse(_BUSY, 503) if jobs.full else jobs.new(action, values)

    most_bytes = action.most_mb * 1_400_000  # Files grow by a third on the way, as base64.
    return Route(f"/{name}", answer, methods=["POST"], max_body_size=most_bytes)
