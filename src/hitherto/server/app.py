"""The ASGI application: everything that `hitherto serve` serves."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache, partial

from fastapi import APIRouter, Depends, FastAPI
from fastapi.exceptions import RequestValidationError
from prometheus_client import CollectorRegistry
from starlette.exceptions import HTTPException
from starlette.routing import Route

from hitherto.api.memory import Memory
from hitherto.errors import HithertoError, InvalidInput
from hitherto.proxy import DEFAULT_BUDGET
from hitherto.server import guards, inspector, monitoring, openapi, problems, proxy, routes, signin
from hitherto.server.access import writes_need_operator
from hitherto.server.gate import Gate
from hitherto.server.keys import Keys
from hitherto.server.mcp_http import McpEndpoint
from hitherto.server.sessions import Sessions

# Included here, so that a process builds the pages' validators once and not for each application.
_PAGES = APIRouter()
_PAGES.include_router(inspector.router, include_in_schema=False, dependencies=[Depends(writes_need_operator)])


def create_app(
    memory: Memory,
    *,
    hosts: Iterable[str] = (),
    rate: float = 100,
    upstream: str | None = None,
    upstream_key: str | None = None,
    budget: int = DEFAULT_BUDGET,
) -> FastAPI:
    """Serves every space of `memory`'s store, to those who hold one of its keys.

    `hosts` are the names that it answers to, besides `localhost` and IP addresses. `rate` is the requests
    a second that one key may make, or 0 for no limit. With `upstream`, a provider's base URL, each space is also a
    proxy for that provider, which is called with `upstream_key` and prompts of at most `budget` tokens.
    """
    mcp, relay = McpEndpoint(), proxy.Proxy(upstream, upstream_key, budget)

    @asynccontextmanager
    async def lifespan(app: FastAPI) -> AsyncIterator[None]:
        async with mcp.lifespan(app), relay.lifespan():
            yield

    app = FastAPI(
        docs_url=None,  # Both of FastAPI's documentation pages load scripts from a CDN.
        redoc_url=None,
        lifespan=lifespan,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.keys, app.state.sessions = Keys(memory), Sessions(memory)
    app.state.space, app.state.registry = memory.space_name, CollectorRegistry()
    app.add_middleware(Gate, memory=memory, hosts=[_checked_host(host) for host in hosts], rate=rate)
    app.add_middleware(monitoring.Metrics, registry=app.state.registry)
    for kind in (HithertoError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, problems.respond)
    app.add_api_route(proxy.PATH, relay.forward, methods=["GET", "POST"], include_in_schema=False)
    # Not `include_router`, which would build each route's validators again during the first request.
    app.router.routes += [*routes.ROUTES, Route("/mcp", mcp, methods=["POST"])]
    app.include_router(monitoring.router)
    app.include_router(signin.router)
    app.router.routes += _PAGES.routes
    app.openapi = cache(partial(openapi.document, app))  # type: ignore[method-assign]
    return app


def _checked_host(host: str) -> str:
    if name := guards.host_name(host):
        return name
    raise InvalidInput(f"a host is one name, such as memory.example.com, not {host!r:.100}")
