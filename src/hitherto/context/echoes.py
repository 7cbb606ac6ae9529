"""Recognises a prompt that the caller has handed back, so that memory is never logged as if it were said."""

from hitherto.context import records
from hitherto.context.costs import TokenCosts
from hitherto.context.prompt import Context
from hitherto.log import Entry, intake
from hitherto.store import Tx


def without_prompt(tx: Tx, thread_id: int, drafts: list[Entry], costs: TokenCosts) -> list[Entry]:
    """`drafts` less their opening, if that is the thread's latest prompt in any of its renderings."""
    if len(drafts) < 2 or not any("<mem:" in draft.text for draft in drafts):
        return drafts
    if not (prompt_id := records.latest_id(tx, thread_id)):
        return drafts
    context = Context(records.replay(tx, prompt_id), costs)
    given = [draft for draft in drafts if draft.role != "system"]
    for messages in (context.to_openai(), context.to_responses(), context.to_anthropic()["messages"]):
        sent = [e.digest for e in intake.drafts(messages, now=tx.now, authority="operator") if e.role != "system"]
        if sent == [draft.digest for draft in given[: len(sent)]]:
            return given[len(sent) :]
    return drafts
