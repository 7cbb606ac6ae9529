"""The vectors of facts' sentences."""

import logging
from collections.abc import Mapping, Sequence

import numpy as np

from hitherto.errors import ModelError
from hitherto.facts.tables import fact_vectors, statements
from hitherto.recall import Index
from hitherto.recall.index.vectors import Floats
from hitherto.store import Space, Tx
from hitherto.store.cache import cached
from hitherto.store.space import batches, prepared

_ANY = prepared(fact_vectors, fact_vectors.c.id).limit(1)

logger = logging.getLogger("hitherto")


@cached(fact_vectors)
def exist(tx: Tx) -> bool:
    return tx.run(_ANY).first() is not None


@cached(fact_vectors)
def stored(tx: Tx, embedder: str) -> Mapping[int, Floats]:
    """By statement id."""
    rows = tx.execute(
        tx.select(fact_vectors, *fact_vectors.c["id", "vector"]).where(fact_vectors.c.embedder == embedder)
    )
    return {row.id: np.frombuffer(row.vector, np.float16).astype(np.float32) for row in rows}


def fill(space: Space, index: Index) -> int:
    """Make the vectors that are missing or another embedder's, and count them. May raise `ModelError`."""
    with space.read() as tx:
        worded = tx.select(statements, statements.c.id, statements.c.text).where(statements.c.text.is_not(None))
        if not tx.execute(worded.limit(1)).first():
            return 0
    embedder = index.embedder_id
    with space.read() as tx:
        done = tx.select(fact_vectors, fact_vectors.c.id).where(fact_vectors.c.embedder == embedder)
        missing = tx.execute(worded.where(statements.c.id.not_in(done))).all()
    for batch in batches(missing, 100):
        _save(space, embedder, [row.id for row in batch], index.vectors([row.text for row in batch]))
    return len(missing)


def _save(space: Space, embedder: str, ids: Sequence[int], made: Floats) -> None:
    with space.write() as tx:
        still_worded = tx.select(statements, statements.c.id).where(statements.c.text.is_not(None))
        alive = set(tx.execute(still_worded.where(statements.c.id.in_(ids))).scalars())
        tx.delete_in(fact_vectors.c.id, ids)
        rows = (
            {"id": id_, "embedder": embedder, "vector": vector.astype(np.float16).tobytes()}
            for id_, vector in zip(ids, made, strict=True)
        )
        tx.insert(fact_vectors, (row for row in rows if row["id"] in alive))


def catch_up(space: Space, index: Index) -> None:
    try:
        fill(space, index)
    except ModelError as error:
        logger.warning("new facts are found by keyword only until a later consolidation or reindex: %s", error)
