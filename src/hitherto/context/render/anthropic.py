"""Anthropic Messages."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hitherto.context.render import readable
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text

Block = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> dict[str, Any]:
    messages: list[Block] = [{"role": turn.role, "content": list(_blocks(turn.parts))} for turn in turns]
    head: list[Block] = [{"type": "text", "text": system}] if system else []
    # The system text, the end of the previous request, and the end of this one.
    for blocks in [head, *(message["content"] for message in messages[-3::2])]:
        if blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    return {"system": head or "", "messages": messages}


def _blocks(parts: Iterable[Part]) -> Iterator[Block]:
    for part in readable(parts, "anthropic"):
        match part:
            case Text():
                yield {"type": "text", "text": part.text}
            case Image():
                yield {"type": "image", "source": _image_source(part.url)}
            case Call():
                yield {"type": "tool_use", "id": part.id, "name": part.name, "input": json.loads(part.arguments)}
            case Result():
                block = {"type": "tool_result", "tool_use_id": part.call_id, "content": list(_blocks(part.parts))}
                yield block | ({"is_error": True} if part.is_error else {})
            case Reasoning() if part.source.protocol == "anthropic":
                # Without its signature, as other servers of this protocol write it, it would be refused.
                if part.source.item.get("signature") or part.source.item.get("data"):
                    yield dict(part.source.item)
            case Other() if part.source:
                yield {key: value for key, value in part.source.item.items() if key != "cache_control"}


def _image_source(url: str) -> Block:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data}
