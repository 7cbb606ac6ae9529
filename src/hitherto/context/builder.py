"""Builds a thread's next prompt: extends its frame while that fits, and starts a new one when not."""

import random
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar
from weakref import WeakValueDictionary

from hitherto.context import cache, markup, planner, records
from hitherto.context.costs import TokenCosts, budget_for, usable
from hitherto.context.frame import Frame, Layout, Step, in_order
from hitherto.context.items import head, packer
from hitherto.context.items.capped import CappedList
from hitherto.context.planner import Shares
from hitherto.context.prompt import Prompt, fixed_tokens
from hitherto.context.snapshot import Snapshot
from hitherto.context.summaries import selection
from hitherto.context.summaries.summariser import Summariser
from hitherto.errors import BudgetTooSmall, Conflict, Withdrawn
from hitherto.kinds import Item, Kind, Omissions, Turn, is_request
from hitherto.log import Entry, runs, threads
from hitherto.models.llm import Llm
from hitherto.store import Space, snapshots
from hitherto.values import to_json

T = TypeVar("T")

SUMMARY_SECONDS = 30.0
"""How long a prompt waits for the model's summaries before extractive ones serve."""
MIN_ROOM = 200
"""The least that a compacted prompt needs besides the parts that cannot shrink."""
RETRY_SECONDS = 30.0
"""How long to go on trying while other callers store their prompts of the same thread first."""

_retry_locks: "WeakValueDictionary[tuple[int, str, str], threading.Lock]" = WeakValueDictionary()


@dataclass(frozen=True)
class Request:
    thread: str
    run_id: int | None
    budget: int
    instructions: str
    tools: Sequence[object]
    live: str
    preview: bool


def build(
    space: Space,
    kinds: Sequence[Kind],
    costs: TokenCosts,
    llm: Llm | None,
    request: Request,
    present: Callable[[Prompt], T],
) -> T:
    """What `present` makes of the prompt. It is called before the prompt is stored, while the snapshot is open."""
    summariser = Summariser(space, costs, None if request.preview else llm, seconds=SUMMARY_SECONDS)

    @snapshots.shared()
    def attempt() -> T | None:
        with space.read() as tx:
            thread_id = threads.find(tx, request.thread)
            if not request.preview:
                runs.check_lease(tx, thread_id, request.run_id)
            snapshot = Snapshot.read(tx, kinds, thread_id, request.budget)
        try:
            if not (prompt := _Attempt(request, snapshot, kinds, summariser).run()):
                return None
            presented = present(prompt)
            is_stored = prompt.frame.steps[-1].id
            return presented if request.preview or is_stored or _store(space, request, snapshot, prompt) else None
        except Withdrawn:
            return None  # Built from something that is gone now: read again.

    if built := attempt():
        return built
    # Of the callers that build on the same prompt, only one can store its own. So those of one process retry in
    # turn, and a short random pause keeps them out of step with other processes.
    give_up = time.monotonic() + RETRY_SECONDS
    with _retry_locks.setdefault((id(space.database), space.name, request.thread), threading.Lock()):
        while not (built := attempt()) and time.monotonic() < give_up:
            time.sleep(random.uniform(0, 0.02))
    if built:
        return built
    raise Conflict(f"thread {request.thread!r} kept changing while its prompt was built: try again")


def _store(space: Space, request: Request, snapshot: Snapshot, prompt: Prompt) -> bool:
    """False if another caller has stored a prompt of the thread, or set the time zone, since the snapshot."""
    tiers = prompt.tiers()
    with space.write(read_at=snapshot.erasures) as tx:
        thread_id = threads.find_or_create(tx, request.thread)
        runs.admit(tx, thread_id, request.run_id)
        if records.latest_id(tx, thread_id) != snapshot.prompt_id or tx.zone != snapshot.zone:
            return False
        records.save(tx, thread_id, prompt.frame, tiers)
    cache.put_steps(tx, thread_id, prompt.frame.steps)
    return True


