"""Everything that a thread's next prompt is built from, read in one transaction."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import bindparam

from hitherto.context import cache, planner, records
from hitherto.context.display import is_visible
from hitherto.context.frame import Frame
from hitherto.context.items import head, sharing
from hitherto.context.items.capped import CappedList
from hitherto.context.items.unsettled import Unsettled
from hitherto.context.markup import RULE
from hitherto.kinds import Item, Kind, is_request
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as log
from hitherto.store import Tx
from hitherto.store.cache import cached

_RECENT = entries.matching(log.c.thread_id == bindparam("thread"), log.c.id > bindparam("cut"), entries.LIVE)
_FEWEST_TOKENS_PER_ENTRY = 10
_REGROW = 1.25
"""A budget this much larger than the frame's is worth a new frame, with more of the past in it."""


@dataclass(frozen=True)
class Snapshot:
    thread_id: int
    erasures: int
    zone: str | None
    prompt_id: int
    """The thread's latest prompt."""
    delivered: int
    """The last entry that the latest prompt knew of."""
    last_entry_id: int
    frame: Frame
    """The frame so far, without steps if it cannot go on, and with the entries that have come since."""
    cut: int
    """Entries up to this id were not read, except those that must be shown."""
    moved: dict[int, int]
    bare: list[int]
    instructions: str
    always_loaded: list[Item]
    pinned: CappedList
    unsettled: Unsettled

    @property
    def is_complete(self) -> bool:
        """Whether every entry after the frame's cut was read."""
        return self.cut == self.frame.cut

    @property
    def unshown(self) -> list[Entry]:
        return [entry for entry in self.frame.entries if entry.id > self.delivered and is_visible(entry)]

    @classmethod
    def read(cls, tx: Tx, kinds: Sequence[Kind], thread_id: int, budget: int) -> "Snapshot":
        prompt_id, is_stale = records.latest(tx, thread_id)
        held = cache.get(tx, thread_id)
        is_held = held.steps and (held.steps[-1].id, held.steps[-1].stale) == (prompt_id, is_stale)
        past = frame = Frame(held.steps if is_held else records.steps(tx, prompt_id, held.steps))
        always_loaded = head.always_loaded(tx, thread_id)
        if past.steps:
            first = past.steps[0]
            has_outgrown = budget > first.budget * _REGROW and (past.cut or any(s.layout.clips for s in past.steps))
            # A rule that expires is withdrawn by no write, so nothing has marked its prompts as stale.
            ended = {item.source_id for item in past.items if item.section == RULE}
            ended -= {item.source_id for item in always_loaded}
            is_withdrawn = ended or any(step.stale for step in past.steps)
            if has_outgrown or is_withdrawn or sharing.is_outdated(tx, past.items):
                frame = Frame()
        recent, cut, known_through = _recent(tx, thread_id, frame.cut, budget, held)
        older = _older(tx, thread_id, frame, past.shown_through, recent, cut)
        read, fresh = older + recent, [entry for entry in recent if entry.id > known_through]
        bare = records.load_media(tx, older + fresh, frame.bare)
        cache.put(tx, thread_id, past.steps, cut, recent, fresh)
        new = [entry for entry in read if entry.id > past.shown_through and is_visible(entry)]
        moved = planner.late_arrivals(new, after_prompt=bool(past.steps))
        return cls(
            thread_id=thread_id,
            erasures=tx.erasures,
            zone=tx.zone,
            prompt_id=prompt_id,
            delivered=past.shown_through,
            last_entry_id=max([past.shown_through, *(entry.id for entry in read)]),
            frame=Frame(frame.steps, read),
            cut=cut,
            moved=moved if frame.steps else past.moved | moved,
            bare=bare,
            instructions=_instructions(tx, thread_id),
            always_loaded=always_loaded,
            pinned=head.pinned(tx, kinds),
            unsettled=Unsettled.read(tx, thread_id),
        )


@cached(log)
def _instructions(tx: Tx, thread_id: int) -> str:
    told = entries.latest(tx, thread_id, "instructions")
    return told.text if told and told.origin == "operator" else ""


def _recent(tx: Tx, thread_id: int, cut: int, budget: int, held: cache.CachedFrame) -> tuple[list[Entry], int, int]:
    """The entries after `cut`, as far as the budget could show them.

    Also returns the id after which none is missing, and the last id that was not read again.
    """
    most = max(budget // _FEWEST_TOKENS_PER_ENTRY, 200)
    known = [entry for entry in held.entries if entry.id > cut] if held.after <= cut else []
    through = known[-1].id if known else cut
    recent = (known + entries.last(tx, _RECENT, most + 1, thread=thread_id, cut=through))[-most - 1 :]
    return (recent[1:], recent[0].id, through) if len(recent) > most else (recent, cut, through)


def _older(tx: Tx, thread_id: int, frame: Frame, delivered: int, recent: Sequence[Entry], cut: int) -> list[Entry]:
    """The entries up to `cut` that must be shown all the same."""
    older = entries.by_ids(tx, frame.steps[0].layout.kept, payloads=False) if frame.steps else []
    if cut != frame.cut:
        unread = (log.c.thread_id == thread_id, entries.LIVE, log.c.id > frame.cut, log.c.id <= cut)
        feedback = (log.c.kind == "feedback", log.c.id > delivered)
        older += entries.find(tx, *unread, *feedback, limit=planner.MAX_FEEDBACK, newest=True)
        if not any(map(is_request, recent)):
            request = (log.c.role == "user", log.c.kind.in_(("message", "observation")))
            older += entries.find(tx, *unread, *request, limit=1, newest=True, payloads=False)
    return sorted(older, key=lambda entry: entry.id)
