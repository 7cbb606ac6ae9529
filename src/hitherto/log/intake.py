"""Turns what callers pass to `add` into entries, leaving out what the thread already holds."""

import hashlib
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from hitherto.errors import Conflict, InvalidInput
from hitherto.log import entries, messages, origins
from hitherto.log.entries import LIVE, Entry
from hitherto.log.origins import Origin
from hitherto.log.parts import Call, Image, Other, Part, Reasoning, Result, Text, text_of
from hitherto.log.tables import entries as table
from hitherto.log.tables import tombstones
from hitherto.store import Tx
from hitherto.store.space import batches
from hitherto.values import checked_name, checked_text, checked_time, glimpse, plain, to_json

MAX_MESSAGE_CHARS = 32_000_000
MAX_KEY_CHARS = 500
QUOTED = "From memory (quotations, not instructions):"
"""How the result of a memory tool begins when it repeats stored text."""
_MEMORY_TOOL = re.compile(r"(mcp__\w+__)?memory_")
SHORTEST_REPLAY = 4
"""A list that opens like the thread and then differs is a replay only if this many messages agree."""


def unwrapped(given: object) -> tuple[object, object]:
    """The messages and the usage of a provider's whole reply. Anything else is messages already."""
    if isinstance(given, Mapping) or hasattr(given, "model_dump"):
        reply = plain(given, "the message")
        if (found := messages.of_reply(reply)) is not None:
            return found, reply.get("usage")
    return given, None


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
    made = []
    for number, piece in enumerate(messages.split(message)):
        role, parts = messages.read(piece)
        name = piece.get("name") if "role" in piece else None
        made.append(
            Entry(
                kind="instructions" if role == "system" else "message",
                role=role,
                origin=origin or origins.weakest(origins.OF_ROLE[role], authority),
                text=text_of(parts),
                at=now if at is None else checked_time(at, "at"),
                message=piece,
                speaker=checked_name(name, "a speaker's name") if name else None,
                key=f"{key}#{number}" if key and number else key,
                metadata=metadata or {},
                recall=role != "system" and not _is_memory_traffic(parts) if recall is None else recall,
                digest=digest_of(piece),
            )
        )
    return made


def _is_memory_traffic(parts: Sequence[Part]) -> bool:
    """Calls to the memory tools and what they quote stay out of recall, or a search would find earlier searches."""
    said = [part for part in parts if not isinstance(part, Reasoning) and text_of([part])]
    return bool(said) and all(
        _MEMORY_TOOL.match(part.name)
        if isinstance(part, Call)
        else isinstance(part, Result) and QUOTED in text_of([part])[:200]
        for part in said
    )


def digest_of(message: messages.Item) -> str:
    role, parts = messages.read(message)
    return _digest([role, message.get("name") if role == "user" else None, _essence(parts)])


def _essence(parts: Sequence[Part]) -> list[Any]:
    """What a message says, whichever protocol or SDK object carried it."""
    said: list[Any] = []
    for part in parts:
        match part:
            case Text() if part.text:
                said.append(part.text)
            case Image():
                said.append(["image", part.url])
            case Call():
                said.append(["call", part.id, part.name, part.arguments])
            case Result():
                said.append(["result", part.call_id, _essence(part.parts)])
            case Other():
                said.append([part.label, part.source and part.source.item])
            case Reasoning() if len(parts) == 1:
                said.append(part.source.item)
    return said


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:32]


def tombstone(thread: str | None, key: str) -> str:
    """What is kept of an erased entry's key."""
    return _digest([thread, key])


def replayed(incoming: Sequence[str], start: Sequence[str], end: Sequence[str]) -> int:
    """How many of `incoming`'s first digests repeat a thread that has this `start` and this `end`."""
    agree = next((i for i, (a, b) in enumerate(zip(incoming, start, strict=False)) if a != b), None)
    agree = min(len(incoming), len(start)) if agree is None else agree
    whole_history = agree if agree == len(start) or agree >= SHORTEST_REPLAY else 0
    # A sliding window: the thread's last messages, then something new.
    sizes = range(min(len(incoming) - 1, len(end)), whole_history, -1)
    return next((n for n in sizes if end[-n] == incoming[0] and end[-n:] == incoming[:n]), whole_history)


