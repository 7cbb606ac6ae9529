"""Divides the log into episodes, and keeps the work on them that is still to do."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from datetime import timedelta
from typing import Any, Literal

from sqlalchemy import func

from hitherto.consolidation.tables import backlog
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.space import batches

PAUSE = timedelta(minutes=30)
EPISODE_CHARS = 3_000
"""Of a person's words. With the instructions and the answer, that fits a 4,096-token window."""
EPISODE_MESSAGES = 20
RUN_ENTRIES = 400
TRIES = 3
"""How often a task may get an unusable answer before it is given up."""

Work = Literal["review", "facts", "lessons"]

SPOKEN = (
    log.c.kind.in_(("message", "feedback", "note")),
    log.c.role == "user",
    log.c.origin.in_(("user", "operator")),
    log.c.recall,
)
"""The only entries that facts are read from."""


@dataclass(frozen=True)
class Task:
    """A review or a lesson is about the run or reply `first_id`. Facts are read from a thread's range."""

    task: Work
    first_id: int
    last_id: int
    thread_id: int | None
    run_id: int | None = None
    priority: float = 0.0
    failures: int = 0


def since(tx: Tx, cursor: int) -> list[Task]:
    """What the entries after the cursor call for."""
    new = (log.c.id > cursor, entries.LIVE)
    said = tx.select(log, log.c.id, log.c.thread_id, log.c.at, func.length(log.c.text).label("size"))
    return [*_stretches(tx.execute(said.where(*new, *SPOKEN).order_by(log.c.id))), *_reviews(tx, cursor)]


def _stretches(said: Iterable[Any]) -> Iterator[Task]:
    """Each thread's talk between pauses, in pieces that a model can read at once."""
    growing: dict[int | None, list[Any]] = {}
    for row in said:
        stretch = growing.setdefault(row.thread_id, [])
        is_full = len(stretch) == EPISODE_MESSAGES or sum(each.size for each in stretch) + row.size > EPISODE_CHARS
        if stretch and (is_full or abs(row.at - stretch[-1].at) > PAUSE):
            yield Task("facts", stretch[0].id, stretch[-1].id, row.thread_id)
            stretch.clear()
        stretch.append(row)
    yield from (Task("facts", stretch[0].id, stretch[-1].id, thread_id) for thread_id, stretch in growing.items())


def _reviews(tx: Tx, cursor: int) -> list[Task]:
    """Runs that used tools, and runs and replies that were judged or commented on, however long after."""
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
    return [Task("review", id_, id_, thread_id, run_id) for id_, (thread_id, run_id) in sorted(subjects.items())]


def spoken(tx: Tx, task: Task) -> list[Entry]:
    in_range = (log.c.thread_id == task.thread_id, log.c.id.between(task.first_id, task.last_id))
    return entries.find(tx, *in_range, *SPOKEN, entries.LIVE, payloads=False)


def is_group_chat(tx: Tx, thread_id: int | None) -> bool:
    named = tx.select(log, log.c.speaker).where(log.c.thread_id == thread_id, log.c.speaker.is_not(None), *SPOKEN)
    return len(tx.execute(named.distinct().limit(2)).all()) > 1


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


def waiting(tx: Tx, *kinds: Work) -> list[Task]:
    rows = tx.execute(tx.select(backlog).where(backlog.c.task.in_(kinds)))
    return [Task(r.task, r.first_id, r.last_id, r.thread_id, r.run_id, r.priority, r.failures) for r in rows]


def count(tx: Tx) -> int:
    return int(tx.execute(tx.select(backlog, func.count())).scalar_one())


def distinct(tasks: Iterable[Task]) -> list[Task]:
    """Most pressing first."""
    return sorted({(t.task, t.first_id): t for t in tasks}.values(), key=lambda t: (-t.priority, t.first_id))


def failed(task: Task) -> list[Task]:
    """The task as it goes back to wait, if it does."""
    return [replace(task, failures=task.failures + 1)] if task.failures + 1 < TRIES else []


def save(tx: Tx, taken: Iterable[Task], left: Iterable[Task]) -> None:
    """Of the tasks that a pass took on, only those that it left stay."""
    left = distinct(left)
    every = [*taken, *left]
    for kind in {task.task for task in every}:
        for ids in batches(task.first_id for task in every if task.task == kind):
            tx.delete(backlog, backlog.c.task == kind, backlog.c.first_id.in_(ids))
    tx.insert(backlog, map(asdict, left))
