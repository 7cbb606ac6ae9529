"""Changesets: what a consolidation or a proposal changed, and approving, rejecting or undoing it."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement

from hitherto.consolidation import diffs, state
from hitherto.consolidation.diffs import Change
from hitherto.consolidation.tables import changesets as table
from hitherto.context import records
from hitherto.errors import Conflict, NotFound
from hitherto.facts.tables import statements
from hitherto.lessons import core_sections, credit, writer
from hitherto.lessons import storage as lessons
from hitherto.lessons.catalogue import Catalogue
from hitherto.lessons.tables import credits, situations, verdicts
from hitherto.log import Origin
from hitherto.log.entries import checked_id
from hitherto.oversight import core
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx

Kind = Literal["consolidation", "proposal"]
Status = Literal["pending", "applied", "rejected", "undone", "dry run"]


@dataclass(frozen=True)
class Rejection:
    """Something that the model proposed and code refused."""

    proposal: str
    why: str


@dataclass(frozen=True)
class Changeset:
    id: int
    kind: Kind
    at: datetime
    status: Status
    changes: list[Change]
    reason: str = ""
    """Why it was proposed."""
    flag: str | None = None
    """Set if outcomes fell after it was applied, with the command that undoes it."""
    episodes: int = 0
    model_calls: int = 0
    waiting: int = 0
    """Tasks that were left for a later pass, for want of a model, of tokens or of a usable answer."""
    failure: str | None = None
    """Why the model's part stopped or fell short."""
    deleted_entries: int = 0
    """Those that had passed the retention period. Undo does not bring them back."""
    rejected: dict[str, int] = field(default_factory=dict)
    """How many of the model's proposals were refused, by reason."""
    rejections: list[Rejection] = field(default_factory=list)
    """The proposals themselves. They are never stored, so only the report of the pass has them."""

    def __str__(self) -> str:
        name = f"{self.kind.capitalize()} {self.id}" if self.id else self.kind.capitalize()
        counts = {"changes": len(self.changes)} | {
            what: number
            for what, number in (
                ("episodes", self.episodes),
                ("model calls", self.model_calls),
                ("waiting", self.waiting),
            )
            if number
        }
        heading = ", ".join(f"{what}: {number:,}" for what, number in counts.items())
        lines = [f"{name} ({self.status}), {heading}", *map(str, self.changes)]
        lines += [f"rejected {count:,}: {why}" for why, count in self.rejected.items()]
        lines += [f"deleted {self.deleted_entries:,} entries past the retention period"] * bool(self.deleted_entries)
        notes = {"because": self.reason, "failure": self.failure, "flagged": self.flag}
        return "\n".join(lines + [f"{label}: {note}" for label, note in notes.items() if note])


def open_new(tx: Tx, kind: Kind, reason: str = "") -> int:
    row = {"id": tx.new_id(), "kind": kind, "at": tx.now, "status": "applied", "applied_at": tx.now}
    tx.insert(table, [row | {"reason": reason, "tally": {}}])
    return tx.counter


def find(tx: Tx, *where: ColumnElement[bool], limit: int | None = None) -> list[Changeset]:
    """Newest first."""
    rows = tx.execute(tx.select(table).where(*where).order_by(table.c.id.desc()).limit(limit)).all()
    return [Changeset(r.id, r.kind, r.at, r.status, diffs.changes(tx, r.id), r.reason, r.flag, **r.tally) for r in rows]


def get(tx: Tx, changeset_id: int) -> Changeset:
    if found := find(tx, table.c.id == checked_id(changeset_id)):
        return found[0]
    raise NotFound(f"this space has no changeset with id {changeset_id}")


def update(tx: Tx, changeset_id: int, **values: Any) -> None:
    tx.update(table, table.c.id == changeset_id, **values)


def count(tx: Tx, changeset_id: int, **counts: object) -> None:
    """Set some of the fields that a `Changeset` has besides its changes."""
    tally = tx.execute(tx.select(table, table.c.tally).where(table.c.id == changeset_id)).scalar() or {}
    update(tx, changeset_id, tally=tally | counts)


def close(tx: Tx, changeset_id: int, *, needs_approval: bool) -> Changeset:
    """Finish a consolidation's changeset. Passes that found nothing share one, so that a timer fills no list."""
    made = get(tx, changeset_id)
    if made.changes and needs_approval:
        hold(tx, changeset_id)
        return replace(made, status="pending")
    withdraw_ended(tx, changeset_id)
    if _is_idle(made):
        for previous in filter(_is_idle, find(tx, table.c.id < changeset_id, limit=1)):
            tally = tx.execute(tx.select(table, table.c.tally).where(table.c.id == changeset_id)).scalar_one()
            tx.delete(table, table.c.id == changeset_id)
            tx.update(credits, credits.c.changeset_id == changeset_id, changeset_id=previous.id)
            update(tx, previous.id, at=tx.now, tally=tally)
            return replace(made, id=previous.id)
    return made


