"""What the agent wants its operator to see. An alert is open until it is acknowledged."""

from dataclasses import replace

from hitherto.errors import Conflict
from hitherto.log import Entry, entries
from hitherto.log.tables import entries as table
from hitherto.oversight.approvals import MAX_NOTE_CHARS, still_open
from hitherto.store import Tx
from hitherto.values import checked_text

MAX_CHARS = 4_000


def draft(tx: Tx, thread_id: int, text: str) -> Entry:
    """A new alert, or the stored one if the thread has the same words open: a timer would repeat them."""
    text = checked_text(text, "an alert", MAX_CHARS).strip()
    new = Entry(kind="alert", role="assistant", origin="agent", text=text, at=tx.now, due_at=tx.now)
    return next((alert for alert in waiting(tx, thread_id) if alert.text == text), new)


def acknowledgement(tx: Tx, alert_id: int, note: str) -> list[Entry]:
    """Closes the alert and drafts the entry that says so, then the note as feedback about it."""
    alert = entries.get(tx, alert_id, "alert")
    if alert.due_at is None:
        raise Conflict(f"alert {alert_id} has already been acknowledged")
    note = checked_text(note, "the note", MAX_NOTE_CHARS) if note else ""
    tx.update(table, table.c.id == alert.id, due_at=None)
    seen = Entry(
        kind="answer",
        role="user",
        origin="operator",
        text=f"The operator acknowledged alert {alert.id}.",
        at=tx.now,
        thread_id=alert.thread_id,
        about_id=alert.id,
        recall=False,
    )
    return [seen, replace(seen, kind="feedback", text=note, message={}, recall=True)] if note else [seen]


def waiting(tx: Tx, thread_id: int | None = None) -> list[Entry]:
    """A thread's open alerts, or the whole space's."""
    return still_open(tx, "alert", thread_id)
