"""Reads a model's reply from the body of its response, whether that is JSON or a stream of events."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx2

from hitherto.log import messages as log_messages
from hitherto.proxy.protocols import Json, Protocol

_LAST_EVENT = re.compile(rb"\n(data: ?\[DONE]|event: ?(message_stop|response\.(completed|incomplete|failed)))")
_LONGEST_MARK = 40
_SENT_WHOLE = ("role", "id", "type", "name", "format")
"""Fields that some servers repeat in every delta."""


@dataclass(frozen=True)
class Reply:
    messages: list[Json]
    usage: object = None
    response_id: str | None = None
    """What a later Responses request may name in place of its history."""
    is_complete: bool = True


class Body:
    """Collects a response's bytes as they pass. Nothing is parsed until the end, so that it delays none of them."""

    def __init__(self, protocol: Protocol, content_type: str) -> None:
        self._protocol = protocol
        self._is_stream = content_type.lower().startswith("text/event-stream")
        self._bytes = bytearray()
        self._in_last_event = False

    def take(self, chunk: bytes) -> bool:
        """Returns whether the chunk ends a stream's last event, after which a client may hang up and ask again."""
        start = max(len(self._bytes) - _LONGEST_MARK, 0)
        self._bytes += chunk
        self._in_last_event = self._in_last_event or bool(self._is_stream and _LAST_EVENT.search(self._bytes, start))
        return self._in_last_event and self._bytes.endswith((b"\n\n", b"\r\n\r\n"))

    def reply(self) -> Reply:
        if self._is_stream:
            return _STREAMS[self._protocol](_events(bytes(self._bytes)))
        return _whole(self._protocol, json.loads(self._bytes)) if self._bytes else Reply([])


def _whole(protocol: Protocol, body: Json) -> Reply:
    if protocol == "responses":
        return Reply(body.get("output") or [], body.get("usage"), body.get("id"))
    return Reply([body] if body.get("role") else log_messages.of_reply(body) or [], body.get("usage"))


def _events(content: bytes) -> Iterator[Json]:
    headers = {"content-type": "text/event-stream"}
    response = httpx2.Response(200, headers=headers, content=content, request=httpx2.Request("POST", "/"))
    for event in httpx2.EventSource(response, max_event_size=None):
        with suppress(ValueError):  # The closing [DONE], or an event that was cut off.
            if isinstance(data := json.loads(event.data), dict):
                yield data


def _cut_off(texts: Iterable[str], usage: object = None) -> Reply:
    """A reply whose stream broke off. Only its text is kept: a client cannot have run its tool calls."""
    text = "".join(texts)
    return Reply([{"role": "assistant", "content": text}] if text.strip() else [], usage, is_complete=False)


def _chat(events: Iterable[Json]) -> Reply:
    message: Json = {"role": "assistant", "content": None}
    usage, is_complete = None, False
    for event in events:
        usage = event.get("usage") or usage
        for choice in event.get("choices") or ():
            if not choice.get("index"):
                _merge(message, choice.get("delta") or {})
                is_complete = is_complete or choice.get("finish_reason") not in (None, "", "error")
    if not is_complete:
        return _cut_off([message["content"]] if isinstance(message["content"], str) else [], usage)
    return Reply([message], usage)


def _merge(whole: Json, delta: Json) -> None:
    for key, value in delta.items():
        held = whole.get(key)
        if isinstance(value, dict):
            whole[key] = held = held if isinstance(held, dict) else {}
            _merge(held, value)
        elif isinstance(value, list):
            whole[key] = held = held if isinstance(held, list) else []
            for item in value:
                if earlier := next((each for each in reversed(held) if _continues(item, each)), None):
                    _merge(earlier, item)
                else:
                    held.append(item)
        elif isinstance(value, str) and isinstance(held, str):
            whole[key] = (held or value) if key in _SENT_WHOLE else held + value
        elif value is not None:
            whole[key] = value


def _continues(item: Any, earlier: Any) -> bool:
    """Whether a list's item in a delta is more of an earlier one. Some servers give all their calls one index."""
    if not isinstance(item, dict) or not isinstance(earlier, dict) or not item.keys() & {"index", "function"}:
        return False
    is_alike = all(item[key] == earlier[key] for key in ("id", "type") if item.get(key) and earlier.get(key))
    return is_alike and item.get("index") == earlier.get("index")


def _responses(events: Iterable[Json]) -> Reply:
    texts: list[str] = []
    items: list[Json] = []
    for event in events:
        match event:
            case {"type": "response.output_text.delta", "delta": str(text)}:
                texts.append(text)
            case {"type": "response.output_item.done", "item": dict(item)}:
                items.append(item)
            case {"type": "response.completed" | "response.incomplete", "response": dict(response)}:
                return _whole("responses", response | {"output": response.get("output") or items})
    return _cut_off(texts)


def _anthropic(events: Iterable[Json]) -> Reply:
    message: Json = {"role": "assistant"}
    usage: Json = {}
    blocks: dict[int, Json] = {}
    for event in events:
        match event:
            case {"type": "message_start", "message": dict(start)}:
                message, usage = message | start, start.get("usage") or {}
                blocks = dict(enumerate(start.get("content") or ()))
            case {"type": "content_block_start", "index": index, "content_block": dict(block)}:
                blocks[index] = block
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                blocks[index]["citations"] = [*(blocks[index].get("citations") or ()), citation]
            case {"type": "content_block_delta", "index": index, "delta": dict(delta)}:
                _merge(blocks[index], delta)
            case {"type": "message_delta", "delta": dict(delta)}:
                message |= delta
                usage |= {key: count for key, count in (event.get("usage") or {}).items() if count is not None}
    if not message.get("stop_reason"):
        return _cut_off((block.get("text", "") for block in blocks.values()), usage or None)
    for block in blocks.values():
        with suppress(ValueError):  # A call with no arguments, or one that ran into `max_tokens`.
            block["input"] = json.loads(block.pop("partial_json", ""))
    return Reply([message | {"content": list(blocks.values()), "usage": usage}], usage or None)


_STREAMS = {"openai": _chat, "responses": _responses, "anthropic": _anthropic}
