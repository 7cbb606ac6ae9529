"""Reads and writes blocks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Literal

from sqlalchemy import ColumnElement, CursorResult, Executable, bindparam, func

from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.series import blocks as arrays
from hitherto.series import encoding
from hitherto.series.tables import blocks, heads
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import in_space, prepared

BlockKind = Literal[
    "readings",  # Every reading of an hour, or of part of one.
    "hours",  # A day, rolled up by the hour.
    "day",  # A day, rolled up whole.
    "recent",  # The last few readings. Each head has just one block of this kind and of each kind below.
    "forecast",
    "usual",
    "marks",
]
ROLLED_UP: tuple[BlockKind, ...] = ("hours", "day")
MOST_PUT_OFF = 96
"""How many unchanged observations may wait in the log before they are taken in."""


@dataclass
class Head:
    """Progress of one observer's series in one thread. `series/tables.py` describes the fields."""

    thread_id: int
    observer: str = ""
    through: int = 0
    behind: bool = False
    unsealed: int = 0
    notable: int = 0
    drifted: int = 0


_HEADS = prepared(heads, *(heads.c[each.name] for each in fields(Head)))
_HEADS_OF_THREAD = _HEADS.where(heads.c.thread_id == bindparam("thread")).order_by(heads.c.through)
_IS_HEAD = (heads.c.thread_id == bindparam("thread")) & (heads.c.observer == bindparam("by"))
_HEAD = _HEADS.where(_IS_HEAD)
_LATEST = _HEADS.order_by(heads.c.through.desc()).limit(bindparam("most"))
_BEHIND = _HEADS.where(heads.c.behind).limit(1)
_SAVE_HEAD = heads.update().where(in_space(heads), _IS_HEAD)
_OF_HEAD = (blocks.c.thread_id == bindparam("thread")) & (blocks.c.observer == bindparam("by"))
_OF_KINDS = blocks.c.kind.in_(bindparam("kinds", expanding=True))
_BETWEEN = (
    prepared(blocks, blocks.c.kind, blocks.c.data)
    .where(_OF_HEAD, _OF_KINDS, blocks.c.start >= bindparam("since"), blocks.c.start < bindparam("until"))
    .order_by(blocks.c.start, blocks.c.part)
)
_SAVE_BLOCK = blocks.update().where(
    in_space(blocks),
    _OF_HEAD,
    blocks.c.kind == bindparam("of_kind"),
    blocks.c.start == bindparam("at"),
    blocks.c.part == bindparam("of_part"),
)


def _run(tx: Tx, statement: Executable, head: Head, /, **parameters: Any) -> CursorResult[Any]:
    return tx.run(statement, thread=head.thread_id, by=head.observer, **parameters)


def head_of(tx: Tx, thread_id: int, observer: str) -> Head | None:
    row = tx.run(_HEAD, thread=thread_id, by=observer).first()
    return Head(*row) if row else None


def heads_of(tx: Tx, thread_id: int) -> list[Head]:
    """The one that observed last comes last."""
    return [Head(*row) for row in tx.run(_HEADS_OF_THREAD, thread=thread_id)]


@cached(heads)
def _rows(tx: Tx, /, query: Executable, **parameters: int) -> Sequence[Any]:
    return tx.run(query, **parameters).all()


def latest_heads(tx: Tx, most: int) -> list[Head]:
    """Of the threads that observed last."""
    return [Head(*row) for row in _rows(tx, _LATEST, most=most)]


def any_behind(tx: Tx) -> Head | None:
    return next((Head(*row) for row in _rows(tx, _BEHIND)), None)


def observed_by(head: Head) -> tuple[ColumnElement[bool], ...]:
    by_observer = log.c.speaker == (head.observer or None)
    return log.c.kind == "observation", log.c.thread_id == head.thread_id, by_observer, entries.LIVE


def unread(tx: Tx, head: Head, most: int) -> list[int]:
    """The ids of the next observations that the head has not taken in."""
    later = tx.select(log, log.c.id).where(*observed_by(head), log.c.id > head.through).order_by(log.c.id)
    return list(tx.execute(later.limit(most)).scalars())


def save_head(tx: Tx, saved: Head) -> None:
    if not _run(tx, _SAVE_HEAD, saved, **asdict(saved)).rowcount:
        tx.insert(heads, [asdict(saved)])


def current(tx: Tx, head: Head, *kinds: BlockKind) -> dict[str, encoding.Encoded]:
    """The head's block of each of these kinds. Only for kinds with one block per head, such as `recent`."""
    return {row.kind: encoding.Encoded(row.data) for row in _run(tx, _BETWEEN, head, kinds=kinds, since=0, until=1)}


def between(tx: Tx, head: Head, kinds: Sequence[BlockKind], since: float, until: float) -> Iterator[encoding.Encoded]:
    """The blocks that start in that time, oldest first."""
    rows = _run(tx, _BETWEEN, head, kinds=kinds, since=int(since), until=int(until)).all()
    return (encoding.Encoded(row.data) for row in rows)


def save(tx: Tx, head: Head, kind: BlockKind, block: arrays.Block, start: int = 0, part: int = 0) -> None:
    data = encoding.encode(block)
    if not _run(tx, _SAVE_BLOCK, head, of_kind=kind, at=start, of_part=part, data=data).rowcount:
        tx.insert(
            blocks,
            [
                {
                    "thread_id": head.thread_id,
                    "observer": head.observer,
                    "kind": kind,
                    "start": start,
                    "part": part,
                    "data": data,
                }
            ],
        )


def delete(tx: Tx, head: Head, kinds: Sequence[BlockKind], *where: ColumnElement[bool]) -> None:
    tx.delete(blocks, *_owned(head), blocks.c.kind.in_(kinds), *where)


def sizes(tx: Tx, head: Head, kind: BlockKind) -> list[tuple[int, int]]:
    """The start and the bytes of each block, newest first."""
    size = func.length(blocks.c.data).label("size")
    query = tx.select(blocks, blocks.c.start, size).where(*_owned(head), blocks.c.kind == kind)
    return [(row.start, row.size) for row in tx.execute(query.order_by(blocks.c.start.desc()))]


def forget(tx: Tx, head: Head) -> None:
    tx.delete(blocks, *_owned(head))
    tx.delete(heads, heads.c.thread_id == head.thread_id, heads.c.observer == head.observer)


def _owned(head: Head) -> tuple[ColumnElement[bool], ...]:
    return blocks.c.thread_id == head.thread_id, blocks.c.observer == head.observer
