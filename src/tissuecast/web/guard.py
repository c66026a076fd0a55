"""Keeps other sites, in the same browser, away from the page and its patients' data."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_OWN_NAMES = ("127.0.0.1", "localhost")
_HEADERS = {
    # plotly writes its own styles, and draws still images from data in memory.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self' 'unsafe-inline'; "
        "img-src 'self' data: blob:; connect-src 'self'; "
        "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Guard:
    """Refuses a request with a foreign Host or Origin, and tells the browser to load nothing else.

    A foreign Host is a site that has pointed its own name at this machine. A page on another port
    of this machine is a foreign Origin too, since it may be another user's.
    """

    def __init__(self, site: ASGIApp) -> None:
        self._site = site

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        refusal = PlainTextResponse("tissuecast answers only its own page.", 403)
        answer = self._site if _is_own(Headers(scope=scope)) else refusal
        await answer(scope, receive, send_guarded)


def _is_own(headers: Headers) -> bool:
    host = headers.get("host", "").lower()
    name, colon, port = host.partition(":")
    return (
        name in _OWN_NAMES
        and (port.isdigit() or not colon)
        and all(origin == f"http://{host}" for origin in headers.getlist("origin"))
    )
