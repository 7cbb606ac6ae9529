"""Work on the index that spans transactions: embedding, re-indexing, rebuilding and checking.

Each step commits with a mark of how far it got, so any of them can be killed and run again.
"""

from __future__ import annotations

from functools import partial

from sqlalchemy import ColumnElement, Table, bindparam, exists, func

from hitherto.errors import ModelError
from hitherto.kinds import Progress, unread
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.recall.index import cards, state, vectors, writer
from hitherto.recall.index.state import State
from hitherto.recall.tables import (
    entry_labels,
    passage_cards,
    passage_postings,
    passage_sketches,
    passage_vectors,
    passages,
)
from hitherto.store import Space, Tx, search
from hitherto.store.space import in_space, prepared
from hitherto.text import filler

STEP = 256
_STEP_WHILE_REINDEXING = 16

_PENDING = prepared(passages, *passages.c["id", "speaker", "text"]).where(
    passages.c.has_vectors, passages.c.id > bindparam("after"), passages.c.id <= bindparam("upto")
)


def embed_pending(
    space: Space, encoder: vectors.Encoder, progress: Progress | None, *, on_write: bool, known: State | None = None
) -> int:
    """Embed the passages that await vectors. A write helps an unfinished re-index along by one small step.

    `known` is the state, if the caller has just read it.
    """
    done = 0
    goal: tuple[int, int] | None = None
    while True:
        with space.read() as tx:
            before, known = known or state.read(tx), None
            first, last = goal = goal or (before.embedded, before.last)
            brief = on_write and before.reindexing
            upto = min(before.last, before.embedded + (_STEP_WHILE_REINDEXING if brief else STEP))
            if before.embedded >= min(last, upto):
                return done
            texts = _pending(tx, before.embedded, upto)
        if before.embedder not in (None, encoder.id):
            return done
        done += _embed(space, encoder, before, upto, texts)
        if progress:
            progress(min(upto, last) - first, last - first)
        if brief or upto >= last:
            return done


def _pending(tx: Tx, after: int, upto: int) -> dict[int, str]:
    rows = tx.run(_PENDING, after=after, upto=upto)
    return {row.id: cards.indexed_text(row.speaker, row.text) for row in rows}


def _embed(space: Space, encoder: vectors.Encoder, before: State, upto: int, texts: dict[int, str]) -> int:
    distinct = list(dict.fromkeys(texts.values()))
    embedded = encoder.accepted(distinct) if distinct else {}
    dimensions = next((len(each.vector) for each in embedded.values()), before.dimensions)
    if before.dimensions not in (0, dimensions):
        raise ModelError(resized(before.dimensions, dimensions))
    floor = before.floor if before.dimensions else encoder.floor
    forms = {text: vectors.stored_forms(embedding) for text, embedding in embedded.items()}
    with space.write() as tx:
        now = state.read(tx)
        if now.embedder not in (None, encoder.id) or not before.embedded <= now.embedded < upto <= now.last:
            return 0  # Another process did this step, or started over.
        if now.epoch != before.epoch:
            # Something was erased or renumbered meanwhile: keep only what still reads the same.
            texts = _pending(tx, now.embedded, upto)
            if not set(texts.values()) <= set(distinct):
                return 0
        if rejected := [id_ for id_, text in texts.items() if id_ > now.embedded and text not in embedded]:
            tx.update(passages, passages.c.id.in_(rejected), has_vectors=False)
        texts = {id_: text for id_, text in texts.items() if id_ > now.embedded and text in embedded}
        writer.store_vectors(tx, {id_: forms[text] for id_, text in texts.items()})
        unfinished = now.reindexing and upto < now.last
        state.save(tx, embedder=encoder.id, embedded=upto, dimensions=dimensions, floor=floor, reindexing=unfinished)
    return len(texts)


def resized(stored: int, given: int) -> str:
    return f"the embedder gave {given} dimensions where it used to give {stored}: give it a new id and reindex"


def reindex(space: Space, encoder: vectors.Encoder, progress: Progress | None) -> int:
    with space.read() as tx:
        current = state.read(tx)
    if current.rebuilt is not None:
        _read_log(space)
    if current.embedder is not None and current.embedder != encoder.id:
        encoder.probe()  # The old vectors stay until the new embedder is seen to work.
        with space.write() as tx:
            if state.read(tx).embedder != encoder.id:
                tx.delete(passage_sketches)
                tx.delete(passage_vectors)
                fresh = {"embedder": encoder.id, "embedded": 0, "dimensions": 0, "reindexing": True}
                state.save(tx, epoch=state.new_epoch(), **fresh)
    return embed_pending(space, encoder, progress, on_write=False)


def rebuild_passages(space: Space) -> None:
    with space.write() as tx:
        for table in (entry_labels, passage_postings, passages, passage_cards, passage_sketches, passage_vectors):
            tx.delete(table)
        state.save(tx, **State(epoch=state.new_epoch(), reindexing=True, rebuilt=0)._asdict())
    _read_log(space)


def _read_log(space: Space) -> None:
    """Entries that are written meanwhile are left for this loop to reach, which keeps passages in order."""
    while True:
        with space.write() as tx:
            current = state.read(tx)
            if current.rebuilt is None:
                return
            page = entries.find(tx, log.c.id > current.rebuilt, limit=500, payloads=False)
            state.save(tx, last=writer.add(tx, page, current.last), rebuilt=page[-1].id if page else None)


def check(tx: Tx) -> list[str]:
    """Where the index and the log disagree. A rebuild repairs all of it."""
    if (current := state.read(tx)).rebuilt is not None:
        return ["a rebuild of the recall index is unfinished"]
    has = partial(_has, tx)
    indexable = (log.c.recall, entries.LIVE)
    unindexed = entries.scan(tx, *indexable, ~has(passages, passages.c.entry_id == log.c.id))
    counts = {
        "entries are missing from the recall index": sum(
            bool(entries.new_text(entry).strip()) and not filler.is_filler(entries.new_text(entry))
            for entry in unindexed
            if entry.id not in unread(tx) and not any(job.covers(entry.id) for job in current.backlog)
        ),
        "passages have outlived their entries": tx.count(
            passages, ~has(log, log.c.id == passages.c.entry_id, *indexable)
        ),
    }
    return [f"{number:,} {problem}" for problem, number in (counts | damage(tx)).items() if number]


def _has(tx: Tx, table: Table, *where: ColumnElement[bool]) -> ColumnElement[bool]:
    return exists().where(in_space(table, tx.space_id), *where)


def damage(tx: Tx) -> dict[str, int]:
    """By the problem, how many of the index's own rows disagree with each other."""
    current, has = state.read(tx), partial(_has, tx)
    embedded = (passages.c.has_vectors, passages.c.id <= current.embedded)
    counts = {
        "passages' cards are unreadable": tx.count(
            passage_cards, func.length(passage_cards.c.card) != cards.CARD.itemsize
        ),
        "passages' vectors are cut short": tx.count(
            passage_vectors, func.length(passage_vectors.c.vectors) < current.dimensions
        ),
        "keywords are missing from the recall index, or left over in it": search.search_in(tx).stray_postings(tx),
    }
    for table, where in ((passage_cards, ()), (passage_sketches, embedded), (passage_vectors, embedded)):
        linked = table.c.id == passages.c.id
        counts[f"passages lack their row in {table.name}"] = tx.count(passages, *where, ~has(table, linked))
        counts[f"rows of {table.name} have no passage"] = tx.count(table, ~has(passages, linked))
    return counts
