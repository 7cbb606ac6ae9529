"""A frame: the prompts from one compaction to the next, each of which extends the one before."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from hitherto.context import markup
from hitherto.context.costs import TokenCosts
from hitherto.context.display import Shown, is_visible
from hitherto.context.observations import LONGEST_CHAIN
from hitherto.context.turns import Assembler, Piece, Sent, Turn
from hitherto.kinds import SECTIONS, Item, Omissions
from hitherto.log import Entry
from hitherto.log.parts import Text


@dataclass
class Layout:
    """Where one prompt put the entries that it was the first of its frame to show."""

    cut: int = 0
    """The summary stands in for entries up to this id. Set by a frame's first prompt."""
    kept: list[int] = field(default_factory=list)
    """Entries at or before the cut that are shown anyway, such as the request being worked on."""
    moved: dict[int, int] = field(default_factory=dict)
    """Entries that arrived while the model was answering, and the entry that each is shown after."""
    clips: dict[int, int] = field(default_factory=dict)
    """Token limits, by entry."""
    bare: list[int] = field(default_factory=list)
    """Entries whose images and files are replaced by placeholders."""
    block_before: int | None = None
    """The entry that the memory block precedes. Without one, the block comes last."""
    thinking_after: int = 0
    """Signed thinking up to this entry is dropped, because something before it has changed."""
    whole: list[int] = field(default_factory=list)
    """Large observations that are shown whole, and not by their changes."""
    since: dict[int, int] = field(default_factory=dict)
    """Maps an observation to an earlier whole one. All the changes between the two are shown with it."""


class _Assembled(NamedTuple):
    """The turns of a frame's first `steps`, of which the last has the id `through`."""

    steps: int
    through: int
    given: tuple[str, int]
    """The frame's `_past` and `_thinking_after`, which a later step can change."""
    assembler: Assembler


@dataclass
class Step:
    """One prompt, as what it adds to its frame."""

    last_entry_id: int
    budget: int
    layout: Layout
    items: list[Item]
    id: int = 0
    run_id: int | None = None
    stale: bool = False
    left_out: Omissions = field(default_factory=list)
    assembled: _Assembled | None = field(default=None, init=False, compare=False, repr=False)
    """On a frame's first step, the turns that were last made of its stored steps. The next prompt goes on from them."""

    def add(self, items: Sequence[Item]) -> None:
        self.items += items
        vars(self).pop("block", None)
        vars(self).pop("sections", None)

    @cached_property
    def block(self) -> str:
        """Its memory block, which every later prompt of the frame repeats."""
        return markup.sections(item for item in self.items if not item.frozen)

    @cached_property
    def sections(self) -> dict[str, str]:
        """The text of each section that it has items in."""
        names = {item.section for item in self.items} & SECTIONS.keys()
        return {name: markup.sections(item for item in self.items if item.section == name) for name in names}


