"""The inspector: web pages in which an operator sees what the agent did and knows, and corrects it."""

from http import HTTPStatus
from pathlib import Path

from fastapi import APIRouter, Request
from fastapi.responses import FileResponse, Response

from hitherto.errors import NotFound
from hitherto.server.inspector.html import render
from hitherto.server.inspector.pages import (
    activity,
    consolidations,
    core,
    erasure,
    facts,
    lessons,
    runs,
    search,
    series,
    things,
    trends,
)

__all__ = ["error_page", "router", "sign_in_page"]

_STATIC = {path.name: path for path in (Path(__file__).parent / "static").iterdir()}
_MEDIA_TYPES = {".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
_TYPED_FIELDS = ("text", "note", "value", "when")

SECTIONS = [
    each.router
    for each in (activity, runs, search, trends, core, facts, things, series, lessons, consolidations, erasure)
]

router = APIRouter()
for _section in SECTIONS:
    router.include_router(_section)


@router.get("/static/{name}")
def static(name: str) -> Response:
    if not (path := _STATIC.get(name)):
        raise NotFound(f"the inspector has no file named {name!r}")
    return FileResponse(path, media_type=_MEDIA_TYPES[path.suffix], headers={"Cache-Control": "max-age=300"})


def sign_in_page(message: str = "") -> Response:
    return render("sign_in.html", 401 if message else 200, message=message)


def error_page(request: Request, status: int, message: str) -> Response:
    """Says what went wrong, and hands back whatever was typed into a form that was refused."""
    visit, form = getattr(request.state, "visit", None), getattr(request.state, "typed", {})
    is_form = visit is not None and request.method == "POST"
    return render(
        "error.html",
        status,
        visit=visit,
        title="That did not go through" if is_form else HTTPStatus(status).phrase.capitalize(),
        message=message[:1].upper() + message[1:],
        back=visit.here if visit and is_form else None,
        typed=[form[name] for name in _TYPED_FIELDS if form.get(name)],
    )
