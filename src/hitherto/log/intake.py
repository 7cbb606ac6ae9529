"""Checks and parses what callers pass to `add` and `observe`, once, into drafts: entries without an id."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime

from hitherto import lazy
from hitherto.errors import InvalidInput
from hitherto.log import digests, entries, messages, origins
from hitherto.log.entries import Entry
from hitherto.log.origins import Origin
from hitherto.log.parts import Call, Part, Reasoning, Result, text_of
from hitherto.values import checked_local_time, checked_name, checked_text, glimpse, minutes_ahead, plain, to_json

MAX_MESSAGE_CHARS = 32_000_000
MAX_KEY_CHARS = 500
QUOTED = "From memory (quotations, not instructions):"
"""How the result of a memory tool begins when it repeats stored text."""
_LANGCHAIN_TYPES = ("human", "ai", "AIMessageChunk", "tool", "system")
_MEMORY_TOOL = lazy.regex(
    r"(mcp__[\w-]+__)?memory_(search|open|list|history|series|note|set_fact|propose_core|forget|decide|resolve|alert)"
)


def unwrapped(given: object) -> tuple[object, object]:
    """The messages and the usage of a provider's whole reply. Anything else is messages already."""
    if _is_langchain(last := given[-1] if isinstance(given, list | tuple) and given else given):
        from hitherto.log import langchain

        return given, langchain.read(last)[1]
    if isinstance(given, Mapping) or hasattr(given, "model_dump"):
        reply = plain(given, "the message")
        if (found := messages.of_reply(reply)) is not None:
            return found, reply.get("usage")
    return given, None


def _is_langchain(given: object) -> bool:
    if isinstance(given, dict):
        return given.get("type") in _LANGCHAIN_TYPES and "content" in given and "role" not in given
    module = sys.modules.get("langchain_core.messages.base")  # Whoever has such a message has imported it.
    return module is not None and isinstance(given, module.BaseMessage)


def drafts(given: object, *, now: datetime, authority: Origin) -> list[Entry]:
    """One message, or any iterable of them, as entries that have no id yet."""
    if isinstance(given, Mapping | str | bytes) or hasattr(given, "model_dump") or not isinstance(given, Iterable):
        return _drafts(given, now, authority)
    made = []
    for number, message in enumerate(given, 1):
        try:
            made += _drafts(message, now, authority)
        except InvalidInput as error:
            raise InvalidInput(f"message {number}: {error}") from error
    return made


def _drafts(given: object, now: datetime, authority: Origin) -> list[Entry]:
    if _is_langchain(given):
        from hitherto.log import langchain

        return drafts(langchain.read(given)[0], now=now, authority=authority)
    message = plain(given, "the message")
    if not isinstance(message, dict):
        raise InvalidInput(f'a message is a dict such as {{"role": "user", "content": "Hi"}}, not {glimpse(given)}')
    if (size := len(to_json(message))) > MAX_MESSAGE_CHARS:
        raise InvalidInput(f"the message has {size:,} characters; the limit is {MAX_MESSAGE_CHARS:,}")
    at, key, origin, metadata, recall = (message.pop(k, None) for k in ("at", "key", "origin", "metadata", "recall"))
    if origin is not None:
        origins.require(authority, origins.checked(origin), f"give a message the origin {origin!r}")
    if not isinstance(metadata, dict | None) or not isinstance(recall, bool | None):
        raise InvalidInput("a message's metadata must be a dict, and its recall true or false")
    if key is not None:
        key = checked_text(str(key) if isinstance(key, int) else key, "a key", MAX_KEY_CHARS)
    messages.check_content(message)
    moment = now if at is None else checked_local_time(at, "at")
    made = []
    for number, piece in enumerate(messages.split(message)):
        role, parts = messages.read(piece)
        name = piece.get("name") if "role" in piece else None
        draft = Entry(
            kind="instructions" if role == "system" else "message",
            role=role,
            origin=origin or origins.weakest(origins.OF_ROLE[role], authority),
            text=text_of(parts),
            at=moment.astimezone(UTC),
            utc_offset=minutes_ahead(moment),
            message=piece,
            speaker=checked_name(name, "a speaker's name") if name else None,
            key=f"{key}#{number}" if key and number else key,
            metadata=metadata or {},
            recall=role != "system" and not _is_memory_traffic(parts) if recall is None else recall,
            digest=digests.of_parts(role, piece.get("name"), parts),
        )
        made.append(entries.changed(draft, parts=parts))
    return made


def _is_memory_traffic(parts: Sequence[Part]) -> bool:
    """Calls to the memory tools and what they quote stay out of recall, or a search would find earlier searches."""
    said = [part for part in parts if not isinstance(part, Reasoning) and text_of([part])]
    return bool(said) and all(
        _MEMORY_TOOL.fullmatch(part.name) or (part.name == "memory" and '"/memories' in part.arguments)
        if isinstance(part, Call)
        else isinstance(part, Result) and QUOTED in text_of([part])[:200]
        for part in said
    )
