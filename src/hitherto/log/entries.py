"""Entries: the rows of the log, and how they are appended and read."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar

from sqlalchemy import ColumnElement, Select, bindparam, literal_column, true

from hitherto.errors import InvalidInput, NotFound
from hitherto.log import attachments, messages, packing, tables, threads
from hitherto.log.origins import Origin
from hitherto.log.parts import Part, Role, Text
from hitherto.log.tables import entries as table
from hitherto.store import Tx
from hitherto.store.schema import WrittenJson
from hitherto.store.space import batches, prepared, prepared_by_ids
from hitherto.text.times import local
from hitherto.values import glimpse, storable, to_json

T = TypeVar("T")

Kind = Literal[
    "message",  # What a user, an assistant or a tool said.
    "instructions",  # A system message.
    "observation",
    "feedback",
    "note",  # Remembered outside any conversation.
    "rule",  # A standing instruction.
    "revocation",
    "decision",
    "resolution",
    "outcome",
    "approval",  # A tool call that waits for a yes or a no.
    "alert",
    "answer",  # The operator's answer to an approval or an alert.
    "error",  # Why a run could not go on.
]


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One immutable row of the log."""

    id: int = 0
    kind: Kind
    role: Role
    origin: Origin
    text: str
    at: datetime
    message: dict[str, Any] = field(default_factory=dict, repr=False)
    """The message as it was given. For other kinds, a chat message that holds `text`."""
    speaker: str | None = None
    thread: str | None = None
    """Its thread's name. A note has none, nor has a rule for the whole space."""
    thread_id: int | None = field(default=None, repr=False, metadata={"public": False})
    run_id: int | None = None
    about_id: int | None = None
    """The entry or run that this one answers or judges."""
    key: str | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    """The caller's own."""
    data: dict[str, Any] = field(default_factory=dict)
    """The fields of its kind, such as a decision's reason or an outcome's score."""
    recall: bool = True
    withdrawn: bool = False
    due_at: datetime | None = field(default=None, repr=False, compare=False, metadata={"public": False})
    digest: str | None = field(default=None, repr=False, metadata={"public": False})
    difference: packing.Difference | None = field(default=None, repr=False, compare=False, metadata={"public": False})
    utc_offset: int | None = field(default=None, repr=False)
    """The minutes that `at` was ahead of UTC when it was given, if it was given with an offset."""
    zone: str | None = field(default=None, repr=False, compare=False, metadata={"public": False})
    """The name of the space's time zone."""

    def __post_init__(self) -> None:
        if not self.message:
            object.__setattr__(self, "message", {"role": self.role, "content": self.text})

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return messages.read(self.message)[1] if self.kind == "message" else (Text(self.text),)

    @property
    def local_at(self) -> datetime:
        """`at` on the writer's own clock: with the offset that it was given with, or else in the space's time zone."""
        return local(self.at, self.utc_offset, self.zone)

    @property
    def value(self) -> Any:
        """For an observation, what was observed, with its JSON type. Otherwise the text."""
        if self.kind != "observation" or self.data.get("is_text"):
            return self.text
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            """A packed observation is decompressed only when it is read. Most prompts need only its changes."""
            if name not in ("text", "message") or "_chains" not in vars(self):
                raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
            text = self._chains.text(self.id)
            return text if name == "text" else {"role": self.role, "content": text}


def new_text(entry: Entry) -> str:
    """What the entry adds to the log: for a packed observation its changes, and otherwise its text."""
    changes = entry.difference and entry.difference.changes
    return changes if isinstance(changes, str) else entry.text


def noted(entry: Entry, work_out: Callable[[Entry], T]) -> T:
    """What a function makes of the entry's message, worked out once. It can thus be done before the lock is taken."""
    notes: dict[object, T] = vars(entry).setdefault("_notes", {})
    if work_out not in notes:
        notes[work_out] = work_out(entry)
    return notes[work_out]


def changed(entry: Entry, **changes: Any) -> Entry:
    """Like `dataclasses.replace`, but it keeps the parsed `parts`. So it must not change the message."""
    copied = object.__new__(Entry)
    vars(copied).update(vars(entry) | changes, _shown={})  # Clears the cached rendering of the original.
    return copied


_STORED = [each.name for each in fields(Entry) if each.name in table.c]
_COLUMNS = (table, threads.name_of(table))
_POSITIONS = {name: table.c.keys().index(name) for name in _STORED} | {"thread": -1}
LIVE = table.c.withdrawn.is_(False)
BY_A_PERSON: ColumnElement[bool] = literal_column(f"({tables.BY_A_PERSON})")
"""Spelled out, because a database uses a partial index only when it can see that the condition holds."""
ALL = 2**31 - 1
"""For a prepared query's limit, which cannot be left out."""


def append(tx: Tx, drafts: Sequence[Entry]) -> list[Entry]:
    """Give the drafts their ids and store them."""
    unnamed = {draft.thread_id for draft in drafts if draft.thread_id and not draft.thread}
    names = threads.names(tx, *unnamed) if unnamed else {}
    added = [
        changed(draft, id=id_, zone=tx.zone, thread=draft.thread or names.get(draft.thread_id or 0))
        for draft, id_ in zip(drafts, tx.new_ids(len(drafts)), strict=True)
    ]
    is_routine = all(entry.kind in ("message", "observation") for entry in added)
    (tx.append if is_routine else tx.insert)(table, [_row(tx, entry) for entry in added])
    return added


