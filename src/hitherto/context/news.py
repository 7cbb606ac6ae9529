"""Whether a thread holds anything that its model has yet to answer. If not, a wake-up can skip the model."""

from typing import Any

from sqlalchemy import ColumnElement, Select, bindparam, or_, select

from hitherto.context.tables import prompts
from hitherto.log import entries, messages
from hitherto.log.parts import Call
from hitherto.log.tables import entries as log
from hitherto.oversight import decisions
from hitherto.store import Tx
from hitherto.store.space import prepared


def _live(*where: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    return prepared(log, log.c.id).where(entries.LIVE, *where).correlate(None)


# Built once: most wake-ups do little else, and building these costs more than running them.
_IN_THREAD = log.c.thread_id == bindparam("thread")
_LAST_REPLY = (
    _live(_IN_THREAD, log.c.kind == "message", log.c.role == "assistant")
    .add_columns(log.c.at, log.c.message)
    .order_by(log.c.id.desc())
    .limit(1)
)
_AWAITS_APPROVAL = _live(log.c.about_id == bindparam("reply"), log.c.kind + "" == "approval").limit(1)
_PROMPT = (
    prepared(prompts, prompts.c.last_entry_id, prompts.c.at)
    .where(prompts.c.thread_id == bindparam("thread"), prompts.c.id < bindparam("reply"))
    .order_by(prompts.c.id.desc())
    .limit(1)
)
_UNSEEN = log.c.id > bindparam("seen")
_SAID = log.c.kind.in_(("message", "feedback")) & (log.c.role == "user")
# Only a changed observation, and only a verdict that has something to say, is in recall.
_CHANGED = log.c.kind.in_(("observation", "resolution")) & log.c.recall & (log.c.origin != "agent")
_ANSWERED = (log.c.kind == "answer") & log.c.about_id.in_(_live(_IN_THREAD, log.c.kind == "approval"))
_ANYTHING_NEW = select(
    or_(
        _live(_UNSEEN, _IN_THREAD, _SAID | _CHANGED | _ANSWERED).exists(),
        _live(_UNSEEN, log.c.kind.in_(("rule", "revocation")), _IN_THREAD | log.c.thread_id.is_(None)).exists(),
    )
)


def has_news(tx: Tx, thread_id: int) -> bool:
    """News is measured from the prompt behind the last reply, so what a failed or killed run saw still counts."""
    if (reply := tx.run(_LAST_REPLY, thread=thread_id).first()) is None:
        return True
    has_calls = reply.message and any(isinstance(part, Call) for part in messages.read(reply.message)[1])
    if has_calls and not tx.run(_AWAITS_APPROVAL, reply=reply.id).first():
        return True
    prompt = tx.run(_PROMPT, thread=thread_id, reply=reply.id).first()
    seen_id, seen_at = (prompt.last_entry_id, prompt.at) if prompt else (reply.id, reply.at)
    if tx.run(_ANYTHING_NEW, thread=thread_id, seen=seen_id).scalar():
        return True
    due, _ = decisions.unresolved(tx, thread_id, "due", 1)
    return any(each.id > seen_id or (each.check_at and each.check_at > seen_at) for each in due)
