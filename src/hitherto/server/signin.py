"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from hitherto.server import inspector
from hitherto.server.sessions import LASTS, Sessions

router = APIRouter(include_in_schema=False)


def cookie_name(request: Request) -> str:
    # Cookies ignore ports, so two servers on one machine would sign each other's visitors out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"hitherto_{port}" if port.isdecimal() else "hitherto"


def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


def _signed_in(request: Request, session: str) -> Response:
    response = RedirectResponse("/", 303)
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    lasts = int(LASTS.total_seconds())
    response.set_cookie(cookie_name(request), session, max_age=lasts, httponly=True, samesite="lax", secure=secure)
    return response


@router.get("/login")
def follow_link(request: Request, code: str = "") -> Response:
    if code and (session := _sessions(request).open(code, "link")):
        return _signed_in(request, session)
    if _sessions(request).find(request.cookies.get(cookie_name(request), "")):
        return RedirectResponse("/", 303)
    if code:
        return inspector.sign_in_page("That link has been used or has expired. `hitherto keys link` makes another.")
    return inspector.sign_in_page()


@router.post("/login")
def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    if session := _sessions(request).open(key.strip(), "key"):
        return _signed_in(request, session)
    return inspector.sign_in_page("That key is unknown, revoked or expired.")


@router.post("/logout")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    _sessions(request).close(request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))
    return response
