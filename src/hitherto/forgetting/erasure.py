"""Erasure: entries, facts or lessons go for good, with everything that was derived from them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import Table, Text, cast

from hitherto.consolidation import scrubbing, unlearning
from hitherto.consolidation import tables as pass_tables
from hitherto.context import tables as context
from hitherto.errors import NotFound
from hitherto.facts import storage as facts
from hitherto.facts import tables as fact_tables
from hitherto.forgetting import rewind
from hitherto.lessons import storage as lessons
from hitherto.lessons import tables as learning
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.tables import situations
from hitherto.log import Entry, attachments, entries, intake, threads
from hitherto.log import tables as log
from hitherto.log.needle import Needle
from hitherto.oversight import tables as core_tables
from hitherto.recall import Index
from hitherto.recall import tables as recall
from hitherto.store import Space, Tx, staging
from hitherto.store.space import batches

_ENTRIES = log.entries.c
_SPARED = (log.tombstones,)
"""Neither holds any text, and the day's cap on tokens must outlast an erasure."""


@dataclass(frozen=True)
class Receipt:
    """The ids of what was removed or rewritten, or would be. It never holds the erased text."""

    at: datetime
    dry_run: bool
    entries: list[int]
    facts: list[int]
    lessons: list[int]
    situations: list[int]
    summaries: list[int]
    core_edits: list[int]
    prompts: list[int]
    threads: list[int]


@dataclass(frozen=True)
class Selection:
    needle: Needle | None = None
    entries: Sequence[int] = ()
    facts: Sequence[int] = ()
    lessons: Sequence[int] = ()
    thread: str | None = None
    everything: bool = False


@dataclass
class Preview(Exception):
    """Carries a dry run's result out of its transaction, which that rolls back."""

    result: object = field(repr=False)


def erase(space: Space, index: Index, chosen: Selection, *, dry_run: bool) -> Receipt:
    try:
        with space.write() as tx:
            receipt = _everything(tx) if chosen.everything else _erase(tx, index, chosen)
            tx.erasures += 1
            if dry_run:
                raise Preview(receipt)
    except Preview:
        return replace(receipt, dry_run=True)
    shown = receipt.entries + receipt.facts + receipt.lessons + receipt.core_edits
    scrubbing.readers(space, shown, chosen.needle)
    _abandon_restore(space)
    space.database.dialect.purge()
    return receipt


def _abandon_restore(space: Space) -> None:
    """The hidden rows of an unfinished restore may hold the same words, and it can be begun again."""
    hidden = staging.beside(space)
    with hidden.read() as tx:
        if not tx.space_id:
            return
    with hidden.write() as tx:
        staging.discard(tx)


def _erase(tx: Tx, index: Index, chosen: Selection) -> Receipt:
    needle = chosen.needle
    thread_id = 0 if chosen.thread is None else threads.find(tx, chosen.thread)
    if chosen.thread is not None and not thread_id:
        raise NotFound(f"this space has no thread {chosen.thread!r}")
    found = [entries.get(tx, id_) for id_ in chosen.entries]
    found += entries.scan(tx, _ENTRIES.thread_id == thread_id) if thread_id else []
    found += filter(needle.in_entry, entries.scan(tx)) if needle else []
    stated, taught = _statements(tx, chosen), _situations(tx, chosen)
    learned, summaries = _remove(tx, index, found, stated, taught)
    gone = {entry.id: entry for entry in found}
    edits = learned.core_edits
    if needle:
        summaries += scrubbing.summaries(tx, needle)
        edits = edits + scrubbing.core(tx, needle)
        scrubbing.reasons(tx, needle)
    # What a memory tool showed of these is in the log too, as its result.
    if more := _repeating(tx, {*gone, *learned.ids, *summaries}):
        summaries += _remove(tx, index, more, (), ())[1]
        gone |= {entry.id: entry for entry in more}
    instructions = {entry.text for entry in gone.values() if entry.kind == "instructions"}
    prompts = scrubbing.prompts(tx, [*gone, *learned.ids, *summaries, *edits], needle, instructions)
    renamed = scrubbing.thread_names(tx, needle) if needle else []
    if thread_id:
        prompts += _delete_thread(tx, thread_id)
    parts = (gone, learned.statements, learned.lessons, learned.situations, summaries, edits, prompts)
    return Receipt(tx.now, False, *(sorted(set(ids)) for ids in (*parts, [thread_id] if thread_id else renamed)))


def _statements(tx: Tx, chosen: Selection) -> list[int]:
    stated = facts.statements(tx) if chosen.needle or chosen.facts else []
    by_id = {each.id: each for each in stated}
    if missing := [id_ for id_ in chosen.facts if id_ not in by_id]:
        raise NotFound(f"this space has no fact with id {missing[0]}")
    # Every statement of that value, or the fact would live on in one that was undone or that retracts it.
    known = facts.aliases(tx)
    claims = {facts.claim(by_id[id_], known) for id_ in chosen.facts}
    needle = chosen.needle
    return [
        each.id
        for each in stated
        if facts.claim(each, known) in claims
        or (needle and needle.in_data([each.subject, each.attribute, each.value, each.quote]))
    ]


