"""Finds the thread that a client's history belongs to, and what is new in it.

A model's replies tell conversations apart, so each is logged under a key made from what it says. A thread is named
after its opening message, which finds it before it has a reply. When in doubt a history gets a new thread, since
that repeats some messages, while a wrong match would withdraw another conversation's.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count, takewhile

from sqlalchemy import ColumnElement, bindparam

from hitherto.log import Entry, entries, history, threads, tombstones
from hitherto.log.digests import hashed
from hitherto.log.entries import LIVE
from hitherto.log.parts import Call, Text
from hitherto.log.tables import entries as log
from hitherto.log.tables import threads as threads_table
from hitherto.store import Tx
from hitherto.store.space import batches, prepared

REGENERATION_WINDOW = timedelta(minutes=10)
"""A first message that is sent again within this time asks for another reply. Later, it starts a conversation."""
MAX_CANDIDATES = 8
MAX_ERASED_NAMESAKES = 50
MAX_TURN_MESSAGES = 200
PURPOSE = "instructions_digest"
"""The metadata of a thread's first message that tells which instructions it came with."""

_REPLIES = prepared(log, *log.c["thread_id", "key", "digest", "withdrawn"]).where(
    log.c.key.in_(bindparam("keys", expanding=True))
)


@dataclass
class KnownReplies:
    """Those of a history's replies that the model gave in one thread."""

    live: dict[str, str] = field(default_factory=dict)
    """Digests by key."""
    withdrawn: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Match:
    """The result of comparing a client's history with one thread."""

    thread: str
    new: list[Entry]
    replaced: list[Entry] = field(default_factory=list)
    agreed: list[Entry] = field(default_factory=list)
    """The part of the history that the thread holds."""
    known: KnownReplies = field(default_factory=KnownReplies)
    is_certain: bool = False

    @property
    def replies(self) -> int:
        return sum(draft.role == "assistant" for draft in self.agreed)

    @property
    def replaces_only_words(self) -> bool:
        """Whether the match would withdraw only assistant messages without tool calls, or nothing."""
        parts = (part for entry in self.replaced for part in entry.parts)
        return all(e.role == "assistant" for e in self.replaced) and not any(isinstance(p, Call) for p in parts)


def reply_key(draft: Entry) -> str | None:
    """The same for a reply and for a client's copy of it, which may be trimmed.

    Arguments are left out: the Vercel AI SDK sends them back as a tool's schema parsed them, with its defaults.
    """
    if draft.role != "assistant":
        return None
    words = "".join(word for part in draft.parts if isinstance(part, Text) for word in part.text.split())
    calls = [[part.id, part.name] for part in draft.parts if isinstance(part, Call)]
    if words or calls:
        return f"reply:{hashed([words, calls])}"
    # Reasoning, and the steps of a provider's own tools. Clients drop and add fields, but keep the id.
    return f"reply:{hashed(item_id)}" if (item_id := draft.message.get("id")) else None


def instructions_digest(instructions: str) -> str:
    """A short hash of the instructions, without digits, since instructions often hold the time."""
    return hashed(re.sub(r"\d+", "", instructions))[:8]


def is_plausible(match: Match, now: datetime) -> bool:
    """Whether the history is this thread's, going by what they share and by what the thread would lose."""
    if match.is_certain or not match.agreed or not match.replaced:
        return match.is_certain or bool(match.agreed)
    own = [draft.key for draft in match.agreed if draft.key in match.known.live]
    # A first reply that the model gave twice may belong to two conversations that began alike.
    if len(own) > 1 or (own and own[0] not in match.known.withdrawn):
        return True
    # What agrees may be examples that the client puts before every conversation.
    return match.replaces_only_words and (bool(match.new) or now - match.replaced[0].at < REGENERATION_WINDOW)


