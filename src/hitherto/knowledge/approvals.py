"""Tool calls that wait for the operator's yes or no."""

from hitherto.errors import Conflict, NotFound
from hitherto.log import Entry, entries
from hitherto.log.parts import Call
from hitherto.store import Tx
from hitherto.store.schema.log import entries as table
from hitherto.values import checked_text


def request(tx: Tx, run_id: int, call_id: str) -> Entry:
    for entry in reversed(entries.find(tx, table.c.run_id == run_id, entries.LIVE, payloads=False)):
        for call in entry.parts:
            if isinstance(call, Call) and call.id == call_id:
                return Entry(
                    kind="approval",
                    role="assistant",
                    origin="agent",
                    text=f"{call.name}({call.arguments})",
                    at=tx.now,
                    about_id=entry.id,
                    data={"call_id": call.id, "tool": call.name, "arguments": call.arguments},
                    due_at=tx.now,
                    recall=False,
                )
    raise NotFound(f"run {run_id} has stored no tool call with id {call_id!r}: add the call first")


def answer(tx: Tx, approval_id: int, *, approved: bool, note: str) -> Entry:
    """Closes the request and drafts the entry that says so. A request is answered once."""
    asked = entries.get(tx, approval_id, "approval")
    if asked.due_at is None:
        raise Conflict(f"approval {approval_id} has already been answered")
    note = checked_text(note, "the note", 10_000) if note else ""
    tx.update(table, table.c.id == asked.id, due_at=None)
    return Entry(
        kind="answer",
        role="user",
        origin="operator",
        text=f"The operator {'approved' if approved else 'refused'} the call to {asked.data['tool']}. {note}".strip(),
        at=tx.now,
        thread_id=asked.thread_id,
        about_id=asked.id,
        data={"call_id": asked.data["call_id"], "approved": approved, "note": note},
    )


def waiting(tx: Tx, thread_id: int) -> list[Entry]:
    asked = (table.c.kind == "approval", table.c.thread_id == thread_id)
    return entries.find(tx, *asked, table.c.due_at.is_not(None), entries.LIVE, payloads=False)
