"""What the routes share: the router that checks roles, and the types of arguments."""

from collections.abc import Callable, Iterator
from typing import Annotated, Any, TypeVar

from fastapi import APIRouter, Depends, Path, Request
from fastapi.dependencies.models import Dependant
from fastapi.security import HTTPBearer
from pydantic import BaseModel, ConfigDict, Field

from hitherto.errors import InvalidInput
from hitherto.server.access import needs
from hitherto.server.keys import Role
from hitherto.server.problems import Error

F = TypeVar("F", bound=Callable[..., Any])

SPACE = "/v1/spaces/{space}"
MAX_ID = 2**53 - 1
"""The largest integer that every JSON parser keeps exact."""

Id = Annotated[int, Field(ge=0, le=MAX_ID)]
PathId = Annotated[int, Path(ge=0, le=MAX_ID)]
Text = Annotated[str, Field(min_length=1)]
Time = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
"""Parsed by the library, so that HTTP takes the same times as Python."""

NO_RETRY = {"x-retry": False}
"""Marks a write that takes no Idempotency-Key, and would happen again if it were retried."""

# The gate has already checked the key. This only puts the scheme into the OpenAPI document.
_BEARER = HTTPBearer(auto_error=False, scheme_name="key", description="A key from `hitherto keys create`.")
_ERRORS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Error, "description": "Refused. Nothing was stored."},
    "5XX": {"model": Error, "description": "Failed. A write is safe to retry with the same Idempotency-Key."},
}


class Arguments(BaseModel):
    """A request's body. It is strict: an unknown field is an error, and so is a string where a number belongs."""

    model_config = ConfigDict(extra="forbid", strict=True, use_attribute_docstrings=True)


class ById(Arguments):
    id: Id


class Routes(APIRouter):
    """A router whose routes all require a role: `read` declares a GET for readers, and `call` a POST."""

    def __init__(self, tag: str, prefix: str = SPACE) -> None:
        super().__init__(
            prefix=prefix, tags=[tag], responses=_ERRORS, generate_unique_id_function=lambda route: route.name
        )

    def read(self, path: str, **options: Any) -> Callable[[F], F]:
        return self.get(path, **_for("reader"), **options)

    def call(self, path: str, role: Role, *, extra: dict[str, Any] | None = None, **options: Any) -> Callable[[F], F]:
        """`extra` goes into the route's part of the OpenAPI document."""
        return self.post(path, **_for(role, extra), **options)


def _for(role: Role, extra: dict[str, Any] | None = None) -> dict[str, Any]:
    return {
        "dependencies": [Depends(_BEARER), Depends(needs(role)), Depends(_check_query)],
        "openapi_extra": {"x-role": role, **(extra or {})},
    }


async def _check_query(request: Request) -> None:
    """Refuse unknown query parameters. A misspelt filter would otherwise be ignored."""
    if request.query_params:
        takes = list(_query_names(request.scope["route"].dependant))
        if unknown := request.query_params.keys() - set(takes):
            known = ", ".join(takes) or "none"
            raise InvalidInput(f"{min(unknown):.100} is not a query parameter of this route, which takes {known}")


def _query_names(dependant: Dependant) -> Iterator[str]:
    yield from (each.alias for each in dependant.query_params)
    for below in dependant.dependencies:
        yield from _query_names(below)
