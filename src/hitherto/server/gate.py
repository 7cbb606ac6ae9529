"""Middleware that checks every request's host, origin, rate, credential and size before its body is read."""

import math
import re
import time
from collections.abc import Iterable

from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hitherto.api.memory import Memory
from hitherto.errors import HithertoError, NotAllowed
from hitherto.server import guards, problems, signin
from hitherto.server.access import Caller
from hitherto.server.keys import PREFIX, Keys, digest_of
from hitherto.server.rate import RateLimit
from hitherto.server.sessions import Sessions

MAX_BODY_BYTES = 16 * 2**20
MAX_IMPORT_BYTES = 2**30
"""A file to import goes to disk as it arrives."""
MAX_PUBLIC_BODY_BYTES = 2**20
"""Enough to hand back a form that was sent after its sign-in had ended."""

PUBLIC = ("/healthz", "/readyz", "/openapi.json", "/login", "/logout")
"""The paths that need no credential, besides /static/. None of them shows stored data."""

_PROXY = re.compile(r"/v1/spaces/[^/]+/proxy/")
_IMPORT = re.compile(r"/v1/spaces/[^/]+/import")

HEADERS = {
    "Cache-Control": "no-store",  # What is erased must not live on in a cache.
    "Content-Security-Policy": (
        "default-src 'self'; style-src 'self' 'unsafe-inline'; img-src 'self' data:; "
        "base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """Refuses by default, so a new route cannot be left open by mistake."""

    def __init__(self, app: ASGIApp, memory: Memory, hosts: Iterable[str], rate: float) -> None:
        self._app, self._memory, self._hosts = app, memory, frozenset(hosts)
        self._keys, self._sessions = Keys(memory), Sessions(memory)
        self._rate = RateLimit(rate) if rate else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        scope["path"] = guards.routable(scope["raw_path"])
        request = Request(scope)
        request.state.caller = None
        try:
            self._check_source(request)
            if not (scope["path"] in PUBLIC or scope["path"].startswith("/static/")):
                request.state.caller = await self._identify(request)
            limit = MAX_IMPORT_BYTES if _IMPORT.fullmatch(scope["path"]) else MAX_BODY_BYTES
            receive = _limited(request, receive, limit if request.state.caller else MAX_PUBLIC_BODY_BYTES)
        except (HithertoError, HTTPException) as error:
            response = await _refusal(request, receive, error)
            return await response(scope, receive, send_guarded)
        return await self._app(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        if not guards.is_own_host(host := request.headers.get("host", ""), self._hosts):
            raise HTTPException(421, f"this server does not answer to {host!r:.100}: name it with --allow-host")
        if request.method not in ("GET", "HEAD"):
            same_origin = guards.is_same_origin(request.headers)
            by_cookie = signin.cookie_name(request) in request.cookies and "authorization" not in request.headers
            if same_origin is False or (same_origin is None and by_cookie and not problems.is_for_programs(request)):
                raise NotAllowed("this request did not come from one of this server's own pages")

    async def _identify(self, request: Request) -> Caller:
        find = self._keys.find
        scheme, _, secret = request.headers.get("authorization", "").partition(" ")
        if "x-api-key" in request.headers and scheme.lower() != "bearer" and _PROXY.match(request.scope["path"]):
            secret = request.headers["x-api-key"]  # Where Anthropic's clients send theirs.
        elif scheme.lower() != "bearer":
            # Only pages take the cookie, so that nothing can drive the API through a signed-in browser.
            is_page = not problems.is_for_programs(request)
            find, secret = self._sessions.find, request.cookies.get(signin.cookie_name(request), "") if is_page else ""
        if not (secret := secret.strip()):
            raise _unauthenticated("send a key as `Authorization: Bearer ...`; `hitherto keys create` makes one")
        if self._rate and (wait := self._rate.wait(digest_of(secret), time.monotonic())):
            limit = f"this key has passed its limit of {self._rate.per_second:g} requests a second"
            raise HTTPException(429, limit, {"Retry-After": str(math.ceil(wait))})
        if secret.startswith(PREFIX) and (key := await run_in_threadpool(find, secret)):
            return Caller(key, self._memory)
        raise _unauthenticated("this key is unknown, revoked or expired")


def _unauthenticated(message: str) -> HTTPException:
    return HTTPException(401, message, {"WWW-Authenticate": "Bearer"})


async def _refusal(request: Request, receive: Receive, error: Exception) -> Response:
    is_visitor = not problems.is_for_programs(request) and "authorization" not in request.headers
    if is_visitor and isinstance(error, HTTPException) and error.status_code == 401:
        try:
            return await signin.ask(Request(request.scope, _limited(request, receive, MAX_PUBLIC_BODY_BYTES)))
        except HTTPException as unreadable:
            error = unreadable
    return problems.respond(request, error)


def _limited(request: Request, receive: Receive, limit: int) -> Receive:
    """Refuses a body that is declared too large at once, and one sent in chunks as it passes the limit."""
    too_large = HTTPException(413, f"the body is larger than the limit of {limit:,} bytes")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        if (size := size + len(message.get("body", b""))) > limit:
            raise too_large
        return message

    return counting