def _row(tx: Tx, entry: Entry) -> dict[str, Any]:
    row = {name: getattr(entry, name) for name in _STORED}
    if entry.difference:
        packing.store(tx, entry.id, entry.text, entry.difference)
        return row | {"text": "", "message": None}
    message = vars(entry).pop("_written", None)
    if not message and not _is_plain(entry):
        message = attachments.detach(tx, entry.id, entry.message)
    return row | {"message": message}


def _is_plain(entry: Entry) -> bool:
    return entry.message == {"role": entry.role, "content": entry.text}


def written_out(draft: Entry) -> Entry:
    """The draft with its message as JSON already, so that the lock does not wait for that."""
    if _is_plain(draft) or attachments.has_any(draft.message):
        return draft
    return changed(draft, _written=WrittenJson(storable(to_json(draft.message))))


def find(
    tx: Tx, *where: ColumnElement[bool], limit: int | None = None, newest: bool = False, payloads: bool = True
) -> list[Entry]:
    """Matching entries, oldest first. With `newest`, the limit keeps the last ones.

    Without `payloads`, images and files come back empty, which spares reading megabytes that go unused.
    """
    query = tx.select(table, *_COLUMNS).where(*where)
    if limit is not None:
        # Only then: asked for an order, SQLite walks the whole log by id rather than use a narrower index.
        query = query.order_by(table.c.id.desc() if newest else table.c.id).limit(limit)
    return _read(tx, tx.execute(query).all(), payloads)


def matching(*where: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    """A query for `last`, built once for a path that every prompt takes."""
    return prepared(table, *_COLUMNS).where(*where).order_by(table.c.id.desc()).limit(bindparam("most"))


def last(tx: Tx, query: Select[*tuple[Any, ...]], most: int = ALL, **parameters: Any) -> list[Entry]:
    """The last entries that a query from `matching` finds, oldest first and without payloads."""
    return _read(tx, tx.run(query, most=most, **parameters).all(), payloads=False)


def _read(tx: Tx, rows: Sequence[Sequence[Any]], payloads: bool) -> list[Entry]:
    found = [Entry(**{name: row[at] for name, at in _POSITIONS.items()}, zone=tx.zone) for row in rows]
    found.sort(key=lambda entry: entry.id)
    if payloads:
        attachments.attach(tx, {e.id: e.message for e in found if not _is_bare_text(e.message)})
    if packed := {entry.id: entry for entry in found if entry.kind == "observation" and not entry.text}:
        chains = packing.load(tx, packed)
        for id_, entry in packed.items():
            del vars(entry)["text"], vars(entry)["message"]
            vars(entry).update(_chains=chains, difference=link.difference if (link := chains.links.get(id_)) else None)
    return found


def _is_bare_text(message: dict[str, Any]) -> bool:
    return len(message) == 2 and isinstance(message.get("content"), str)


def scan(tx: Tx, *where: ColumnElement[bool], payloads: bool = False) -> Iterator[Entry]:
    """Every matching entry, oldest first, a page in memory at a time."""
    after = 0
    while page := find(tx, *where, table.c.id > after, limit=200, payloads=payloads):
        yield from page
        after = page[-1].id


def by_ids(tx: Tx, ids: Iterable[int], *, payloads: bool = True) -> list[Entry]:
    return [e for batch in batches(sorted(ids)) for e in _read(tx, tx.run(_WITH_IDS, ids=batch).all(), payloads)]


_WITH_IDS = prepared_by_ids(table, *_COLUMNS)
_TIMES = prepared_by_ids(table, *table.c["id", "at", "utc_offset"])


def utc_offsets(tx: Tx, ids: Iterable[int]) -> dict[int, int | None]:
    return {row.id: row.utc_offset for batch in batches(ids) for row in tx.run(_TIMES, ids=batch)}


def local_times(tx: Tx, ids: Iterable[int]) -> dict[int, datetime]:
    """Each entry's `local_at`, without reading its text."""
    rows = (row for batch in batches(set(ids)) for row in tx.run(_TIMES, ids=batch))
    return {row.id: local(row.at, row.utc_offset, tx.zone) for row in rows}


def get(tx: Tx, entry_id: int, kind: Kind | None = None) -> Entry:
    found = by_ids(tx, [checked_id(entry_id)])
    if not found or (kind and (found[0].kind != kind or found[0].withdrawn)):
        raise NotFound(f"this space has no {kind or 'entry'} with id {entry_id}")
    return found[0]


_OF_KIND = matching(table.c.thread_id == bindparam("thread"), table.c.kind == bindparam("kind"), LIVE)


def latest(tx: Tx, thread_id: int, kind: Kind) -> Entry | None:
    found = last(tx, _OF_KIND, 1, thread=thread_id, kind=kind)
    return found[0] if found else None


def before(column: ColumnElement[int], id_: object) -> ColumnElement[bool]:
    """The rows before a caller's cursor, or all of them if it is None."""
    return true() if id_ is None else column < checked_id(id_, "before")


def checked_id(value: object, what: str = "an id") -> int:
    if not isinstance(value, int) or isinstance(value, bool) or not 0 <= value < 2**63:
        raise InvalidInput(f"{what} must be a whole number from 0 up, not {glimpse(value)}")
    return value
