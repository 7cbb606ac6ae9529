"""Signing a browser in and out."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse

from hitherto.server import inspector
from hitherto.server.keys import SESSION_LASTS, Keys

router = APIRouter(include_in_schema=False)


def cookie_name(request: Request) -> str:
    # Cookies ignore ports, so two servers on one machine would sign each other's visitors out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"hitherto_{port}" if port.isdecimal() else "hitherto"


def _keys(request: Request) -> Keys:
    keys: Keys = request.app.state.keys
    return keys


def _welcome(request: Request, session: str) -> Response:
    response = RedirectResponse("/", 303)
    secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    lasts = int(SESSION_LASTS.total_seconds())
    response.set_cookie(cookie_name(request), session, max_age=lasts, httponly=True, samesite="lax", secure=secure)
    return response


def _refused(request: Request, message: str) -> Response:
    response = inspector.sign_in_page(request, message)
    response.status_code = 401
    return response


@router.get("/login")
def follow_link(request: Request, code: str = "") -> Response:
    if code and (session := _keys(request).sign_in(code, "link")):
        return _welcome(request, session)
    if _keys(request).find(request.cookies.get(cookie_name(request), ""), "session"):
        return RedirectResponse("/", 303)
    if code:
        return _refused(request, "That link has been used or has expired. `hitherto keys link` makes another.")
    return inspector.sign_in_page(request)


@router.post("/login")
def sign_in(request: Request, key: Annotated[str, Form()] = "") -> Response:
    if session := _keys(request).sign_in(key.strip(), "key"):
        return _welcome(request, session)
    return _refused(request, "That key is unknown, revoked or expired.")


@router.post("/logout")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    if _keys(request).find(session := request.cookies.get(cookie_name(request), ""), "session"):
        _keys(request).sign_out(session)
    response.delete_cookie(cookie_name(request))
    return response
