"""The operator's pages."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

router = APIRouter()


def error_page(request: Request, status: int, message: str) -> Response:
    return PlainTextResponse(message, status)


def sign_in_page(request: Request, message: str = "") -> Response:
    return PlainTextResponse(message or "Sign in with the link that `hitherto keys link` prints.")
