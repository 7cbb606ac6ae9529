"""The head of a prompt: core, standing instructions and pinned items, and notes on how they have changed."""

from collections.abc import Sequence
from dataclasses import replace

from hitherto.context.items.capped import CappedList
from hitherto.context.items.sharing import from_shared
from hitherto.context.markup import CORE, PINNED, RULE
from hitherto.kinds import Item, Kind
from hitherto.oversight import core, rules
from hitherto.store import Tx

_UNPINNED = "no longer pinned"


def always_loaded(tx: Tx, thread_id: int) -> list[Item]:
    """Core and the standing instructions, which cannot shrink. A removed section has empty text."""
    return [*from_shared(tx, lambda other: _core_and_rules(other, 0)), *_core_and_rules(tx, thread_id)]


def _core_and_rules(tx: Tx, thread_id: int) -> list[Item]:
    sections = [
        Item(CORE, core.markdown({edit.section: edit.text}), edit.id, f"core section {edit.section}")
        for edit in core.current(tx)
        if not core.is_profile(edit)  # Its lines come with the pinned facts.
    ]
    return sections + [Item(RULE, rule.text, rule.id, "standing instruction") for rule in rules.in_force(tx, thread_id)]


def pinned(tx: Tx, kinds: Sequence[Kind]) -> CappedList:
    items = from_shared(tx, lambda other: [item for kind in kinds for item in kind.pinned(other, is_shared=True)])
    items += [item for kind in kinds for item in kind.pinned(tx, is_shared=False)]
    return CappedList(items, len(items), "pinned facts")


def changes(current: Sequence[Item], shown: Sequence[Item]) -> list[Item]:
    """Notes for what has changed in the head of the prompt since its frame began."""
    seen = {item.source_id for item in shown}
    sections = {(item.why, item.shared) for item in shown if item.section == CORE}
    notes = _pinned_changes(current, shown)
    for item in current:
        if item.source_id in seen or item.section == PINNED:
            continue
        if item.section == CORE and (item.why, item.shared) in sections:
            notice = "This replaces the section of the same name." if item.text else f"The {item.why} was removed."
            notes.append(replace(item, text=f"{item.text}\n\n({notice})".strip()))
        elif item.text:
            notes.append(item)
    return notes


def _pinned_changes(current: Sequence[Item], shown: Sequence[Item]) -> list[Item]:
    now = {item.source_id: item for item in current if item.section == PINNED}
    before = {item.source_id: item for item in shown if item.section == PINNED and item.source_id}
    # If some were left out for lack of room, a missing one may still hold.
    verdict = "No longer pinned, and may have changed" if None in now else "Out of date, or no longer pinned"
    ended = [
        replace(item, text=f"{verdict}: {item.text}", why=_UNPINNED, frozen=False)
        for id_, item in before.items()
        if id_ not in now and item.why != _UNPINNED
    ]
    return ended + [item for id_, item in now.items() if id_ and (id_ not in before or before[id_].text != item.text)]
