"""The contract that every kind of memory meets. The engine knows the kinds only through it.

A kind owns some tables, takes in new entries, offers items to prompts, and withdraws what came from given entries.
`api/kinds.py` lists the kinds. One that also learns during consolidation extends `consolidation.learner.LearningKind`.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from types import MappingProxyType, ModuleType
from typing import Any, Literal, NamedTuple

from sqlalchemy import Column, Select, Table

from hitherto.log import Entry, Origin
from hitherto.log import needle as needles
from hitherto.models.llm import Llm
from hitherto.store import Space, Tx
from hitherto.text import filler
from hitherto.text.times import day

Progress = Callable[[int, int], object]
"""Called with how much of a long job is done, and how much there is."""
Omissions = list[tuple[str, str]]
"""What was left out of a prompt, and why."""

UNREAD = "unread"
"""The setting with the first and last id of what an earlier release wrote, until `take_in_old` has had it."""


def unread(tx: Tx) -> range:
    first, last = tx.settings.get(UNREAD, (1, 0))
    return range(first, last + 1)


class Section(NamedTuple):
    """A block of a prompt, such as `<mem:facts>`."""

    place: int
    """Blocks are shown in ascending order of place."""
    tag: str
    heading: str = ""
    tier: str = ""
    """The name under which `explain` reports this section's tokens. If empty, `tag` is used."""
    is_list: bool = True
    is_offered: bool = True
    """Whether its items come from offers, and so count against the turn's share of the budget."""
    is_excerpt: bool = False
    """Whether its items quote only part of an entry, so that recall may still bring the rest."""


SECTIONS: dict[str, Section] = {}


def section(name: str, definition: Section) -> str:
    """Register a section, and return its name. Stored prompts refer to the name, so it must never change.

    Call it in a kind's `kind.py` or `__init__.py`, since its other modules may not be loaded when a prompt is shown.
    """
    SECTIONS[name] = definition
    return name


TODAY = section("today", Section(51, "today", is_list=False))


class Shared(NamedTuple):
    """The shared space that an item came from, and how many withdrawals that space had made by then."""

    space: str
    revision: int


@dataclass(frozen=True)
class Item:
    """A part of a prompt that is not a log entry, such as a fact. With empty text it is stored but not shown."""

    section: str
    text: str
    source_id: int | None = None
    """The entry or row that the text came from. If that is erased, the item is blanked in stored prompts."""
    why: str = ""
    frozen: bool = False
    """Whether it is in the head of the prompt, which stays as it is until the next compaction."""
    shared: Shared | None = None
    heading: str = ""
    """A line such as a date, shown once above neighbouring items that share it."""

    @property
    def is_offered(self) -> bool:
        return self.section in SECTIONS and SECTIONS[self.section].is_offered


class Quote(NamedTuple):
    """The text that an offer quotes from an entry."""

    entry_id: int
    speaker: str | None
    origin: Origin
    text: str


@dataclass(frozen=True)
class Offer:
    """Items that go into a prompt together or not at all."""

    items: Sequence[Item]
    worth: float
    """From 0 to 1: about how likely it is to matter to the reply."""
    quote: Quote | None = None
    order: tuple[float, ...] = ()
    """The chosen offers are shown in ascending order of this, and otherwise as they were offered."""


def is_request(entry: Entry) -> bool:
    return entry.role == "user" and entry.kind in ("message", "observation")


@dataclass(frozen=True, kw_only=True)
class Turn:
    """What a kind is told when it is asked for offers."""

    space: Space
    conversation: Sequence[Entry]
    """The last few entries, ending with the newest request or feedback."""
    new: Sequence[Entry]
    """The entries that this prompt is the first of its frame to show, tool calls and results included."""
    limit: int
    """The tokens that all kinds share."""
    thread_id: int = 0
    """0 for a brief, which has no thread."""
    is_mid_run: bool = False
    """Whether an earlier prompt already had offers for this request, with no new request or feedback since."""
    is_first: bool = False
    """Whether this is the thread's first prompt."""
    shown: Sequence[Item] = ()
    """The items that the prompt already holds."""
    in_prompt: Collection[int] = ()
    """The ids of the entries that it already holds."""
    llm: Llm | None = None
    left_out: Omissions = field(default_factory=list)

    @cached_property
    def request(self) -> Entry | None:
        """The latest entry that says what is wanted. After a bare "Yes", that is an earlier one."""
        return next((e for e in reversed(self.conversation) if is_request(e) and not filler.is_filler(e.text)), None)

    @cached_property
    def today(self) -> list[Item]:
        """An item with the latest message's date, to go with dated offers. Empty for an observation: it is dated."""
        said = [entry for entry in self.conversation[-1:] if entry.kind == "message"]
        return [Item(TODAY, day(entry.local_at), why="the date") for entry in said]


@dataclass(frozen=True)
class Withdrawal:
    """What is being taken back. The entries are already marked as withdrawn, or deleted."""

    reason: Literal["rewind", "erasure", "retention"]
    """Retention keeps what was learned from the entries, but no copy of their words."""
    entries: Sequence[Entry]
    needle: "needles.Needle | None" = None
    """A text to erase wherever it is, even where no entry holds it."""
    named: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """Ids that the caller asked to erase, by the kind's name."""
    thread_id: int = 0
    """A thread that is erased whole. Rows that carry its `thread_id` are deleted afterwards, in every table."""
    cutoff: datetime | None = None
    """For retention: nothing older is kept."""
    removed: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    """By table name, the ids of the rows that were deleted or rewritten. Each kind adds its own."""
    rewritten: list[Entry] = field(default_factory=list)
    """Observations that stay, but whose changes were worked out again because the one before them is gone."""

    @cached_property
    def entry_ids(self) -> list[int]:
        return [entry.id for entry in self.entries]

    def ids(self) -> set[int]:
        """The entries, and everything that was removed with them so far."""
        return set(self.entry_ids).union(*self.removed.values())


