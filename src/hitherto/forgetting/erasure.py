"""Erasure: deletes entries for good, and has every kind of memory withdraw what came from them.

docs/forgetting.md has a table of all that it reaches. The code for each row is that kind's `withdraw`.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from sqlalchemy import literal_column

from hitherto.context.kind import blank_in_readers
from hitherto.errors import NotFound
from hitherto.forgetting.withdrawal import delete_entries, withdraw
from hitherto.kinds import Kind, Withdrawal, tables_of
from hitherto.log import Entry, entries, threads, tombstones
from hitherto.log import tables as log
from hitherto.log.needle import Needle
from hitherto.store import Space, Tx, staging
from hitherto.store.annex import annex_of
from hitherto.store.space import batches

_ENTRIES = log.entries.c


@dataclass(frozen=True)
class Selection:
    needle: Needle | None = None
    entries: Sequence[int] = ()
    named: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Ids of other things than entries, by their kind's name."""
    thread: str | None = None
    everything: bool = False
    searches_log: bool = True
    """If false, the log is not searched for the needle, and `entries` lists those to erase. Other tables still are."""


def erase(space: Space, kinds: Sequence[Kind], chosen: Selection, *, dry_run: bool) -> Mapping[str, set[int]]:
    """Returns, by table name, the ids of the rows that were deleted or rewritten."""
    with space.write(dry_run=dry_run) as tx:
        done = _erase_everything(tx, kinds) if chosen.everything else _erase(tx, kinds, chosen)
    if not dry_run:
        blank_in_readers(space, done)
        _abandon_restore(space)
        space.database.dialect.purge()
    return done.removed


@contextmanager
def trial(space: Space, kinds: Sequence[Kind], chosen: Selection) -> Iterator[tuple[Tx, Mapping[str, set[int]]]]:
    """Yields a transaction with the erasure applied, and the removed ids by table. It is then rolled back."""
    with space.write(dry_run=True) as tx:
        yield tx, _erase(tx, kinds, chosen).removed


def _abandon_restore(space: Space) -> None:
    """Discard an unfinished restore, whose staged rows may hold the erased text. It can be run again."""
    hidden = staging.beside(space)
    with hidden.read() as tx:
        if not tx.space_id:
            return
    with hidden.write() as tx:
        staging.discard(tx)


def _erase(tx: Tx, kinds: Sequence[Kind], chosen: Selection) -> Withdrawal:
    thread_id = 0 if chosen.thread is None else threads.find(tx, chosen.thread)
    if chosen.thread is not None and not thread_id:
        raise NotFound(f"this space has no thread {chosen.thread!r}")
    found = [entries.get(tx, id_) for id_ in chosen.entries]
    found += entries.scan(tx, _ENTRIES.thread_id == thread_id) if thread_id else []
    found += filter(chosen.needle.in_entry, entries.scan(tx)) if chosen.needle and chosen.searches_log else []
    done = Withdrawal("erasure", _with_dependants(tx, found), chosen.needle, chosen.named, thread_id)
    _remove(tx, kinds, done)
    if more := _tool_results_quoting(tx, done.ids()):
        _remove(tx, kinds, replace(done, entries=_with_dependants(tx, more), needle=None, named={}))
    for id_, name in threads.names(tx).items() if chosen.needle else ():
        if chosen.needle and chosen.needle.in_text(name):  # It keeps its other entries, under a new name.
            tx.update(log.threads, log.threads.c.id == id_, name=f"erased-{tx.new_id()}")
            tx.count_erasure()  # A cached entry carries its thread's name.
            done.removed[log.threads.name].add(id_)
    if thread_id:
        for table in tables_of(kinds, "thread_id"):
            tx.delete(table, table.c.thread_id == thread_id)
        tx.delete(log.threads, log.threads.c.id == thread_id)
        done.removed[log.threads.name].add(thread_id)
    return done


def _remove(tx: Tx, kinds: Sequence[Kind], withdrawal: Withdrawal) -> None:
    delete_entries(tx, withdrawal.entries)
    withdrawal.removed[log.entries.name].update(withdrawal.entry_ids)
    withdraw(tx, kinds, withdrawal)


def _with_dependants(tx: Tx, chosen: Sequence[Entry]) -> list[Entry]:
    """The entries, and those that must go with them."""
    # Without its revocation a rule would be in force again.
    found = [*chosen, *entries.by_ids(tx, {entry.about_id or 0 for entry in chosen if entry.kind == "revocation"})]
    # A request for approval repeats its call, and a verdict repeats its decision.
    for ids in batches([entry.id for entry in found if entry.role == "assistant"]):
        about = entries.find(tx, _ENTRIES.about_id.in_(ids), payloads=False)
        found += [entry for entry in about if entry.kind in ("approval", "resolution")]
    # A verdict's note is also in the outcome that was logged with it.
    verdicts = {(entry.about_id, entry.at) for entry in found if entry.kind == "resolution"}
    # An outcome that was created from a person's objection is erased with that objection.
    said = {entry.id for entry in found if entry.role == "user"}
    # Either has the time of the entry that it was logged with. The concatenation keeps the planner on that index.
    times = {entry.at for entry in found if entry.id in said or entry.kind == "resolution"}
    judged = [
        entry
        for some in batches(times)
        for entry in entries.find(tx, _ENTRIES.at.in_(some), _ENTRIES.kind.concat("") == "outcome", payloads=False)
    ]
    return found + [
        entry
        for entry in judged
        if (entry.data.get("decision_id"), entry.at) in verdicts or entry.data.get("correction_id") in said
    ]


def _tool_results_quoting(tx: Tx, ids: set[int]) -> list[Entry]:
    """A memory tool lists what its result quotes in that entry's metadata."""

    def quoted(entry: Entry) -> list[object]:
        ours = entry.metadata.get("hitherto")
        listed = ours.get("quotes") if isinstance(ours, dict) else None
        return listed if isinstance(listed, list) else []

    marked = entries.scan(tx, literal_column(log.QUOTING)) if ids else ()
    return [entry for entry in marked if any(isinstance(id_, int) and id_ in ids for id_ in quoted(entry))]


def _erase_everything(tx: Tx, kinds: Sequence[Kind]) -> Withdrawal:
    done = Withdrawal("erasure", ())
    tombstones.record_erased(tx)
    for table in (table for table in tables_of(kinds) if table.info["erased"]):
        if "id" in table.c and table.info["exported"]:
            done.removed[table.name].update(tx.execute(tx.select(table, table.c.id)).scalars())
        tx.delete(table)
        annex_of(tx).delete(table)
    tx.count_erasure()
    return done
