"""The inspector: web pages in which an operator sees what the agent did and knows, and corrects it."""

from pathlib import Path

from fastapi import APIRouter
from fastapi.responses import FileResponse, Response

from hitherto.errors import NotFound
from hitherto.server.inspector.pages import (
    activity,
    consolidations,
    core,
    documents,
    erasure,
    facts,
    lessons,
    profile,
    rules,
    runs,
    search,
    series,
    things,
    trends,
    waiting,
)
from hitherto.server.inspector.refusals import error_page

__all__ = ["error_page", "router"]

_STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}

SECTIONS = [
    *(each.router for each in (activity, waiting, runs, search, trends)),
    *(each.router for each in (core, rules, profile, facts, things, series, documents, lessons)),
    *(each.router for each in (consolidations, erasure)),
]

router = APIRouter()
for _section in SECTIONS:
    router.include_router(_section)


@router.get("/static/{name}")
def static(name: str) -> Response:
    if not (path := _STATIC.get(name)):
        raise NotFound(f"the inspector has no file named {name!r}")
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers={"Cache-Control": "max-age=300"})
