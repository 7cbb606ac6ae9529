"""Keeps a thread in step with a caller that holds its own copy of the conversation.

Most callers' messages are recognised by their content. A framework that gives each message an id is followed by those
ids, which also works when two of its invocations share a thread. The decisions are pure functions, and come first.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Protocol

from hitherto.errors import Conflict
from hitherto.log import entries, intake
from hitherto.log.entries import LIVE, Entry
from hitherto.log.tables import entries as table
from hitherto.log.tables import tombstones
from hitherto.store import Tx
from hitherto.store.space import batches

SHORTEST_REPLAY = 4
"""A list that opens like the thread and then differs is a replay only if this many messages agree."""
LINK = "langchain"
"""The metadata that holds a message's own id, and the id of the message before it."""


class Identified(Protocol):
    """A framework's message. One message can take several entries, of which the last is the message itself."""

    @property
    def id(self) -> str | None: ...
    @property
    def items(self) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Difference:
    """How a caller's history differs from the thread."""

    new: list[dict[str, Any]]
    replaced: list[Entry]


def replayed(incoming: Sequence[str], start: Sequence[str], end: Sequence[str]) -> int:
    """How many of `incoming`'s first digests repeat a thread that has this `start` and this `end`."""
    agree = next((i for i, (a, b) in enumerate(zip(incoming, start, strict=False)) if a != b), None)
    agree = min(len(incoming), len(start)) if agree is None else agree
    whole_history = agree if agree == len(start) or agree >= SHORTEST_REPLAY else 0
    # A sliding window: the thread's last messages, then something new.
    sizes = range(min(len(incoming) - 1, len(end)), whole_history, -1)
    return next((n for n in sizes if end[-n] == incoming[0] and end[-n:] == incoming[:n]), whole_history)


def without_prompt(drafts: list[Entry], renderings: Iterable[Sequence[Entry]]) -> list[Entry]:
    """`drafts` less their opening, if that is one of a prompt's `renderings`. What memory added was never said."""
    given = [draft for draft in drafts if draft.role != "system"]
    for rendering in renderings:
        sent = [entry.digest for entry in rendering if entry.role != "system"]
        if sent == [draft.digest for draft in given[: len(sent)]]:
            return given[len(sent) :]
    return drafts


def branch_after(message_id: str | None, digest: str | None, live: Sequence[Entry]) -> list[Entry] | None:
    """The entries that descend from a framework's message, or None if that message is not among `live`."""
    branch: list[Entry] | None = None
    ids = {message_id}
    for entry in live:
        if not isinstance(link := entry.metadata.get(LINK), dict):
            continue
        if (link.get("id"), entry.digest) == (message_id, digest):
            branch, ids = [], {message_id}
        elif branch is not None and link.get("after") in ids:
            branch.append(entry)
            ids.add(link.get("id"))
    return branch


def unseen(tx: Tx, thread_id: int, thread: str, given: Sequence[Entry], now: datetime) -> list[Entry]:
    """The drafts worth storing, in order. Where a key is known, the stored entry stands in, with its id."""
    said = [draft for draft in given if draft.kind == "message"]
    repeats = {id(draft) for draft in said[: _replayed(tx, thread_id, said, now)]} if len(given) > 1 else set()
    keys = [draft.key for draft in given if draft.key]
    known, erased = _by_key(tx, thread_id, keys), _erased(tx, thread, keys)
    standing = entries.latest(tx, thread_id, "instructions") if len(said) < len(given) else None
    kept = []
    for draft in given:
        if draft.key in known:
            if known[draft.key].digest != draft.digest:
                raise Conflict(f"key {draft.key!r} was already used in this thread, for another message")
            if known[draft.key].id:
                kept.append(known[draft.key])
        elif draft.key:
            if intake.tombstone(thread, draft.key) not in erased:
                known[draft.key] = draft
                kept.append(draft)
        elif draft.kind == "instructions":
            if standing is None or standing.digest != draft.digest:
                kept.append(standing := draft)
        elif id(draft) not in repeats:
            kept.append(draft)
    return kept


def follow(tx: Tx, thread_id: int, messages: Sequence[Identified]) -> Difference:
    """What comes after the last of a framework's messages that the thread holds, on each side."""
    keys: dict[int, str] = {}
    withdrawn: set[str] = set()
    for start in range(len(messages), 0, -1):
        message = messages[start - 1]
        # An edit keeps a message's id, so the key also holds what it says.
        key = keys[start - 1] = f"{message.id}:{intake.digest_of(message.items[-1])}"
        if first := _by_key(tx, thread_id, [key]).get(key):
            live = entries.find(tx, table.c.thread_id == thread_id, table.c.id >= first.id, LIVE, payloads=False)
            if (replaced := branch_after(message.id, first.digest, live)) is not None:
                break
            withdrawn.add(key)
    else:
        # A caller that sends its history again as dicts gets new ids each time.
        said = intake.drafts([message.items[-1] for message in messages], now=tx.now, authority="operator")
        start, replaced = _replayed(tx, thread_id, said, tx.now) if len(said) > 1 else 0, []
    new = []
    for position, message in enumerate(messages[start:], start):
        # A branch that the caller returns to is logged under new keys. What the operator rewound stays withdrawn.
        key = keys[position] + (f"+{replaced[0].id}" if replaced and keys[position] in withdrawn else "")
        link = {LINK: {"id": message.id, "after": messages[position - 1].id if position else None}}
        for n, item in zip(reversed(range(len(message.items))), message.items, strict=True):
            new.append(item | {"key": f"{key}/{n}" if n else key, "metadata": item.get("metadata", {}) | link})
    return Difference(new, replaced)


def _replayed(tx: Tx, thread_id: int, said: Sequence[Entry], now: datetime) -> int:
    if all(draft.key for draft in said):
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


def _by_key(tx: Tx, thread_id: int, keys: Sequence[str]) -> dict[str | None, Entry]:
    # The thread is checked here, so that the planner takes the index on keys and not the one on threads.
    found = (entry for batch in batches(keys) for entry in entries.find(tx, table.c.key.in_(batch)))
    return {entry.key: entry for entry in found if entry.thread_id == thread_id}


def _erased(tx: Tx, thread: str, keys: Sequence[str]) -> set[str]:
    query = tx.select(tombstones, tombstones.c.digest)
    wanted = batches(intake.tombstone(thread, key) for key in keys)
    return {row.digest for batch in wanted for row in tx.execute(query.where(tombstones.c.digest.in_(batch)))}