def choose(matches: Sequence[Match], now: datetime) -> Match | None:
    """Of the threads that agree furthest: one that the history continues, or else the only one that it can edit."""
    furthest = max((match.replies for match in matches), default=0)
    best = [match for match in matches if match.replies == furthest and (match.agreed or match.is_certain)]
    plausible = sorted((match for match in best if is_plausible(match, now)), key=lambda match: len(match.replaced))
    return next((match for match in plausible if match.replaces_only_words or len(best) == 1), None)


def known_replies(tx: Tx, keys: Iterable[str | None]) -> defaultdict[int, KnownReplies]:
    """By thread."""
    found: defaultdict[int, KnownReplies] = defaultdict(KnownReplies)
    for batch in batches({key for key in keys if key}):
        for thread_id, key, digest, withdrawn in tx.run(_REPLIES, keys=list(batch)):
            if withdrawn:
                found[thread_id].withdrawn.add(key)
            else:
                found[thread_id].live[key] = digest
    return found


def find(tx: Tx, said: Sequence[Entry], now: datetime, thread: str | None, instructions: str) -> Match:
    """The match with `thread`, or with whichever thread the history belongs to, which may be a new one."""
    said = [entries.changed(draft, key=reply_key(draft)) for draft in said]
    known = known_replies(tx, (draft.key for draft in said))
    if thread is not None:
        thread_id = threads.find(tx, thread)
        return _compare(tx, thread_id, thread, said, known[thread_id], now)
    likeliest = sorted(known, key=lambda each: (len(known[each].live), each), reverse=True)[:MAX_CANDIDATES]
    names = threads.names(tx, *likeliest) if likeliest else {}
    matches = []
    for thread_id in likeliest:
        matches.append(match := _compare(tx, thread_id, names[thread_id], said, known[thread_id], now))
        if match.replies and not match.replaced and not any(draft.role == "assistant" for draft in match.new):
            return match
    stem = f"chat-{next((draft for draft in said if draft.role == 'user'), said[0]).digest:.8}"
    namesakes, own_purpose = _named_after(tx, stem), instructions_digest(instructions)
    for name, thread_id in list(namesakes.items())[:MAX_CANDIDATES]:
        if thread_id not in names:
            match = _compare(tx, thread_id, name, said, known[thread_id], now)
            # The same message under other instructions is another task, such as to classify it or give it a title.
            if match.new or _purpose_of(tx, thread_id) in (None, own_purpose):
                matches.append(match)
    if chosen := choose(matches, now):
        return chosen
    name = _erased_from(tx, stem, len(namesakes), said) or next(n for n in _names(stem) if n not in namesakes)
    said[0] = entries.changed(said[0], metadata=said[0].metadata | {PURPOSE: own_purpose})
    return _compare(tx, namesakes.get(name, 0), name, said, KnownReplies(), now)


def _purpose_of(tx: Tx, thread_id: int) -> str | None:
    first = entries.find(tx, log.c.thread_id == thread_id, limit=1, payloads=False)
    return first[0].metadata.get(PURPOSE) if first else None


def _compare(tx: Tx, thread_id: int, name: str, said: Sequence[Entry], known: KnownReplies, now: datetime) -> Match:
    said = [
        entries.changed(draft, digest=known.live[draft.key]) if draft.key in known.live else draft
        for draft in _without_erased_replies(tx, thread_id, name, said)
    ]
    if not thread_id:
        return Match(name, history.compare(tx, thread_id, name, said, now).new)
    match = _aligned(tx, thread_id, name, said, known, now)
    if known.live and not is_plausible(match, now):
        return _without_padding(tx, thread_id, name, said, known) or match
    return match


def _without_padding(tx: Tx, thread_id: int, name: str, said: Sequence[Entry], known: KnownReplies) -> Match | None:
    """Many apps add retrieved text or the time to the newest message only, and omit that in later histories."""
    last = live_messages(tx, thread_id, last=MAX_TURN_MESSAGES)
    turn = last[max((i for i, entry in enumerate(last) if entry.role == "user"), default=len(last)) :]
    replies = {entry.key for entry in turn if entry.key}
    answer = next((i for i, draft in enumerate(said) if draft.key in replies), 0)
    start = max((i for i in range(answer) if said[i].role == "user"), default=None)
    if start is None or said[start].text == turn[0].text or said[start].text not in turn[0].text:
        return None
    return Match(name, list(said[start:]), turn, list(said[:start]), known, is_certain=True)


