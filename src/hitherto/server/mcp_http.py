"""MCP over streamable HTTP, behind the same gate and keys as the rest."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from fastapi import FastAPI, Request
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from hitherto.errors import InvalidInput
from hitherto.server.access import Caller
from hitherto.server.gate import MAX_BODY_BYTES
from hitherto.server.mcp import Access, create_server


class McpEndpoint:
    """Stateless, so that any server can answer any message."""

    _manager: StreamableHTTPSessionManager

    @asynccontextmanager
    async def lifespan(self, _: FastAPI) -> AsyncIterator[None]:
        server = create_server(lambda request: request.state.access)
        self._manager = StreamableHTTPSessionManager(
            server, json_response=True, stateless=True, max_request_body_size=MAX_BODY_BYTES
        )
        async with self._manager.run():
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        caller: Caller = request.state.caller
        request.state.access = Access(caller.memory(_space(request, caller)), may_write=caller.has("agent"))
        await self._manager.handle_request(scope, receive, send)


def _space(request: Request, caller: Caller) -> str:
    """The space comes from the URL or the key, so that the model cannot choose it."""
    if "space" in request.query_params:
        return request.query_params["space"]
    if caller.key.spaces is None:
        return str(request.app.state.space)
    if len(caller.key.spaces) > 1 or caller.key.spaces[0].endswith("*"):
        raise InvalidInput("this key opens several spaces: name one, as in /mcp?space=NAME")
    return caller.key.spaces[0]