def _situations(tx: Tx, chosen: Selection) -> list[int]:
    if not chosen.needle and not chosen.lessons:
        return []
    rows, book, needle = lessons.rows(tx), Catalogue.read(tx), chosen.needle
    wordings = lessons.wordings(tx, {row.lesson_id for row in rows})
    if missing := [id_ for id_ in chosen.lessons if id_ not in wordings]:
        raise NotFound(f"this space has no lesson with id {missing[0]}")
    roots = set(map(book.root, chosen.lessons))
    return [
        row.id
        for row in rows
        if book.root(row.lesson_id) in roots
        or (needle and needle.in_data([wordings[row.lesson_id].text, row.text, row.quote]))
    ]


def _remove(
    tx: Tx, index: Index, found: list[Entry], stated: Collection[int], taught: Collection[int]
) -> tuple[unlearning.Unlearned, list[int]]:
    """Adds to `found` the entries that cannot stand without those in it."""
    # Without its revocation a rule would be in force again, and a verdict's note is also its outcome's.
    found += entries.by_ids(tx, {entry.about_id or 0 for entry in found if entry.kind == "revocation"})
    # A request for approval repeats its call, and a verdict its decision.
    for ids in batches([entry.id for entry in found if entry.role == "assistant"]):
        about = entries.find(tx, _ENTRIES.about_id.in_(ids), payloads=False)
        found += [entry for entry in about if entry.kind in ("approval", "resolution")]
    verdicts = {(entry.about_id, entry.at) for entry in found if entry.kind == "resolution"}
    judged = entries.scan(tx, _ENTRIES.kind == "outcome") if verdicts else ()
    found += [entry for entry in judged if (entry.data.get("decision_id"), entry.at) in verdicts]
    delete_entries(tx, found)
    summaries = rewind.retract(tx, index, found)
    return unlearning.unlearn(tx, [entry.id for entry in found], stated, taught), summaries


def delete_entries(tx: Tx, gone: Sequence[Entry]) -> None:
    _bury_keys(tx, [(entry.thread_id, entry.key) for entry in gone if entry.key])
    ids = [entry.id for entry in gone]
    for batch in batches(ids):
        tx.delete(log.entries, _ENTRIES.id.in_(batch))
    attachments.delete(tx, ids)


def _bury_keys(tx: Tx, keys: Sequence[tuple[int | None, str]]) -> None:
    names = threads.names(tx) if keys else {}
    digests = {intake.tombstone(names.get(thread_id or 0), key) for thread_id, key in keys}
    tx.insert(log.tombstones, [{"digest": digest} for digest in digests], skip_existing=True)


def _repeating(tx: Tx, ids: set[int]) -> list[Entry]:
    def quoted(entry: Entry) -> list[object]:
        ours = entry.metadata.get("hitherto")
        listed = ours.get("quotes") if isinstance(ours, dict) else None
        return listed if isinstance(listed, list) else []

    marked = entries.scan(tx, cast(_ENTRIES.metadata, Text).like('%"quotes"%')) if ids else ()
    return [entry for entry in marked if any(isinstance(id_, int) and id_ in ids for id_ in quoted(entry))]


def _delete_thread(tx: Tx, thread_id: int) -> list[int]:
    prompts = context.prompts
    own = tx.select(prompts, prompts.c.id).where(prompts.c.thread_id == thread_id)
    ids: list[int] = list(tx.execute(own).scalars())
    tx.delete(context.prompt_items, context.prompt_items.c.prompt_id.in_(own))
    for table in (prompts, context.summaries, log.runs, pass_tables.backlog):
        tx.delete(table, table.c.thread_id == thread_id)
    tx.delete(log.threads, log.threads.c.id == thread_id)
    return ids


def _everything(tx: Tx) -> Receipt:
    listed = [log.entries, fact_tables.statements, learning.lessons, situations, context.summaries]
    listed += [core_tables.core_edits, context.prompts, log.threads]
    receipt = Receipt(tx.now, False, *(sorted(tx.execute(tx.select(t, t.c.id)).scalars()) for t in listed))
    keys = tx.select(log.entries, _ENTRIES.thread_id, _ENTRIES.key).where(_ENTRIES.key.is_not(None))
    _bury_keys(tx, [(row.thread_id, row.key) for row in tx.execute(keys)])
    for module in (log, context, learning, recall, fact_tables, pass_tables, core_tables):
        for table in vars(module).values():
            if isinstance(table, Table) and table not in _SPARED:
                tx.delete(table)
    return receipt
