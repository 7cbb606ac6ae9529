"""One format for every error: JSON for programs, and a page for the browser."""

import logging
from collections import defaultdict
from collections.abc import Mapping
from http import HTTPStatus

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from hitherto import errors
from hitherto.server import inspector
from hitherto.values import MAX_DEPTH, storable

logger = logging.getLogger("hitherto.server")

FOR_PROGRAMS = ("/v1", "/mcp", "/metrics", "/healthz", "/readyz", "/openapi.json")

# An error is reported as its nearest base class here, so that no private subclass becomes part of the API.
_STATUS: dict[type, int] = {
    errors.NotAllowed: 403,
    errors.NotFound: 404,
    errors.Conflict: 409,
    errors.ThreadBusy: 409,
    errors.LeaseLost: 409,
    errors.CoreFull: 409,
    errors.InvalidInput: 422,
    errors.BudgetTooSmall: 422,
    errors.ModelError: 502,
}
_TYPE = {
    400: "InvalidInput",
    401: "Unauthenticated",
    405: "MethodNotAllowed",
    413: "TooLarge",
    421: "UnknownHost",
    429: "RateLimited",
}
_WORDING = {"missing": "is missing", "extra_forbidden": "is not an argument of this route"}


class Problem(BaseModel):
    type: str = Field(description="The name of the Python exception, such as ThreadBusy, or of the guard that refused.")
    message: str
    needed: int | None = Field(None, description="With BudgetTooSmall, a budget that would do.")


class Error(BaseModel):
    error: Problem


def is_for_programs(request: Request) -> bool:
    path: str = request.scope["path"]
    return any(path == prefix or path.startswith(f"{prefix}/") for prefix in FOR_PROGRAMS)


def respond(request: Request, error: Exception) -> Response:
    status, problem, headers = _describe(error)
    if is_for_programs(request):
        response: Response = JSONResponse(Error(error=problem).model_dump(exclude_none=True), status)
    else:
        response = inspector.error_page(request, error, status, problem.message)
    response.headers.update(headers)
    return response


def _describe(error: Exception) -> tuple[int, Problem, Mapping[str, str]]:
    known = next((kind for kind in type(error).__mro__ if kind in _STATUS), None)
    headers: dict[str, str] = {}
    match error:
        case errors.StoreError():
            # The cause names the database's host and user, which are not the caller's business.
            logger.error("%s", error)
            status, kind, message = 503, "StoreError", "the store is unavailable: try again"
            headers["Retry-After"] = "1"
        case errors.HithertoError() if known:
            status, kind, message = _STATUS[known], known.__name__, str(error)
        case errors.HithertoError():
            status, kind, message = 500, "InternalError", str(error)
        case RequestValidationError():
            status, kind, message = 422, "InvalidInput", _faults(error)
        case HTTPException(__cause__=RecursionError()):
            status, kind, message = 422, "InvalidInput", f"the body is nested more than {MAX_DEPTH} levels deep"
        case HTTPException(__cause__=ValueError() as cause):
            status, kind, message = 422, "InvalidInput", f"the body is not UTF-8 JSON: {cause}"
        case HTTPException(status_code=404):
            status, kind, message = 404, "NotFound", "nothing has this path: /openapi.json lists the API's routes"
        case HTTPException():
            status, message, headers = error.status_code, error.detail, dict(error.headers or {})
            kind = _TYPE.get(status) or HTTPStatus(status).phrase.replace(" ", "")
        case _:
            status, kind, message = 500, "InternalError", "something went wrong: the server's log has the cause"
    needed = error.needed if isinstance(error, errors.BudgetTooSmall) else None
    return status, Problem(type=kind, message=storable(message), needed=needed), headers


def _faults(error: RequestValidationError) -> str:
    if isinstance(error.body, bytes):
        return "send the body as JSON, with the header Content-Type: application/json"
    # Pydantic reports one error for each member of a union. These are grouped under their argument.
    wanted: dict[str, list[str]] = defaultdict(list)
    for fault in error.errors()[:10]:
        if fault["type"] == "json_invalid":
            return f"the body is not JSON: {fault['ctx']['error']} at character {fault['loc'][1]}"
        name, *below = fault["loc"][1:] or fault["loc"]
        place = f"{name!s:.100}" + "".join(f"[{step}]" for step in below if isinstance(step, int))
        wanted[place].append(_WORDING.get(fault["type"]) or fault["msg"].partition(" ")[2])
    return "; ".join(f"{place} {', or '.join(faults)}" for place, faults in wanted.items())
