"""Decisions: what the agent did, why, what it expected, and whether that came true."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from sqlalchemy import ColumnElement, bindparam, func

from hitherto.errors import InvalidInput
from hitherto.log import Entry, Origin, entries, origins
from hitherto.log.tables import entries as table
from hitherto.oversight import conditions, outcomes
from hitherto.store import Tx
from hitherto.store.space import batches, prepared
from hitherto.values import checked_text, glimpse

LAPSE_AFTER = timedelta(days=14)
"""How long a due decision waits for a verdict. Long enough for an agent that wakes once a week."""
LONGEST_WAIT = timedelta(days=36_500)
MAX_CHARS = 4_000
_MOST_CHECKED = 500
_PAGE = 200

# Built once, since every observation and every prompt asks.
_UNRESOLVED = prepared(table, table.c.id).where(
    table.c.due_at > bindparam("after"),
    table.c.due_at <= bindparam("until"),
    # "+ 0" keeps the planner off the thread's indexes, which would walk every closed decision.
    table.c.thread_id + 0 == bindparam("thread"),
    table.c.kind + "" == "decision",
    entries.LIVE,
)
_SOONEST = _UNRESOLVED.order_by(table.c.due_at).limit(bindparam("most"))
_LATEST = _UNRESOLVED.order_by(table.c.due_at.desc()).limit(bindparam("most"))
_COUNT = _UNRESOLVED.with_only_columns(func.count(table.c.id))

Status = Literal["recorded", "open", "due", "met", "missed", "unchecked"]


@dataclass(frozen=True)
class Decision:
    id: int
    thread: str
    what: str
    because: str
    expect: str
    at: datetime
    check_at: datetime | None
    status: Status
    """`recorded` if it was never to be checked; `unchecked` once it has lapsed."""
    run_id: int | None
    note: str = ""
    """What its resolution said."""
    condition: str = ""
    """The expectation, in a form that code checks against the observation."""


def draft(
    now: datetime, what: str, because: str, expect: str, check_after: timedelta | None, condition: str = ""
) -> Entry:
    what, because = (checked_text(what, "a decision", MAX_CHARS), checked_text(because, "its reason", MAX_CHARS))
    condition = conditions.checked(condition) if condition else ""
    expect = checked_text(expect, "its expectation", MAX_CHARS) if expect else condition
    if condition and check_after is None:
        check_after = timedelta(0)
    if check_after is not None and not (
        isinstance(check_after, timedelta) and timedelta(0) <= check_after <= LONGEST_WAIT
    ):
        raise InvalidInput(f"check_after must be a timedelta from zero to 100 years, not {glimpse(check_after)}")
    check_at = None if check_after is None else now + check_after
    said = {"Decided": what, "Because": because, "Expected": expect}
    data: dict[str, str | None] = {"what": what, "because": because, "expect": expect, "condition": condition}
    return Entry(
        kind="decision",
        role="assistant",
        origin="agent",
        text=" ".join(f"{label}: {text.removesuffix('.')}." for label, text in said.items() if text),
        at=now,
        data=data | {"check_at": check_at and check_at.isoformat()},
        due_at=check_at,
    )


def resolution(tx: Tx, decision: Entry, *, met: bool, note: str, origin: Origin) -> Entry:
    """Closes the decision and drafts the entry that says so. A later resolution corrects an earlier one."""
    if not isinstance(met, bool):
        raise InvalidInput(f"met must be True or False, not {glimpse(met)}")
    note = checked_text(note, "the note", MAX_CHARS) if note else ""
    for earlier in entries.find(tx, table.c.about_id == decision.id, entries.LIVE, payloads=False):
        if earlier.kind == "resolution":
            origins.require(origin, earlier.origin, f"change the verdict on decision {decision.id}")
    tx.update(table, table.c.id == decision.id, due_at=None)
    verdict = f"Decision {decision.id} is closed: its expectation was {'met' if met else 'missed'}."
    return Entry(
        kind="resolution",
        role="user",
        origin=origin,
        text=f"{verdict} {note}".strip(),
        at=tx.now,
        thread_id=decision.thread_id,
        about_id=decision.id,
        data={"met": met, "note": note},
        recall=bool(note),
    )


def judge(tx: Tx, decision: Entry, *, met: bool, note: str, origin: Origin) -> list[Entry]:
    """Drafts the resolution, and the outcome that it is for the run that made the decision."""
    closing = resolution(tx, decision, met=met, note=note, origin=origin)
    run_id, score = decision.run_id or 0, 1 if met else -1
    judged = outcomes.drafts(
        tx, run_id, score, source="check", note=note, used=None, authority=origin, decision_id=decision.id
    )
    return [closing, *judged]


def check_conditions(tx: Tx, thread_id: int, observation: Entry) -> list[Entry]:
    """Drafts verdicts for the due decisions whose conditions this observation can answer."""
    drafts = []
    for due in reversed(unresolved(tx, thread_id, "due", _MOST_CHECKED)[0]):
        if due.condition and (
            found := conditions.check(due.condition, observation.text, observation.data.get("identify", ()))
        ):
            note = f"{due.what:.200}: expected {due.condition}, and saw {found.evidence:.1000}."
            closing, outcome = judge(tx, entries.get(tx, due.id), met=found.met, note=note, origin="external")
            # That things went as expected is not worth recalling. That they did not is.
            drafts += [replace(closing, recall=not found.met), outcome]
    return drafts


def reopen(tx: Tx, decision_ids: Sequence[int]) -> None:
    """For decisions whose resolutions were withdrawn or erased."""
    found = [entry for entry in entries.by_ids(tx, decision_ids) if entry.kind == "decision"]
    for decision in describe(tx, found):
        if decision.status not in ("met", "missed"):
            tx.update(table, table.c.id == decision.id, due_at=decision.check_at)


def describe(tx: Tx, found: Sequence[Entry]) -> list[Decision]:
    verdicts = {
        entry.about_id: entry
        for ids in batches(decision.id for decision in found)
        for entry in entries.find(tx, table.c.about_id.in_(ids), entries.LIVE, payloads=False)
        if entry.kind == "resolution"
    }
    return [_decision(entry, verdicts.get(entry.id), tx.now) for entry in found]


def find(
    tx: Tx, thread_id: int | None, status: Status | None, *where: ColumnElement[bool], limit: int | None, newest: bool
) -> list[Decision]:
    """One thread's, or with None every thread's, oldest first. With `newest`, the limit keeps the last ones."""
    among = [table.c.kind == "decision", entries.LIVE, *where]
    if thread_id is not None:
        among.append(table.c.thread_id == thread_id)
    if status in ("open", "due", "unchecked"):
        among.append(table.c.due_at > tx.now - LAPSE_AFTER if status != "unchecked" else table.c.due_at.is_not(None))
    found: list[Decision] = []
    further: list[ColumnElement[bool]] = []
    while (limit is None or len(found) < limit) and (
        page := entries.find(tx, *among, *further, limit=_PAGE, newest=newest)
    ):
        matching = [decision for decision in describe(tx, page) if status in (None, decision.status)]
        found += matching[::-1] if newest else matching
        further = [table.c.id < page[0].id if newest else table.c.id > page[-1].id]
    return sorted(found[:limit], key=lambda decision: decision.id)


def _decision(entry: Entry, verdict: Entry | None, now: datetime) -> Decision:
    data = entry.data
    check_at = datetime.fromisoformat(data["check_at"]) if data["check_at"] else None
    status: Status
    if verdict:
        status = "met" if verdict.data["met"] else "missed"
    elif check_at is None:
        status = "recorded"
    else:
        status = "open" if now < check_at else "due" if now < check_at + LAPSE_AFTER else "unchecked"
    note = verdict.data["note"] if verdict else ""
    what, because, expect, condition = data["what"], data["because"], data["expect"], data["condition"]
    return Decision(
        entry.id, entry.thread or "", what, because, expect, entry.at, check_at, status, entry.run_id, note, condition
    )


def unresolved(
    tx: Tx, thread_id: int, status: Literal["open", "due", "unchecked"], limit: int | None = None
) -> tuple[list[Decision], int]:
    """The decisions in that state whose time is nearest to now, and how many there are in all.

    Of the unchecked, only those of the last twelve weeks count: older ones are no longer news.
    """
    lapse = tx.now - LAPSE_AFTER
    after, until = {
        "open": (tx.now, tx.now + 2 * LONGEST_WAIT),
        "due": (lapse, tx.now),
        "unchecked": (lapse - 6 * LAPSE_AFTER, lapse),
    }[status]
    known = {"thread": thread_id, "after": after, "until": until}
    nearest = _SOONEST if status == "open" else _LATEST
    ids = tx.run(nearest, **known, most=entries.ALL if limit is None else limit).scalars().all()
    found = {entry.id: entry for entry in entries.by_ids(tx, ids, payloads=False)}
    total = tx.run(_COUNT, **known).scalar_one() if len(ids) == limit else len(ids)
    return [_decision(found[id_], None, tx.now) for id_ in ids], total
