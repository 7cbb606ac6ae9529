"""LangChain's messages as messages for the log, and a context as LangChain's messages."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage, convert_to_messages, convert_to_openai_messages

from hitherto.api.context import Context
from hitherto.api.history import contents
from hitherto.context.render import openai
from hitherto.context.turns import Turn
from hitherto.log.parts import Call, Other, Part, Reasoning, Result, Source, Text
from hitherto.models.usage import Usage
from hitherto.values import plain

Item = dict[str, Any]

MARKS = "hitherto"
"""The key in a memory tool's artifact that holds the metadata to log its result with."""


class Message:
    """A message of the graph's state, which is converted only if the thread may not hold it."""

    def __init__(self, original: AnyMessage) -> None:
        self.id, self.original = original.id, original

    @cached_property
    def items(self) -> list[Item]:
        return _items(self.original)


def _items(message: AnyMessage) -> list[Item]:
    """What the log takes for a message: any Responses reasoning items, then the message itself."""
    if not isinstance(message, AIMessage):
        content = message.content if isinstance(message.content, str) else [_storable(b) for b in message.content]
        items = convert_to_openai_messages([message.model_copy(update={"content": content})])
        if isinstance(message, ToolMessage):
            marks = message.artifact.get(MARKS) if isinstance(message.artifact, dict) else None
            items[0] |= {"recall": False, "metadata": marks} if isinstance(marks, dict) else {}
            items[0] |= {"is_error": True} if message.status == "error" else {}
        return cast(list[Item], plain(items, "the message"))
    thinking = _blocks(message, "thinking", "redacted_thinking")
    text = str(message.text)
    item: Item = {"role": "assistant", "content": [*thinking, {"type": "text", "text": text}] if thinking else text}
    calls = [(call, json.dumps(call["args"], ensure_ascii=False)) for call in message.tool_calls]
    if made := [*calls, *((call, call["args"] or "") for call in message.invalid_tool_calls)]:
        item["tool_calls"] = [
            {"id": call["id"], "type": "function", "function": {"name": call["name"], "arguments": arguments}}
            for call, arguments in made
        ]
    extra = message.additional_kwargs
    item |= {key: extra[key] for key in ("reasoning_content", "refusal") if extra.get(key) is not None}
    return cast(list[Item], plain([*_blocks(message, "reasoning"), item], "the message"))


def _storable(block: str | Item) -> str | Item:
    """A standard block that Chat Completions lacks, such as a video or a linked file, in the Responses API's terms."""
    match block:
        case {"type": "text-plain", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image", "file_id": file_id}:
            return {"type": "input_image", "file_id": file_id}
        case {"type": "audio" | "file" | "text-plain" | "video", "url": url}:
            return {"type": "input_file", "file_url": url}
        case {"type": "audio" | "text-plain" | "video", "file_id": file_id}:
            return {"type": "input_file", "file_id": file_id}
        case {"type": "text-plain" | "video", "base64": data, "mime_type": media_type}:
            return {"type": "input_file", "file_data": f"data:{media_type};base64,{data}"}
    return block


def _blocks(message: AnyMessage, *kinds: str) -> list[Item]:
    """Those of the given kinds, or all of them."""
    content = [] if isinstance(message.content, str) else message.content
    return [block for block in content if isinstance(block, dict) and (not kinds or block.get("type") in kinds)]


def usage_of(message: AnyMessage) -> Usage | None:
    if not isinstance(message, AIMessage) or not (used := message.usage_metadata):
        return None
    cached = used.get("input_token_details", {}).get("cache_read") or 0
    return Usage(used["input_tokens"], cached, used["output_tokens"])


def render(context: Context, originals: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The context as messages. One that called tools goes back as it came, since providers sign those."""
    system, given = contents(context)
    callers = {m.tool_calls[0]["id"]: m for m in originals if isinstance(m, AIMessage) and m.tool_calls}
    replies = (turn for turn in given if turn.role == "assistant")
    failed = {p.call_id for turn in given for p in turn.parts if isinstance(p, Result) and p.is_error}
    blocks = [b for m in originals if not isinstance(m, AIMessage) for b in _blocks(m)]
    turns = [replace(turn, parts=[_restored(part, blocks) for part in turn.parts]) for turn in given]
    messages = cast(list[AnyMessage], convert_to_messages(openai.render(system, turns)))
    for position, message in enumerate(messages):
        if isinstance(message, ToolMessage) and message.tool_call_id in failed:
            message.status = "error"
        elif isinstance(message, AIMessage):
            turn, original = next(replies), message.tool_calls and callers.get(message.tool_calls[0]["id"])
            if original and _is_whole(turn, original):
                messages[position] = original
            elif original:  # It was clipped. Gemini still needs the calls' signatures.
                signed = {key: value for key, value in original.additional_kwargs.items() if "signature" in key}
                message.additional_kwargs |= signed
    return messages


def _restored(part: Part, blocks: Sequence[Item]) -> Part:
    """A file that is among `blocks` goes as it came, whichever provider's form it has."""
    if isinstance(part, Call):
        return replace(part, source=None)  # LangChain takes only function calls, and none of their other fields.
    if isinstance(part, Result):
        return replace(part, parts=tuple(_restored(each, blocks) for each in part.parts))
    if isinstance(part, Other) and part.source:
        for block in blocks:
            if _storable(block) == part.source.item:
                return replace(part, source=Source("openai", block))
    return part


def _is_whole(turn: Turn, original: AIMessage) -> bool:
    """Whether the context holds all of the message, and so has paid for it."""
    calls = [(p.id, p.name, json.loads(p.arguments)) for p in turn.parts if isinstance(p, Call)]
    text = "".join(part.text for part in turn.parts if isinstance(part, Text))
    reasoned = _blocks(original, "thinking", "redacted_thinking", "reasoning")
    return (
        calls == [(call["id"], call["name"], call["args"]) for call in original.tool_calls]
        and text.strip() == original.text.strip()
        and (not reasoned or any(isinstance(part, Reasoning) for part in turn.parts))
    )
