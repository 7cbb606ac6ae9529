"""Keeping the recall index of a space's annex in step with its documents."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from sqlalchemy import bindparam, exists

from hitherto.documents.passages import Passage, cut
from hitherto.documents.tables import document_passages, documents
from hitherto.kinds import tables_in
from hitherto.log import Entry
from hitherto.log.parts import Role
from hitherto.recall import tables as index_tables
from hitherto.recall.index import maintenance, state, writer
from hitherto.recall.tables import passages
from hitherto.store import Space, Tx
from hitherto.store.annex import annex_of
from hitherto.store.space import in_space, prepared

RECALLED: Role = "assistant"
UNRECALLED: Role = "system"
"""A passage's role in the index, which lets a search leave out documents that were put with `recall=False`."""
_REBUILT_AT_ONCE = 20

_PLACED = document_passages.c
_OF_DOCUMENT = prepared(document_passages).where(_PLACED.document_id == bindparam("document")).order_by(_PLACED.id)
_MOVE = document_passages.update().where(in_space(document_passages), _PLACED.id == bindparam("moved"))
_ANY = prepared(documents, documents.c.id).limit(1)


def update(tx: Tx, document_id: int, wanted: Sequence[Passage], *, recall: bool = True) -> bool:
    """Make these the document's passages. Those that it had keep their vectors. Returns whether any was removed."""
    annex, role = annex_of(tx), RECALLED if recall else UNRECALLED
    old = defaultdict(list)
    for row in tx.run(_OF_DOCUMENT, document=document_id):
        old[row.digest].append(row)
    last = state.read(annex).last
    rows, entries, moves = list[dict[str, object]](), list[Entry](), []
    for position, passage in enumerate(wanted):
        digest = hashlib.blake2b(f"{role} {passage.text}".encode(), digest_size=12).hexdigest()
        place = {"position": position, "section": passage.section}
        if not old[digest]:
            id_ = last + len(rows) + 1
            rows.append({"id": id_, "document_id": document_id, "digest": digest, **place})
            entries.append(
                Entry(
                    id=id_,
                    thread_id=document_id,
                    kind="note",
                    role=role,
                    origin="external",
                    text=passage.text,
                    at=tx.now,
                )
            )
        elif ((kept := old[digest].pop(0)).position, kept.section) != (position, passage.section):
            moves.append({"space": tx.space_id, "moved": kept.id, **place})
    gone = [row.id for each in old.values() for row in each]
    writer.remove(annex, gone)
    tx.delete_in(_PLACED.id, gone)
    tx.insert(document_passages, rows)
    if moves:
        tx.execute(_MOVE, moves)
    state.save(annex, last=writer.add(annex, entries, last))
    return bool(gone)


def is_incomplete(tx: Tx) -> bool:
    """Whether some documents may lack their passages, as after a restore."""
    stored = state.read(annex_of(tx))
    return stored.rebuilt is not None or (not stored.epoch and tx.run(_ANY).first() is not None)


def begin(tx: Tx) -> None:
    """Call before a change. Marks a missing index as unfinished, or indexing one document would make it look whole."""
    if not state.read(annex_of(tx)).epoch and tx.run(_ANY).first():
        state.save(annex_of(tx), rebuilt=0, reindexing=True)


def clear(tx: Tx) -> None:
    tx.delete(document_passages)
    for table in tables_in(index_tables):
        annex_of(tx).delete(table)


def complete(space: Space) -> None:
    """Index the documents that a restore or a rebuild has left. Each step commits with a mark of how far it got."""
    with space.read() as tx:
        if not is_incomplete(tx):
            return
    while True:
        with space.write() as tx:
            begin(tx)
            if (after := state.read(annex_of(tx)).rebuilt) is None:
                return
            later = tx.select(documents).where(documents.c.id > after).order_by(documents.c.id)
            page = tx.execute(later.limit(_REBUILT_AT_ONCE)).all()
            for row in page:
                update(tx, row.id, cut(row.name, row.text)[1], recall=row.recall)
            state.save(annex_of(tx), rebuilt=page[-1].id if page else None)


def problems(tx: Tx) -> list[str]:
    if is_incomplete(tx):
        return ["some documents are not indexed yet: `hitherto reindex` finishes that"]
    annex = annex_of(tx)
    is_indexed = exists().where(in_space(passages, annex.space_id), passages.c.entry_id == _PLACED.id)
    is_placed = exists().where(in_space(document_passages, tx.space_id), _PLACED.id == passages.c.entry_id)
    counts = {
        "passages are missing from the recall index": tx.count(document_passages, ~is_indexed),
        "passages have outlived their documents": annex.count(passages, ~is_placed),
        **maintenance.damage(annex),
    }
    return [f"of documents, {number:,} {problem}" for problem, number in counts.items() if number]
