"""Keeping the recall index of a space's annex in step with its documents."""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

from sqlalchemy import bindparam, exists, func

from hitherto.documents.passages import Passage, cut
from hitherto.documents.tables import document_passages, documents
from hitherto.log import Entry
from hitherto.log.parts import Role
from hitherto.recall.index import backlog, maintenance, rebuilding, state, writer
from hitherto.recall.tables import passages, recall_state
from hitherto.store import Space, Tx
from hitherto.store.annex import Annex, annex_of
from hitherto.store.space import in_space, prepared

RECALLED: Role = "assistant"
UNRECALLED: Role = "system"
"""A passage's role in the index, which lets a search leave out documents that were put with `recall=False`."""
_REBUILT_AT_ONCE = 20

_PLACED = document_passages.c
_OF_DOCUMENT = prepared(document_passages).where(_PLACED.document_id == bindparam("document")).order_by(_PLACED.id)
_LAST_PLACED = prepared(document_passages, func.max(_PLACED.id))
_MOVE = document_passages.update().where(in_space(document_passages), _PLACED.id == bindparam("moved"))
_ANY = prepared(documents, documents.c.id).limit(1)


def update(tx: Tx, document_id: int, wanted: Sequence[Passage], *, recall: bool = True, at_once: bool = False) -> bool:
    """Make these the document's passages. Those that it had keep their vectors. Returns whether any was removed.

    Unless it must be `at_once`, much new text is left to a job of the annex's backlog.
    """
    annex, role = annex_of(tx), _role(recall)
    old = defaultdict(list)
    for row in tx.run(_OF_DOCUMENT, document=document_id):
        old[row.digest].append(row)
    before = state.read(annex)
    last_id = max(before.last, tx.run(_LAST_PLACED).scalar() or 0, *(job.last_id for job in before.backlog))
    rows, entries, moves = list[dict[str, object]](), list[Entry](), []
    for position, passage in enumerate(() if before.rebuilt == state.CLEARING else wanted):
        digest, place = _digest(role, passage), {"position": position, "section": passage.section}
        if not old[digest]:
            id_ = last_id + len(rows) + 1
            rows.append({"id": id_, "document_id": document_id, "digest": digest, **place})
            entries.append(_entry(id_, document_id, role, passage, tx.now))
        elif ((kept := old[digest].pop(0)).position, kept.section) != (position, passage.section):
            moves.append({"space": tx.space_id, "moved": kept.id, **place})
    gone = [row.id for each in old.values() for row in each]
    writer.remove(annex, gone)
    tx.delete_in(_PLACED.id, gone)
    tx.insert(document_passages, rows)
    if moves:
        tx.execute(_MOVE, moves)
    if not at_once and backlog.is_large(entries):
        state.save(annex, backlog=[*state.read(annex).backlog, backlog.begun(tx, entries[0].id, entries[-1].id)])
    else:
        state.save(annex, last=writer.add(annex, entries, before.last))
    return bool(gone)


def _role(recall: bool) -> Role:
    return RECALLED if recall else UNRECALLED


def _digest(role: Role, passage: Passage) -> str:
    return hashlib.blake2b(f"{role} {passage.text}".encode(), digest_size=12).hexdigest()


def _entry(id_: int, document_id: int, role: Role, passage: Passage, at: datetime) -> Entry:
    return Entry(id=id_, thread_id=document_id, kind="note", role=role, origin="external", text=passage.text, at=at)


def _waiting(annex: Tx, first_id: int, last_id: int) -> tuple[list[Entry], int]:
    """A job's passages, which are all of one document. Only their digests are stored, so it is cut again."""
    tx = annex_of(annex)
    placed = tx.execute(tx.select(document_passages).where(_PLACED.id.between(first_id, last_id))).all()
    if not placed:
        return [], last_id
    row = tx.execute(tx.select(documents).where(documents.c.id == placed[0].document_id)).one()
    role = _role(row.recall)
    known = {_digest(role, passage): passage for passage in cut(row.name, row.text)[1]}
    found = (
        _entry(each.id, row.id, role, known[each.digest], row.updated_at) for each in placed if each.digest in known
    )
    return sorted(found, key=lambda entry: entry.id), last_id


def _count_placed(annex: Tx, first_id: int, last_id: int) -> int:
    return annex_of(annex).count(document_passages, _PLACED.id.between(first_id, last_id))


def source() -> backlog.Source:
    return backlog.Source(_waiting, _count_placed)


def is_incomplete(tx: Tx) -> bool:
    """Whether some documents may lack their passages, as after a restore."""
    stored = state.read(annex_of(tx))
    return stored.rebuilt is not None or (not stored.epoch and tx.run(_ANY).first() is not None)


def begin(tx: Tx) -> None:
    """Call before a change. Marks a missing index as unfinished, or indexing one document would make it look whole."""
    if not state.read(annex_of(tx)).epoch and tx.run(_ANY).first():
        state.save(annex_of(tx), rebuilt=0, reindexing=True)


def complete(space: Space) -> None:
    """Index the documents that a restore or a rebuild has left. Each step commits with a mark of how far it got."""
    annex = Annex.of(space)
    while True:
        with space.read() as tx:
            if not is_incomplete(tx):
                return
            after = state.read(annex_of(tx)).rebuilt or 0
            page = _next_page(tx, after)
        if after == state.CLEARING:
            rebuilding.clear(annex, _forget_places)
            continue
        cuts = [cut(row.name, row.text)[1] for row in page]
        space.give_way()
        with space.write() as tx:
            begin(tx)
            versions = tx.select(documents, *documents.c["id", "version"])
            now = tx.execute(versions.where(documents.c.id.in_([row.id for row in page])))
            if state.read(annex_of(tx)).rebuilt != after or set(now) != {(row.id, row.version) for row in page}:
                continue
            for row, wanted in zip(page, cuts, strict=True):
                update(tx, row.id, wanted, recall=row.recall)
            state.save(annex_of(tx), rebuilt=page[-1].id if page else None)
        backlog.finish_all(annex, source())


def _next_page(tx: Tx, after: int) -> Sequence[Any]:
    """A few small documents, or one large one."""
    sizes = tx.select(documents, documents.c.id, func.length(documents.c.text)).where(documents.c.id > after)
    rows = tx.execute(sizes.order_by(documents.c.id).limit(_REBUILT_AT_ONCE)).all()
    totals = accumulate(size for _, size in rows)
    ids = [row.id for row, total in zip(rows, totals, strict=True) if total <= backlog.AT_ONCE_CHARS or row is rows[0]]
    return tx.execute(tx.select(documents).where(documents.c.id.in_(ids)).order_by(documents.c.id)).all()


def _forget_places(annex: Tx) -> None:
    annex_of(annex).delete(document_passages)
    annex.delete(recall_state)


def problems(tx: Tx) -> list[str]:
    if is_incomplete(tx):
        return ["some documents are not indexed yet: `hitherto reindex` finishes that"]
    annex = annex_of(tx)
    is_indexed = exists().where(in_space(passages, annex.space_id), passages.c.entry_id == _PLACED.id)
    is_placed = exists().where(in_space(document_passages, tx.space_id), _PLACED.id == passages.c.entry_id)
    not_waiting = [~_PLACED.id.between(job.entry_id, job.last_id) for job in state.read(annex).backlog]
    counts = {
        "passages are missing from the recall index": tx.count(document_passages, ~is_indexed, *not_waiting),
        "passages have outlived their documents": annex.count(passages, ~is_placed),
        **maintenance.damage(annex),
    }
    return [f"of documents, {number:,} {problem}" for problem, number in counts.items() if number]
