"""OpenAI Chat Completions."""

from collections.abc import Iterator, Sequence
from typing import Any

from hitherto.context.render import as_input, joined_text, readable, results_and_rest
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Text

Message = dict[str, Any]


def render(system: str, turns: Sequence[Turn]) -> list[Message]:
    messages = [{"role": "system", "content": system}] if system else []
    for turn in turns:
        parts = readable(turn.parts, "openai")
        messages += [_assistant(parts)] if turn.role == "assistant" else _user(parts)
    return messages


def _assistant(parts: list[Part]) -> Message:
    message: Message = {"role": "assistant", "content": joined_text(parts) or None}
    for part in parts:
        if isinstance(part, Reasoning) and part.source.protocol == "openai":
            message |= part.source.item
        elif isinstance(part, Call):
            message.setdefault("tool_calls", []).append(_call(part))
    return message


def _call(call: Call) -> Message:
    own = call.source.item if call.source and call.source.protocol == "openai" else {}
    if isinstance(own.get("custom"), dict):
        return as_input(own, "index") | {"id": call.id, "type": "custom"}
    # Providers put signatures in fields of their own. `index` is left over from streaming.
    extra = as_input(own, "index") if isinstance(own.get("function"), dict) else {}
    return extra | {"id": call.id, "type": "function", "function": {"name": call.name, "arguments": call.arguments}}


def _user(parts: list[Part]) -> Iterator[Message]:
    results, rest = results_and_rest(parts)
    media: list[Part] = []
    for result in results:
        content = readable(result.parts, "openai")
        # A tool message holds text only, so its images follow in the user's message.
        media += [part for part in content if not isinstance(part, Text)]
        yield {"role": "tool", "tool_call_id": result.call_id, "content": joined_text(content) or "(see below)"}
    if rest := media + rest:
        only_text = all(isinstance(part, Text) for part in rest)
        yield {"role": "user", "content": joined_text(rest) if only_text else [_block(part) for part in rest]}


def _block(part: Part) -> Message:
    if isinstance(part, Image):
        detail = {"detail": part.detail} if part.detail in ("auto", "low", "high", "original") else {}
        return {"type": "image_url", "image_url": {"url": part.url, **detail}}
    if isinstance(part, Other) and part.source:
        return dict(part.source.item)
    return {"type": "text", "text": joined_text([part])}
