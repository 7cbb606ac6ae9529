"""HTTP clients for the OpenAI and Anthropic SDKs that pass each call to a model through memory.

Working below the SDKs' methods covers all of them at once: `create`, `stream`, `parse` and the tool runners.
"""

import asyncio
import re
import threading
from collections.abc import AsyncIterator, Callable, Iterator
from datetime import timedelta
from typing import Any

import anyio
import httpx2

from hitherto.errors import HithertoError, StoreError
from hitherto.proxy.exchange import BUDGET_HEADER, MEMORY_HEADER, THREAD_HEADER, Exchange
from hitherto.proxy.protocols import PATHS, Protocol

Begin = Callable[[Protocol, bytes, httpx2.Headers], Exchange | None]

# OpenAI has other paths that end in /messages.
_PATH = re.compile(r"/(chat/completions|responses|(?<=/v1/)messages)$")
_CLOSING_SECONDS = 2.0


class Client(httpx2.Client):
    """Sends through the SDK's own client, so that its proxy, certificates and connections still apply."""

    def __init__(self, inner: httpx2.Client, begin: Begin) -> None:
        super().__init__(transport=httpx2.BaseTransport(), timeout=inner.timeout)
        self.inner, self._begin = inner, begin

    def build_request(self, *args: Any, **options: Any) -> httpx2.Request:
        return self.inner.build_request(*args, **options)

    def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (protocol := _protocol(request)):
            return self.inner.send(request, stream=stream, **options)
        try:
            exchange = self._begin(protocol, request.read(), request.headers)
        except HithertoError as error:
            return _refusal(request, error)
        if exchange is None:
            return self.inner.send(_rewritten(request, request.content), stream=stream, **options)
        with exchange.sending():
            answer = self.inner.send(_rewritten(request, exchange.content), stream=True, **options)
        response = _relayed(request, answer, exchange, _Stream(answer, exchange))
        if not stream:
            response.read()
        return response

    def close(self) -> None:
        super().close()
        self.inner.close()


class AsyncClient(httpx2.AsyncClient):
    """The same for the SDKs' async clients."""

    def __init__(self, inner: httpx2.AsyncClient, begin: Begin) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), timeout=inner.timeout)
        self.inner, self._begin = inner, begin

    def build_request(self, *args: Any, **options: Any) -> httpx2.Request:
        return self.inner.build_request(*args, **options)

    async def send(self, request: httpx2.Request, *, stream: bool = False, **options: Any) -> httpx2.Response:
        if not (protocol := _protocol(request)):
            return await self.inner.send(request, stream=stream, **options)
        try:
            exchange = await asyncio.to_thread(self._begin, protocol, await request.aread(), request.headers)
        except HithertoError as error:
            return _refusal(request, error)
        if exchange is None:
            return await self.inner.send(_rewritten(request, request.content), stream=stream, **options)
        with exchange.sending():
            answer = await self.inner.send(_rewritten(request, exchange.content), stream=True, **options)
        response = _relayed(request, answer, exchange, AsyncStream(answer, exchange))
        if not stream:
            await response.aread()
        return response

    async def aclose(self) -> None:
        await super().aclose()
        await self.inner.aclose()


class _Stream(httpx2.SyncByteStream):
    def __init__(self, answer: httpx2.Response, exchange: Exchange) -> None:
        self._answer, self._exchange = answer, exchange

    def __iter__(self) -> Iterator[bytes]:
        for chunk in self._answer.iter_bytes():
            if self._exchange.take(chunk):
                self._exchange.finish()
            yield chunk
        self._exchange.finish()

    def close(self) -> None:
        self._answer.close()
        if self._exchange.is_open:
            # The garbage collector closes an abandoned stream, perhaps while this thread holds the store's lock.
            logging_reply = threading.Thread(target=self._exchange.finish)
            logging_reply.start()
            logging_reply.join(_CLOSING_SECONDS)


class AsyncStream(httpx2.AsyncByteStream):
    """A response's body, whose reply is logged when it ends or is closed. The server's proxy uses it too."""

    def __init__(self, answer: httpx2.Response, exchange: Exchange | None) -> None:
        self._answer, self._exchange = answer, exchange

    async def __aiter__(self) -> AsyncIterator[bytes]:
        async for chunk in self._answer.aiter_bytes():
            if self._exchange and self._exchange.take(chunk):
                await self._finish()
            yield chunk
        await self._finish()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            await self._answer.aclose()
            await self._finish()

    async def _finish(self) -> None:
        if self._exchange and self._exchange.is_open:
            await anyio.to_thread.run_sync(self._exchange.finish)


def _protocol(request: httpx2.Request) -> Protocol | None:
    found = _PATH.search(request.url.path) if request.method == "POST" else None
    return PATHS[found[1]] if found else None


def _without(headers: httpx2.Headers, *names: str) -> httpx2.Headers:
    kept = headers.copy()
    for name in names:
        kept.pop(name, None)
    return kept


def _rewritten(request: httpx2.Request, content: bytes) -> httpx2.Request:
    own = (THREAD_HEADER, BUDGET_HEADER, MEMORY_HEADER)
    headers = _without(request.headers, "content-length", "transfer-encoding", *own)
    return httpx2.Request("POST", request.url, headers=headers, content=content, extensions=request.extensions)


def _relayed(
    request: httpx2.Request,
    answer: httpx2.Response,
    exchange: Exchange,
    stream: httpx2.SyncByteStream | httpx2.AsyncByteStream,
) -> httpx2.Response:
    exchange.start(answer.status_code, answer.headers.get("content-type", ""))
    headers = _without(answer.headers, "content-length", "content-encoding")  # The stream is already decoded.
    headers.update(exchange.headers)
    response = httpx2.Response(
        answer.status_code, headers=headers, stream=stream, request=request, extensions=answer.extensions
    )
    response.elapsed = timedelta()  # The SDKs read it, and httpx sets it only on a response that it made.
    return response


def _refusal(request: httpx2.Request, error: HithertoError) -> httpx2.Response:
    """An SDK would report an exception from here as a failed connection, without its message."""
    problem = {"type": type(error).__name__, "message": f"hitherto: {error}"}
    return httpx2.Response(503 if isinstance(error, StoreError) else 400, json={"error": problem}, request=request)
