"""Indexing a large write after it has committed, a piece at a time, so that no other write waits for it.

The write leaves a `Job` in the index's state, and finishes it before it returns. Each piece is analysed outside the
lock, and committed with a mark of how far the job has got. If the writer is killed, the next catch-up goes on.
"""

from __future__ import annotations

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from hitherto.log import Entry, entries, runs
from hitherto.log.tables import entries as log
from hitherto.recall.index import maintenance, state, vectors, writer
from hitherto.recall.index.state import Job, State
from hitherto.store import Space, Tx, snapshots

AT_ONCE_CHARS = 50_000
"""A write with no more text than this is indexed in its own transaction."""
PIECE_CHARS = 100_000
"""Smaller pieces would hold the lock for less, but each commit writes pages from all over the index."""
ABANDONED_SECONDS = 300.0
"""A job that has not moved for this long is taken over, even if its writer may be alive."""
_PAGE = 1_000
_POLL_SECONDS = 0.2
_ROW_CHARS = 100
"""What a passage costs, however short its text."""


class Source(NamedTuple):
    """Where a job's entries come from."""

    page: Callable[[Tx, int, int], tuple[list[Entry], int]]
    """The first of those between two ids, and the id up to which none is missing."""
    stamp: Callable[[Tx, int, int], int]
    """It changes if one of those between two ids is withdrawn."""


def _page_of_log(tx: Tx, first_id: int, last_id: int) -> tuple[list[Entry], int]:
    page = entries.find(tx, log.c.id.between(first_id, last_id), limit=_PAGE, payloads=False)
    return page, page[-1].id if len(page) == _PAGE else last_id


LOG = Source(_page_of_log, lambda tx, *_: tx.erasures)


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


def finish_all(space: Space, source: Source = LOG) -> None:
    """The keywords of every job, even one that another process is still working on."""
    with space.read() as tx:
        jobs = state.read(tx).backlog
    for job in jobs:
        deque(finish(space, job, source), maxlen=0)


def finish(
    space: Space, given: Job, source: Source, encoder: vectors.Encoder | None = None
) -> Iterator[tuple[float, int]]:
    """Do the job. If another is doing it too, wait.

    With an encoder, each piece is stored with its vectors, or the space's next writer would have to make them. After
    each piece it yields about what share is done, and how many vectors it made.
    """
    last_id, is_beaten = given.last_id, False
    while True:
        while is_beaten and _is_anothers(space, last_id):
            time.sleep(_POLL_SECONDS)
        with space.read() as tx:
            if not (job := _find(now := state.read(tx), last_id)):
                return
            page, through = source.page(tx, first_id := job.entry_id, last_id)
            stamp = source.stamp(tx, first_id, through)
        waiting = writer.analysed(page, skip=job.done if page and page[0].id == job.entry_id else 0)
        has_more = True
        while has_more:
            snapshots.release()
            piece, has_more = _take(waiting, PIECE_CHARS)
            reached = (piece[-1].entry.id, piece[-1].place + 1) if has_more else (through + 1, 0)
            ahead = maintenance.embed_ahead(encoder, now, piece) if encoder else None
            space.give_way()
            with space.write() as tx:
                now = state.read(tx)
                # Its position would not tell: a later job for another document can have the same ids.
                is_beaten = job not in now.backlog
                if is_beaten or source.stamp(tx, first_id, through) != stamp:
                    break
                others = [each for each in now.backlog if each != job]
                job = Job(*reached, last_id, *_holder(), tx.database_time())
                indexed = writer.store(tx, piece, now.last)
                state.save(tx, last=now.last + len(indexed), backlog=others + [job] * (job.entry_id <= last_id))
                embedded = maintenance.store_ahead(tx, now, indexed, ahead) if ahead else 0
            inside = job.done / piece[-1].total if has_more else 0
            yield (job.entry_id + inside - given.entry_id) / (last_id + 1 - given.entry_id), embedded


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
        time.sleep(0)  # Or the process's other threads wait 5 ms for the interpreter after each call to the database.
        if (chars := chars - len(passage.text) - _ROW_CHARS) <= 0:
            return piece, True
    return piece, False
