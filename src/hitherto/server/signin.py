"""Signing a browser in and out."""

from typing import Annotated
from urllib.parse import parse_qs

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import RedirectResponse

from hitherto.server.inspector.addresses import address, local
from hitherto.server.inspector.forms import Refusal, Sent
from hitherto.server.inspector.refusals import HandedBack, sign_in_page
from hitherto.server.inspector.visit import sent_form
from hitherto.server.sessions import LASTS, Sessions

_USED_LINK = "That link has been used or has expired. Ask for a new one, as below."

router = APIRouter(include_in_schema=False)


def cookie_name(request: Request) -> str:
    # Cookies ignore ports, so two servers on one machine would sign each other's visitors out.
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"hitherto_{port}" if port.isdecimal() else "hitherto"


def _sessions(request: Request) -> Sessions:
    sessions: Sessions = request.app.state.sessions
    return sessions


def _is_signed_in(request: Request) -> bool:
    return _sessions(request).find(request.cookies.get(cookie_name(request), "")) is not None


def _signed_in(request: Request, session: str | None, page: str, held: Sent | None = None) -> Response:
    """Goes to the page. A held form is filled in again but not sent, since the operator must see what has changed."""
    name = cookie_name(request)
    response: Response = RedirectResponse(local(page), 303)
    if held:
        refusal = Refusal(held, 200, "your sign-in had ended. You are signed in now, so send it again")
        response = HandedBack(held.page, refusal, session and f"{name}={session}")
    if session:
        secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
        lasts = int(LASTS.total_seconds())
        response.set_cookie(name, session, max_age=lasts, httponly=True, samesite="lax", secure=secure)
    return response


async def ask(request: Request) -> Response:
    """The answer to a browser that is not signed in. It keeps the address that was asked for, or the form."""
    if request.method == "POST":
        return sign_in_page(401, "Your sign-in has ended. Nothing was changed.", sent=await sent_form(request))
    page = address(request.url.path, request.query_params)
    return RedirectResponse(address("/login", {"next": None if page == "/" else page}), 303)


@router.get("/login")
def follow_link(request: Request, code: str = "", next: str = "/") -> Response:
    session = _sessions(request).open(code, "link") if code else None
    if session or _is_signed_in(request):
        return _signed_in(request, session, next)
    return sign_in_page(401, _USED_LINK, next) if code else sign_in_page(page=next)


@router.post("/login")
def sign_in(request: Request, form: Annotated[Sent, Depends(sent_form)], next: str = "/", held: str = "") -> Response:
    """Takes a key, a pasted link, or nothing if another tab has signed in. The other fields are a `held` form's."""
    fields = dict(form.fields)
    key = fields.pop("key", "").strip()
    code = parse_qs(key.partition("?")[2]).get("code")
    session = _sessions(request).open(code[0], "link") if code else _sessions(request).open(key, "key")
    sent = Sent(held, fields) if held else None
    if session or (not key and _is_signed_in(request)):
        return _signed_in(request, session, next, sent)
    reason = _USED_LINK if code else "That key is unknown, revoked or expired." if key else "Paste a key or a link."
    return sign_in_page(401, reason, next, sent)


@router.post("/logout")
def sign_out(request: Request) -> Response:
    response = RedirectResponse("/login", 303)
    _sessions(request).close(request.cookies.get(cookie_name(request), ""))
    response.delete_cookie(cookie_name(request))
    return response