@dataclass(frozen=True)
class Evidence:
    """The words of an entry that something was learned from."""

    entry_id: int
    quote: str


@dataclass(frozen=True)
class Change:
    """One thing that a changeset did."""

    kind: str
    """What was changed: `fact`, `lesson` or `core`."""
    action: str
    """Such as added, confirmed, replaced, retracted, proven, retired, merged or removed."""
    id: int
    name: str
    """The fact's subject and attribute, the lesson's number, or the section."""
    before: str = ""
    after: str = ""
    why: str = ""
    sources: tuple[Evidence, ...] = ()

    def __str__(self) -> str:
        lines = [f"{self.kind} {self.name}: {self.action}" + (f" ({self.why})" if self.why else "")]
        lines += [f"  - {line}" for line in self.before.splitlines()]
        lines += [f"  + {line}" for line in self.after.splitlines()]
        lines += [f"    entry {each.entry_id}: {' '.join(each.quote.split())!r}" for each in self.sources]
        return "\n".join(lines)


def tables_in(module: ModuleType) -> tuple[Table, ...]:
    return tuple(dict.fromkeys(each for each in vars(module).values() if isinstance(each, Table)))


class Kind:
    """A kind of memory. Every method has a default that does nothing, so a kind overrides only those it needs."""

    name: str
    tables: Sequence[Table] = ()
    """Export, restore, undo, `check`, and erasing a thread or a space, all follow from these. See `space_table`."""
    extras: Mapping[str, Select[*tuple[Any, ...]]] = MappingProxyType({})
    """Queries that are exported as if they were tables, with a row for each `entry_id`.

    They select the data in unexported tables that cannot be rebuilt from the log.
    """
    floor = 0.0
    """The share of a turn's memory tokens that is reserved for this kind's offers."""
    is_deferred = False
    """Whether a write returns without waiting for its `catch_up`."""

    def prepare(self, drafts: Sequence[Entry]) -> None:
        """Before a large write takes the lock, work out what `take_in` will need, with `entries.noted`."""

    def take_in(self, tx: Tx, entries: Sequence[Entry]) -> None:
        """Note new entries, in the transaction that appends them. It holds the space's lock, so it must be quick."""

    def take_in_old(self, tx: Tx, entries: Sequence[Entry]) -> None:
        """Learn what release 0.1.0 did not from the next page of its log, less observations. The log stays as it is."""

    def catch_up(self, space: Space, progress: Progress | None = None) -> int:
        """Do the slow part, such as embedding, and count the rows. It must be safe to kill and to run again.

        It is called after a write if the kind `is_behind` and not `is_deferred`, and by consolidation and the worker.
        """
        return 0

    def is_behind(self, tx: Tx) -> bool:
        """Whether `catch_up` has anything left to do. The worker leaves a space alone only if no kind has."""
        return False

    def pinned(self, tx: Tx, *, is_shared: bool) -> Sequence[Item]:
        """Items for the head of every prompt. With `is_shared`, the prompt is another space's."""
        return ()

    def offer(self, turn: Turn) -> Sequence[Offer]:
        """This kind's candidate items for the prompt, best first. The packer decides which fit."""
        return ()

    def corrections(self, turn: Turn, quotes: Sequence[Quote]) -> Mapping[int, Sequence[Item]]:
        """Warnings to show beside quoted entries, such as that one is out of date, keyed by entry id."""
        return {}

    def withdraw(self, tx: Tx, withdrawal: Withdrawal) -> None:
        """Remove whatever came from the entries, holds the needle or was named, and add it to `removed`."""

    def changes(self, tx: Tx, changeset_id: int) -> Iterable[Change]:
        """What the changeset did to this kind, read from the rows that carry its id."""
        return ()

    def prepare_restore(self, space: Space) -> None:
        """Do what takes many transactions, once a restored space has all of its rows. It must be safe to run again."""

    def restore(self, tx: Tx, entries: Sequence[Entry], extras: Mapping[str, Mapping[int, Any]]) -> None:
        """Fill the tables that are not exported, from the next page of a restored log."""

    def validate(self, tx: Tx) -> None:
        """Raise if rows that a restore or an undo has brought back are past a limit."""

    def reindex(self, space: Space, progress: Progress | None = None) -> int:
        """Finish all slow work, replacing another embedder's vectors, and count the rows. May raise `ModelError`."""
        return self.catch_up(space, progress)

    def rebuild(self, space: Space, progress: Progress | None = None) -> None:
        """Delete the data that is derived from the log, and derive it again."""

    def problems(self, tx: Tx) -> Iterable[str]:
        """Damage that `check` should report, other than references to missing rows."""
        return ()

    def sizes(self, tx: Tx) -> Mapping[str, int]:
        """Counts for `stats`."""
        return {}

    def pages(self, tx: Tx) -> Mapping[str, Iterable[str]]:
        """Pages for the Markdown export, by name. Each is its text, in pieces."""
        return {}


def tables_of(kinds: Iterable[Kind], *columns: str) -> list[Table]:
    """The kinds' tables, or those of them that have all of these columns."""
    return [table for kind in kinds for table in kind.tables if all(name in table.c for name in columns)]


def blank_text(tx: Tx, column: Column[str], needle: "needles.Needle | None") -> None:
    """Empty the column in the rows where it holds the needle."""
    if needle:
        table = column.table
        for row in tx.execute(tx.select(table, table.c.id, column.label("text"))).all():
            if needle.in_text(row.text):
                tx.update(table, table.c.id == row.id, **{column.name: ""})
