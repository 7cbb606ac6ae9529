"""What knowledge and recall offer a prompt, as items."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile

from sqlalchemy import bindparam

from hitherto.context.borrowing import borrowed
from hitherto.context.costs import TokenCosts
from hitherto.context.display import is_request
from hitherto.context.markup import Item, when
from hitherto.facts import items as fact_items
from hitherto.facts import storage as facts
from hitherto.facts.timeline import USER
from hitherto.lessons import credit
from hitherto.lessons import items as lesson_items
from hitherto.lessons.storage import situation_text
from hitherto.log import Entry
from hitherto.log.tables import entries as log
from hitherto.models.llm import Llm
from hitherto.oversight import alerts, approvals, core, decisions, rules
from hitherto.oversight.decisions import Decision
from hitherto.recall import Hit, Index
from hitherto.store import Space, Tx, sharing
from hitherto.store.space import prepared
from hitherto.text.filler import is_filler

Omissions = list[tuple[str, str]]
"""What was left out of a prompt, and why."""

TURN_KINDS = ("recall", "fact", "lesson")
"""What `for_turn` offers."""
TURNS_IN_QUERY = 12
_ANY_OPEN = (
    prepared(log, log.c.due_at).where(log.c.due_at.is_not(None), log.c.thread_id + 0 == bindparam("thread")).limit(1)
)
_MOST_DECISIONS = 40
_REQUEST_CHARS = 8_000
FACT_SHARE = 0.6
"""The most of a turn's memory that facts take."""
LESSON_SHARE = 0.8
"""The most of the rest that lessons take. Recall has whatever is left."""


@dataclass(frozen=True)
class Pile:
    """Items of one kind, best first, that share a bounded part of the prompt. `total` counts unread ones too."""

    items: Sequence[Item]
    total: int
    name: str

    def within(self, limit: int, costs: TokenCosts, left_out: Omissions) -> list[Item]:
        """As many as fit, and a line that counts the rest."""
        if not self.items:
            return []
        items = [replace(item, text=costs.clip(item.text, max(limit - 60, 20))) for item in self.items]
        if len(items) == self.total and costs.items(items) <= limit:
            return items
        shown = costs.pack(items, limit - 12)
        left_out.append((f"{self.total - len(shown):,} {self.name}", f"past their share of {limit:,} tokens"))
        return [*shown, Item(items[0].kind, f"And {self.total - len(shown):,} more.")] if shown else []


def always_loaded(tx: Tx, thread_id: int) -> list[Item]:
    """Core and the standing instructions, which cannot shrink. A removed section has empty text."""
    return [*_from_shared(tx, lambda other: _always_loaded(other, 0)), *_always_loaded(tx, thread_id)]


def _always_loaded(tx: Tx, thread_id: int) -> list[Item]:
    sections = [
        Item("core", core.markdown({edit.section: edit.text}), edit.id, f"core section {edit.section}")
        for edit in core.current(tx)
    ]
    standing = [Item("rule", rule.text, rule.id, "standing instruction") for rule in rules.in_force(tx, thread_id)]
    return sections + standing


def _from_shared(tx: Tx, read: Callable[[Tx], list[Item]]) -> list[Item]:
    return [item for name, other in sharing.shared(tx).items() for item in borrowed(read(other), name, other)]


def _of_team(found: list[Item]) -> list[Item]:
    """A shared space's `user` is not this space's."""
    return [item for item in found if not item.text.lower().startswith(f"{USER} / ")]


def pinned(tx: Tx) -> Pile:
    items = _from_shared(tx, lambda other: _of_team(fact_items.pinned(other))) + fact_items.pinned(tx)
    return Pile(items, len(items), "pinned facts")


def changes(current: Sequence[Item], shown: Sequence[Item]) -> list[Item]:
    """Notes for what has changed in the head of the prompt since its frame began."""
    seen = {item.source_id for item in shown}
    sections = {item.why for item in shown if item.kind == "core"}
    notes = fact_items.pinned_changes(current, shown)
    for item in current:
        if item.source_id in seen or item.kind == "pinned":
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
        if tx.run(_ANY_OPEN, thread=thread_id).first() is None:
            return cls(*[Pile([], 0, "decisions")] * 3)
        asked = [
            Item("open", f"Pending the operator's approval ({entry.id}): {entry.text}", entry.id, "awaits approval")
            for entry in approvals.waiting(tx, thread_id)
        ]
        asked += [
            Item("open", f"Alert that the operator has not seen yet ({entry.id}): {entry.text}", entry.id, "open alert")
            for entry in alerts.waiting(tx, thread_id)
        ]
        coming, coming_count = decisions.unresolved(tx, thread_id, "open", _MOST_DECISIONS)
        due, due_count = decisions.unresolved(tx, thread_id, "due", _MOST_DECISIONS)
        lapsed, _ = decisions.unresolved(tx, thread_id, "unchecked", 3)
        return cls(
            Pile(asked + [_decision("open", d) for d in coming], len(asked) + coming_count, "open decisions"),
            Pile([_decision("due", d) for d in due], due_count, "due decisions"),
            Pile([_decision("lapsed", d) for d in lapsed], len(lapsed), "lapsed decisions"),
        )