@dataclass(frozen=True)
class Frame:
    steps: Sequence[Step] = ()
    entries: Sequence[Entry] = ()
    """In order of id."""

    @property
    def cut(self) -> int:
        return self.steps[0].layout.cut if self.steps else 0

    @property
    def shown_through(self) -> int:
        return self.steps[-1].last_entry_id if self.steps else 0

    @property
    def items(self) -> list[Item]:
        return [item for step in self.steps for item in step.items]

    @property
    def moved(self) -> dict[int, int]:
        return {id_: after for step in self.steps for id_, after in step.layout.moved.items()}

    @property
    def bare(self) -> list[int]:
        return [id_ for step in self.steps for id_ in step.layout.bare]

    def latest(self, section: str) -> str:
        """The current value of something that a later prompt replaces: instructions, tools, live state."""
        return next((item.text for item in reversed(self.items) if item.section == section), "")

    def system(self) -> str:
        head = markup.sections(item for item in self.items if item.frozen and item.section in markup.IN_SYSTEM_TEXT)
        return "\n\n".join(text for text in (self.latest("instructions"), head) if text.strip())

    @property
    def _past(self) -> str:
        return markup.sections(i for i in self.items if i.frozen and i.section not in markup.IN_SYSTEM_TEXT)

    @property
    def _thinking_after(self) -> int:
        return max(step.layout.thinking_after for step in self.steps)

    def turns(self, costs: TokenCosts) -> list[Turn]:
        first, given = self.steps[0], (self._past, self._thinking_after)
        stored = len(self.steps) - (not self.steps[-1].id)
        held = first.assembled
        is_prefix = held and held.steps <= stored and self.steps[held.steps - 1].id == held.through
        if not held or not is_prefix or held.given != given:
            held = _Assembled(0, 0, given, Assembler(costs))
        assembler = held.assembler.extended(self.pieces(held.steps, stored))
        # Media can be megabytes, and which of them are loaded depends on the later steps.
        if stored and not any(turn.media for turn in assembler.turns):
            first.assembled = _Assembled(stored, self.steps[stored - 1].id, given, assembler)
        return assembler.extended(self.pieces(stored)).turns

    def pieces(self, start: int = 0, stop: int | None = None) -> Iterator[Piece]:
        """Of these steps, which are counted from 0."""
        if not (steps := self.steps[start:stop]):
            return
        if not start and (past := self._past):
            yield Text(past)
        thinking_after, ids = self._thinking_after, [entry.id for entry in self.entries]
        after = self.steps[start - 1].last_entry_id if start else 0
        for step in steps:
            block = step.block
            added = self.entries[bisect_right(ids, after) : bisect_right(ids, step.last_entry_id)]
            for shown in arranged(added, step.layout, thinking_after):
                if block and shown.entry.id == step.layout.block_before:
                    yield Text(block)
                    block = ""
                base_id = step.layout.since.get(shown.entry.id)
                yield (
                    replace(shown, base=next((e for e in self.entries if e.id == base_id), None)) if base_id else shown
                )
            if block:
                yield Text(block)
            yield Sent()
            after = step.last_entry_id


def in_order(entries: Sequence[Entry], moved: dict[int, int]) -> list[Entry]:
    return sorted(filter(is_visible, entries), key=lambda e: (moved.get(e.id, e.id), e.id in moved, e.id))


def is_unchanged(entry: Entry) -> bool:
    return entry.kind == "observation" and not entry.data["changed"]


def _number_only_changes(entries: Sequence[Entry]) -> set[int]:
    """The observations in long runs in which only numbers changed, as happens while the model is not called."""

    def quiet_observer(entry: Entry) -> tuple[str | None] | None:
        is_quiet = entry.kind == "observation" and (entry.data.get("only_numbers") or is_unchanged(entry))
        return (entry.speaker,) if is_quiet else None

    runs = (list(run) for observer, run in groupby(entries, quiet_observer) if observer)
    return {
        entry.id for run in runs if len(run) > LONGEST_CHAIN + 1 and not all(map(is_unchanged, run)) for entry in run
    }


def arranged(entries: Sequence[Entry], layout: Layout, thinking_after: int = 0) -> list[Shown]:
    """The entries as the layout shows them. A run of unchanged or numbers-only observations shows only its last."""
    shown: list[Shown] = []
    altered = False
    ordered = in_order(entries, layout.moved)
    wobbles = _number_only_changes(ordered)
    for entry in ordered:
        folds = bool(shown) and all(is_unchanged(each) or each.id in wobbles for each in (entry, shown[-1].entry))
        folds = folds and entry.speaker == shown[-1].entry.speaker
        repeats = shown.pop().repeats + 1 if folds else 0
        limit, media = layout.clips.get(entry.id), entry.id not in layout.bare
        shown.append(
            Shown(
                entry,
                limit,
                media,
                entry.id > thinking_after and not altered,
                repeats,
                entry.id in layout.whole,
                wobbled=entry.id in wobbles,
            )
        )
        altered = altered or limit is not None or not media
    return shown
