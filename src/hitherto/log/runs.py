"""Runs, and the lease by which one at a time holds a thread."""

import os
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import ColumnElement, bindparam

from hitherto.errors import LeaseLost, NotFound, ThreadBusy
from hitherto.log.entries import checked_id
from hitherto.log.tables import runs, threads
from hitherto.log.threads import name_of
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import in_space, prepared

LEASE_SECONDS = 30.0

Status = Literal["running", "completed", "interrupted"]

_RECORD = (*runs.c["id", "started_at", "ended_at", "status", "thread_id"], name_of(runs))
_THREAD = prepared(threads).where(threads.c.id == bindparam("thread"))
_LEASE = threads.update().where(in_space(threads), threads.c.id == bindparam("thread"))
_RELEASE = _LEASE.where(threads.c.lease_run_id == bindparam("run"))
_END = runs.update().where(in_space(runs), runs.c.id == bindparam("run"))


@dataclass(frozen=True)
class RunRecord:
    """When a run started and ended, and its status."""

    id: int
    thread: str
    started_at: datetime
    ended_at: datetime | None
    status: Status
    thread_id: int = field(repr=False, metadata={"public": False})


def find(tx: Tx, *where: ColumnElement[bool], limit: int | None = None) -> list[RunRecord]:
    """The latest matching runs, oldest first."""
    query = tx.select(runs, *_RECORD).where(*where).order_by(runs.c.id.desc()).limit(limit)
    return [RunRecord(**row) for row in tx.execute(query).mappings()][::-1]


def get(tx: Tx, run_id: int) -> RunRecord:
    if found := find(tx, runs.c.id == checked_id(run_id)):
        return found[0]
    raise NotFound(f"this space has no run with id {run_id}")


def start(tx: Tx, thread_id: int, *, local: bool = True) -> int:
    """Take the thread. A run that is not `local` is held by a client, and outlives this process."""
    admit(tx, thread_id, None)
    run_id = tx.new_id()
    tx.insert(runs, [{"id": run_id, "thread_id": thread_id, "started_at": tx.now, "status": "running"}])
    process = f"{scope}/{os.getpid()}" if local and (scope := process_scope()) else None
    expires = tx.database_time() + LEASE_SECONDS
    tx.run(_LEASE, thread=thread_id, lease_run_id=run_id, lease_expires=expires, lease_process=process)
    return run_id


def renew(tx: Tx, thread_id: int, run_id: int) -> None:
    admit(tx, thread_id, run_id)
    tx.run(_LEASE, thread=thread_id, lease_expires=tx.database_time() + LEASE_SECONDS)


def end(tx: Tx, thread_id: int, run_id: int, status: Status) -> None:
    """Free the thread. A run that already lost it stays interrupted."""
    if tx.run(
        _RELEASE, thread=thread_id, run=run_id, lease_run_id=None, lease_expires=None, lease_process=None
    ).rowcount:
        tx.run(_END, run=run_id, status=status, ended_at=tx.now)


@cached(threads)
def _thread(tx: Tx, thread_id: int) -> Any:
    return tx.run(_THREAD, thread=thread_id).first()


def check_lease(tx: Tx, thread_id: int, run_id: int | None) -> int | None:
    """Raise unless `run_id` (None: a caller outside any run) may write. Returns a dead holder's id."""
    thread = _thread(tx, thread_id)
    holder: int | None = thread.lease_run_id if thread else None
    if run_id is not None and holder != run_id:
        raise LeaseLost(f"run {run_id} has ended or lost its lease, so it cannot write: start a new run")
    if thread is None or holder == run_id:
        return None
    if thread.lease_expires > tx.database_time() and not has_exited(thread.lease_process):
        raise ThreadBusy(f"thread {thread.name!r} is held by run {holder}: write through that run, or wait for it")
    return holder


def admit(tx: Tx, thread_id: int, run_id: int | None) -> None:
    """Check the lease before any write to a thread. Raises if the caller may not write, and clears a dead lease."""
    if holder := check_lease(tx, thread_id, run_id):
        end(tx, thread_id, holder, "interrupted")


def process_scope() -> str | None:
    """Identifies this boot and PID namespace. Process ids can be compared only within the same scope."""
    with suppress(OSError):  # Only Linux can tell. Elsewhere a dead holder's lease runs out.
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        return f"{boot}/{Path('/proc/self/ns/pid').stat().st_ino}"
    return None


def has_exited(process: str | None) -> bool:
    scope, _, pid = (process or "").rpartition("/")
    if not scope or scope != process_scope():
        return False
    try:
        os.kill(int(pid), 0)
    except OSError as error:
        return isinstance(error, ProcessLookupError)
    return False
