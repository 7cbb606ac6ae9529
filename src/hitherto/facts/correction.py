"""Replaces a fact that was never right, as opposed to one that has changed."""

from dataclasses import replace
from datetime import datetime

from hitherto.context import records
from hitherto.errors import Conflict, NotFound
from hitherto.facts import profile, storage
from hitherto.facts.tables import statements
from hitherto.facts.timeline import Fact, Statement, Value
from hitherto.log import Origin
from hitherto.store import Tx
from hitherto.values import to_json


def correct(
    tx: Tx, fact_id: int, origin: Origin, value: Value | None, valid_from: datetime | None, pinned: bool | None
) -> Fact:
    """The right fact. Where an argument is None, it has the mistaken one's."""
    if (wrong := storage.by_id(tx, fact_id)) is None:
        raise NotFound(f"this space has no fact with id {fact_id}")
    if wrong.ended_by == "correction":
        raise Conflict(f"fact {fact_id} has already been corrected")
    storage.require_may_change(origin, wrong)
    pinned = wrong.pinned if pinned is None else pinned
    stated = [each.valid_from for each in storage.statements(tx, statements.c.id.in_(wrong.statement_ids))]
    same = Statement(
        verb="add" if wrong.many else "set",
        subject=wrong.subject,
        attribute=wrong.attribute,
        value=wrong.value,
        valid_from=max(stated),
        origin=origin,
        at=tx.now,
        pinned=pinned,
        about=wrong.about or None,
        expires=wrong.valid_until if wrong.ended_by != "replacement" else None,
    )
    if (value is None or to_json(value) == to_json(wrong.value)) and valid_from in (None, wrong.valid_from):
        right = same  # Only the pin differs, so the fact keeps its id and its sources.
    else:
        storage.append(tx, replace(same, verb="correct", valid_from=min(stated), expires=max(stated), pinned=False))
        right = replace(same, value=wrong.value if value is None else value, valid_from=valid_from or wrong.valid_from)
        storage.checked_expiry(right.expires, right.valid_from)
    fact = storage.by_id(tx, storage.append(tx, right).id)
    assert fact is not None
    if (
        fact.ended_by == "replacement"
        and fact.valid_until
        and fact.valid_until <= wrong.valid_from
        and wrong.valid_until != wrong.valid_from
    ):
        raise Conflict(
            f"{wrong.subject}'s {wrong.attribute} has had another value since {fact.valid_until:%Y-%m-%d}, which would "
            "replace this one: give a later valid_from, or correct that value first"
        )
    records.withdraw(tx, [wrong.id])
    profile.prune(tx)
    return fact
