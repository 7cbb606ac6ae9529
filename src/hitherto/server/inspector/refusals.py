"""Answers a request that failed: with the form's own page where there is one, and otherwise with an error page."""

from http import HTTPStatus

from fastapi import Request
from fastapi.responses import Response
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from hitherto.server.inspector.addresses import address
from hitherto.server.inspector.forms import FILTER, FILTER_FIELDS, Refusal, Sent, Stale
from hitherto.server.inspector.html import render

_CONNECTION = ("type", "asgi", "http_version", "scheme", "client", "server", "root_path")


class HandedBack(Response):
    """Serves a page as if the browser had asked for it, with a refused form filled in again.

    A redirect would have to carry the text in an address, or keep it where no erasure reaches.
    """

    def __init__(self, page: str, refusal: Refusal, cookie: str | None = None) -> None:
        super().__init__()
        self._page, self._refusal, self._cookie = page, refusal, cookie

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path, _, query = self._page.partition("?")
        headers = MutableHeaders(raw=list(scope["headers"]))
        del headers["content-length"]
        if self._cookie:
            headers.append("cookie", self._cookie)
            headers["cookie"] = "; ".join(headers.getlist("cookie"))
        asked = {name: scope[name] for name in _CONNECTION if name in scope}
        asked |= {"method": "GET", "path": path, "raw_path": path.encode(), "query_string": query.encode()}

        async def send_with_ours(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] += [each for each in self.raw_headers if each[0] != b"content-length"]
            await send(message)

        state = {"refusal": self._refusal}
        await scope["app"](asked | {"headers": headers.raw, "state": state}, receive, send_with_ours)


def error_page(request: Request, error: Exception, status: int, message: str) -> Response:
    state, query = request.state, dict(request.query_params)
    visit, sent, refusal = (getattr(state, name, None) for name in ("visit", "sent", "refusal"))
    if visit and sent and status < 500:
        return HandedBack(visit.here, Refusal(sent, status, message, isinstance(error, Stale)))
    filters = {name: query.pop(name) for name in FILTER_FIELDS if name in query}
    if visit and filters and status == 422 and not refusal:
        return HandedBack(address(request.url.path, query), Refusal(Sent(FILTER, filters), status, message))
    return render(
        "error.html",
        status,
        visit=visit,
        is_signed_in=getattr(state, "caller", None) is not None,
        title="That did not go through" if sent or refusal else HTTPStatus(status).phrase.capitalize(),
        message=message,
        sent=refusal.sent if refusal else sent,
        may_retry=status >= 500 and sent is not None,
    )


def sign_in_page(status: int = 200, message: str = "", page: str = "/", sent: Sent | None = None) -> Response:
    """After signing in, the browser goes to `page`, or back to the form that it had `sent`."""
    return render("sign_in.html", status, message=message, page=page, sent=sent)
