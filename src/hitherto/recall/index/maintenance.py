"""Work on the index that spans transactions: embedding, re-indexing and checking.

Each step commits with a mark of how far it got, so any of them can be killed and run again.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from sqlalchemy import ColumnElement, Table, bindparam, exists, func, select

from hitherto.errors import ModelError
from hitherto.kinds import Progress, unread
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.recall.index import cards, state, vectors, writer
from hitherto.recall.index.state import State
from hitherto.recall.tables import (
    passage_cards,
    passage_sketches,
    passage_vectors,
    passages,
)
from hitherto.store import Space, Tx, search
from hitherto.store.space import in_space, prepared
from hitherto.text import filler

STEP = 256
_STEP_WHILE_REINDEXING = 16

_SKETCHED = select(passage_sketches.c.id).where(
    passage_sketches.c.space_id == passages.c.space_id, passage_sketches.c.id == passages.c.id
)
_PENDING = prepared(passages, *passages.c["id", "speaker", "text"]).where(
    passages.c.has_vectors,
    passages.c.id > bindparam("after"),
    passages.c.id <= bindparam("upto"),
    _SKETCHED.scalar_subquery().is_(None),  # See `store_ahead`.
)


class Ahead(NamedTuple):
    """Vectors that were made before their passages were stored."""

    embedder: str
    dimensions: int
    floor: float
    forms: dict[str, tuple[bytes, bytes]]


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
        if now.dimensions:  # `store_ahead` may have recorded them since this step began.
            dimensions, floor = now.dimensions, now.floor
        unfinished = now.reindexing and upto < now.last
        state.save(tx, embedder=encoder.id, embedded=upto, dimensions=dimensions, floor=floor, reindexing=unfinished)
    return len(texts)


def embed_ahead(encoder: vectors.Encoder, known: State, piece: Sequence[writer.Passage]) -> Ahead | None:
    """None if the vectors must wait. Then `embed_pending` makes them, or says why it cannot."""
    texts = list({_text_of(each): None for each in piece if each.has_vectors})
    try:
        if known.reindexing or known.embedder not in (None, encoder.id):
            return None
        made = encoder.embed(texts) if texts else []
        dimensions = len(made[0].vector) if made else known.dimensions
        floor = known.floor if known.dimensions else encoder.floor
        return Ahead(encoder.id, dimensions, floor, dict(zip(texts, map(vectors.stored_forms, made), strict=True)))
    except ModelError:
        return None


def store_ahead(tx: Tx, before: State, stored: Sequence[writer.Passage], ahead: Ahead) -> int:
    """For passages that this transaction stored. Behind any that wait for vectors, `embedded` passes them later."""
    if before.embedder not in (None, ahead.embedder) or before.dimensions not in (0, ahead.dimensions):
        return 0
    forms = {id_: ahead.forms[_text_of(each)] for id_, each in enumerate(stored, before.last + 1) if each.has_vectors}
    writer.store_vectors(tx, forms)
    embedded = before.last + len(stored) if before.embedded == before.last else before.embedded
    state.save(tx, embedder=ahead.embedder, dimensions=ahead.dimensions, floor=ahead.floor, embedded=embedded)
    return len(forms)


def _text_of(passage: writer.Passage) -> str:
    return cards.indexed_text(passage.entry.speaker, passage.text)


def resized(stored: int, given: int) -> str:
    return f"the embedder gave {given} dimensions where it used to give {stored}: give it a new id and reindex"


def reindex(space: Space, encoder: vectors.Encoder, progress: Progress | None) -> int:
    with space.read() as tx:
        current = state.read(tx)
    if current.embedder is not None and current.embedder != encoder.id:
        encoder.probe()  # The old vectors stay until the new embedder is seen to work.
        with space.write() as tx:
            if state.read(tx).embedder != encoder.id:
                tx.delete(passage_sketches)
                tx.delete(passage_vectors)
                fresh = {"embedder": encoder.id, "embedded": 0, "dimensions": 0, "reindexing": True}
                state.save(tx, epoch=state.new_epoch(), **fresh)
    return embed_pending(space, encoder, progress, on_write=False)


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