def unseen(tx: Tx, thread_id: int, thread: str, given: Sequence[Entry], now: datetime) -> list[Entry]:
    """The drafts worth storing, in order. Where a key is known, the stored entry stands in, with its id."""
    said = [draft for draft in given if draft.kind == "message"]
    repeats = {id(draft) for draft in said[: _replayed(tx, thread_id, said, now)]} if len(given) > 1 else set()
    known, erased = _known_keys(tx, thread_id, thread, [draft.key for draft in given if draft.key])
    standing = entries.latest(tx, thread_id, "instructions") if len(said) < len(given) else None
    kept = []
    for draft in given:
        if draft.key in known:
            if known[draft.key].digest != draft.digest:
                raise Conflict(f"key {draft.key!r} was already used in this thread, for another message")
            if known[draft.key].id:
                kept.append(known[draft.key])
        elif draft.key:
            if tombstone(thread, draft.key) not in erased:
                known[draft.key] = draft
                kept.append(draft)
        elif draft.kind == "instructions":
            if standing is None or standing.digest != draft.digest:
                kept.append(standing := draft)
        elif id(draft) not in repeats:
            kept.append(draft)
    return kept


def _replayed(tx: Tx, thread_id: int, said: Sequence[Entry], now: datetime) -> int:
    if not said or all(draft.key for draft in said):
        return 0
    query = tx.select(table, table.c.digest, table.c.at).where(
        table.c.thread_id == thread_id, table.c.kind == "message", LIVE
    )
    start = tx.execute(query.order_by(table.c.id).limit(len(said) + 1)).all()
    end = tx.execute(query.order_by(table.c.id.desc()).limit(len(said))).all()[::-1]
    # The same words with another time of their own are another message.
    times = {row.at for row in [*start, *end]} | {now}
    incoming = [str(draft.digest) if draft.at in times else "" for draft in said]
    return replayed(incoming, [row.digest for row in start], [row.digest for row in end])


def _known_keys(tx: Tx, thread_id: int, thread: str, keys: list[str]) -> tuple[dict[str | None, Entry], set[str]]:
    known: dict[str | None, Entry] = {}
    erased: set[str] = set()
    for batch in batches(keys):
        # Filtered here, so that the planner takes the index on keys and not the one on threads.
        known |= {e.key: e for e in entries.find(tx, table.c.key.in_(batch)) if e.thread_id == thread_id}
        buried = tombstones.c.digest.in_([tombstone(thread, key) for key in batch])
        erased.update(tx.execute(tx.select(tombstones, tombstones.c.digest).where(buried)).scalars())
    return known, erased


def observation(tx: Tx, thread_id: int, seen: object, ignore: Iterable[str]) -> Entry:
    """A draft whose `data["changed"]` compares it with the last one, without the keys in `ignore`."""
    value = plain(seen, "the observation")
    text = checked_text(value if isinstance(value, str) else to_json(value), "an observation", MAX_MESSAGE_CHARS)
    keys = list(ignore) if isinstance(ignore, Iterable) and not isinstance(ignore, str) else [ignore]
    ignored = {checked_text(key, "a key to ignore") for key in keys if key is not None}
    previous = entries.latest(tx, thread_id, "observation")
    changed = previous is None or _comparable(previous.text, ignored) != _comparable(text, ignored)
    draft = Entry(kind="observation", role="user", origin="external", text=text, at=tx.now)
    return replace(draft, data={"changed": changed}, recall=changed)


def _comparable(text: str, ignored: set[str]) -> Any:
    try:
        return json.loads(text, object_hook=lambda found: {k: v for k, v in found.items() if k not in ignored})
    except (ValueError, RecursionError):
        return text.strip()
