"""Divides the log into episodes: stretches of a person's talk, and runs."""

from collections.abc import Iterator
from datetime import timedelta
from typing import Any

from sqlalchemy import func

from hitherto.consolidation.backlog import Task
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx

PAUSE = timedelta(minutes=30)
EPISODE_CHARS = 3_000
"""Of a person's words. With the instructions and the answer, that fits a 4,096-token window."""
EPISODE_MESSAGES = 20
RUN_ENTRIES = 400


SPOKEN = (
    log.c.kind.in_(("message", "feedback", "note")),
    log.c.role == "user",
    log.c.origin.in_(("user", "operator")),
    log.c.recall,
)
"""The only entries that facts are read from."""


def conversations(tx: Tx, cursor: int, task: str) -> Iterator[Task]:
    """A task for each stretch of talk after the cursor. A stretch ends at a pause, or when it is full."""
    said = tx.select(log, log.c.id, log.c.thread_id, log.c.at, func.length(log.c.text).label("size"))
    growing: dict[int | None, list[Any]] = {}
    for row in tx.execute(said.where(log.c.id > cursor, entries.LIVE, *SPOKEN).order_by(log.c.id)):
        stretch = growing.setdefault(row.thread_id, [])
        is_full = len(stretch) == EPISODE_MESSAGES or sum(each.size for each in stretch) + row.size > EPISODE_CHARS
        if stretch and (is_full or abs(row.at - stretch[-1].at) > PAUSE):
            yield Task(task, stretch[0].id, stretch[-1].id, row.thread_id)
            stretch.clear()
        stretch.append(row)
    yield from (Task(task, stretch[0].id, stretch[-1].id, thread_id) for thread_id, stretch in growing.items())


def runs(tx: Tx, cursor: int, task: str) -> list[Task]:
    """A task for each run that used tools, and each run or reply that was judged or commented on, after the cursor."""
    new = (log.c.id > cursor, entries.LIVE)
    used_tools = tx.select(log, log.c.run_id, log.c.thread_id).where(*new, log.c.role == "tool", log.c.run_id > 0)
    subjects = {row.run_id: (row.thread_id, row.run_id) for row in tx.execute(used_tools.distinct())}
    judging = tx.select(log, log.c.about_id, log.c.thread_id).where(*new, log.c.kind.in_(("outcome", "feedback")))
    judged = {row.about_id: row.thread_id for row in tx.execute(judging) if row.about_id}
    for entry in entries.by_ids(tx, judged, payloads=False):
        del judged[entry.id]
        if entry.role == "assistant":
            subjects[entry.run_id or entry.id] = entry.thread_id, entry.run_id
    subjects |= {run_id: (thread_id, run_id) for run_id, thread_id in judged.items()}
    return [Task(task, id_, id_, thread_id, run_id) for id_, (thread_id, run_id) in sorted(subjects.items())]


def spoken(tx: Tx, task: Task) -> list[Entry]:
    in_range = (log.c.thread_id == task.thread_id, log.c.id.between(task.first_id, task.last_id))
    return entries.find(tx, *in_range, *SPOKEN, entries.LIVE, payloads=False)


def record_of(tx: Tx, task: Task) -> list[Entry]:
    """A run's entries, or a reply with what led up to it; then the outcomes and feedback about them."""
    if task.run_id:
        own = entries.find(tx, log.c.run_id == task.run_id, entries.LIVE, limit=RUN_ENTRIES, payloads=False)
    else:
        before = (log.c.thread_id == task.thread_id, log.c.id <= task.first_id, log.c.kind == "message", entries.LIVE)
        own = entries.find(tx, *before, limit=40, newest=True, payloads=False)
        own = own[max((place for place, entry in enumerate(own) if entry.role == "user"), default=0) :]
    about = [task.first_id, *(entry.id for entry in own if entry.role == "assistant")]
    later = entries.find(tx, log.c.about_id.in_(about), entries.LIVE, payloads=False)
    return own + [entry for entry in later if entry.kind in ("outcome", "feedback") and entry not in own]
