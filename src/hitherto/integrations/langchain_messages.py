"""Keeps a thread in step with a graph's messages, and turns a context back into such messages."""

import json
from collections.abc import Sequence
from typing import Any, cast

from langchain_core.messages import (
    AIMessage,
    AnyMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)

from hitherto.context.prompt import Context
from hitherto.context.turns import Turn
from hitherto.integrations.history import History
from hitherto.log import Entry, entries, intake, threads
from hitherto.log.parts import Call, Reasoning, Result, Text
from hitherto.models.usage import Usage
from hitherto.store import Tx
from hitherto.store.schema.log import entries as log
from hitherto.values import plain

Item = dict[str, Any]

MARKS = "hitherto"
"""The key in a memory tool's artifact that holds the metadata to log its result with."""


def catch_up(history: History, state: Sequence[AnyMessage]) -> None:
    """Log the messages after the last one that the thread holds.

    If the thread went on differently from there, the graph has edited or forked it, and the old branch is
    withdrawn. Each entry names the message before it, so that another invocation's are not taken for one.
    """
    messages = [message for message in state if not isinstance(message, SystemMessage)]
    with history.view.space.read() as tx:
        thread_id = threads.find(tx, history.name)
        start, anchor = _last_logged(tx, thread_id, messages)
        branch = _following(history.find(tx, log.c.id > anchor.id), messages[start - 1].id) if anchor else []
        if not anchor:
            start = _replayed(tx, thread_id, history.name, messages)
        new = []
        for position, message in enumerate(messages[start:], start):
            # A branch that the graph returns to is logged afresh. What the operator rewound stays withdrawn.
            key = _free_key(tx, thread_id, message) if branch else _key(message)
            link = {"langchain": {"id": message.id, "after": messages[position - 1].id if position else None}}
            items = _items(message)
            new += [
                item | {"key": f"{key}/{n}" if n else key, "metadata": item.get("metadata", {}) | link}
                for n, item in zip(reversed(range(len(items))), items, strict=True)
            ]
    if branch:
        with history.conversation._fenced() as (tx, _):
            history.withdraw(tx, branch)
    if new:
        history.conversation.add(new, usage=_usage(messages[-1]))


def _key(message: AnyMessage) -> str:
    """An edit keeps a message's id, so the key also holds what it says."""
    return f"{message.id}:{intake.digest_of(_items(message)[-1])}"


def _logged(tx: Tx, thread_id: int, key: str) -> list[Entry]:
    """The entries of a message: one for each time that the graph came back to its branch."""
    found: list[Entry] = []
    while True:
        same_key = entries.find(tx, log.c.key == (f"{key}+{len(found)}" if found else key), payloads=False)
        if not (here := [entry for entry in same_key if entry.thread_id == thread_id]):
            return found
        found += here


def _free_key(tx: Tx, thread_id: int, message: AnyMessage) -> str:
    key = _key(message)
    return f"{key}+{times}" if (times := len(_logged(tx, thread_id, key))) else key


def _last_logged(tx: Tx, thread_id: int, messages: Sequence[AnyMessage]) -> tuple[int, Entry | None]:
    for count in range(len(messages), 0, -1):
        found = _logged(tx, thread_id, _key(messages[count - 1]))
        if found and not found[-1].withdrawn:
            return count, found[-1]
    return 0, None


def _following(later: Sequence[Entry], message_id: str | None) -> list[Entry]:
    branch, ids = [], {message_id}
    for entry in later:
        link = entry.metadata.get("langchain")
        if isinstance(link, dict) and link.get("after") in ids:
            branch.append(entry)
            ids.add(link.get("id"))
    return branch


def _replayed(tx: Tx, thread_id: int, thread: str, messages: Sequence[AnyMessage]) -> int:
    """How many messages repeat the thread. A caller that resends its history as dicts gets new ids each time."""
    drafts = intake.drafts([_items(message)[-1] for message in messages], now=tx.now, authority="operator")
    return max(len(messages) - len(intake.unseen(tx, thread_id, thread, drafts, tx.now)), 0)


def _items(message: AnyMessage) -> list[Item]:
    """What the log takes for a message: any Responses reasoning items, then the message itself."""
    if not isinstance(message, AIMessage):
        items = convert_to_openai_messages([message])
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
    item |= {key: value for key in ("reasoning_content", "refusal") if (value := message.additional_kwargs.get(key))}
    return cast(list[Item], plain([*_blocks(message, "reasoning"), item], "the message"))


def _blocks(message: AIMessage, *kinds: str) -> list[Item]:
    return [block for block in message.content if isinstance(block, dict) and block.get("type") in kinds]


def _usage(message: AnyMessage) -> Usage | None:
    if not isinstance(message, AIMessage) or not (used := message.usage_metadata):
        return None
    cached = used.get("input_token_details", {}).get("cache_read") or 0
    return Usage(used["input_tokens"], cached, used["output_tokens"])


def render(context: Context, originals: Sequence[AnyMessage]) -> list[AnyMessage]:
    """The context as messages. One that called tools goes back as it came, since providers sign those."""
    callers = {m.tool_calls[0]["id"]: m for m in originals if isinstance(m, AIMessage) and m.tool_calls}
    replies = (turn for turn in context._turns if turn.role == "assistant")
    failed = {p.call_id for turn in context._turns for p in turn.parts if isinstance(p, Result) and p.is_error}
    messages = cast(list[AnyMessage], convert_to_messages(context.to_openai()))
    for position, message in enumerate(messages):
        if isinstance(message, ToolMessage) and message.tool_call_id in failed:
            message.status = "error"
        elif isinstance(message, AIMessage):
            turn, original = next(replies), message.tool_calls and callers.get(message.tool_calls[0]["id"])
            if original and _is_whole(turn, original):
                messages[position] = original
    return messages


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
