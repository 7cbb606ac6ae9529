"""Anthropic Messages."""

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hitherto.context.render import as_input, paired, readable
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text

Block = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> dict[str, Any]:
    turns = paired(turns)
    calls = _call_fields([part for turn in turns for part in turn.parts])
    messages: list[Block] = [{"role": turn.role, "content": list(_blocks(turn.parts, calls))} for turn in turns]
    head: list[Block] = [{"type": "text", "text": system}] if system else []
    # The system text, the end of the previous request, and the end of this one.
    for blocks in [head, *(message["content"] for message in messages[-3::2])]:
        if blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    return {"system": head or "", "messages": messages}


def _call_fields(parts: Sequence[Part]) -> dict[str, Block]:
    """By call: the toolset that it belongs to, and the server's code that made it, if that is in the prompt too."""
    steps = [part.source.item.get("id") for part in parts if isinstance(part, Other) and part.source]
    fields: dict[str, Block] = {}
    for call in parts:
        if isinstance(call, Call) and call.source and call.source.protocol == "anthropic":
            fields[call.id] = own = as_input({name: call.source.item.get(name) for name in ("toolset_name", "caller")})
            if not isinstance(caller := own.get("caller"), dict) or caller.get("tool_id", "") not in steps:
                own.pop("caller", None)
    return fields


def _blocks(parts: Iterable[Part], calls: dict[str, Block]) -> Iterator[Block]:
    for part in readable(parts, "anthropic"):
        match part:
            case Text():
                yield {"type": "text", "text": part.text}
            case Image():
                yield {"type": "image", "source": _image_source(part.url)}
            case Call():
                use = {"type": "tool_use", "id": part.id, "name": part.name, "input": json.loads(part.arguments)}
                yield use | calls.get(part.id, {})
            case Result():
                block = {"type": "tool_result", "tool_use_id": part.call_id, "content": list(_blocks(part.parts, {}))}
                yield (
                    block
                    | as_input(calls.get(part.call_id, {}), "caller")
                    | ({"is_error": True} if part.is_error else {})
                )
            case Reasoning() if part.source.protocol == "anthropic":
                # Without its signature, as other servers of this protocol write it, it would be refused.
                if part.source.item.get("signature") or part.source.item.get("data"):
                    yield as_input(part.source.item, "cache_control")
            case Other() if part.source:
                yield as_input(part.source.item, "cache_control")


def _image_source(url: str) -> Block:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data}
