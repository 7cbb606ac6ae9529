"""Anthropic Messages."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeGuard

from hitherto.context.render import as_input, paired, readable, resumed, steps_of
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text, flatten

Block = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> dict[str, Any]:
    turns = paired(resumed(turns, _is_paused))
    everything = [part for turn in turns for part in turn.parts]
    calls, citable = _call_fields(everything), Counter(p.label for p in flatten(everything) if _is_own(p))
    messages: list[Block] = [{"role": t.role, "content": list(_blocks(t.parts, calls, citable))} for t in turns]
    head: list[Block] = [{"type": "text", "text": system}] if system else []
    # Cache breakpoints: the system text, the end of the previous request, and the end of this one.
    for blocks in [head, *[message["content"] for message in messages if message["role"] == "user"][-2:]]:
        if blocks:
            blocks[-1]["cache_control"] = {"type": "ephemeral"}
    return {"system": head or "", "messages": messages}


def _is_own(part: Part) -> TypeGuard[Other]:
    return isinstance(part, Other) and part.source is not None and part.source.protocol == "anthropic"


def _is_paused(turn: Turn) -> bool:
    """A caller may log a reply's content alone. Then a last step without its result shows the pause."""
    return turn.is_paused or (_is_own(turn.parts[-1]) and bool(steps_of(turn.parts[-1:])))


def _own(part: Part) -> Block:
    source = part.source
    return as_input(source.item, "cache_control") if source and source.protocol == "anthropic" else {}


def _call_fields(parts: Sequence[Part]) -> dict[str, Block]:
    """By call: the toolset that it belongs to, and the server's code that made it, if that is in the prompt too."""
    steps = steps_of(parts)
    fields: dict[str, Block] = {}
    for call in parts:
        if isinstance(call, Call) and call.source and call.source.protocol == "anthropic":
            fields[call.id] = own = as_input({name: call.source.item.get(name) for name in ("toolset_name", "caller")})
            if not isinstance(caller := own.get("caller"), dict) or str(caller.get("tool_id")) not in steps:
                own.pop("caller", None)
    return fields


def _blocks(parts: Iterable[Part], calls: dict[str, Block], citable: Counter[str]) -> Iterator[Block]:
    for part in readable(parts, "anthropic"):
        own = _own(part)
        match part:
            case Text() if part.source and part.source.protocol == "anthropic" and part.source.blocks:
                yield from _cited(part.source.blocks, citable)
            case Text():
                yield {"type": "text", "text": part.text}
            case Image():
                yield own | {"type": "image", "source": _image_source(part.url)}
            case Call():
                use = {"type": "tool_use", "id": part.id, "name": part.name, "input": json.loads(part.arguments)}
                yield use | calls.get(part.id, {})
            case Result():
                content = list(_blocks(part.parts, {}, citable))
                block = {"type": "tool_result", "tool_use_id": part.call_id, "content": content}
                block |= as_input(calls.get(part.call_id, {}) | {"status": own.get("status")}, "caller")
                yield block | ({"is_error": True} if part.is_error else {})
            case Reasoning() if own.get("signature") or own.get("data"):
                yield own  # Without its signature, as other servers of this protocol write it, it would be refused.
            case Other():
                yield own


def _cited(blocks: Iterable[Mapping[str, Any]], citable: Counter[str]) -> list[Block]:
    """A cited text in its own blocks, less the citations of documents that the prompt no longer holds."""

    def is_in_prompt(citation: object) -> bool:
        return isinstance(citation, dict) and all(
            not isinstance(index := citation.get(f"{kind}_index"), int) or index < citable[kind]
            for kind in ("document", "search_result")
        )

    kept: list[Block] = []
    for block in blocks:
        given = block["citations"] if isinstance(block.get("citations"), list) else []
        # A reply's citation names its file, and a request's cannot.
        citations = [{k: v for k, v in each.items() if k != "file_id"} for each in given if is_in_prompt(each)]
        if block["text"].strip():
            kept.append({"type": "text", "text": block["text"]} | ({"citations": citations} if citations else {}))
        elif kept:  # A blank block is refused.
            kept[-1]["text"] += block["text"]
    return kept


def _image_source(url: str) -> Block:
    if not url.startswith("data:"):
        return {"type": "url", "url": url}
    media_type, _, data = url.removeprefix("data:").partition(";base64,")
    return {"type": "base64", "media_type": media_type, "data": data}
