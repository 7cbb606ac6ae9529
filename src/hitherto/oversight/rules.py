"""Standing instructions. Each is an entry, and so is its revocation."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from hitherto.errors import InvalidInput
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as table
from hitherto.store import Tx
from hitherto.store.cache import cached
from hitherto.values import checked_text

MAX_CHARS = 10_000

# Unordered, or the planner would walk the whole log in order of id.
_GIVEN = entries.matching(table.c.kind.in_(("rule", "revocation")), entries.LIVE).order_by(None)


@dataclass(frozen=True)
class Rule:
    id: int
    text: str
    thread: str | None
    """None for a rule of the whole space."""
    at: datetime
    until: datetime | None = None
    """When it ends by itself."""


def draft(tx: Tx, text: str, thread_id: int | None, until: datetime | None = None) -> Entry:
    # Out of recall, or a revoked rule could come back that way.
    text = checked_text(text, "a standing instruction", MAX_CHARS)
    if until and until <= tx.now:
        raise InvalidInput(f"until must be in the future, and {until:%Y-%m-%d %H:%M} UTC has passed")
    data = {"until": until.isoformat()} if until else {}
    return Entry(
        kind="rule", role="user", origin="operator", text=text, at=tx.now, thread_id=thread_id, data=data, recall=False
    )


def revocation(tx: Tx, rule_id: int) -> Entry:
    rule = entries.get(tx, rule_id, "rule")
    return Entry(
        kind="revocation",
        role="user",
        origin="operator",
        text=f"Revoked standing instruction {rule.id}",
        at=tx.now,
        thread_id=rule.thread_id,
        about_id=rule.id,
        recall=False,
    )


@cached(table)
def _given(tx: Tx, _zone: str | None) -> Sequence[Entry]:
    """An entry carries the space's time zone, which is thus part of the key."""
    return entries.last(tx, _GIVEN)


def in_force(tx: Tx, thread_id: int | None = None) -> list[Entry]:
    """The rules that bind a thread, its space's included; without a thread, all of the space's rules."""
    found = _given(tx, tx.zone)
    revoked = {entry.about_id for entry in found if entry.kind == "revocation"}
    rules = [entry for entry in found if entry.kind == "rule" and entry.id not in revoked]
    rules = [rule for rule in rules if (until := _until(rule)) is None or tx.now < until]
    return [rule for rule in rules if thread_id is None or rule.thread_id in (None, thread_id)]


def ended_before(tx: Tx, moment: datetime) -> list[Entry]:
    """The rules whose `until` had passed by then."""
    return [rule for rule in entries.last(tx, _GIVEN) if (until := _until(rule)) and until < moment]


def earlier_wordings(tx: Tx, entry_id: int) -> list[int]:
    """The rules that this entry replaced one after another, if it is a rule."""
    replaced = {each.id: each.about_id for each in _given(tx, tx.zone) if each.kind == "rule"}
    found = [entry_id]
    while (earlier := replaced.get(found[-1])) in replaced and earlier not in found:
        found.append(earlier or 0)
    return found[1:]


def _until(rule: Entry) -> datetime | None:
    return datetime.fromisoformat(rule.data["until"]) if "until" in rule.data else None


def describe(rule: Entry) -> Rule:
    return Rule(rule.id, rule.text, rule.thread, rule.at, _until(rule))
