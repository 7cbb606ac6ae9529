"""Health and readiness checks, and Prometheus metrics."""

import time
from http import HTTPMethod
from typing import Literal

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.exposition import generate_latest
from pydantic import BaseModel
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hitherto.server.problems import Error

router = APIRouter(tags=["monitoring"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/healthz")
async def health() -> Health:
    """The process is up. It asks nothing of the store."""
    return Health()


@router.get("/readyz", responses={503: {"model": Error}})
def ready(request: Request) -> Health:
    """The store answers."""
    request.app.state.keys.find("")
    return Health()


@router.get("/metrics", include_in_schema=False)
def metrics(request: Request) -> Response:
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_LATEST)


class Metrics:
    """Middleware that counts and times requests. It labels them by route and not by space, which would leak names."""

    def __init__(self, app: ASGIApp, registry: CollectorRegistry) -> None:
        self._app = app
        ProcessCollector(registry=registry)
        labels = ["method", "route"]
        self._requests = Counter("hitherto_requests", "Requests answered.", [*labels, "status"], registry=registry)
        self._seconds = Histogram("hitherto_request_seconds", "Time to answer.", labels, registry=registry)
        self._in_progress = Gauge("hitherto_requests_in_progress", "Requests being answered.", registry=registry)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        status, started = 500, time.perf_counter()

        async def noting_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            with self._in_progress.track_inprogress():
                return await self._app(scope, receive, noting_status)
        finally:
            method = scope["method"] if scope["method"] in HTTPMethod.__members__ else "other"
            route = getattr(scope.get("route"), "path", "none")
            self._requests.labels(method, route, status).inc()
            self._seconds.labels(method, route).observe(time.perf_counter() - started)
