"""Keeps a thread in step with a caller that holds its own copy of the conversation.

Most callers' messages are recognised by their content, which `alignment` decides. A framework that gives each message
an id is followed by those ids, which also works when two of its invocations share a thread.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Generic, Literal, Protocol, TypeVar

from hitherto.errors import Conflict
from hitherto.log import alignment, entries, tombstones
from hitherto.log.digests import digest_of
from hitherto.log.entries import LIVE, Entry
from hitherto.log.tables import entries as table
from hitherto.store import Tx
from hitherto.store.space import batches

T = TypeVar("T")

Mode = Literal["auto", "append", "sync"]
"""How to treat a list of messages: `auto` guesses, `append` takes all as new, `sync` as the whole conversation."""
LINK = "langchain"
"""The metadata that holds a message's own id, and the id of the message before it."""


class Identified(Protocol):
    """A framework's message. One message can take several entries, of which the last is the message itself."""

    @property
    def id(self) -> str | None: ...
    @property
    def items(self) -> list[dict[str, Any]]: ...


@dataclass(frozen=True)
class Difference(Generic[T]):
    """How a caller's history differs from the thread."""

    new: list[T]
    replaced: list[Entry] = field(default_factory=list)
    is_recognised: bool = True
    """Whether the history overlaps the thread at all."""


def reconcile(
    tx: Tx,
    thread_id: int,
    thread: str,
    drafts: Sequence[Entry],
    now: datetime,
    mode: Mode = "auto",
    latest_prompt: Callable[[], Iterable[Sequence[Entry]]] = tuple,
) -> Difference[Entry]:
    """The drafts to store, in order, and the entries to withdraw. A stored entry replaces a draft with its key.

    `latest_prompt` gives each rendering of the thread's last prompt, since a caller may hand that back.
    """
    said = [draft for draft in drafts if draft.kind == "message"]
    # With keys, several writers can each send their own list again without replacing each other's messages.
    keys = [bool(draft.key) for draft in said]
    compares = bool(said) and (mode == "sync" or (mode == "auto" and len(drafts) > 1 and not all(keys)))
    difference = compare(tx, thread_id, thread, said, now, is_whole=mode == "sync") if compares else Difference(said)
    new, replaced = difference.new, difference.replaced if mode == "sync" or not any(keys) else []
    holds_memory = len(drafts) > 1 and any("<mem:" in draft.text for draft in new)
    if holds_memory or replaced:
        # A prompt differs from the log where it was clipped, merged or repaired. That is no edit.
        echoed = _echoed(said, latest_prompt())
        if echoed > len(said) - len(new):
            drafts = said = said[echoed:]
            new, replaced = compare(tx, thread_id, thread, said, now).new if len(said) > 1 else said, []
        elif holds_memory and mode != "sync":
            replaced = []
    repeats = {id(draft) for draft in said if not draft.key} - {id(draft) for draft in new}
    unseen = [draft for draft in drafts if id(draft) not in repeats]
    return Difference(_by_keys(tx, thread_id, thread, unseen, replaced if mode == "sync" else None), replaced)


def compare(
    tx: Tx, thread_id: int, thread: str, said: Sequence[Entry], now: datetime, *, is_whole: bool = False
) -> Difference[Entry]:
    """The difference by content alone. A draft whose time equals `now` is treated as having no time."""
    erased = tombstones.erased_messages(tx, thread, said)
    given = [
        alignment.Message(
            str(draft.digest), draft.role, None if draft.at == now else draft.at, not draft.text, is_erased=gone
        )
        for draft, gone in zip(said, erased, strict=True)
    ]
    # A history of several turns may lack the thread's tool steps, and so span many more of its messages.
    has_turns = is_whole or sum(draft.role == "user" for draft in said[1:])
    ids, held = _held(tx, thread_id, 200 + 20 * len(said) if has_turns else 2 + 2 * len(said))
    found = alignment.align(given, held, is_whole=is_whole)
    replaced = []
    if found.replaces is not None:
        later = entries.scan(tx, table.c.thread_id == thread_id, table.c.id >= ids[found.replaces], LIVE)
        replaced = [entry for entry in later if entry.kind == "message" or entry.kind == "approval"]
    return Difference([said[position] for position in found.new], replaced, found.is_recognised)


