"""What a changeset did to the facts."""

from collections.abc import Iterator

from hitherto.facts import storage
from hitherto.facts.tables import statements
from hitherto.facts.timeline import Fact, Statement, ended_by, is_thread_person, key, timeline
from hitherto.kinds import Change, Evidence
from hitherto.store import Tx

_ACTIONS = {"retract": "retracted", "dispute": "disputed"}


def changes(tx: Tx, changeset_id: int) -> Iterator[Change]:
    for stated in storage.statements(tx, statements.c.changeset_id == changeset_id):
        earlier = (statements.c.id < stated.id, ~statements.c.void | (statements.c.changeset_id == changeset_id))
        same = (
            statements.c.subject_key == key(stated.subject),
            statements.c.attribute_key == key(stated.attribute),
        )
        yield _change(stated, timeline(storage.statements(tx, *same, *earlier), tx.now))


def _change(stated: Statement, earlier: list[Fact]) -> Change:
    holding = storage.holding(earlier, stated.valid_from)
    ended = ", ".join(str(fact.value) for fact in ended_by(stated, holding))
    known = any(fact.value == stated.value for fact in holding)
    action = _ACTIONS.get(stated.verb, "replaced" if ended else "confirmed" if known else "added")
    notes = ["pinned"] * stated.pinned + ([f"until {stated.expires:%Y-%m-%d}"] if stated.expires else [])
    notes += ["not the space's person"] * is_thread_person(stated.subject)
    return Change(
        "fact",
        action,
        stated.id,
        f"{stated.subject} / {stated.attribute}",
        ended,
        "" if stated.verb == "retract" else str(stated.value),
        ", ".join(notes),
        (Evidence(stated.entry_id, stated.quote),) if stated.entry_id else (),
    )
