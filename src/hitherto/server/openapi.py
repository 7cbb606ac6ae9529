"""The OpenAPI document, tidied so that a client generated from it reads well."""

import json
import re
from importlib.metadata import version
from typing import Any

from fastapi import FastAPI
from fastapi.openapi.utils import get_openapi

from hitherto.server.problems import Problem

_ABOUT = """A route is named for its Python call, and its JSON body holds that call's arguments. `x-role` is the least \
role that may call it. A request can be retried with the same Idempotency-Key, unless its `x-retry` is false. Times \
are ISO 8601, durations are seconds, and ids count within a space. Later releases may add fields, and values of \
`kind`, `status` and `error.type`."""


def document(app: FastAPI) -> dict[str, Any]:
    summary = "Memory for long-lived LLM agents."
    made = get_openapi(
        title="hitherto", version=version("hitherto"), summary=summary, description=_ABOUT, routes=app.routes
    )
    for name, schema in made["components"]["schemas"].items():
        # Pydantic calls a field optional if it has a default, yet an answer always holds it.
        is_answer = schema.get("additionalProperties") is not False and name != Problem.__name__
        if is_answer and "properties" in schema:
            schema["required"] = list(schema["properties"])
    renamed: dict[str, Any] = json.loads(re.sub(r"\bPage[_\[]([A-Za-z]+)[_\]]", _page_name, json.dumps(made)))
    return renamed


def _page_name(generic: re.Match[str]) -> str:
    return "NamePage" if generic[1] == "str" else f"{generic[1]}Page"
