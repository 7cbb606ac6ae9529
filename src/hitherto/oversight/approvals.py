"""What waits for the operator's yes or no: a tool call, or the model's request to forget something.

A request has `due_at` until it is answered. A yes to a tool call has it until a run takes the call up.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hitherto.errors import Conflict, InvalidInput, NotFound
from hitherto.log import Entry, Kind, entries
from hitherto.log.parts import Call
from hitherto.log.tables import entries as table
from hitherto.store import Tx
from hitherto.values import checked_text, glimpse

MAX_NOTE_CHARS = 10_000


def request(tx: Tx, run_id: int, call_id: str) -> Entry:
    for entry in reversed(entries.find(tx, table.c.run_id == run_id, entries.LIVE, payloads=False)):
        if entry.kind == "approval" and entry.data.get("call_id") == call_id:
            raise Conflict(f"approval {entry.id} was already requested for the call {call_id!r}")
        for call in entry.parts:
            if isinstance(call, Call) and call.id == call_id:
                data = {"call_id": call.id, "tool": call.name, "arguments": call.arguments}
                return _request(tx, f"{call.name}({call.arguments})", data, entry.thread_id, entry.id)
    raise NotFound(f"run {run_id} has stored no tool call with id {call_id!r}: add the call first")


def request_to_forget(tx: Tx, subject: str, preview: str, ids: Mapping[str, list[int]]) -> Entry:
    """`ids` are what it concerns. The preview quotes them, so erasing any of them takes the request too."""
    asked = _request(tx, preview, {"forget": subject, **ids}, None, None)
    return replace(asked, metadata={"hitherto": {"quotes": [*ids["entries"], *ids["facts"]]}})


def _request(tx: Tx, text: str, data: dict[str, Any], thread_id: int | None, about_id: int | None) -> Entry:
    return Entry(
        kind="approval",
        role="assistant",
        origin="agent",
        text=text,
        at=tx.now,
        thread_id=thread_id,
        about_id=about_id,
        data=data,
        due_at=tx.now,
        recall=False,
    )


def unanswered(tx: Tx, approval_id: int) -> Entry:
    asked = entries.get(tx, approval_id, "approval")
    if asked.due_at is None:
        raise Conflict(f"approval {approval_id} has already been answered")
    return asked


def checked_answer(approved: object, note: str) -> str:
    """The note. Anything but a real boolean is refused, since "no" is a true value."""
    if not isinstance(approved, bool):
        raise InvalidInput(f"approved must be True or False, not {glimpse(approved)}")
    return checked_text(note, "the note", MAX_NOTE_CHARS) if note else ""


def answer(tx: Tx, asked: Entry, *, approved: bool, note: str) -> Entry:
    """Closes the request and drafts the entry that says so."""
    tx.update(table, table.c.id == asked.id, due_at=None)
    call = {"call_id": asked.data["call_id"]} if "call_id" in asked.data else {}
    verdict = "approved" if approved else "refused"
    what = f"the call to {asked.data['tool']}" if call else "to forget something"
    return Entry(
        kind="answer",
        role="user",
        origin="operator",
        text=f"The operator {verdict} request {asked.id}, {what}. {note}".strip(),
        at=tx.now,
        thread_id=asked.thread_id,
        about_id=asked.id,
        data={**call, "approved": approved, "note": note},
        due_at=tx.now if approved and call else None,
        recall=bool(note),
    )


def take(tx: Tx, thread_id: int) -> tuple[Entry, Entry] | None:
    """The oldest approved call that no run has taken up, and the draft of a note that one now has."""
    for yes in still_open(tx, "answer", thread_id):
        tx.update(table, table.c.id == yes.id, due_at=None)
        for asked in entries.find(tx, table.c.id == yes.about_id, entries.LIVE):
            text = (
                f"Making the approved call to {asked.data['tool']} now. If no result for it is shown, its outcome "
                "is unknown: check what happened before repeating it."
            )
            note = Entry(kind="note", role="user", origin="external", text=text, at=tx.now, recall=False)
            return asked, replace(note, about_id=asked.id, data={"call_id": asked.data["call_id"]})
    return None


def waiting(tx: Tx, thread_id: int | None = None) -> list[Entry]:
    """A thread's unanswered requests, or the whole space's."""
    return still_open(tx, "approval", thread_id)


def still_open(tx: Tx, kind: Kind, thread_id: int | None) -> list[Entry]:
    in_thread = [] if thread_id is None else [table.c.thread_id == thread_id]
    is_open = (table.c.kind == kind, table.c.due_at.is_not(None), entries.LIVE)
    return entries.find(tx, *is_open, *in_thread, payloads=False)