def _is_idle(changeset: Changeset) -> bool:
    return changeset.status == "applied" and not (changeset.changes or changeset.rejected or changeset.deleted_entries)


def _set_void(tx: Tx, changeset_id: int, *, void: bool) -> None:
    for rows in (statements, situations, verdicts, credits, core_edits):
        tx.update(rows, rows.c.changeset_id == changeset_id, void=void)
    credit.recount(tx, credit.credited(tx, credits.c.changeset_id == changeset_id))
    state.reshuffle(tx)


def hold(tx: Tx, changeset_id: int) -> None:
    """Set aside what the changeset has just written, until it is approved."""
    _set_void(tx, changeset_id, void=True)
    update(tx, changeset_id, status="pending", applied_at=None)


def propose_core(tx: Tx, section: str, text: str, reason: str, origin: Origin) -> int:
    """An edit that waits for the operator, who may let it replace their own words. It must fit now and then."""
    for waiting in find(tx, table.c.kind == "proposal", table.c.status == "pending"):
        if [(change.name, change.after) for change in waiting.changes] == [(section, text)]:
            return waiting.id
    changeset_id = open_new(tx, "proposal", reason)
    if not core.write(tx, {section: text}, "operator", changeset_id):
        raise Conflict(f"the core section {section!r} already says that")
    tx.update(core_edits, core_edits.c.changeset_id == changeset_id, origin=origin)
    hold(tx, changeset_id)
    return changeset_id


def _in_state(tx: Tx, changeset_id: int, status: Status, action: str) -> Changeset:
    found = get(tx, changeset_id)
    if found.status != status:
        raise Conflict(f"changeset {changeset_id} is {found.status}, so it cannot be {action}")
    return found


def approve(tx: Tx, changeset_id: int) -> None:
    found = _in_state(tx, changeset_id, "pending", "approved")
    edits = [change for change in found.changes if change.kind == "core"]
    now = core.texts(core.current(tx))
    if found.kind == "proposal" and any(now.get(edit.name, "") != edit.before for edit in edits):
        raise Conflict(f"the core section {edits[0].name!r} has changed since this was proposed: reject it")
    # Written afresh, so that they come after any edit made meanwhile, and pass the cap again.
    tx.delete(core_edits, core_edits.c.changeset_id == changeset_id)
    _set_void(tx, changeset_id, void=False)
    still_due = {edit.name: edit.after for edit in edits if now.get(edit.name, "") == edit.before}
    core.write(tx, still_due, "operator" if found.kind == "proposal" else "agent", changeset_id)
    writer.make_room(tx, changeset_id)
    update(tx, changeset_id, status="applied", applied_at=tx.now)
    withdraw_ended(tx, changeset_id)


def reject(tx: Tx, changeset_id: int) -> None:
    _in_state(tx, changeset_id, "pending", "rejected")
    update(tx, changeset_id, status="rejected")


def undo(tx: Tx, changeset_id: int) -> None:
    """Only its own rows stop counting. What later changesets found by themselves stays."""
    found = _in_state(tx, changeset_id, "applied", "undone")
    _set_void(tx, changeset_id, void=True)
    update(tx, changeset_id, status="undone", flag=None)
    # What it removed from core is back, and the room may have been taken since.
    core_sections.giving_way(tx, lambda: core.write(tx, {}, "operator"))
    writer.make_room(tx)
    records.withdraw(
        tx, [*(change.id for change in found.changes), *core_sections.demote_ended(tx, Catalogue.read(tx))]
    )


def withdraw_ended(tx: Tx, changeset_id: int) -> None:
    """Rebuild the prompts that show a lesson which the changeset retired."""
    retired = lessons.rulings(tx, verdicts.c.changeset_id == changeset_id, verdicts.c.verdict == "retired")
    if retired:
        book = Catalogue.read(tx)
        ids = {ruling.about_id for ruling in retired}
        ids |= {row.lesson_id for id_ in ids for row in book.members(id_)}
        sections = core.history(tx, core_edits.c.section.in_(map(core_sections.section_of, ids)))
        core_sections.demote_ended(tx, book, changeset_id)
        records.withdraw(tx, [*ids, *(edit.id for edit in sections)])
