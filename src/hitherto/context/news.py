"""Whether a thread holds anything that its model has yet to answer. If not, a wake-up can skip the model."""

from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Text, bindparam, cast, or_, select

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
# `recall` is false for unchanged observations and for resolutions with nothing to report, so it filters them out.
_CHANGED = log.c.kind.in_(("observation", "resolution")) & log.c.recall & (log.c.origin != "agent")
_ANSWERED = (log.c.kind == "answer") & log.c.about_id.in_(_live(_IN_THREAD, log.c.kind == "approval"))
_ONLY_NUMBERS = cast(log.c.data, Text).like('%"only_numbers": true%')


_NEW_RULES = _live(_UNSEEN, log.c.kind.in_(("rule", "revocation")), _IN_THREAD | log.c.thread_id.is_(None))
_REASONS = {
    "observation": "the observation has changed",
    "message": "there is a message",
    "feedback": "there is feedback",
    "answer": "a request was answered",
    "resolution": "a decision was resolved",
}


# These two are by whether a change of numbers alone counts.
_NEW_ENTRIES = {
    True: _live(_UNSEEN, _IN_THREAD, _SAID | _CHANGED | _ANSWERED),
    False: _live(_UNSEEN, _IN_THREAD, _SAID | (_CHANGED & ~_ONLY_NUMBERS) | _ANSWERED),
}
_ANYTHING_NEW = {counts: select(or_(new.exists(), _NEW_RULES.exists())) for counts, new in _NEW_ENTRIES.items()}


class Answered(NamedTuple):
    """The last entry and the time of the prompt that the model last replied to."""

    entry_id: int
    at: datetime


def answered(tx: Tx, thread_id: int) -> Answered | None:
    """None if the model has never replied, or has work to finish.

    News is measured from here, so what a failed or killed run saw still counts.
    """
    if (reply := tx.run(_LAST_REPLY, thread=thread_id).first()) is None:
        return None
    has_calls = reply.message and any(isinstance(part, Call) for part in messages.read(reply.message)[1])
    if has_calls and not tx.run(_AWAITS_APPROVAL, reply=reply.id).first():
        return None
    prompt = tx.run(_PROMPT, thread=thread_id, reply=reply.id).first()
    return Answered(prompt.last_entry_id, prompt.at) if prompt else Answered(reply.id, reply.at)


def has_news(tx: Tx, thread_id: int, seen: Answered | None, *, counts_numbers: bool = True) -> bool:
    """Without `counts_numbers`, an observation in which only numbers moved is no news."""
    if seen is None or tx.run(_ANYTHING_NEW[counts_numbers], thread=thread_id, seen=seen.entry_id).scalar():
        return True
    return _is_newly_due(tx, thread_id, seen)


def reasons(tx: Tx, thread_id: int, seen: Answered | None, *, counts_numbers: bool) -> list[str]:
    """What the news is. Each completes the sentence "You were woken because"."""
    if not has_news(tx, thread_id, seen, counts_numbers=counts_numbers):
        return []
    if seen is None:
        return ["there is work to start or finish"]
    new = _NEW_ENTRIES[counts_numbers].with_only_columns(log.c.kind).distinct()
    kinds = set(tx.run(new, thread=thread_id, seen=seen.entry_id).scalars())
    found = [reason for kind, reason in _REASONS.items() if kind in kinds]
    if tx.run(_NEW_RULES.limit(1), thread=thread_id, seen=seen.entry_id).first():
        found.append("the rules have changed")
    return found + ["a decision is due"] * _is_newly_due(tx, thread_id, seen)


def _is_newly_due(tx: Tx, thread_id: int, seen: Answered) -> bool:
    due, _ = decisions.unresolved(tx, thread_id, "due", 1)
    return any(each.id > seen.entry_id or (each.check_at and each.check_at > seen.at) for each in due)
