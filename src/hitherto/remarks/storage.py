"""Reading a space's messages for remarks, the newest first, and keeping the records in memory."""

import zlib
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import bindparam, func, literal

from hitherto.errors import ModelError, StoreError
from hitherto.kinds import Progress
from hitherto.log import entries
from hitherto.log.tables import entries as log
from hitherto.lru import Lru
from hitherto.recall.index import state as index_state
from hitherto.recall.index.maintenance import resized
from hitherto.recall.index.vectors import Encoder
from hitherto.remarks import classifier as classifiers
from hitherto.remarks import records
from hitherto.remarks.classifier import Classifier
from hitherto.remarks.records import Records, Sentence
from hitherto.remarks.tables import remark_state, remarks
from hitherto.store import Space, Tx
from hitherto.store.cache import cached
from hitherto.store.space import in_space, prepared

CACHE_BYTES = 64 << 20
"""For all spaces together. The one in use is kept even if it alone is larger."""
STEP = 64
"""The most messages in a batch."""


class State(NamedTuple):
    """A row of `remark_state`, where the fields are described."""

    epoch: int = 0
    listed: int = 0
    batch: int = 0
    embedder: str = ""
    classifier: bytes = b""

    def fitted(self) -> Classifier:
        return classifiers.loads(self.classifier or classifiers.shipped()[1])


_BY_A_PERSON = (
    log.c.role == "user",
    log.c.kind.in_(("message", "note")),
    log.c.origin.in_(("user", "operator")),
    log.c.recall,
    entries.LIVE,
)
_STATE = prepared(remark_state, *remark_state.c[State._fields])
_UNLISTED = prepared(log, log.c.id).where(log.c.id > bindparam("after"), *_BY_A_PERSON).limit(bindparam("most"))
_WAITING = (
    prepared(remarks, remarks.c.entry_id)
    .where(remarks.c.batch == 0)
    .order_by(remarks.c.entry_id.desc())
    .limit(bindparam("most"))
)
_RECORDS = prepared(remarks, remarks.c.records).where(remarks.c.batch > bindparam("after"))


@cached(remark_state)
def read_state(tx: Tx) -> State:
    return State(*tx.run(_STATE).first() or ())


def version(encoder: Encoder) -> str:
    return f"{encoder.id} {zlib.crc32(classifiers.shipped()[1]):08x}"


@cached(remarks)
def _waiting(tx: Tx, most: int) -> Sequence[int]:
    return tx.run(_WAITING, most=most).scalars().all()


def unread(tx: Tx, encoder: Encoder, most: int) -> list[int]:
    """The ids of up to `most` messages that this embedder has yet to read. Empty if the space uses another."""
    embedder_id = index_state.read(tx).embedder
    if embedder_id is None or embedder_id != encoder.id:
        return []
    state = read_state(tx)
    if state.embedder != version(encoder):
        return list(tx.run(_UNLISTED, after=0, most=most).scalars())
    waiting = _waiting(tx, most)
    return [*waiting, *tx.run(_UNLISTED, after=state.listed, most=most - len(waiting)).scalars()]


def remove(tx: Tx, entry_ids: Iterable[int]) -> None:
    if tx.delete_in(remarks.c.entry_id, entry_ids):
        tx.update(remark_state, epoch=index_state.new_epoch())


def clear(tx: Tx) -> None:
    tx.delete(remarks)
    tx.delete(remark_state)


