"""Indexing a large write after it has committed, a piece at a time, so that no other write waits for it.

The write leaves a `Job` in the index's state, and finishes it before it returns. Each piece is analysed outside the
lock, and committed with a mark of how far the job has got. If the writer is killed, the next catch-up goes on.
"""

from __future__ import annotations

import os
import threading
import time
from collections.abc import Iterable, Iterator

from hitherto.log import Entry, entries, runs
from hitherto.log.tables import entries as log
from hitherto.recall.index import state, writer
from hitherto.recall.index.state import Job, State
from hitherto.store import Space, Tx, snapshots

AT_ONCE_CHARS = 50_000
"""A write with no more text than this is indexed in its own transaction."""
PIECE_CHARS = 200_000
"""Smaller pieces would hold the lock for less, but each commit writes pages from all over the index."""
ABANDONED_SECONDS = 300.0
"""A job that has not moved for this long is taken over, even if its writer may be alive."""
_PAGE = 1_000
_POLL_SECONDS = 0.2
_ROW_CHARS = 100
"""What a passage costs, however short its text."""


def _holder() -> tuple[str, int]:
    return f"{runs.process_scope() or ''}/{os.getpid()}", threading.get_ident()


def is_large(added: Iterable[Entry]) -> bool:
    return sum(len(entries.new_text(entry)) + _ROW_CHARS for entry in added) > AT_ONCE_CHARS


def begun(tx: Tx, first_id: int, last_id: int) -> Job:
    return Job(first_id, 0, last_id, *_holder(), tx.database_time())


def is_own(job: Job) -> bool:
    return (job.process, job.thread) == _holder()


def to_finish(tx: Tx, current: State) -> list[Job]:
    """This thread's own jobs, and abandoned ones. To help with another writer's would be to wait for it."""
    return [
        job
        for job in current.backlog
        if is_own(job) or runs.has_exited(job.process) or tx.database_time() - job.moved > ABANDONED_SECONDS
    ]


def finish(space: Space, given: Job) -> Iterator[float]:
    """Do the job, and after each piece yield about what share is done. If another is doing it too, wait."""
    last_id, is_beaten = given.last_id, False
    while True:
        while is_beaten and _is_anothers(space, last_id):
            time.sleep(_POLL_SECONDS)
        with space.read() as tx:
            if not (job := _find(state.read(tx), last_id)):
                return
            page = entries.find(tx, log.c.id.between(job.entry_id, last_id), limit=_PAGE, payloads=False)
            erasures = tx.erasures
        snapshots.release()
        waiting = writer.analysed(page, skip=job.done if page and page[0].id == job.entry_id else 0)
        has_more = True
        while has_more:
            piece, has_more = _take(waiting, PIECE_CHARS)
            if has_more:
                reached = piece[-1].entry.id, piece[-1].place + 1
            else:
                reached = (page[-1].id if len(page) == _PAGE else last_id) + 1, 0
            with space.write() as tx:
                now = state.read(tx)
                stored = _find(now, last_id)
                is_beaten = not stored or stored.position != job.position
                if is_beaten or tx.erasures != erasures:  # Then some of the page may be withdrawn.
                    break
                job = Job(*reached, last_id, *_holder(), tx.database_time())
                rest = [each for each in now.backlog if each != stored] + [job] * (job.entry_id <= last_id)
                state.save(tx, last=now.last + len(writer.store(tx, piece, now.last)), backlog=rest)
            inside = job.done / piece[-1].total if has_more else 0
            yield (job.entry_id + inside - given.entry_id) / (last_id + 1 - given.entry_id)


def _is_anothers(space: Space, last_id: int) -> bool:
    snapshots.release()
    with space.read() as tx:
        job = _find(current := state.read(tx), last_id)
        return job is not None and job not in to_finish(tx, current)


def _find(current: State, last_id: int) -> Job | None:
    return next((job for job in current.backlog if job.last_id == last_id), None)


def _take(waiting: Iterator[writer.Passage], chars: int) -> tuple[list[writer.Passage], bool]:
    """About that much text, and whether there may be more."""
    piece = []
    for passage in waiting:
        piece.append(passage)
        if (chars := chars - len(passage.text) - _ROW_CHARS) <= 0:
            return piece, True
    return piece, False
