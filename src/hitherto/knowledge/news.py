"""Whether a thread holds anything that its model has yet to answer. If not, a wake-up can skip the model."""

from sqlalchemy import ColumnElement

from hitherto.knowledge import decisions
from hitherto.log import Entry, entries
from hitherto.log.parts import Call
from hitherto.store import Tx
from hitherto.store.schema.context import prompts
from hitherto.store.schema.log import entries as log


def has_news(tx: Tx, thread_id: int) -> bool:
    """News is measured from the prompt behind the last reply, so what a failed or killed run saw still counts."""

    def newest(*where: ColumnElement[bool]) -> Entry | None:
        found = entries.find(tx, *where, entries.LIVE, limit=1, newest=True, payloads=False)
        return found[0] if found else None

    in_thread = log.c.thread_id == thread_id
    reply = newest(in_thread, log.c.kind == "message", log.c.role == "assistant")
    if reply is None:
        return True
    has_calls = any(isinstance(part, Call) for part in reply.parts)
    if has_calls and not newest(log.c.about_id == reply.id, log.c.kind == "approval"):
        return True
    asked = tx.select(prompts, prompts.c.last_entry_id, prompts.c.at).order_by(prompts.c.id.desc()).limit(1)
    prompt = tx.execute(asked.where(prompts.c.thread_id == thread_id, prompts.c.id < reply.id)).first()
    seen_id, seen_at = (prompt.last_entry_id, prompt.at) if prompt else (reply.id, reply.at)

    said = log.c.kind.in_(("message", "feedback")) & (log.c.role == "user")
    # Only a changed observation, and only a verdict that has something to say, is in recall.
    changed = log.c.kind.in_(("observation", "resolution")) & log.c.recall & (log.c.origin != "agent")
    requests = tx.select(log, log.c.id).where(in_thread, log.c.kind == "approval").correlate(None)
    answered = (log.c.kind == "answer") & log.c.about_id.in_(requests)
    ruled = (log.c.kind.in_(("rule", "revocation")), in_thread | log.c.thread_id.is_(None))
    if newest(log.c.id > seen_id, in_thread, said | changed | answered) or newest(log.c.id > seen_id, *ruled):
        return True
    due, _ = decisions.unresolved(tx, thread_id, "due", 1)
    return any(each.id > seen_id or (each.check_at and each.check_at > seen_at) for each in due)
