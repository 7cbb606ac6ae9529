"""The Vercel AI SDK's messages. It has no provider of its own, so what each one needs travels in `providerOptions`."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from hitherto.context.render import joined_text, paired, readable, results_and_rest
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Source, Text

Block = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> dict[str, Any]:
    head: list[Block] = [{"role": "system", "content": system}] if system else []
    messages: list[Block] = []
    ends: list[Block] = []
    names: dict[str, str] = {}
    for turn in paired(turns):
        if turn.role == "assistant":
            names = {part.id: part.name for part in turn.parts if isinstance(part, Call)}
            messages.append({"role": "assistant", "content": list(_reply(_readable(turn.parts)))})
            continue
        results, rest = results_and_rest(turn.parts)
        messages += [{"role": "tool", "content": [_result(r, names[r.call_id]) for r in results]}] if results else []
        messages += [{"role": "user", "content": [_block(part) for part in _readable(rest)]}] if rest else []
        ends.append(messages[-1])
    # Anthropic's cache breakpoints: the system text, and the ends of the last two requests. Others ignore them.
    for message in [*head, *ends[-2:]]:
        message["providerOptions"] = {"anthropic": {"cacheControl": {"type": "ephemeral"}}}
    return {"instructions": head, "messages": messages}


def _readable(parts: Sequence[Part]) -> list[Part]:
    """Like `readable`, but first restores the original Vercel part of a file that was converted when read."""
    return readable(
        (
            Other(part.label, Source("vercel", part.source.blocks[0]))
            if isinstance(part, Other) and part.source and part.source.blocks
            else part
            for part in parts
        ),
        "vercel",
    )


def _own(part: Part) -> Block:
    return dict(part.source.item) if part.source and part.source.protocol == "vercel" else {}


def _options(part: Part, *dropped: str) -> Block:
    """Without the caller's cache marks, since Anthropic takes only four."""
    given = _own(part).get("providerOptions")
    kept = {
        provider: {name: value for name, value in options.items() if name not in ("cacheControl", *dropped)}
        for provider, options in (given.items() if isinstance(given, Mapping) else ())
        if isinstance(options, Mapping)
    }
    return {"providerOptions": kept} if any(kept.values()) else {}


def _reply(parts: Sequence[Part]) -> Iterator[Block]:
    # OpenAI is sent an item's id in place of its text, and refuses an id that comes without the reasoning before it.
    keeps_ids = any(isinstance(part, Reasoning) and _own(part) for part in parts) and all(
        part.text == _own(part).get("text", part.text) for part in parts if isinstance(part, Text)
    )
    for part in parts:
        options = _options(part) if keeps_ids else _options(part, "itemId")
        match part:
            case Text():
                yield {"type": "text", "text": part.text} | options
            case Call():
                call = {"toolCallId": part.id, "toolName": part.name, "input": json.loads(part.arguments)}
                yield {"type": "tool-call", **call, **options}
            case Reasoning() if _own(part) and options == _options(part):
                yield {"type": "reasoning", "text": _own(part)["text"]} | options
            case Other():
                yield _own(part)


def _result(result: Result, name: str) -> Block:
    parts = _readable(result.parts)
    if result.is_error or all(isinstance(part, Text) for part in parts):
        output: Block = {"type": "error-text" if result.is_error else "text", "value": joined_text(parts) or "Failed."}
    else:
        output = {"type": "content", "value": [_block(part, in_result=True) for part in parts]}
    return {"type": "tool-result", "toolCallId": result.call_id, "toolName": name, "output": output} | _options(result)


def _block(part: Part, *, in_result: bool = False) -> Block:
    if isinstance(part, Other):
        return {name: value for name, value in _own(part).items() if name != "providerOptions"} | _options(part)
    if not isinstance(part, Image):
        return {"type": "text", "text": joined_text([part])}
    if part.url.startswith("data:"):
        media_type, _, data = part.url.removeprefix("data:").partition(";base64,")
        return {"type": "file", "mediaType": media_type, "data": {"type": "data", "data": data}} | _options(part)
    # The SDK's tagged form of a link holds a URL object, which JSON cannot.
    link = {"type": "image-url", "url": part.url} if in_result else {"type": "file", "data": part.url}
    return link | {"mediaType": _own(part).get("mediaType", "image")} | _options(part)