class _Attempt:
    """One try at the prompt, from one snapshot."""

    def __init__(self, request: Request, snapshot: Snapshot, kinds: Sequence[Kind], summariser: Summariser) -> None:
        self.request, self.snapshot, self.kinds, self.summariser = request, snapshot, kinds, summariser
        self.space, self.costs, self.llm = summariser.space, summariser.costs, summariser.llm
        self.settings = [
            Item("instructions", request.instructions or snapshot.instructions),
            Item("tools", to_json(request.tools) if request.tools else ""),
        ]
        system = f"{self.settings[0].text}\n\n{markup.sections(snapshot.always_loaded)}"
        self.fixed = fixed_tokens(system, self.costs) + self.costs.tools(request.tools)
        self.shares = Shares(max(usable(request.budget) - self.fixed, 0))

    def run(self) -> Prompt | None:
        """The prompt, or None if the thread has moved on and must be read again."""
        snapshot, frame = self.snapshot, self.snapshot.frame
        if snapshot.is_complete:
            step = self._extension() if frame.steps else self._opening(self._uncut())
            if frame.steps and self._adds_nothing(step):
                same = Prompt(frame, self.costs, self.request.budget)
                if same.free >= 0:
                    return same
            extended = Frame([*frame.steps, step], frame.entries)
            prompt = Prompt(extended, self.costs, self.request.budget)
            # Compact a little early rather than leave a turn no room for what memory has on it.
            reserve = self.shares.memory(self.shares.room) if frame.steps and self._has_new_turn() else 0
            if prompt.free >= reserve:
                return self._finish(extended, prompt)
        return self._compact()

    def _has_new_turn(self) -> bool:
        return any(map(_asks_for_reply, self.snapshot.unshown))

    def _adds_nothing(self, step: Step) -> bool:
        same_run = step.run_id in (None, self.snapshot.frame.steps[-1].run_id)
        return same_run and not step.items and not self.snapshot.unshown

    def _uncut(self) -> Layout:
        """The layout of entries that this frame has not shown yet, with nothing summarised."""
        snapshot = self.snapshot
        new = [entry for entry in snapshot.frame.entries if entry.id > snapshot.frame.shown_through]
        layout = Layout(
            moved=snapshot.moved,
            clips=planner.oversized(new, self.shares["new result"], self.costs),
            bare=snapshot.bare,
            block_before=planner.block_position(in_order(new, snapshot.moved)),
        )
        return planner.with_observations(layout, snapshot.frame, self.shares, self.costs)

    def _step(self, layout: Layout, items: list[Item], left_out: Omissions) -> Step:
        request = self.request
        return Step(
            self.snapshot.last_entry_id, request.budget, layout, items, run_id=request.run_id, left_out=left_out
        )

    def _extension(self) -> Step:
        frame, layout = self.snapshot.frame, self._uncut()
        left_out: Omissions = []
        items = [item for item in self.settings if item.text != frame.latest(item.section)]
        if items:
            layout.thinking_after = self.snapshot.last_entry_id
        pinned = self.snapshot.pinned.within(self.shares["pinned"], self.costs, [])
        items += head.changes([*self.snapshot.always_loaded, *pinned], frame.items)
        return self._step(layout, items + self._reminders(frame, left_out), left_out)

    def _opening(self, layout: Layout) -> Step:
        """A frame's first step, so far without its summary."""
        snapshot = self.snapshot
        left_out: Omissions = []
        frozen = [item for item in snapshot.always_loaded if item.text]
        frozen += snapshot.pinned.within(self.shares["pinned"], self.costs, left_out)
        # Open items after the cut are already shown as recent entries, so only older ones are added.
        waiting = snapshot.unsettled.open
        older = [item for item in waiting.items if (item.source_id or 0) <= layout.cut]
        older_count = waiting.total - len(waiting.items) + len(older)
        frozen += CappedList(older, older_count, waiting.name).within(self.shares["open"], self.costs, left_out)
        if snapshot.delivered or layout.cut:
            layout.thinking_after = snapshot.last_entry_id
        items = [item for item in self.settings if item.text] + [replace(item, frozen=True) for item in frozen]
        return self._step(layout, items + self._reminders(Frame(), left_out), left_out)

    def _reminders(self, frame: Frame, left_out: Omissions) -> list[Item]:
        """Due and lapsed decisions and live state, as far as the frame has not shown them yet."""
        items: list[Item] = []
        for section, listed in (("due", self.snapshot.unsettled.due), ("lapsed", self.snapshot.unsettled.lapsed)):
            seen = {item.source_id for item in frame.items if item.section == section}
            fitted = listed.within(self.shares[section], self.costs, left_out)
            new = [item for item in fitted if item.source_id is None or item.source_id not in seen]
            items += new if any(item.source_id for item in new) else []
            still = [str(item.source_id) for item in listed.items[:5] if item.source_id in seen]
            if section == "due" and still and self._has_new_turn():
                items.append(Item("due", f"Still due from above: {', '.join(still)}.", why="reminder"))
        live = self.costs.clip(self.request.live, self.shares["live"]) if self.request.live.strip() else ""
        if live and live != self.request.live:
            left_out.append(("part of the live state", f"past its share of {self.shares['live']:,} tokens"))
        return items + ([Item("live", live, why="live state")] if live and live != frame.latest("live") else [])

    def _too_small(self) -> BudgetTooSmall:
        needed = budget_for(self.fixed + MIN_ROOM)
        return BudgetTooSmall(
            f"a budget of {self.request.budget:,} is too small: the instructions, tools, core and standing "
            f"instructions take {self.fixed:,} tokens, so it must be at least {needed:,}",
            needed,
        )

    def _compact(self) -> Prompt | None:
        snapshot, shares = self.snapshot, self.shares
        if shares.room < MIN_ROOM:
            raise self._too_small()
        entries = snapshot.frame.entries
        base = Layout(
            cut=snapshot.cut,
            moved=snapshot.frame.moved | snapshot.moved,
            clips=planner.oversized(entries, shares["new result"], self.costs),
            bare=snapshot.frame.bare + snapshot.bare,
        )
        base = planner.with_newest_whole(base, entries, shares, self.costs)
        empty = Prompt(Frame([self._opening(Layout(cut=snapshot.last_entry_id))]), self.costs)
        room = empty.free - shares["summary"]
        layout = planner.compacted(
            entries, base, delivered=snapshot.delivered, room=room, shares=shares, costs=self.costs
        )
        step = self._opening(layout)
        frame = Frame([step], [entry for entry in entries if entry.id > layout.cut or entry.id in layout.kept])
        if layout.cut:
            calls = self.summariser.calls
            # The summary also gets what the recent entries leave of their share, unless memory has been using that.
            recent = empty.free - Prompt(frame, self.costs, self.request.budget).free
            spare = int(room * planner.KEEP) - recent - self._memory_tokens(snapshot.frame)
            limit = shares["summary"] + min(max(spare, 0), shares["summary"])
            most = selection.most_sections(limit)
            cover = self.summariser.cover(snapshot.thread_id, layout.cut, store=not self.request.preview, most=most)
            if self.summariser.calls > calls:
                self.summariser.stop()
                return None  # That took a while, and feedback may have come meanwhile.
            step.add(selection.fit(cover, limit, self.costs, step.left_out))
        prompt = Prompt(frame, self.costs, self.request.budget)
        if prompt.free < 0:
            raise self._too_small()
        return self._finish(frame, prompt)

    def _finish(self, frame: Frame, prompt: Prompt) -> Prompt:
        """Add what memory has for this turn."""
        step = frame.steps[-1]
        if (turn := self._turn(frame, prompt.free)) and (found := packer.for_turn(self.kinds, turn, self.costs)):
            step.add(found)
            prompt = Prompt(frame, self.costs, self.request.budget)
        return prompt

    def _memory_tokens(self, frame: Frame) -> int:
        return sum(self.costs.items([item for item in step.items if item.is_offered]) for step in frame.steps)

    def _turn(self, frame: Frame, free: int) -> Turn | None:
        """None while the frame holds no request."""
        ordered = in_order(frame.entries, frame.moved)
        if not (ends := [n + 1 for n, entry in enumerate(ordered) if _asks_for_reply(entry)]):
            return None
        is_opening, is_new = len(frame.steps) == 1, self._has_new_turn()
        share = self.shares.memory(self._memory_tokens(frame))
        if is_opening and self.snapshot.prompt_id and not is_new:
            share //= 2  # The model has had this turn's memory once, and is already at work on it.
        return Turn(
            space=self.space,
            thread_id=self.snapshot.thread_id,
            conversation=ordered[: ends[-1]][-packer.TURNS_IN_QUERY :],
            new=ordered if is_opening else self.snapshot.unshown,
            is_mid_run=not is_opening and not is_new,
            is_first=not self.snapshot.prompt_id,
            shown=frame.items,
            in_prompt={entry.id for entry in frame.entries},
            limit=min(share, free - 4),
            llm=self.llm,
            left_out=frame.steps[-1].left_out,
        )


def _asks_for_reply(entry: Entry) -> bool:
    return is_request(entry) or entry.kind == "feedback"
