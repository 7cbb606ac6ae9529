"""What a thread is waiting for: decisions to check, approvals and alerts."""

from dataclasses import dataclass

from sqlalchemy import bindparam

from hitherto.context.items.capped import CappedList
from hitherto.kinds import Item
from hitherto.log.tables import entries as log
from hitherto.oversight import alerts, approvals, decisions
from hitherto.oversight.decisions import Decision
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.store.space import prepared
from hitherto.text.times import when

_ANY_OPEN = (
    prepared(log, log.c.due_at).where(log.c.due_at.is_not(None), log.c.thread_id + 0 == bindparam("thread")).limit(1)
)
_MOST_DECISIONS = 40
_LAPSED_UNTIL = 3 * decisions.LAPSE_AFTER


@cached(log)
def _has_open(tx: Tx, thread_id: int) -> bool:
    return tx.run(_ANY_OPEN, thread=thread_id).first() is not None


def _decision(section: str, decision: Decision) -> Item:
    assert decision.check_at is not None
    expected = f" Expected: {decision.expect}." if decision.expect else ""
    text = f"Decision {decision.id} ({when(decision.at)}): {decision.what}."
    if section != "lapsed":
        text += f" Because: {decision.because}.{expected} Check at {when(decision.check_at)}."
    return Item(section, text, decision.id, f"{decision.status} decision")


@dataclass(frozen=True)
class Unsettled:
    open: CappedList
    due: CappedList
    lapsed: CappedList

    @classmethod
    def read(cls, tx: Tx, thread_id: int) -> "Unsettled":
        if not _has_open(tx, thread_id):
            return cls(*[CappedList([], 0, "decisions")] * 3)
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
        # Nothing ever closes a lapsed decision, so without this it would be in every prompt for good.
        lapsed = [each for each in lapsed if each.check_at and tx.now - each.check_at < _LAPSED_UNTIL]
        return cls(
            CappedList(asked + [_decision("open", d) for d in coming], len(asked) + coming_count, "open decisions"),
            CappedList([_decision("due", d) for d in due], due_count, "due decisions"),
            CappedList([_decision("lapsed", d) for d in lapsed], len(lapsed), "lapsed decisions"),
        )
