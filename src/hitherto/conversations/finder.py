"""Finds conversations by time. A conversation is a thread's messages between two long pauses.

They are read from the log each time, through its index on the times of people's messages, so nothing is stored.
"""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import ColumnElement

from hitherto.context.summaries.tables import summaries
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.text.dates import Period
from hitherto.text.filler import is_filler

PAUSE = timedelta(hours=4)
OVER_AFTER = timedelta(hours=1)
"""How long the worker waits before it has a model sum a conversation up."""
_MOST_MESSAGES = 200
"""A conversation is cut to this many of the person's latest messages."""
_MOST_TRIES = 12
"""How many conversations, such as those of only small talk, may be skipped before the search stops."""
_AFTER_LAST = 60

_SAID = (entries.BY_A_PERSON, log.c.origin != "external", log.c.recall, entries.LIVE)


@dataclass(frozen=True)
class Conversation:
    said: list[Entry]
    """The person's messages, oldest first."""

    @property
    def thread_id(self) -> int:
        return self.said[-1].thread_id or 0

    @property
    def ends(self) -> datetime:
        """What is said from then on belongs to another conversation."""
        return min(self.said[-1].at, datetime.max.replace(tzinfo=UTC) - PAUSE) + PAUSE

    def ending(self, tx: Tx, exchanges: int) -> list[Entry]:
        """Its last few exchanges, with the agent's replies and decisions."""
        own = (log.c.thread_id == self.thread_id, log.c.kind.in_(("message", "decision")), log.c.role != "tool")
        wanted = (*own, log.c.recall, entries.LIVE, log.c.at <= self.ends)
        before = log.c.id.between(self.said[-exchanges:][0].id, self.said[-1].id)
        found = entries.find(tx, *wanted, before, limit=exchanges * _AFTER_LAST, newest=True, payloads=False)
        after = entries.find(tx, *wanted, log.c.id > self.said[-1].id, limit=_AFTER_LAST, payloads=False)
        next_request = next((place for place, entry in enumerate(after) if entry.role == "user"), None)
        return found + after[:next_request]


def latest(
    tx: Tx, count: int, *, asked_in: int = 0, during: Period | None = None, skip: Collection[int] = ()
) -> list[Conversation]:
    """Newest first. One whose last message has an id in `skip` is left out, and so is one that says nothing.

    Where each thread is another person's, only those of the thread `asked_in` count.
    """
    where: list[ColumnElement[bool]] = [log.c.at >= during.start, log.c.at < during.end] if during else []
    where += [log.c.thread_id == asked_in] if tx.settings.get("many_people") else []
    found: list[Conversation] = []
    for _ in range(count + _MOST_TRIES):
        newest = tx.select(log, log.c.id, log.c.thread_id, log.c.at).where(*_SAID, *where)
        if len(found) == count or not (
            last := tx.execute(newest.order_by(log.c.at.desc(), log.c.id.desc()).limit(1)).first()
        ):
            break
        said = _ending_with(tx, last.thread_id, last.id, last.at)
        where.append((log.c.thread_id != last.thread_id) | ~log.c.id.between(said[0].id, last.id))
        if last.id not in skip and not all(is_filler(entry.text) for entry in said):
            found.append(Conversation(said))
    return found


def around(tx: Tx, entry: Entry, each_side: int) -> list[Entry]:
    """The messages of the same conversation just before and after an entry."""
    if not entry.thread_id:
        return []
    near = (log.c.thread_id == entry.thread_id, log.c.kind == "message", log.c.recall, entries.LIVE)
    before = entries.find(tx, *near, log.c.id < entry.id, limit=each_side, newest=True, payloads=False)
    after = entries.find(tx, *near, log.c.id > entry.id, limit=each_side, payloads=False)
    return [each for each in before + after if abs(each.at - entry.at) < PAUSE]


def next_over(tx: Tx, count: int) -> list[datetime]:
    """When each of the latest conversations that is not over yet will be."""
    return [end for each in latest(tx, count) if (end := each.said[-1].at + OVER_AFTER) > tx.now]


def unsummarised(tx: Tx, count: int) -> list[int]:
    """The threads of those of the latest conversations that are over, and that no summary covers yet."""
    return [
        each.thread_id
        for each in latest(tx, count)
        if tx.now - each.said[-1].at >= OVER_AFTER
        and not tx.count(summaries, summaries.c.thread_id == each.thread_id, summaries.c.last_id >= each.said[-1].id)
    ]


def _ending_with(tx: Tx, thread_id: int, last_id: int, at: datetime) -> list[Entry]:
    query = tx.select(log, log.c.id, log.c.at).where(log.c.thread_id == thread_id, log.c.id <= last_id, *_SAID)
    ids = []
    for row in tx.execute(query.order_by(log.c.id.desc()).limit(_MOST_MESSAGES)).all():
        if abs(at - row.at) >= PAUSE:
            break
        ids.append(row.id)
        at = row.at
    return entries.by_ids(tx, ids, payloads=False)