def recalled(hit: Hit) -> Item:
    who = " ".join((hit.speaker or hit.role).split())
    source = " (external)" if hit.origin == "external" else ""
    answers = f", answering [{hit.question_id}]" if hit.question else ""
    why = ", ".join(f"{signal} {part:+.2f}" for signal, part in hit.why.items())
    return Item("recall", f"[{hit.entry_id}] {when(hit.at)} {who}{source}{answers}: {hit.text}", hit.entry_id, why)


def _questions(hits: Sequence[Hit]) -> dict[int | None, Item]:
    """What the hits answer, unless another hit shows it. Each is an item of its own, so that erasure finds it."""
    return {
        hit.question_id: Item("recall", f"[{hit.question_id}] {hit.question}", hit.question_id, "answered by a hit")
        for hit in hits
        if hit.question and not any(h.entry_id == hit.question_id and hit.question.rstrip("…") in h.text for h in hits)
    }


def _request(conversation: Sequence[Entry]) -> Entry | None:
    """The latest turn that says what is wanted. After a bare "Yes", that is an earlier one."""
    asking = (entry for entry in reversed(conversation) if is_request(entry) and not is_filler(entry.text))
    return next(asking, None)


def for_turn(
    space: Space,
    index: Index,
    conversation: Sequence[Entry],
    *,
    shown: Sequence[Item],
    in_prompt: Collection[int],
    limit: int,
    costs: TokenCosts,
    llm: Llm | None,
    left_out: Omissions,
) -> list[Item]:
    """What memory has on the turn that ends `conversation`, within `limit` tokens and new to the prompt."""
    request = _request(conversation)
    with space.read() as tx:
        has_lessons = request is not None and lesson_items.exist(tx)
        has_facts = facts.exist(tx)
        rewriter = llm if tx.settings.get("rewrite_queries") else None
        known = _facts_for(tx, conversation, request, shown, has_own=has_facts)
    # A fact is one line, and exact, so it goes before a lesson that may only be on probation.
    items = costs.pack(known, int(limit * FACT_SHARE))
    if len(items) < len(known):
        left_out.append((f"{len(known) - len(items):,} facts", "past their share of this turn's memory"))
    taught: list[Item] = []
    if request and has_lessons:
        chosen = lesson_items.choose(space, index, situation_text(request.text), left_out)
        taught = lesson_items.fitted(chosen, shown, int((limit - costs.items(items)) * LESSON_SHARE), costs, left_out)
    if taught or any(item.kind == credit.TURN for item in shown):
        taught.insert(0, Item(credit.TURN, "", request.id if request else None))
    items += taught

    exclude = {*in_prompt, *(item.source_id for item in shown if item.source_id and item.text)}
    hits = index.relevant(space, conversation, budget=limit - costs.items(items), exclude=exclude, llm=rewriter)
    if hits.degraded:
        left_out.append(("recall by meaning", hits.degraded))
    notes: dict[int, list[Item]] = {}
    if hits and has_facts:
        with space.read() as tx:
            notes = fact_items.corrections(tx, hits)
    # A passage never comes without the note that it is out of date, so the note is packed first.
    passages: list[Item] = []
    questions = _questions(hits)
    for hit in hits:
        passages += filter(None, [*notes.pop(hit.entry_id, []), questions.pop(hit.question_id, None), recalled(hit)])
    if costs.items(found := items + passages) > limit:
        found = costs.pack(found, max(limit, 0))
    while len(found) > len(items) and found[-1].kind != "recall":
        found.pop()
    return found


def _facts_for(
    tx: Tx, conversation: Sequence[Entry], request: Entry | None, shown: Sequence[Item], *, has_own: bool
) -> list[Item]:
    """For the request, and for whatever else has come since the agent last spoke, such as feedback."""
    told = takewhile(lambda entry: entry.role == "user", reversed(conversation))
    text = "\n".join(dict.fromkeys(entry.text[:_REQUEST_CHARS] for entry in (*told, request) if entry))
    found = fact_items.for_request(tx, text, request.speaker if request else None) if has_own else []
    found += _from_shared(tx, lambda other: _of_team(fact_items.for_request(other, text, None)))
    on_show = {(item.source_id, item.text) for item in shown}
    return [item for item in found if (item.source_id, item.text) not in on_show]
