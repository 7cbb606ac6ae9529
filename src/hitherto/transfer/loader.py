"""Stores what the formats find, a short transaction at a time.

Every entry has a key, so a batch that is loaded twice, or by two processes, is stored once. An import that was
killed is therefore resumed by running it again.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby
from typing import Any

from hitherto.errors import InvalidInput, ThreadBusy
from hitherto.kinds import Kind
from hitherto.log import Entry, Origin, entries, intake, masking, origins, runs, threads, tombstones
from hitherto.log import tables as log
from hitherto.store import Space, Tx
from hitherto.store.space import batches
from hitherto.transfer.findings import SYSTEM, Finding, Note, Omitted, ThreadMessage, digest
from hitherto.transfer.json_stream import Broken
from hitherto.transfer.report import ERASED, ImportReport, fail, skip
from hitherto.values import checked_text, plain, to_json

# These bound how long a batch holds the write lock, and how many vectors another writer may find unmade.
BATCH_ENTRIES = 200
BATCH_RECALLED_CHARS = 30_000
BATCH_CHARS = 4_000_000

UNFINISHED = "a last line that is only half written"


@dataclass(frozen=True)
class _Draft:
    entry: Entry
    key: str
    thread: str | None
    where: str
    in_runs: bool = False
    is_copy: bool = False
    undated_key: str | None = None
    """The key that a dated note had in version 0.1, which left the date out."""


class Loader:
    def __init__(self, space: Space, kinds: Sequence[Kind], authority: Origin) -> None:
        self.report = ImportReport()
        self._space, self._kinds = space, kinds
        self._authority = origins.weakest(authority, "user")
        self._batch: list[_Draft] = []
        self._chars = self._recalled_chars = 0
        self._previous: tuple[str, datetime] | None = None
        self._written: set[str] = set()
        self._busy: set[str] = set()

    def load(self, location: str, found: Iterable[Finding], *, in_runs: bool = False) -> Iterator[list[Entry]]:
        """Yields each full batch's new entries, once they are committed. `flush` stores the rest.

        With `in_runs`, each of the user's turns starts a run, which an outcome can judge.
        """
        for finding in found:
            where = f"{location}, line {finding.line}"
            try:
                self._take(finding, where, in_runs)
            except InvalidInput as error:
                fail(self.report, where, f"{where}: {error}")
            is_large = self._chars >= BATCH_CHARS or self._recalled_chars >= BATCH_RECALLED_CHARS
            if is_large or len(self._batch) >= BATCH_ENTRIES:
                yield self.flush()

    def _take(self, finding: Finding, where: str, in_runs: bool) -> None:
        match finding:
            case Broken(unfinished=True):
                skip(self.report, UNFINISHED, where)
            case Broken():
                raise InvalidInput(finding.cause)
            case Omitted():
                skip(self.report, finding.reason, where)
            case Note():
                self._queue(self._note(finding, where))
            case ThreadMessage():
                for entry in self._messages(finding):
                    assert entry.key
                    if entry.role == "system":
                        skip(self.report, SYSTEM, where)
                    else:
                        self._queue(_Draft(entry, entry.key, finding.thread, where, in_runs, finding.is_copy))

    def _note(self, note: Note, where: str) -> _Draft:
        text = checked_text(note.text, "a note", intake.MAX_MESSAGE_CHARS)
        undated = f"note:{digest(text)}"
        key = f"note:{digest(text, note.at)}" if note.is_dated else undated
        entry = Entry(
            kind="note",
            role="user",
            origin=origins.weakest(note.origin, self._authority),
            text=text,
            at=note.at or self._space.now(),
            key=key,
            metadata=plain(note.metadata, "a note's metadata"),
        )
        return _Draft(entry, key, None, where, undated_key=undated if note.is_dated else None)

    def _messages(self, said: ThreadMessage) -> Iterator[Entry]:
        """A file can lower a message's origin but never raise it. One without a time takes the previous one's."""
        thread, at = self._previous or (None, None)
        now = at if at and thread == said.thread else self._space.now()
        for entry in intake.drafts(said.message, now=now, authority="operator"):
            self._previous = said.thread, entry.at
            origin = origins.weakest(entry.origin, origins.OF_ROLE[entry.role], self._authority)
            yield replace(entry, origin=origin, data={"resume": said.resume} if said.resume else {})

    def _queue(self, draft: _Draft) -> None:
        entry = draft.entry
        self._batch.append(draft)
        self._chars += len(to_json([entry.message, entry.metadata]))
        self._recalled_chars += len(entry.text) if entry.recall else 0

    def flush(self) -> list[Entry]:
        batch, self._batch, self._chars, self._recalled_chars = self._batch, [], 0, 0
        if not batch:
            return []
        added: list[Entry] = []
        self._space.give_way()
        with self._space.write() as tx:
            for (thread, _), drafts in groupby(batch, lambda draft: (draft.thread, draft.is_copy)):
                added += self._store(tx, thread, list(drafts))
            for kind in self._kinds:
                kind.take_in(tx, added)
        self.report.added += len(added)
        return added

    def _store(self, tx: Tx, thread: str | None, drafts: list[_Draft]) -> list[Entry]:
        new = self._unseen(tx, thread, drafts)
        fresh = [masking.masked(each.entry) if tx.settings.get("mask_credentials") else each.entry for each in new]
        if not new or thread is None:
            return entries.append(tx, fresh)
        if not (thread_id := self._admit(tx, thread, new[0].where)):
            return []
        if thread not in self._written:
            self._written.add(thread)
            self.report.threads.append(thread)
        placed = [replace(entry, thread=thread, thread_id=thread_id) for entry in fresh]
        return entries.append(tx, _in_runs(tx, thread_id, placed) if new[0].in_runs else placed)

    def _unseen(self, tx: Tx, thread: str | None, drafts: list[_Draft]) -> list[_Draft]:
        """The drafts whose keys are neither stored nor erased. Unlike `add`, it ignores a changed content."""
        thread_id = None if thread is None else threads.find(tx, thread)
        stored, erased = _look_up(tx, thread, thread_id, {key for d in drafts for key in (d.key, d.undated_key) if key})
        began = _first_time(tx, thread_id) if any(draft.is_copy for draft in drafts) else None
        new = []
        for draft in drafts:
            # In a fork of a fork, the copies that predate the parent's thread are in the grandparent's.
            is_inherited = draft.is_copy and began is not None and draft.entry.at < began
            earlier = stored.get(draft.undated_key or "")
            is_same_note = earlier and (earlier.at == draft.entry.at or earlier.metadata == draft.entry.metadata)
            if draft.key in stored or is_same_note or is_inherited:
                self.report.known += 1
            elif erased & {draft.key, draft.undated_key}:
                skip(self.report, ERASED, draft.where)
            else:
                stored[draft.key] = draft.entry
                new.append(draft)
        return new

    def _admit(self, tx: Tx, thread: str, where: str) -> int | None:
        """A thread that was busy once gets nothing more from this import, or its messages would be out of order."""
        if thread in self._busy:
            return None
        thread_id = threads.find_or_create(tx, thread)
        try:
            runs.admit(tx, thread_id, None)
        except ThreadBusy:
            self._busy.add(thread)
            fail(self.report, where, f"{where}: a run holds thread {thread!r}: import again when it has ended")
            return None
        return thread_id


def _look_up(tx: Tx, thread: str | None, thread_id: int | None, keys: set[str]) -> tuple[dict[str, Any], set[str]]:
    """Of these keys, the stored ones with their entries' time and metadata, and the erased ones."""
    table = log.entries
    stored: dict[str, Any] = {}
    erased: set[str] = set()
    for batch in batches(keys):
        query = tx.select(table, *table.c["key", "at", "metadata"]).where(table.c.thread_id == thread_id)
        stored |= {row.key: row for row in tx.execute(query.where(table.c.key.in_(batch)))}
        digests = {tombstones.of_key(thread, key): key for key in batch}
        erased.update(digests[each] for each in tombstones.among(tx, digests))
    return stored, erased


def _first_time(tx: Tx, thread_id: int | None) -> datetime | None:
    first = entries.find(tx, log.entries.c.thread_id == thread_id, limit=1, payloads=False)
    return first[0].at if first else None


def _in_runs(tx: Tx, thread_id: int, drafts: Sequence[Entry]) -> list[Entry]:
    last = entries.latest(tx, thread_id, "message")
    run_id = last.run_id if last else None
    placed, ends = [], {}
    for draft in drafts:
        if run_id is None or (draft.role == "user" and draft.origin != "external"):
            run_id = tx.new_id()
            tx.insert(log.runs, [{"id": run_id, "thread_id": thread_id, "started_at": draft.at, "status": "completed"}])
        placed.append(replace(draft, run_id=run_id))
        ends[run_id] = draft.at
    for id_, at in ends.items():
        tx.update(log.runs, log.runs.c.id == id_, ended_at=at)
    return placed
