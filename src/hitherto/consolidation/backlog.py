"""Consolidation's tasks, and those of them that wait for a later pass."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace

from hitherto.consolidation.tables import backlog
from hitherto.store import Tx
from hitherto.store.space import batches

TRIES = 3
"""How often a task may get an unusable answer before it is given up."""


@dataclass(frozen=True)
class Task:
    """Work on one episode: a range of a thread's entries, or the run or reply `first_id`."""

    task: str
    """Its name, which says which kind does it."""
    first_id: int
    last_id: int
    thread_id: int | None
    run_id: int | None = None
    priority: float = 0.0
    failures: int = 0


def waiting(tx: Tx, names: Iterable[str]) -> list[Task]:
    rows = tx.execute(tx.select(backlog).where(backlog.c.task.in_(names)))
    return [Task(r.task, r.first_id, r.last_id, r.thread_id, r.run_id, r.priority, r.failures) for r in rows]


def distinct(tasks: Iterable[Task]) -> list[Task]:
    """Most pressing first."""
    return sorted({(t.task, t.first_id): t for t in tasks}.values(), key=lambda t: (-t.priority, t.first_id))


def failed(task: Task) -> list[Task]:
    """The task with one more failure counted, or nothing once it has had all its tries."""
    return [replace(task, failures=task.failures + 1)] if task.failures + 1 < TRIES else []


def save(tx: Tx, taken: Iterable[Task], left: Iterable[Task]) -> None:
    """Remove the tasks that a pass took on, and store those that it left undone."""
    left = distinct(left)
    every = [*taken, *left]
    for name in {task.task for task in every}:
        for ids in batches(task.first_id for task in every if task.task == name):
            tx.delete(backlog, backlog.c.task == name, backlog.c.first_id.in_(ids))
    tx.insert(backlog, map(asdict, left))