def _aligned(tx: Tx, thread_id: int, name: str, said: Sequence[Entry], known: KnownReplies, now: datetime) -> Match:
    def matched(new: list[Entry], replaced: list[Entry]) -> Match:
        fresh = set(map(id, new))
        return Match(name, new, replaced, [draft for draft in said if id(draft) not in fresh], known)

    found = history.compare(tx, thread_id, name, said, now)
    if not found.is_recognised:
        if [entry.digest for entry in live_messages(tx, thread_id, last=len(said))] == [d.digest for d in said]:
            return matched([], [])  # The same request again, after an error.
        whole = history.compare(tx, thread_id, name, said, now, is_whole=True)
        if not is_plausible(matched(whole.new, whole.replaced), now):
            return Match(name, found.new, known=known)
        found = whole
    if found.new or found.replaced or not said:
        return matched(found.new, found.replaced)
    # A history that stops short of the thread's last tool calls asks for them to be made afresh.
    newest_first = reversed(live_messages(tx, thread_id, last=MAX_TURN_MESSAGES))
    steps = takewhile(lambda entry: entry.digest != said[-1].digest and entry.role != "user", newest_first)
    return matched([], list(steps)[::-1] if said[-1].role != "tool" else _after_last_result(list(steps)[::-1]))


def _after_last_result(steps: list[Entry]) -> list[Entry]:
    """Results can come in any order, so the history's last one need not be the thread's last of that batch."""
    return steps[len(list(takewhile(lambda entry: entry.role == "tool", steps))) :]


def live_messages(tx: Tx, thread_id: int, *where: ColumnElement[bool], last: int | None = None) -> list[Entry]:
    in_thread = (log.c.thread_id == thread_id, log.c.kind == "message", LIVE)
    return entries.find(tx, *in_thread, *where, limit=last, newest=True, payloads=False)


def _without_erased_replies(tx: Tx, thread_id: int, name: str, said: Sequence[Entry]) -> Sequence[Entry]:
    """A client's copy of an erased reply may differ from it, and then only its key shows what it is."""
    if not (buried := tombstones.among(tx, (tombstones.of_key(name, draft.key) for draft in said if draft.key))):
        return said
    suspects = [draft for draft in said if draft.key and tombstones.of_key(name, draft.key) in buried]
    said_again = {reply_key(entry) for entry in live_messages(tx, thread_id, log.c.role == "assistant")}
    gone = {draft.key for draft in suspects} - said_again
    return [draft for draft in said if draft.key not in gone]


def _names(stem: str) -> Iterator[str]:
    return (stem if number == 1 else f"{stem}-{number}" for number in count(1))


def _named_after(tx: Tx, stem: str) -> dict[str, int]:
    """Ids by name, newest thread first."""
    query = tx.select(threads_table, *threads_table.c["name", "id"]).where(threads_table.c.name.startswith(stem))
    return {row.name: row.id for row in tx.execute(query.order_by(threads_table.c.id.desc()))}


def _erased_from(tx: Tx, stem: str, existing: int, said: Sequence[Entry]) -> str | None:
    """The thread from which the history's last reply was erased. Only there do its tombstones keep it out."""
    keys = [draft.key for draft in said if draft.key][-1:]
    names = [name for name, _ in zip(_names(stem), range(existing + MAX_ERASED_NAMESAKES), strict=False)]
    buried = tombstones.among(tx, (tombstones.of_key(name, key) for name in names for key in keys))
    return next((name for name in names for key in keys if buried and tombstones.of_key(name, key) in buried), None)
