"""Putting entries into the index and taking them out, inside the caller's transaction. Analysis needs none."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby, islice
from typing import Any, NamedTuple

from sqlalchemy import bindparam

from hitherto.credentials import mask
from hitherto.log import Entry
from hitherto.log.entries import new_text
from hitherto.recall.index import cards, state
from hitherto.recall.index.calls import Calls
from hitherto.recall.index.passages import split
from hitherto.recall.tables import entry_labels, passage_cards, passage_sketches, passage_vectors, passages
from hitherto.store import Tx
from hitherto.store.search import search_in
from hitherto.store.space import batches, in_space, prepared
from hitherto.text import filler
from hitherto.values import labels_of

# Embedding all of a 5 MB tool result would hold its write up for minutes. Past this many passages,
# the middle of an entry is found by keyword alone.
MOST_EMBEDDED = 400
MOST_EMBEDDED_EXTERNAL = 24

_COPIED = ("thread_id", "run_id", "kind", "role", "origin", "speaker", "at")
_LAST_IN_THREAD = (
    prepared(passages, *passages.c["role", "speaker", "text"])
    .where(passages.c.thread_id == bindparam("thread"))
    .order_by(passages.c.id.desc())
    .limit(1)
)


class Passage(NamedTuple):
    """All that can be worked out of a passage without the store."""

    entry: Entry
    place: int
    """Among its entry's passages, of which there are `total`."""
    total: int
    text: str
    terms: set[int]
    card: bytes
    has_vectors: bool
    is_bare: bool
    """Whether it is filler, and so worth finding only if it answers a question."""


def passage_texts(entry: Entry) -> list[str]:
    """One that the entry repeats comes once."""
    if not entry.recall or entry.withdrawn or (_is_bare(entry) and not filler.could_answer(entry.text)):
        return []
    return list(dict.fromkeys(split(mask(new_text(entry)))))


def _is_bare(entry: Entry) -> bool:
    return entry.kind == "message" and entry.role != "tool" and filler.is_filler(entry.text)


def analysed(entries: Iterable[Entry], skip: int = 0) -> Iterator[Passage]:
    """The entries' passages, less the first `skip` of the first entry."""
    for number, entry in enumerate(entries):
        if not (texts := passage_texts(entry)):
            continue
        is_bare = _is_bare(entry)
        is_dump = entry.origin == "external" and entry.kind != "note"
        most = MOST_EMBEDDED_EXTERNAL if is_dump else MOST_EMBEDDED
        if entry.data.get("only_numbers") or entry.data.get("no_new_words"):
            most = 0  # It means what the last one meant, so keywords are enough.
        for place, text in islice(enumerate(texts), 0 if number else skip, None):
            terms, card = cards.term_codes(entry.speaker, text), cards.card(entry, text, bare_answer=is_bare)
            has_vectors = place < most * 3 // 4 or place >= len(texts) - most // 4
            yield Passage(entry, place, len(texts), text, terms, card, has_vectors, is_bare)


def add(tx: Tx, entries: Iterable[Entry], last: int) -> int:
    """Index the entries as the passages after number `last`, and return the new last."""
    return last + len(store(tx, analysed(entries), last))


def store(tx: Tx, found: Iterable[Passage], last: int) -> list[Passage]:
    """Number the passages on from `last`, and return those that it stored. They may begin and end inside an entry."""
    search, calls = search_in(tx), Calls(tx)
    rows, stored = list[dict[str, Any]](), list[Passage]()
    card_rows, labels = [], list[dict[str, int]]()
    latest: dict[int | None, Mapping[Any, Any]] = {}
    for _, group in groupby(found, lambda passage: passage.entry.id):
        own = list(group)
        entry = own[0].entry
        if own[0].is_bare and not _answers_a_question(tx, entry, latest.get(entry.thread_id)):
            continue
        stored += own
        call = calls.behind(entry)
        labels += ({"label": label, "entry_id": entry.id} for label in labels_of(entry.metadata))
        for passage, terms in zip(own, search.terms_values(tx, [each.terms for each in own]), strict=True):
            last += 1
            latest[entry.thread_id] = row = {
                "id": last,
                "entry_id": entry.id,
                **{name: getattr(entry, name) for name in _COPIED},
                "has_vectors": passage.has_vectors,
                "text": passage.text,
                "terms": terms,
            }
            rows.append(row)
            card_rows.append(
                {"id": last, "card": cards.placed(passage.card, last, call), "fade": 0.0, "trivial": False}
            )
        if len(own) == own[0].total:  # Otherwise its calls may be in an earlier piece, where `behind` looks them up.
            calls.note(entry, rows[-len(own) :])
    tx.insert(passages, rows)
    tx.insert(passage_cards, card_rows)
    tx.insert(entry_labels, labels, skip_existing=True)
    return stored


def store_vectors(tx: Tx, forms: Mapping[int, tuple[bytes, bytes]]) -> None:
    """By passage id, as `vectors.stored_forms` gives them."""
    value = search_in(tx).sketch_value
    tx.insert(passage_sketches, [{"id": id_, "sketch": value(sketch)} for id_, (sketch, _) in forms.items()])
    tx.insert(passage_vectors, [{"id": id_, "vectors": packed} for id_, (_, packed) in forms.items()])


def _answers_a_question(tx: Tx, entry: Entry, before: Mapping[Any, Any] | None) -> bool:
    if before is None:
        before = tx.run(_LAST_IN_THREAD, thread=entry.thread_id).mappings().first()
    return (
        before is not None
        and (before["role"], before["speaker"]) != (entry.role, entry.speaker)
        and cards.asks(before["text"])
    )


def remove(tx: Tx, entry_ids: Iterable[int]) -> None:
    entry_ids, before = set(entry_ids), state.read(tx)
    removed = tx.ids(passages.c.id, passages.c.entry_id, entry_ids)
    search_in(tx).remove_postings(tx, entry_ids, before.last, cards.term_codes)
    for batch in batches(entry_ids):
        of_entries = passages.c.entry_id.in_(batch)
        for table in (passage_cards, passage_sketches, passage_vectors):
            tx.delete(table, table.c.id.in_(tx.select(passages, passages.c.id).where(of_entries)))
        tx.delete(entry_labels, entry_labels.c.entry_id.in_(batch))
        tx.delete(passages, of_entries)
    if removed:
        backlog = [job._replace(done=0) if job.entry_id in entry_ids else job for job in before.backlog]
        state.touch(tx, removed, backlog=backlog)


def set_fading(tx: Tx, fading: Mapping[int, float]) -> None:
    of_entry = tx.select(passages, passages.c.id).where(passages.c.entry_id == bindparam("entry"))
    statement = (
        passage_cards.update()
        .where(in_space(passage_cards, tx.space_id), passage_cards.c.id.in_(of_entry))
        .where(passage_cards.c.fade != bindparam("to"))
        .values(fade=bindparam("to"))
    )
    changes = [{"entry": entry_id, "to": round(fade, 2)} for entry_id, fade in fading.items()]
    if changes and tx.execute(statement, changes).rowcount:
        state.touch(tx, tx.ids(passages.c.id, passages.c.entry_id, fading))
