"""A context as LangChain's messages."""

import json
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

from langchain_core.messages import AIMessage, AnyMessage, ToolMessage, convert_to_messages

from hitherto.api.context import Context
from hitherto.api.history import contents
from hitherto.context.render import openai
from hitherto.context.turns import Turn
from hitherto.log.langchain import Item, blocks_of, items_of, storable_block
from hitherto.log.parts import Call, Other, Part, Reasoning, Result, Source, Text


class Message:
    """A message of the graph's state, which is converted only if the thread may not hold it."""

    def __init__(self, original: AnyMessage) -> None:
        self.id, self.original = original.id, original

    @cached_property
    def items(self) -> list[Item]:
        return items_of(self.original)


def render(context: Context, originals: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The context as messages. One that called tools goes back as it came, since providers sign those."""
    system, given = contents(context)
    callers = {m.tool_calls[0]["id"]: m for m in originals if isinstance(m, AIMessage) and m.tool_calls}
    replies = (turn for turn in given if turn.role == "assistant")
    failed = {p.call_id for turn in given for p in turn.parts if isinstance(p, Result) and p.is_error}
    blocks = [b for m in originals if not isinstance(m, AIMessage) for b in blocks_of(m)]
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
            if storable_block(block) == part.source.item:
                return replace(part, source=Source("openai", block))
    return part


def _is_whole(turn: Turn, original: AIMessage) -> bool:
    """Whether the context holds all of the message, and so has paid for it."""
    calls = [(p.id, p.name, json.loads(p.arguments)) for p in turn.parts if isinstance(p, Call)]
    text = "".join(part.text for part in turn.parts if isinstance(part, Text))
    reasoned = blocks_of(original, "thinking", "redacted_thinking", "reasoning")
    return (
        calls == [(call["id"], call["name"], call["args"]) for call in original.tool_calls]
        and text.strip() == original.text.strip()
        and (not reasoned or any(isinstance(part, Reasoning) for part in turn.parts))
    )
