"""Makes each space a base URL for the OpenAI and Anthropic APIs, in front of the operator's own provider."""

import logging
import re
from collections.abc import AsyncIterable, AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from urllib.parse import quote, unquote

import anyio
import httpx2
from fastapi import Request, Response
from starlette.concurrency import run_in_threadpool
from starlette.responses import StreamingResponse
from starlette.types import Receive, Scope, Send

from hitherto.api.view import checked_budget
from hitherto.errors import InvalidInput, ModelError, NotFound
from hitherto.proxy.clients import AsyncStream
from hitherto.proxy.exchange import Exchange, begin
from hitherto.proxy.protocols import PATHS
from hitherto.server.keys import PREFIX

PATH = "/v1/spaces/{space}/proxy/{path:path}"

# The upstream's key can do more than a caller's should, such as list files, so only these paths go through.
_STATELESS = (
    *("completions", "embeddings", "moderations", "messages/count_tokens", "responses/input_tokens"),
    *("audio/speech", "audio/transcriptions", "audio/translations", "images/generations", "images/edits"),
)
_MODELS = re.compile(r"models(/(?!\.+(/|$))[\w.:@%-]+)*", re.ASCII)
_REQUEST_HEADERS = ("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")
_RESPONSE_HEADERS = re.compile(r"content-type|retry-after(-ms)?|x-should-retry|(x-)?request-id|\w+-ratelimit-.+")
_TIMEOUT = httpx2.Timeout(600, connect=10)

logger = logging.getLogger("hitherto.server")


class Proxy:
    """Where requests go, and with which key, depends on nothing that a caller sends."""

    def __init__(self, upstream: str | None, key: str | None, budget: int) -> None:
        self._upstream = None if upstream is None else _checked_url(upstream)
        self._key, self._budget = (key or "").strip(), checked_budget(budget)
        if not re.fullmatch(r"[!-~]*", self._key):
            raise InvalidInput("the upstream's key must be one word of ASCII")
        self._client: httpx2.AsyncClient | None = None

    @asynccontextmanager
    async def lifespan(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            if client := self._client:
                self._client = None
                await client.aclose()

    async def forward(self, request: Request) -> Response:
        request.state.caller.require("agent")
        memory = request.state.caller.memory(unquote(request.path_params["space"]))
        if self._upstream is None:
            raise NotFound("this server has no proxy: start it with --upstream URL")
        # Anthropic's SDK adds /v1 to a base URL, and OpenAI's does not.
        path = request.path_params["path"].removeprefix("v1/")
        content, exchange = await request.body(), None
        if request.method == "POST" and path in PATHS:
            exchange = await run_in_threadpool(
                begin, memory, PATHS[path], content, request.headers, budget=self._budget
            )
            content = exchange.content if exchange else content
        elif not (path in _STATELESS if request.method == "POST" else _MODELS.fullmatch(path)) or ".." in unquote(path):
            raise NotFound(f"the proxy takes a POST to {', '.join([*PATHS, *_STATELESS])}, and a GET of models")
        # Made on first use, so that it belongs to the server's event loop.
        self._client = self._client or httpx2.AsyncClient(timeout=_TIMEOUT, limits=httpx2.Limits())
        try:
            with exchange.sending() if exchange else nullcontext():
                answer = await self._client.send(self._request(self._upstream, request, path, content), stream=True)
            return await self._relayed(answer, exchange)
        except httpx2.RequestError as error:
            logger.warning("the upstream failed: %r", error)
            raise ModelError(f"the upstream gave no answer ({type(error).__name__})") from error

    def _request(self, upstream: httpx2.URL, request: Request, path: str, content: bytes) -> httpx2.Request:
        is_anthropic = path.startswith("messages") or "anthropic-version" in request.headers
        base = upstream.path.rstrip("/")
        base += "/v1" if not base or (is_anthropic and not base.endswith("/v1")) else ""
        query = {name: value for name, value in request.query_params.items() if PREFIX not in name + value}
        url = upstream.copy_with(path=quote(f"{base}/{path}", safe="/%:@"), params=query | dict(upstream.params))
        headers = {
            name: request.headers[name].encode("latin-1") for name in _REQUEST_HEADERS if name in request.headers
        }
        if content:
            given = request.headers.get("content-type", "")
            is_upload = path not in PATHS and given.startswith("multipart/")
            headers["content-type"] = given.encode("latin-1") if is_upload else b"application/json"
        if self._key:
            name, value = ("x-api-key", self._key) if is_anthropic else ("authorization", f"Bearer {self._key}")
            headers[name] = value.encode()
        extensions = {"timeout": _TIMEOUT.as_dict()}
        raw = {name.encode(): value for name, value in headers.items()}
        return httpx2.Request(request.method, url, headers=raw, content=content, extensions=extensions)

    async def _relayed(self, answer: httpx2.Response, exchange: Exchange | None) -> Response:
        headers = {name: value for name, value in answer.headers.items() if _RESPONSE_HEADERS.fullmatch(name)}
        content_type = answer.headers.get("content-type", "")
        if exchange:
            headers |= exchange.headers
            exchange.start(answer.status_code, content_type)
        if not answer.is_success:
            content = await answer.aread()
            # Some providers quote the key that they refuse.
            hidden = content.replace(self._key.encode(), b"[key]") if self._key and answer.is_error else content
            return Response(hidden, answer.status_code, headers)
        stream = AsyncStream(answer, exchange)
        if content_type.lower().startswith("text/event-stream"):
            return _Relay(stream, answer.status_code, headers | {"X-Accel-Buffering": "no"})
        return Response(b"".join([chunk async for chunk in stream]), answer.status_code, headers)


class _Relay(StreamingResponse):
    """Closes the upstream's stream however the response ends, which stops the model and logs what had passed."""

    def __init__(self, stream: AsyncStream, status: int, headers: dict[str, str]) -> None:
        super().__init__(_with_failure_reported(stream), status, headers)
        self._stream = stream

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            with anyio.CancelScope(shield=True):
                await self._stream.aclose()


async def _with_failure_reported(stream: AsyncIterable[bytes]) -> AsyncIterator[bytes]:
    """The status has been sent, so a broken stream ends with an error event, which the SDKs raise."""
    try:
        async for chunk in stream:
            yield chunk
    except httpx2.RequestError as error:
        logger.warning("the upstream's stream broke off: %r", error)
        problem = b'{"type": "ModelError", "message": "the upstream\'s stream broke off"}'
        yield b'\n\nevent: error\ndata: {"type": "error", "error": %s}\n\n' % problem


def _checked_url(text: str) -> httpx2.URL:
    problem = InvalidInput("the upstream is a provider's base URL, such as https://api.openai.com/v1")
    try:
        url = httpx2.URL(text.strip())
    except httpx2.InvalidURL as error:
        raise problem from error
    if url.scheme not in ("http", "https") or not url.host or url.path.rstrip("/").endswith(tuple(PATHS)):
        raise problem
    if url.userinfo:
        raise InvalidInput("the upstream's key goes in HITHERTO_UPSTREAM_KEY, not in its URL")
    return url