def _held(tx: Tx, thread_id: int, count: int) -> tuple[list[int], list[alignment.Message]]:
    """The thread's first and last `count` messages, and their ids."""
    query = tx.select(table, *table.c["id", "digest", "role", "at"], table.c.text == "").limit(count)
    query = query.where(table.c.thread_id == thread_id, table.c.kind == "message", LIVE)
    rows: list[Sequence[Any]] = list(tx.execute(query.order_by(table.c.id)))
    if len(rows) == count:
        last = tx.execute(query.where(table.c.id > rows[-1][0]).order_by(table.c.id.desc())).all()
        # The unread middle of the thread is represented by one user message that matches nothing.
        rows += [(rows[-1][0] + 1, "", "user")] * (len(last) == count) + list(last[::-1])
    return [row[0] for row in rows], [alignment.Message(*row[1:]) for row in rows]


def _echoed(said: Sequence[Entry], renderings: Iterable[Sequence[Entry]]) -> int:
    """How many of the first messages are one of a prompt's `renderings`."""
    for rendering in renderings:
        sent = [entry.digest for entry in rendering if entry.kind == "message"]
        if sent == [draft.digest for draft in said[: len(sent)]]:
            return len(sent)
    return 0


def _by_keys(
    tx: Tx, thread_id: int, thread: str, drafts: Sequence[Entry], replaced: Sequence[Entry] | None
) -> list[Entry]:
    """`drafts` without erased keys or unchanged instructions. A draft whose key is stored becomes that entry.

    If `replaced` is given (in sync mode), the keys of those entries and of withdrawn ones may be used again.
    """
    known = _with_keys(tx, thread_id, [draft.key for draft in drafts if draft.key])
    if replaced is not None:
        leaving = {entry.id for entry in replaced}
        known = {key: entry for key, entry in known.items() if not entry.withdrawn and entry.id not in leaving}
    erased = tombstones.erased_keys(tx, thread, drafts)
    has_instructions = any(draft.kind == "instructions" for draft in drafts)
    standing = entries.latest(tx, thread_id, "instructions") if has_instructions else None
    kept = []
    for draft in drafts:
        if stored := known.get(draft.key):
            if draft.digest != stored.digest and draft.digest != digest_of(stored.message):
                raise Conflict(f"key {draft.key!r} was already used in this thread, for another message")
            if stored.id:
                kept.append(stored)
        elif draft.key:
            if draft.key not in erased:
                known[draft.key] = draft
                kept.append(draft)
        elif draft.kind != "instructions":
            kept.append(draft)
        elif standing is None or standing.digest != draft.digest:
            kept.append(standing := draft)
    return kept


def _with_keys(tx: Tx, thread_id: int, keys: Sequence[str]) -> dict[str | None, Entry]:
    # The thread is checked here, so that the planner takes the index on keys and not the one on threads.
    found = (entry for batch in batches(keys) for entry in entries.find(tx, table.c.key.in_(batch)))
    return {entry.key: entry for entry in found if entry.thread_id == thread_id}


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


def follow(
    tx: Tx, thread_id: int, messages: Sequence[Identified], by_content: Callable[[list[Any]], Difference[int]]
) -> Difference[dict[str, Any]]:
    """Find the caller's last message that is in the thread. Its later messages are new, and replace the thread's.

    A caller that sends its history again as dicts gets new ids each time. Then it is compared `by_content`.
    """
    keys: dict[int, str] = {}
    withdrawn: set[str] = set()
    for start in range(len(messages), 0, -1):
        message = messages[start - 1]
        # An edit keeps a message's id, so the key also holds what it says.
        key = keys[start - 1] = f"{message.id}:{digest_of(message.items[-1])}"
        if first := _with_keys(tx, thread_id, [key]).get(key):
            live = entries.find(tx, table.c.thread_id == thread_id, table.c.id >= first.id, LIVE, payloads=False)
            if (replaced := branch_after(message.id, first.digest, live)) is not None:
                positions: Sequence[int] = range(start, len(messages))
                break
            withdrawn.add(key)
    else:
        found = by_content([message.items[-1] for message in messages])
        positions, replaced = found.new, found.replaced
    new = []
    for position in positions:
        message = messages[position]
        # A branch that the caller returns to is logged under new keys. What the operator rewound stays withdrawn.
        key = keys[position] + (f"+{replaced[0].id}" if replaced and keys[position] in withdrawn else "")
        link = {LINK: {"id": message.id, "after": messages[position - 1].id if position else None}}
        for n, item in zip(reversed(range(len(message.items))), message.items, strict=True):
            new.append(item | {"key": f"{key}/{n}" if n else key, "metadata": item.get("metadata", {}) | link})
    return Difference(new, replaced)
