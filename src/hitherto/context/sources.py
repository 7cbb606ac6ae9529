"""What knowledge and recall offer a prompt, as items."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from hitherto.context.frame import Frame
from hitherto.context.markup import Item, when
from hitherto.context.pricing import Prices
from hitherto.knowledge import approvals, core, decisions, rules
from hitherto.knowledge.decisions import Decision
from hitherto.log import Entry
from hitherto.models.llm import Llm
from hitherto.recall import Hit, Index
from hitherto.store import Space, Tx

LeftOut = list[tuple[str, str]]

TURN_KINDS = ("recall", "fact", "lesson")
"""What `for_turn` offers."""
TURNS_IN_QUERY = 12
_MOST_DECISIONS = 40


@dataclass(frozen=True)
class Pile:
    """Items of one kind, best first, that share a bounded part of the prompt. `total` counts unread ones too."""

    items: Sequence[Item]
    total: int
    name: str

    def within(self, limit: int, prices: Prices, left_out: LeftOut) -> list[Item]:
        """As many as fit, and a line that counts the rest."""
        if not self.items:
            return []
        items = [replace(item, text=prices.clip(item.text, max(limit - 60, 20))) for item in self.items]
        if len(items) == self.total and prices.items(items) <= limit:
            return items
        shown = prices.pack(items, limit - 12)
        left_out.append((f"{self.total - len(shown):,} {self.name}", f"past their share of {limit:,} tokens"))
        return [*shown, Item(items[0].kind, f"And {self.total - len(shown):,} more.")] if shown else []


def always_loaded(tx: Tx, thread_id: int) -> list[Item]:
    """Core and the standing instructions, which cannot shrink. A removed section has empty text."""
    sections = [
        Item("core", core.markdown({edit.section: edit.text}), edit.id, f"core section {edit.section}")
        for edit in core.current(tx)
    ]
    standing = [Item("rule", rule.text, rule.id, "standing instruction") for rule in rules.in_force(tx, thread_id)]
    return sections + standing


def pinned(tx: Tx) -> Pile:
    return Pile([], 0, "pinned facts")


def changes(current: Sequence[Item], shown: Sequence[Item]) -> list[Item]:
    """Notes for what has changed in the head of the prompt since its frame began."""
    seen = {item.source_id for item in shown}
    sections = {item.why for item in shown if item.kind == "core"}
    notes = []
    for item in current:
        if item.source_id in seen:
            continue
        if item.kind == "core" and item.why in sections:
            notice = "This replaces the section of the same name." if item.text else f"The {item.why} was removed."
            notes.append(replace(item, text=f"{item.text}\n\n({notice})".strip()))
        elif item.text:
            notes.append(item)
    return notes


def _decision(kind: str, decision: Decision) -> Item:
    assert decision.check_at is not None
    expected = f" Expected: {decision.expect}." if decision.expect else ""
    text = f"Decision {decision.id} ({when(decision.at)}): {decision.what}."
    if kind != "lapsed":
        text += f" Because: {decision.because}.{expected} Check at {when(decision.check_at)}."
    return Item(kind, text, decision.id, f"{decision.status} decision")


@dataclass(frozen=True)
class Unsettled:
    """What the thread is waiting for."""

    open: Pile
    due: Pile
    lapsed: Pile

    @classmethod
    def read(cls, tx: Tx, thread_id: int) -> "Unsettled":
        asked = [
            Item("open", f"Pending the operator's approval ({entry.id}): {entry.text}", entry.id, "awaits approval")
            for entry in approvals.waiting(tx, thread_id)
        ]
        coming, coming_count = decisions.unresolved(tx, thread_id, "open", _MOST_DECISIONS)
        due, due_count = decisions.unresolved(tx, thread_id, "due", _MOST_DECISIONS)
        lapsed, _ = decisions.unresolved(tx, thread_id, "unchecked", 3)
        return cls(
            Pile(asked + [_decision("open", d) for d in coming], len(asked) + coming_count, "open decisions"),
            Pile([_decision("due", d) for d in due], due_count, "due decisions"),
            Pile([_decision("lapsed", d) for d in lapsed], len(lapsed), "lapsed decisions"),
        )


def lessons_of(space: Space, frame: Frame) -> list[object]:
    """The lessons chosen for the frame's latest turn, best first."""
    return []


def recalled(hit: Hit) -> Item:
    who = " ".join((hit.speaker or hit.role).split())
    source = " (external)" if hit.origin == "external" else ""
    return Item("recall", f"[{hit.entry_id}] {when(hit.at)} {who}{source}: {hit.text}", hit.entry_id, str(hit.why))


def for_turn(
    space: Space,
    index: Index,
    conversation: Sequence[Entry],
    *,
    shown: Sequence[Item],
    in_prompt: Collection[int],
    limit: int,
    prices: Prices,
    llm: Llm | None,
    left_out: LeftOut,
) -> list[Item]:
    """What memory has on the turn that ends `conversation`, within `limit` tokens and new to the prompt."""
    exclude = {*in_prompt, *(item.source_id for item in shown if item.source_id)}
    hits = index.relevant(space, conversation, budget=limit, exclude=exclude, llm=llm)
    if hits.degraded:
        left_out.append(("recall by meaning", hits.degraded))
    return prices.pack([recalled(hit) for hit in hits], limit)
