"""Takes the conversation out of a request to a model, and puts a prompt in its place."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from hitherto.api.context import Context
from hitherto.errors import InvalidInput
from hitherto.log import messages as log_messages
from hitherto.log.parts import Text
from hitherto.values import MAX_DEPTH, glimpse

Json = dict[str, Any]
Protocol = Literal["openai", "responses", "anthropic"]

PATHS: dict[str, Protocol] = {"chat/completions": "openai", "responses": "responses", "messages": "anthropic"}


@dataclass(frozen=True)
class Request:
    protocol: Protocol
    body: Json
    messages: list[Any]
    """The client's history, after its system text if that came in a field of its own."""
    prefill: list[Json] = field(default_factory=list)
    """The start of the reply, if the client wrote one for the model to continue. It is sent on, and not logged."""
    previous_response: str | None = None

    @property
    def tools(self) -> Any:
        return self.body.get("tools") or self.body.get("functions")


def read(protocol: Protocol, content: bytes) -> Request:
    body = _parsed(content)
    name = "input" if protocol == "responses" else "messages"
    messages = body.get(name)
    if protocol == "responses":
        for option in filter(body.get, ("conversation", "background")):
            raise InvalidInput(f"memory cannot follow a request that sets {option!r}: the provider keeps its reply")
        messages = [{"role": "user", "content": messages}] if isinstance(messages, str) else messages
    if protocol == "responses" and not messages and body.get("prompt"):
        return Request(protocol, body, [])
    if not isinstance(messages, list) or not messages:
        raise InvalidInput(f"{name!r} must be a list of at least one message, not {glimpse(messages)}")
    if not isinstance(previous := body.get("previous_response_id"), str | None):
        raise InvalidInput(f"'previous_response_id' must be text, not {glimpse(previous)}")
    messages = [_without_cache_marks(_with_one_role(message)) for message in messages]
    prefill = [messages.pop()] if len(messages) > 1 and _is_prefill(messages[-1]) else []
    if protocol != "openai" and (system := body.get("system" if protocol == "anthropic" else "instructions")):
        messages.insert(0, {"role": "system", "content": system})
    return Request(protocol, body, messages, prefill, previous if protocol == "responses" else None)


def write(request: Request, context: Context) -> bytes:
    """The client's request, with `context` for its conversation. Every other field is as the client set it."""
    body = dict(request.body)
    if request.protocol == "openai":
        body["messages"] = context.to_openai() + request.prefill
    elif request.protocol == "responses":
        body.pop("previous_response_id", None)
        body["input"] = items = context.to_responses() + request.prefill
        if body.get("instructions") and items[0].get("role") == "system":
            body["instructions"] = items.pop(0)["content"]
    else:
        # A request may have four cache marks, and the prompt brings three, of which the first covers the tools.
        prompt = context.to_anthropic()
        if ttl := next((mark["ttl"] for mark in _cache_marks(body) if "ttl" in mark), None):
            for mark in _cache_marks(prompt):
                mark["ttl"] = ttl
        body = _unmarked(body) | prompt
        body["messages"] += request.prefill
        if isinstance(body.get("tools"), list):
            body["tools"] = list(map(_unmarked, body["tools"]))
        if not body["system"]:
            del body["system"]
    return json.dumps(body).encode()


def _parsed(content: bytes) -> Json:
    try:
        body = json.loads(content)
    except ValueError as error:
        raise InvalidInput(f"the body is not UTF-8 JSON: {error}") from error
    except RecursionError as error:
        raise InvalidInput(f"the body is nested more than {MAX_DEPTH} levels deep") from error
    if not isinstance(body, dict):
        raise InvalidInput(f"the body must be a JSON object, not {glimpse(body)}")
    return body


def _is_prefill(message: Any) -> bool:
    if not isinstance(message, dict) or message.get("role") != "assistant":
        return False
    return all(isinstance(part, Text) for part in log_messages.read(message)[1])


def _cache_marks(value: Any) -> Iterator[Json]:
    """Those of an Anthropic request, or of any part of one."""
    if isinstance(value, dict):
        if isinstance(mark := value.get("cache_control"), dict):
            yield mark
        value = [value.get(key) for key in ("tools", "system", "messages", "content")]
    for item in value if isinstance(value, list) else ():
        yield from _cache_marks(item)


def _with_one_role(message: Any) -> Any:
    """Some servers repeat the role in every chunk of a stream, and OpenAI's SDK joins them all."""
    is_joined = isinstance(message, dict) and re.fullmatch(r"(assistant){2,}", str(message.get("role")))
    return message | {"role": "assistant"} if is_joined else message


def _without_cache_marks(message: Any) -> Any:
    """Clients move their marks along from one request to the next, which does not change a message."""
    if isinstance(message, dict) and isinstance(message.get("content"), list):
        return message | {"content": list(map(_unmarked, message["content"]))}
    return message


def _unmarked(value: Any) -> Any:
    if isinstance(value, dict) and "cache_control" in value:
        return {key: item for key, item in value.items() if key != "cache_control"}
    return value
