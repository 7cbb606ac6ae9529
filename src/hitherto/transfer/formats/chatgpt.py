"""ChatGPT's export: a list of conversations, each a tree of messages."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from hitherto.errors import InvalidInput
from hitherto.transfer import findings as found
from hitherto.transfer.files import File
from hitherto.transfer.findings import Finding, Message, Note, Omitted, Record, record, string

DO_NOT_REMEMBER = "a conversation marked as not to be remembered"
HIDDEN = "hidden by ChatGPT"
MEDIA = "an image, recording or file that the export only points to"

_TEXT_FIELDS = ("title", "url", "text", "result", "summary")


def recognises(conversation: Record) -> bool:
    return isinstance(conversation.get("mapping"), dict)


def read(file: File) -> Iterator[Finding]:
    return found.read_records(file.documents(), _read, title="title")


def _read(line: int, conversation: Record) -> Iterator[Finding]:
    if conversation.get("is_do_not_remember"):
        yield Omitted(line, DO_NOT_REMEMBER)
        return
    if not recognises(conversation):
        raise InvalidInput("this conversation has no `mapping` of messages")
    nodes = {id_: record(node) for id_, node in conversation["mapping"].items()}
    messages = {id_: record(node["message"]) for id_, node in nodes.items() if node.get("message")}
    parents = {id_: string(node.get("parent")) for id_, node in nodes.items()}
    path = found.path_to(parents, _leaf(conversation, parents, messages))
    id_ = string(conversation.get("conversation_id")) or string(conversation.get("id")) or found.digest(path[:3])
    at = conversation.get("create_time")
    reader = _Reader()
    for node in path:
        if message := messages.pop(node, None):
            at = message.get("create_time") or at
            yield from _custom_instructions(line, record(message.get("content")), at)
            yield from found.with_keys(line, found.thread_name("chatgpt", id_), node, at, reader.read(node, message))
    yield from [Omitted(line, found.ABANDONED)] * len(messages)


def _leaf(conversation: Record, parents: dict[str, str], messages: dict[str, Record]) -> str:
    """The current branch's last message, or else the newest that has no reply."""
    if (current := string(conversation.get("current_node"))) in parents:
        return current
    answered = set(parents.values())
    times = {id_: at for id_, each in messages.items() if isinstance(at := each.get("create_time"), int | float)}
    return max((id_ for id_ in parents if id_ not in answered), key=lambda id_: times.get(id_, 0), default="")


def _custom_instructions(line: int, content: Record, at: object) -> Iterator[Note]:
    """Every conversation repeats them, so they are stored once, as notes. They do not become rules."""
    if content.get("content_type") == "user_editable_context":
        for field, label in (("user_profile", "About me"), ("user_instructions", "How I like replies")):
            # The user's words come fenced, after a preamble of OpenAI's.
            preamble, _, fenced = string(content.get(field)).partition("```")
            if text := (fenced.rpartition("```")[0] or fenced or preamble).strip():
                yield Note(line, f"{label}: {text}", "user", found.parse_time(at), {"source": "ChatGPT"})


@dataclass
class _Reader:
    call_id: str = ""
    """A tool's message does not say which call it answers: it is the last one."""

    def read(self, id_: str, message: Record) -> list[Message | str]:
        role, content = record(message.get("author")).get("role"), record(message.get("content"))
        if content.get("content_type") in ("thoughts", "reasoning_recap"):
            return [found.REASONING]
        text, left_out = _text(content)
        if role == "system":
            return [found.SYSTEM if text else found.BOOKKEEPING]
        if role == "tool":
            return [found.tool_result(self.call_id or id_, text), *left_out] if text else [*left_out]
        if record(message.get("metadata")).get("is_visually_hidden_from_conversation"):
            return [HIDDEN]
        if not text or role not in ("user", "assistant"):
            return [found.UNKNOWN] if text else [*left_out]
        if role == "assistant" and (tool := string(message.get("recipient"))) not in ("", "all"):
            self.call_id = id_
            return [found.tool_call(id_, tool, _arguments(text)), *left_out]
        is_quoted = role == "user" and content.get("content_type") not in ("text", "multimodal_text", None)
        return [found.external_message(text) if is_quoted else found.chat_message(role, text), *left_out]


def _text(content: Record) -> tuple[str, list[str]]:
    """The content's text, and a reason for each part that is left out."""
    parts = content.get("parts")
    if not isinstance(parts, list):
        parts = [string(content.get(field)) for field in _TEXT_FIELDS]
    texts = [string(part.get("text")) if isinstance(part, dict) else string(part) for part in parts]
    pointers = [MEDIA for part, text in zip(parts, texts, strict=True) if isinstance(part, dict) and not text]
    return "\n".join(text for text in texts if text.strip()), pointers


def _arguments(text: str) -> object:
    """Some tools take JSON, and others code or prose."""
    with suppress(ValueError, RecursionError):
        if isinstance(arguments := json.loads(text), dict):
            return arguments
    return text
