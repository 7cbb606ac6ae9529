"""Changesets: what a consolidation or a proposal changed, and approving, rejecting or undoing it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import ColumnElement

from hitherto.consolidation.learner import Event, Rejection, learning
from hitherto.consolidation.tables import changesets as table
from hitherto.context import records
from hitherto.errors import Conflict, NotFound
from hitherto.kinds import Change, Kind, tables_of
from hitherto.log import Origin
from hitherto.log.entries import checked_id
from hitherto.oversight import core
from hitherto.oversight.tables import core_edits
from hitherto.store import Tx

Purpose = Literal["consolidation", "proposal"]
Status = Literal["pending", "applied", "rejected", "undone", "withdrawn", "dry run"]


@dataclass(frozen=True)
class Changeset:
    """What one consolidation changed, or one proposed edit of core. It can be undone by itself."""

    id: int
    kind: Purpose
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


def open_new(tx: Tx, purpose: Purpose, reason: str = "") -> int:
    row = {"id": tx.new_id(), "kind": purpose, "at": tx.now, "status": "applied", "applied_at": tx.now}
    tx.insert(table, [row | {"reason": reason, "tally": {}}])
    return tx.counter


def changes(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> list[Change]:
    """Read from the rows that carry its id. Nothing is copied, so erasure has nothing more to find."""
    return [change for kind in kinds for change in kind.changes(tx, changeset_id)]


def find(tx: Tx, kinds: Sequence[Kind], *where: ColumnElement[bool], limit: int | None = None) -> list[Changeset]:
    """Newest first."""
    rows = tx.execute(tx.select(table).where(*where).order_by(table.c.id.desc()).limit(limit)).all()
    return [
        Changeset(r.id, r.kind, r.at, r.status, changes(tx, kinds, r.id), r.reason, r.flag, **r.tally) for r in rows
    ]


def get(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> Changeset:
    if found := find(tx, kinds, table.c.id == checked_id(changeset_id)):
        return found[0]
    raise NotFound(f"this space has no changeset with id {changeset_id}")


def update(tx: Tx, changeset_id: int, **values: Any) -> None:
    tx.update(table, table.c.id == changeset_id, **values)


def count(tx: Tx, changeset_id: int, **counts: object) -> None:
    """Set some of the fields that a `Changeset` has besides its changes."""
    tally = tx.execute(tx.select(table, table.c.tally).where(table.c.id == changeset_id)).scalar() or {}
    update(tx, changeset_id, tally=tally | counts)


def close(tx: Tx, kinds: Sequence[Kind], changeset_id: int, *, needs_approval: bool) -> Changeset:
    """Finish a consolidation's changeset. Passes in a row that found nothing share one, to keep the list short."""
    made = get(tx, kinds, changeset_id)
    if made.changes and needs_approval:
        _hold(tx, kinds, changeset_id)
        return replace(made, status="pending")
    _announce(tx, kinds, changeset_id, "applied")
    if _is_idle(made):
        for previous in filter(_is_idle, find(tx, kinds, table.c.id < changeset_id, limit=1)):
            tally = tx.execute(tx.select(table, table.c.tally).where(table.c.id == changeset_id)).scalar_one()
            tx.delete(table, table.c.id == changeset_id)
            _update_rows(tx, kinds, changeset_id, changeset_id=previous.id)
            update(tx, previous.id, at=tx.now, tally=tally)
            return replace(made, id=previous.id)
    return made


def _is_idle(changeset: Changeset) -> bool:
    return changeset.status == "applied" and not (changeset.changes or changeset.rejected or changeset.deleted_entries)


def _update_rows(tx: Tx, kinds: Sequence[Kind], changeset_id: int, /, **values: object) -> None:
    for rows in tables_of(kinds, "changeset_id", "void"):
        tx.update(rows, rows.c.changeset_id == changeset_id, **values)


def _announce(tx: Tx, kinds: Sequence[Kind], changeset_id: int, event: Event) -> None:
    for kind in learning(kinds):
        kind.on_changeset(tx, changeset_id, event)


def _hold(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> None:
    """Set aside what the changeset has just written, until it is approved."""
    _update_rows(tx, kinds, changeset_id, void=True)
    update(tx, changeset_id, status="pending", applied_at=None)
    _announce(tx, kinds, changeset_id, "held")


def propose_core(tx: Tx, kinds: Sequence[Kind], section: str, text: str, reason: str, origin: Origin) -> int:
    """An edit that waits for the operator. It must fit in core both now and when it is approved."""
    for waiting in find(tx, kinds, table.c.kind == "proposal", table.c.status == "pending"):
        if [(change.name, change.after) for change in waiting.changes] == [(section, text)]:
            return waiting.id
    changeset_id = open_new(tx, "proposal", reason)
    # Written as the operator, because with their approval it may replace their own words.
    if not core.write(tx, {section: text}, "operator", changeset_id):
        raise Conflict(f"the core section {section!r} already says that")
    tx.update(core_edits, core_edits.c.changeset_id == changeset_id, origin=origin)
    _hold(tx, kinds, changeset_id)
    return changeset_id


def _in_state(tx: Tx, kinds: Sequence[Kind], changeset_id: int, status: Status, action: str) -> Changeset:
    found = get(tx, kinds, changeset_id)
    if found.status != status:
        raise Conflict(f"changeset {changeset_id} is {found.status}, so it cannot be {action}")
    return found


def approve(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> None:
    found = _in_state(tx, kinds, changeset_id, "pending", "approved")
    edits = [change for change in found.changes if change.kind == "core"]
    now = core.texts(core.current(tx))
    if found.kind == "proposal" and any(now.get(edit.name, "") != edit.before for edit in edits):
        raise Conflict(f"the core section {edits[0].name!r} has changed since this was proposed: reject it")
    # Core's edits are written again, so that they come after any made meanwhile, and are checked against the cap.
    tx.delete(core_edits, core_edits.c.changeset_id == changeset_id)
    _update_rows(tx, kinds, changeset_id, void=False)
    still_due = {edit.name: edit.after for edit in edits if now.get(edit.name, "") == edit.before}
    core.write(tx, still_due, "operator" if found.kind == "proposal" else "agent", changeset_id)
    update(tx, changeset_id, status="applied", applied_at=tx.now)
    _announce(tx, kinds, changeset_id, "approved")
    _announce(tx, kinds, changeset_id, "applied")


def reject(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> None:
    _in_state(tx, kinds, changeset_id, "pending", "rejected")
    update(tx, changeset_id, status="rejected")


def undo(tx: Tx, kinds: Sequence[Kind], changeset_id: int) -> None:
    """Only its own rows stop counting. What later changesets found by themselves stays."""
    found = _in_state(tx, kinds, changeset_id, "applied", "undone")
    _update_rows(tx, kinds, changeset_id, void=True)
    update(tx, changeset_id, status="undone", flag=None)
    _announce(tx, kinds, changeset_id, "undone")
    for kind in kinds:
        kind.validate(tx)  # The undo brought rows back, which may now exceed a size limit.
    records.withdraw(tx, [change.id for change in found.changes])