class Reader:
    """One for a store. Each batch commits by itself, so the work can be killed, or shared between processes."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._fitted: tuple[str, bytes] | None = None

    def read(self, space: Space, most: int | None = None, progress: Progress | None = None) -> int:
        """Read the waiting messages, or stop after `most` sentences. Counts the messages. May raise `ModelError`."""
        total, done, embedded = self._list(space), 0, 0
        while done < total and (most is None or embedded < most):
            with space.read() as tx:
                state = read_state(tx)
                ids = _waiting(tx, STEP)
                found = {entry.id: entry for entry in entries.by_ids(tx, ids, payloads=False)}
            if not ids or state.embedder != version(self._encoder):
                break
            batch: dict[int, list[Sentence]] = {}
            for id_ in ids:
                if most is None or embedded < most:
                    batch[id_] = records.candidates(found[id_]) if id_ in found else []
                    embedded += max(len(batch[id_]), 1)
            kept = self._remarks([sentence for each in batch.values() for sentence in each], state.fitted())
            with space.write() as tx:
                _save(tx, state.embedder, batch, kept)
            done += len(batch)
            if progress:
                progress(min(done, total), total)
        return done

    def _list(self, space: Space) -> int:
        """Give each new message a row, and count the rows that wait."""
        with space.read() as tx:
            if not unread(tx, self._encoder, 1):
                return 0
            state = read_state(tx)
        current = version(self._encoder)
        fitted = state.classifier if state.embedder == current else self._classifier()
        with space.write() as tx:
            if (state := read_state(tx)).embedder != current:
                clear(tx)
                state = State(index_state.new_epoch(), embedder=current, classifier=fitted)
                tx.insert(remark_state, [state._asdict()])
            new = tx.select(log, log.c.space_id, log.c.id, literal(0)).where(log.c.id > state.listed, *_BY_A_PERSON)
            tx.execute(remarks.insert().from_select(["space_id", "entry_id", "batch"], new))
            tx.update(remark_state, listed=tx.counter)
            return tx.count(remarks, remarks.c.batch == 0)

    def _classifier(self) -> bytes:
        if self._encoder.id == classifiers.shipped()[0]:
            return b""
        if self._fitted is None or self._fitted[0] != self._encoder.id:
            self._fitted = self._encoder.id, classifiers.dumps(classifiers.fit(self._encoder))
        return self._fitted[1]

    def _remarks(self, sentences: list[Sentence], classifier: Classifier) -> Records:
        embedded = self._encoder.accepted(list({each.text: None for each in sentences})) if sentences else {}
        sentences = [each for each in sentences if each.text in embedded]
        embeddings = [embedded[each.text] for each in sentences]
        if embeddings and len(embeddings[0].vector) != len(classifier.centre):
            raise ModelError(resized(len(classifier.centre), len(embeddings[0].vector)))
        return records.remarks_among(sentences, embeddings, classifier)


def _save(tx: Tx, read_with: str, entry_ids: Collection[int], kept: Records) -> None:
    """Only rows that still wait are touched, so a message that was erased meanwhile stays erased."""
    state = read_state(tx)
    if state.embedder != read_with:
        return
    rows = [{"entry": id_, "kept": kept[kept["entry"] == id_].tobytes()} for id_ in set(kept["entry"].tolist())]
    waiting = remarks.c.batch == 0
    if rows:
        of_entry = (in_space(remarks, tx.space_id), remarks.c.entry_id == bindparam("entry"), waiting)
        tx.execute(remarks.update().where(*of_entry).values(batch=state.batch + 1, records=bindparam("kept")), rows)
        tx.update(remark_state, batch=state.batch + 1)
    tx.delete(remarks, remarks.c.entry_id.in_(entry_ids), waiting)


def damaged(tx: Tx) -> int:
    """How many rows hold something other than whole records."""
    size = records.record_type(len(read_state(tx).fitted().centre)).itemsize
    return tx.count(remarks, func.length(remarks.c.records) % size != 0)


class Cache:
    """The records of a store's spaces, checked against the store at every use. The least recently used go first."""

    def __init__(self) -> None:
        self._held: Lru[tuple[int, int, Records]] = Lru(CACHE_BYTES)

    def records(self, tx: Tx, state: State) -> Records:
        type_: np.dtype[Any] = records.record_type(len(state.fitted().centre))
        epoch, batch, held = self._held.get(tx.space_id) or (0, 0, np.zeros(0, type_))
        if epoch != state.epoch or batch > state.batch:
            batch, held = 0, np.zeros(0, type_)
        if batch < state.batch:
            stored = b"".join(tx.run(_RECORDS, after=batch).scalars())
            if len(stored) % type_.itemsize:
                raise StoreError("the remarks are damaged: `hitherto check --repair` reads them again from the log")
            held = np.concatenate([held, np.frombuffer(stored, type_)])
        self._held.put(tx.space_id, (state.epoch, state.batch, held), 1000 + held.nbytes)
        return held
